"""Executing a report's notebooks with papermill, in the run directory and on stored results."""

import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from drm_core.experiment.storage import save_results
from drm_core.pipeline.progress import Progress
from drm_core.reporting.output_files import RESULTS_DIRECTORY
from drm_core.reporting.run_record import PARAMETERS_FILE
from drm_core.utils.errors import InputError

# nbformat imports jsonschema, which would spend over a second on an optional parser for IRIs.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]

import nbformat  # noqa: E402
import papermill  # noqa: E402
from jupyter_client import AsyncKernelManager  # noqa: E402
from jupyter_client.kernelspec import KernelSpecManager  # noqa: E402
from nbclient import NotebookClient  # noqa: E402
from nbclient.exceptions import DeadKernelError  # noqa: E402
from papermill.clientwrap import PapermillNotebookClient  # noqa: E402
from papermill.engines import Engine, papermill_engines  # noqa: E402

_ENGINE_NAME = "drm-shared-kernel"


class SharedKernelEngine(Engine):
    """papermill's own client, on a running kernel: a new one would import every library again."""

    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **options: Any) -> None:
        owner = options["owner"]
        client = PapermillNotebookClient(nb_man, km=owner.km, stderr_file=sys.stderr)
        client.kc = owner.kc
        client.execute()
        owner.kc.execute("get_ipython().reset()", silent=True)  # clears the variables


papermill_engines.register(_ENGINE_NAME, SharedKernelEngine)
logging.getLogger("papermill").setLevel(logging.ERROR)  # it warns of an unlisted `params`


@contextmanager
def _start_kernel(directory: Path) -> Iterator[NotebookClient]:
    """The kernel is this interpreter, whatever kernels and IPython profile the user has."""
    with tempfile.TemporaryDirectory() as ipython_directory:
        manager = AsyncKernelManager(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            transport="ipc",  # other users of the machine could read a TCP port
            ip=str(Path(ipython_directory, "kernel")),
        )
        owner = NotebookClient(nbformat.v4.new_notebook(), manager, shutdown_kernel="immediate")
        environment = os.environ | {"IPYTHONDIR": ipython_directory}
        with owner.setup_kernel(cwd=directory, env=environment, cleanup_kc=True):
            yield owner


def _execute_notebook(path: Path, owner: NotebookClient) -> Any:
    """The injected cell names the run's parameters file, so that the executed notebook holds no
    local path, and loads the same study when it is run again.
    """
    try:
        notebook = papermill.execute_notebook(
            str(path).replace("{", "{{").replace("}", "}}"),  # papermill formats its paths
            None,
            {"params": PARAMETERS_FILE},
            engine_name=_ENGINE_NAME,
            progress_bar=False,
            owner=owner,
        )
    except papermill.PapermillExecutionError as error:
        location = f"{path}, cell {error.cell_index + 1}"
        raise InputError(f"{location}: {error.ename}: {error.evalue}") from error
    except DeadKernelError as error:
        raise InputError(f"{path}: its kernel died, most often because memory ran out.") from error
    notebook.metadata.papermill.input_path = path.name
    return notebook


def execute_notebooks(
    paths: Sequence[Path], results: Mapping[str, Any], directory: Path
) -> list[Any]:
    """Write the executed notebooks, and their figures and tables, into `directory`.

    In them, `load_study` returns an object with an attribute for each item of `results`.
    """
    save_results(results, directory / RESULTS_DIRECTORY)
    notebooks = []
    with _start_kernel(directory) as owner, Progress({"notebooks": len(paths)}) as progress:
        for path in paths:
            progress.show(["notebooks"])
            notebooks.append(_execute_notebook(path, owner))
            progress.advance("notebooks")
    shutil.rmtree(directory / RESULTS_DIRECTORY)
    (directory / "notebooks").mkdir()
    for path, notebook in zip(paths, notebooks, strict=True):
        nbformat.write(notebook, directory / "notebooks" / path.name)
    return notebooks
