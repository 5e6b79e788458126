"""`index` and `search`."""
