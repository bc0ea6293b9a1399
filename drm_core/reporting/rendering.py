"""Writing a report's tables, notebooks, figures and page, or restoring them from the cache."""

import hashlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drm_core.io.tables import format_csv
from drm_core.pipeline.store import Store
from drm_core.reporting.answer import ANSWER_FILE, format_answer_file
from drm_core.reporting.output_files import write_files
from drm_core.utils.directories import PACKAGE_DIRECTORY, get_bundled_directory

if TYPE_CHECKING:
    from drm_core.reporting.report import Report


def render_report(report: Report, directory: Path) -> str:
    """Write the report's files, and return its findings as text, with the answer first."""
    # These are slow to import, and a cache hit skips them.
    from drm_core.reporting.notebooks import execute_notebooks
    from drm_core.reporting.page import write_page

    files = {f"tables/{name}.csv": format_csv(table) for name, table in report.tables.items()}
    write_files(files | {ANSWER_FILE: format_answer_file(report.verdict, report.answer)}, directory)
    paths = [get_bundled_directory("notebooks") / f"{name}.ipynb" for name in report.notebooks]
    write_page(report, execute_notebooks(paths, report.results, directory), directory)
    paragraphs = [f"{report.title}\n{report.answer}".strip(), report.setting, *report.findings]
    return "\n\n".join(filter(None, paragraphs))


def render_cached(
    build_report: Callable[[], Report], directory: Path, store: Store, identity: Any
) -> str:
    """Call `render_report` on the empty `directory`, unless `store` has its result.

    `identity` is a JSON value that covers the study's parameters, data and computed tasks.
    """
    key = _compute_key(identity)
    if store.has(key):
        write_files(store.load(key, ("files",)), directory)
        return store.load(key, ("findings",))
    print("Writing the report.", file=sys.stderr, flush=True)
    findings = render_report(build_report(), directory)
    paths = sorted(filter(Path.is_file, directory.rglob("*")))
    files = {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
    if _compute_key(identity) == key:  # else the notebooks may have run edited code
        store.save(key, {"files": files, "findings": findings})
    return findings


def _compute_key(identity: Any) -> str:
    """A notebook can run any code, so the key covers the whole package and every library."""
    directories = [Path(entry) for entry in sys.path if Path(entry).name.endswith("-packages")]
    libraries = {path.name for entry in directories for path in entry.glob("*.dist-info")}
    digest = hashlib.sha256(json.dumps([identity, sorted(libraries)]).encode())
    paths = {*PACKAGE_DIRECTORY.rglob("*"), *get_bundled_directory("notebooks").iterdir()}
    for path in sorted(paths):
        if path.is_file() and path.parent.name != "__pycache__":
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:32]
