"""A grid of cells, from any format, to the facts of its tables or triples."""
