"""N-best lists, lattices and confusion networks, and the texts that they are scored against."""
