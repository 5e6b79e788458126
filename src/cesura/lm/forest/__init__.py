"""Random forests of decision trees over words, prosodic breaks and binned prosody."""
