"""`drm cache`."""

from pathlib import Path
from typing import Annotated

import typer

from drm_core.cli.console import exit_on_error


def manage_cache(
    cache_dir: Annotated[Path | None, typer.Option(help="If your studies name their own.")] = None,
    clear: Annotated[
        bool, typer.Option("--clear", help="Delete stage results and compiled code.")
    ] = False,
) -> None:
    """Show what drm has stored, or clear it."""
    from drm_core.cli.storage import clear_storage, describe_storage
    from drm_core.utils.directories import resolve_cache_directory

    directory = resolve_cache_directory(cache_dir)
    with exit_on_error():
        if clear:
            clear_storage(directory)
        print(*describe_storage(directory), sep="\n")
