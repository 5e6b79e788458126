"""Transcripts and summaries for people to read."""
