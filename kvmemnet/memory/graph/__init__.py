"""G for trained triples and documents: a key is an entity with a pattern, and a value is an entity."""
