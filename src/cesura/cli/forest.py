"""`train forest`."""
