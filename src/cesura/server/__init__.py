"""The local browser."""
