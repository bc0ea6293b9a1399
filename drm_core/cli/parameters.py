"""`drm parameters`."""


def list_parameters() -> None:
    """Describe every parameter of a study."""
    from drm_core.cli.manual import format_parameters_page

    print(format_parameters_page())
