"""R for stories: points at phrases, or picks labels."""
