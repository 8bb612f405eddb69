"""O, output: each network's hops, which address keys, read values and update the query."""
