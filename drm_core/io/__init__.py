"""Reading text, tables and downloads, within stated limits."""
