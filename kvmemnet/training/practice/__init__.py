"""Invented questions with their answers, from which the bundled networks learn."""
