"""`drm translate`."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from itertools import batched
from pathlib import Path
from queue import Queue
from typing import TYPE_CHECKING, Annotated, Any

import typer

from drm_core.cli.console import TrustCode, exit_on_error
from drm_core.utils.errors import InputError

if TYPE_CHECKING:
    from drm_core.nlp.translation.serving.system import TranslationSystem


def translate_input(
    directory: Annotated[
        Path, typer.Argument(metavar="RUN", help="A finished run's or a saved system's directory.")
    ],
    system: Annotated[
        str | None, typer.Option(help="[default: the run's best system on the tuning set]")
    ] = None,
    tokenized: Annotated[
        bool, typer.Option("--tokenized", help="Write lower-cased tokens, as in translations/.")
    ] = False,
    run: Annotated[
        int | None, typer.Option(help="The tuning run whose weights are used. [default: 1]")
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(metavar="DIRECTORY", help="Save the system there, and read no input."),
    ] = None,
    trees: Annotated[
        Path | None, typer.Option(help="The input's trees in CoNLL-U, in place of the parser.")
    ] = None,
    trust_code: TrustCode = False,
    parameters: Annotated[
        list[str] | None,
        typer.Option(
            "--parameter",
            "-p",
            metavar="NAME VALUE",
            help="Where something is now: source, cache_dir, parser_model, encoder or device.",
        ),
    ] = None,
) -> None:
    """Translate standard input, one sentence on each line, with a system of a finished run."""
    from drm_core.io.text import stream_lines
    from drm_core.nlp.translation.serving.system import BATCH_SIZE
    from drm_core.nlp.translation.serving.system_format import MANIFEST, check_destination

    overrides: dict[str, Any] = dict(batched(parameters or [], 2, strict=True))
    with exit_on_error():
        if save:
            check_destination(save.expanduser())
        with redirect_stdout(sys.stderr):  # standard output has nothing but translations
            if (directory.expanduser() / MANIFEST).is_file():
                translator = _load_saved_system(directory, system, run, trust_code, overrides)
            else:
                has_trees = bool(trees or save)
                translator = _open_run_system(
                    directory, system, run, trust_code, overrides, has_trees
                )
        if save:
            translator.save(save)
            print(f"Saved the system {translator.name} in {save}.", file=sys.stderr)
            return
        lines, number = stream_lines(_open_input(), "Input"), 1
        for batch in [list(lines)] if trees else _batch_available_lines(lines, BATCH_SIZE):
            for translation in translator.translate_lines(
                batch, tokenized=tokenized, trees=trees, first_number=number
            ):
                sys.stdout.buffer.write(f"{translation.format_line(tokenized)}\n".encode())
            sys.stdout.buffer.flush()
            number += len(batch)


def _open_input() -> Any:
    """Use a stream of our own: Python cannot exit while a thread is reading sys.stdin."""
    try:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    except OSError:  # an embedding program has replaced sys.stdin
        return sys.stdin.buffer


def _load_saved_system(
    directory: Path, name: str | None, run: int | None, trust_code: bool, overrides: dict[str, Any]
) -> TranslationSystem:
    from drm_core.nlp.translation.serving.system import TranslationSystem

    if run is not None or overrides.keys() - {"parser_model", "encoder", "device"}:
        raise InputError("A saved system takes no --run, and -p parser_model, encoder or device.")
    system = TranslationSystem.load(directory, trust_code=trust_code, **overrides)
    if name not in (None, system.name):
        raise InputError(f"{directory} holds the system {system.name}, and not {name}.")
    return system


def _open_run_system(
    directory: Path,
    name: str | None,
    run: int | None,
    trust_code: bool,
    overrides: dict[str, Any],
    has_trees: bool,
) -> TranslationSystem:
    from drm_core.nlp.reordering.catalogue import BASELINE
    from drm_core.nlp.reordering.stored_estimator import TRUST_ADVICE
    from drm_core.studies.reordering.study import Study
    from drm_core.studies.stored_runs import open_run

    # The recorded `device` is part of the cache's keys; this one is only for the new text.
    device = overrides.pop("device", "cpu")
    study = open_run(Study, directory, **overrides)
    reason = "the best on the tuning set" if name is None else None
    if name is None and not (study.settings.has_parser or has_trees):
        name, reason = BASELINE, "as the run's other systems need --trees"
    if not trust_code:
        study, removed = study.remove_unfitted_classifiers()
        if removed and (name is None or name not in study.names):
            raise InputError(
                f"The classifier {name or removed[0]} must be fitted again, which imports the code "
                f"that params.yml names: the cache lacks it, or its module is not in {Path.cwd()}. "
                f"{TRUST_ADVICE} Or choose another --system."
            )
    system = study.system(name, 1 if run is None else run, trust_code=trust_code, device=device)
    if reason:
        print(f"Using the system {system.name}, {reason}.")
    return system


def _batch_available_lines(lines: Iterable[str], max_size: int) -> Iterator[list[str]]:
    """Yield the lines that have arrived: a typed line at once, and a file in large batches."""
    queue: Queue[str | Exception | None] = Queue(2 * max_size)

    def read_lines() -> None:
        try:
            for line in lines:
                queue.put(line)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    reader = threading.Thread(target=read_lines, daemon=True)
    reader.start()
    reader.join(timeout=0.02)  # lets a file's first batch fill
    batch: list[str] = []
    while isinstance(item := queue.get(), str):
        batch.append(item)
        if len(batch) == max_size or queue.empty():
            yield batch
            batch = []
    yield batch
    if item is not None:
        raise item
