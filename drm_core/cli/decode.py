"""`drm decode`."""

import os
import re
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from drm_core.cli.console import exit_on_error
from drm_core.io.limits import DEFAULT_POP_LIMITS, MAX_LINE_BYTES, MAX_NBEST, MAX_POP_LIMIT
from drm_core.utils.errors import InputError


def decode_input(
    moses_ini: Annotated[
        Path, typer.Argument(help="The moses.ini of a hierarchical or phrase-based model.")
    ],
    pop_limit: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=MAX_POP_LIMIT,
            help="Higher is slower, with fewer search errors. "
            "[default: {hiero}, or {phrase} if phrase-based]".format(**DEFAULT_POP_LIMITS),
        ),
    ] = None,
    nbest: Annotated[
        tuple[Path, int] | None,
        typer.Option(metavar="FILE N", help="Write up to N distinct translations of each line."),
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Threads. [default: all cores]")] = None,
    cache_dir: Annotated[
        Path | None, typer.Option(help="Stores the model in a binary form that loads quickly.")
    ] = None,
) -> None:
    """Translate tokenised lines from standard input with a Moses model."""
    from drm_core.cli.moses_model import load_translator
    from drm_core.io.text import stream_lines
    from drm_core.nlp.translation.moses.streaming import map_lines
    from drm_core.pipeline.workers import get_core_count
    from drm_core.utils.directories import resolve_cache_directory

    moses_ini, nbest = moses_ini.expanduser(), nbest and (nbest[0].expanduser(), nbest[1])
    with exit_on_error(), ExitStack() as stack:
        if nbest and not 1 <= nbest[1] <= MAX_NBEST:
            raise InputError(f"--nbest needs a size from 1 to {MAX_NBEST:,}.")
        if nbest:
            _check_nbest_path(nbest[0])
        translator = load_translator(moses_ini, pop_limit, resolve_cache_directory(cache_dir))
        entries_file = stack.enter_context(nbest[0].open("w", encoding="utf-8")) if nbest else None
        translate = partial(translator.translate, size=nbest[1] if nbest else 0)
        # A separate stream, since Python cannot exit while a thread is reading sys.stdin.
        lines = stream_lines(open(sys.stdin.fileno(), "rb", closefd=False), "Input")  # noqa: SIM115
        for best, entries in map_lines(translate, lines, get_core_count(jobs)):
            if entries_file:
                print(*entries, sep="\n", file=entries_file, flush=True)
            sys.stdout.buffer.write(f"{best}\n".encode())
            sys.stdout.buffer.flush()


def _check_nbest_path(path: Path) -> None:
    """Refuse to truncate anything but an n-best list, since a pipe hides its source file."""
    if not path.is_file():
        return
    for name, stream in (("input", sys.stdin), ("output", sys.stdout)):
        if os.path.samestat(path.stat(), os.fstat(stream.fileno())):
            raise InputError(f"--nbest {path} is also standard {name}. Choose another file.")
    with path.open("rb") as file:
        first_line = file.readline(MAX_LINE_BYTES)
    if first_line and not re.match(rb"\d+ \|\|\| .*\|\|\| +\S+= ", first_line):
        raise InputError(
            f"Refusing to overwrite {path}: it is not an n-best list. Delete it or change --nbest."
        )
