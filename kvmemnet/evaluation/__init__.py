"""Marks answers against their labels: the scores, the causes of misses and the report."""
