"""Documents to sentences under their headings, and to the cells of their tables."""
