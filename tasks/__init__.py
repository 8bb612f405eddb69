"""The benchmarks behind the figures in the docs: `python -m tasks NAME DATA`."""
