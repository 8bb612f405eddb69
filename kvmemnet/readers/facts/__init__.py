"""Sources to facts, with a folder for each kind of source."""
