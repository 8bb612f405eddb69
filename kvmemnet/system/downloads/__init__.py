"""Public data sets and pretrained models, each fetched once."""
