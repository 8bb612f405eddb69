"""G of Miller et al. 2016: keys and values are bags of words."""
