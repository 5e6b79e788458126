"""`train phrases`, and the report on labelled events."""
