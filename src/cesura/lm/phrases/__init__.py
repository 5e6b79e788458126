"""N-grams over acquired phrases, with word classes and labelled events."""
