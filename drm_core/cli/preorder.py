"""`drm preorder`."""

from itertools import batched
from pathlib import Path
from typing import Annotated

import typer

from drm_core.cli.console import TrustCode, exit_on_error, print_text
from drm_core.utils.errors import InputError


def preorder_corpus(
    directory: Annotated[Path, typer.Argument(metavar="RUN", help="A finished run's directory.")],
    out: Annotated[Path, typer.Option(help="Gets a new directory for each system.")],
    system: Annotated[
        list[str] | None,
        typer.Option(help="May be repeated. [default: the strongest built-in one]"),
    ] = None,
    run: Annotated[int, typer.Option(help="The tuning run whose classifier is used.")] = 1,
    trust_code: TrustCode = False,
    parameters: Annotated[
        list[str] | None,
        typer.Option(
            "--parameter",
            "-p",
            metavar="NAME VALUE",
            help="Where something is now, such as source.",
        ),
    ] = None,
) -> None:
    """Write a run's corpus with its source words in a classifier's predicted target order."""
    from drm_core.nlp.reordering.stored_estimator import TRUST_ADVICE
    from drm_core.studies.reordering.study import Study
    from drm_core.studies.stored_runs import open_run

    with exit_on_error():
        study = open_run(Study, directory, **dict(batched(parameters or [], 2, strict=True)))
        names = study.settings.list_coded_classifiers()
        if not trust_code:
            if imported := [name for name in system or [] if name in names]:
                raise InputError(
                    f"Fitting {imported[0]} imports the code that params.yml names. {TRUST_ADVICE}"
                )
            study = study.remove_classifiers(names)
        study.export_preordered(out, system or [], run)
    print_text(f"Wrote {out.expanduser().absolute()}")
