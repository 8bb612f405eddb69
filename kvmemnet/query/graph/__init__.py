"""O for trained triples and documents: a weighted set of entities moves along the keys that the question opens."""
