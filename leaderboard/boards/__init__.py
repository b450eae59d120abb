"""Runs ranked and compared, and the tables to take away."""
