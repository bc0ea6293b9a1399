"""An interactive notebook's kernel: its working directory, its errors and its scroll position."""

import os
import re
import sys
from collections.abc import Collection
from functools import cache
from pathlib import Path
from types import TracebackType
from typing import Any

from IPython.display import display

from drm_core.utils.errors import InputError

_NOTEBOOK_DIRECTORIES = "notebooks", "lab"
# JupyterLab defines `element`, the output's node, and attaches it after it has run the script.
_SCROLL_SCRIPT = """setTimeout(() => {
  const outputs = element.closest(".jp-OutputArea"), view = element.closest(".jp-Notebook");
  if (!outputs || !view) return;
  const box = outputs.getBoundingClientRect(), frame = view.getBoundingClientRect();
  outputs.style.scrollMarginTop = "4em";
  if (box.top < frame.top || box.top > frame.bottom) outputs.scrollIntoView();
}, 200);"""


def is_in_jupyterlab() -> bool:
    return "JPY_SESSION_NAME" in os.environ


def scroll_to_output() -> None:
    """Bring the running cell's output into view: Run All scrolls to the notebook's end."""
    if is_in_jupyterlab():
        display({"application/javascript": _SCROLL_SCRIPT, "text/plain": ""}, raw=True)


class NotebookSession:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.parameter_names: Collection[str] = ()
        self.tagged_sources: set[str] = set()  # of executed cells with the tag `parameters`
        self.notebook_directory: Path | None = None  # set if it is not the working directory
        shell.set_custom_exc((InputError,), self._show_error)
        shell.events.register("post_run_cell", self._finish_cell)

    def _show_error(
        self, shell: Any, error_type: type, error: Exception, traceback: TracebackType, **_: Any
    ) -> list[str]:
        """Display an InputError as its message alone, with parameters in place of their flags."""

        def replace_flag(match: re.Match[str]) -> str:
            name = match[1].replace("-", "_")
            return f"`{name}`" if name in self.parameter_names else match[0]

        message = re.sub(r"`?(?<![\w-])--([a-z][a-z-]*)`?", replace_flag, str(error))
        shell._showtraceback(error_type, error_type(message), [message])
        return [message]

    def _finish_cell(self, result: Any) -> None:
        if result is None:  # the cell was cancelled
            return
        if "parameters" in (result.info.cell_meta or {}).get("tags", ()):
            self.tagged_sources.add(self.shell.history_manager.input_hist_parsed[-1])
        if not result.success:
            scroll_to_output()

    def change_to_project_directory(self) -> None:
        """JupyterLab starts a kernel beside its notebook; commands run one directory above."""
        if self.notebook_directory is None and Path.cwd().name in _NOTEBOOK_DIRECTORIES:
            self.notebook_directory = Path.cwd()
            sys.path.append(str(self.notebook_directory))  # for the user's modules
            os.chdir(self.notebook_directory.parent)

    def locate_paths(self, name: str, value: Any) -> Any:
        """Return parameter `name`'s `value`, with the paths that exist beside the notebook."""
        if isinstance(value, list | tuple):
            return [self.locate_paths(name, item) for item in value]
        if not (self.notebook_directory and value and isinstance(value, str | Path)):
            return value
        path = self.notebook_directory / value
        if Path(value).is_absolute() or not path.exists():
            return value
        if Path(value).exists() and not path.samefile(value):
            raise InputError(
                f"Parameter `{name}` is ambiguous: both {path} and {Path(value).absolute()} exist. "
                "Give the absolute path of one."
            )
        return os.path.relpath(path)


@cache
def get_session(shell: Any) -> NotebookSession:
    return NotebookSession(shell)
