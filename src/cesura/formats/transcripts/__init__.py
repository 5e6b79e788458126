"""A module for each format of transcript, listed in `registry`."""
