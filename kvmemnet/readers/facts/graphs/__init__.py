"""Graphs in RDF and JSON to triples, with each node under its name."""
