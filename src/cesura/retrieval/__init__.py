"""The index, ranking, term detection and summaries."""
