"""What the readers of every format share: names, lines, cells, JSON and XML."""
