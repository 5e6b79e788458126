"""`rescore`."""
