"""What stored runs show: how good a judge is, and why a model loses."""
