"""What the home folder holds, and its formats."""
