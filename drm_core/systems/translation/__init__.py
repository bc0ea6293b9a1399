"""Statistical translation, as stages that a variant can override."""
