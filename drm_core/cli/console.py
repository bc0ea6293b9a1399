"""Error messages and findings in the terminal."""

import atexit
import errno
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drm_core.utils.errors import InputError
from drm_core.utils.garbage_collection import defer_garbage_collection

if TYPE_CHECKING:
    from drm_core.studies.base import BaseStudy

TrustCode = Annotated[
    bool, typer.Option("--trust-code", help="Import the classifiers' code that RUN names.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace other work in the output directory.")
]


def prepare_process() -> None:
    defer_garbage_collection()
    atexit.register(gc.freeze)  # the interpreter would scan every object again before it exits


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # typer ends quietly, as a filter should
    except InputError as error:
        sys.exit(f"drm: {error}")
    except OSError as error:
        may_be_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, None)
        advice = " If a disk is full, free some space and run the command again."
        sys.exit(f"drm: {error}.{advice if may_be_full else ''}")
    except MemoryError:
        sys.exit("drm: out of memory. Lower `jobs` or free some memory, and run the command again.")


def print_text(text: str) -> None:
    """Characters that the terminal cannot encode are replaced."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), flush=True)


def run_and_print(study: BaseStudy, directory: Path, overwrite: bool) -> None:
    """Run a study into `directory`, then print its findings."""
    from drm_core.studies.execution import run_study

    directory = directory.expanduser()
    findings = run_study(study, directory, overwrite)
    print_text(f"\n{findings}\n\nReport: {directory.absolute() / 'report.html'}")
