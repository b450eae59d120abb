"""Which calls scoring needs, and what their replies mean."""
