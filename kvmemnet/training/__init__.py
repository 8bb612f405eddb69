"""Teaches the networks, all by one loop."""
