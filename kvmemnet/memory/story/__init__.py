"""G for stories: a key is a sentence's wording, and its values are the symbols that it mentions."""
