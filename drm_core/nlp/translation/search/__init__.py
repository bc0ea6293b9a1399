"""What the searches of both decoders share."""
