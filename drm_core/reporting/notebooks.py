"""Executing a report's notebooks with papermill, in this process.

A kernel would import every library again, and compute the study's tables a second time.
"""

import atexit
import io
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import CapturingDisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from drm_core.reporting.attachment import REPORTED_STUDY, save_attachments
from drm_core.reporting.run_record import PARAMETERS_FILE
from drm_core.utils.errors import InputError

# nbformat imports jsonschema, which would spend over a second on an optional parser for IRIs.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]

import nbformat  # noqa: E402
import papermill  # noqa: E402
from papermill.engines import Engine, papermill_engines  # noqa: E402

_ENGINE_NAME = "drm"


class PublishingHook(DisplayHook):
    """Publishes the value of a cell's last expression, as `display` would."""

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        self.shell.display_pub.publish(format_dict, md_dict)  # type: ignore[union-attr]


class ReportShell(InteractiveShell):
    error: BaseException | None = None

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        """IPython also reports errors in formatting an output here, and then carries on."""
        self.error = (exc_tuple or sys.exc_info())[1]

    def execute_cell(self, cell: Any) -> None:
        """Fill in the cell's outputs, or raise its error. Standard error stays the terminal's."""
        with redirect_stdout(io.StringIO()) as stdout, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "To exit: use")  # IPython's advice on SystemExit
            result = self.run_cell(cell.source, store_history=True)
        result.raise_error()
        if self.error:
            raise self.error
        published: Any = self.display_pub.outputs
        cell.execution_count = result.execution_count
        cell.outputs = [
            nbformat.v4.new_output(
                "display_data", output["data"], metadata=output["metadata"] or {}
            )
            for output in published
        ]
        if text := stdout.getvalue():
            cell.outputs.insert(0, nbformat.v4.new_output("stream", text=text))
        published.clear()


@contextmanager
def _open_shell() -> Iterator[ReportShell]:
    """`display` and `get_ipython` find the shell while it is open, even inside another one."""
    with tempfile.TemporaryDirectory() as ipython_directory:
        shell = ReportShell(
            ipython_dir=ipython_directory,
            config=Config({"HistoryManager": {"enabled": False}}),
            displayhook_class=PublishingHook,
            display_pub_class=CapturingDisplayPublisher,
        )
        atexit.unregister(shell.atexit_operations)
        try:
            with patch.object(InteractiveShell, "_instance", shell):
                yield shell
        finally:
            shell.cleanup()


class InProcessEngine(Engine):
    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **options: Any) -> None:
        with _open_shell() as shell:
            for index, cell in enumerate(nb_man.nb.cells):
                nb_man.cell_start(cell, index)
                try:
                    if cell.cell_type == "code":
                        shell.execute_cell(cell)
                except Exception as error:
                    location = f"{options['input_path']}, cell {index + 1}"
                    raise InputError(f"{location}: {type(error).__name__}: {error}") from error
                nb_man.cell_complete(cell, index)


papermill_engines.register(_ENGINE_NAME, InProcessEngine)


def run_notebook(path: Path, study: Any, directory: Path) -> Any:
    """Write the executed notebook, its figures and its `.tex` tables under `directory`.

    `load_study` returns `study`. The injected cell names the run's parameters file, so that the
    executed notebook holds no local path, and loads the same study when it is run again.
    """
    with REPORTED_STUDY.set(study), patch.object(papermill.log.logger, "disabled", True):
        notebook = papermill.execute_notebook(
            str(path).replace("{", "{{").replace("}", "}}"),  # papermill formats its paths
            None,
            {"params": PARAMETERS_FILE},
            engine_name=_ENGINE_NAME,
            progress_bar=False,
        )
    notebook.metadata.papermill.input_path = path.name
    save_attachments(notebook, directory)
    (directory / "notebooks").mkdir(exist_ok=True)
    nbformat.write(notebook, directory / "notebooks" / path.name)
    return notebook
