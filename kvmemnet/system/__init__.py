"""What the operating system provides: atomic writes, devices, processes, downloads and SQLite."""
