"""`wer` and `lattice`."""
