"""Extractive summaries: a recording's own sentences, chosen to a word budget."""
