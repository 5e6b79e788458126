"""`summarize` and `serve`."""
