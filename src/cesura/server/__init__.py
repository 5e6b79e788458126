"""The local browser for an index."""
