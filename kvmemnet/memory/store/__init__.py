"""Facts in one SQLite file, which follows the files that they came from."""
