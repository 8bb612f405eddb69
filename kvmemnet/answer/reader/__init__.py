"""R for prose: a pretrained reader picks a span."""
