"""An experiment on the user's own function or command."""
