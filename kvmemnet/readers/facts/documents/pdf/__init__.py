"""PDF files to the blocks of a document."""
