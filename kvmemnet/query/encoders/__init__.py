"""Words to vectors in context: a small trained encoder, and the pretrained ones."""
