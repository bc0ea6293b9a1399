"""Moses's file formats."""
