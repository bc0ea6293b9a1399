"""Word alignments, trained or read from a file."""
