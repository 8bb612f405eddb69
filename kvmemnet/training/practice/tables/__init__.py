"""Practice questions about invented tables and triples."""
