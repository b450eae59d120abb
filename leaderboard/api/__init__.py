"""The Python API. It calls what the command line calls, and its results have the fields of `--json`."""
