"""Tries the real services that are set up, and says what was expected and what was found."""
