"""The error that users see."""


class InputError(ValueError):
    """An error in the user's files or parameters. The message names the cause and the remedy."""
