"""`drm compare`."""

from pathlib import Path
from typing import Annotated

import typer

from drm_core.cli.console import Overwrite, exit_on_error, run_and_print


def compare_runs(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Directories that `drm run` wrote.")
    ],
    out: Annotated[Path, typer.Option(help="The output directory.")] = Path("outputs/comparison"),
    overwrite: Overwrite = False,
) -> None:
    """Compare finished reordering studies with each other and with Kazemi et al. (2017)."""
    from drm_core.studies.reordering.comparison.runs import RunComparison

    with exit_on_error():
        run_and_print(RunComparison(runs), out, overwrite)
