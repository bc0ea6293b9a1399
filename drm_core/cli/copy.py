"""`drm copy`."""

from pathlib import Path
from typing import Annotated

import typer

from drm_core.cli.console import exit_on_error


def copy_files(
    directory: Annotated[Path, typer.Argument(help="Gets notebooks/ and params/.")] = Path(),
) -> None:
    """Copy the notebooks and the bundled studies, for editing."""
    from drm_core.cli.storage import copy_bundled

    directory = directory.expanduser()
    with exit_on_error():
        copy_bundled(directory)
    print(f"Copied notebooks/ and params/ into {directory.absolute()}")
