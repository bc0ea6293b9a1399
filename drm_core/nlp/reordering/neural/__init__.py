"""The optional classifier on a pretrained text encoder."""
