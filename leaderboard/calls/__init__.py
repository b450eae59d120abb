"""Requests in, stored replies out."""
