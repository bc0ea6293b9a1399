"""One self-contained HTML page from a study's answer and its executed notebooks."""

import base64
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import mistune
import pandas as pd
from jinja2 import Environment, PackageLoader

from drm_core.reporting.answer import Verdict
from drm_core.reporting.attachment import TABLE_PATHS, save_table, write_files
from drm_core.reporting.citations import format_bibtex, format_methods_latex, format_methods_text
from drm_core.reporting.tables import Columns, Table
from drm_core.reporting.text import NOTEBOOK_ONLY, format_html_text
from drm_core.utils.directories import get_bundled_directory

if TYPE_CHECKING:
    from drm_core.reporting.figure_style import Chart

KAZEMI = (
    "Kazemi, Toral, Way, Monadjemi and Nematbakhsh (2017)",
    "Investigating the Relationship between Classification Quality and SMT Performance in "
    "Discriminative Reordering Models",
)
KALJAHI = (
    "Kaljahi, Foster, Rubino, Roturier and Hollowood (2013)",
    "Parser Accuracy in Quality Estimation of Machine Translation: A Tree Kernel Approach",
)
_MAX_TABLE_ROWS = 2000  # a longer table is only a CSV file: not in the page, and not in LaTeX
_FOLD_TAG = "details"
_HEADING = re.compile(r"(#{1,6}) +(.*)")


class Report(NamedTuple):
    """All that a run directory is made from. Its strings are plain text, never markup."""

    title: str  # the question
    setting: str  # what was measured, on how much data
    findings: list[str]
    parameters: dict[str, Any]
    notebooks: list[str]
    tables: dict[str, pd.DataFrame]
    provenance: dict[str, pd.DataFrame]
    paper: tuple[str, str] | None = KAZEMI  # its authors and title
    answer: str = ""  # one or two sentences
    verdict: Verdict = "undecided"
    headline_figure: Chart | None = None
    data_name: str = ""
    terms: Mapping[str, str] = MappingProxyType({})  # definitions, shown before the findings
    methods: str = ""  # cites references.bib as [@key]
    columns: Columns = MappingProxyType({})  # formats for the tables that no notebook shows
    study: Any = None  # what the notebooks' `load_study` returns; the run sequence sets it


class Block(NamedTuple):
    """A piece of the page: "html", "figure", or the "open" or "close" of a folded section."""

    kind: str
    html: str = ""
    image: Mapping[str, Any] | None = None
    table_paths: Sequence[str] = ()  # a table's files, relative to the run directory


def _convert_output(output: Any) -> Iterator[Block]:
    data, metadata = output.get("data", {}), output.get("metadata", {})
    if not data or metadata.get(NOTEBOOK_ONLY):
        return
    if "image/png" in data:
        yield Block("figure", image=metadata.get("image/png", {}) | {"png": data["image/png"]})
    elif "text/html" in data:
        if "<table" in data["text/html"] and TABLE_PATHS not in metadata:
            raise ValueError("A table in a report needs `show_table` with a `name`, for its files.")
        yield Block("html", data["text/html"], table_paths=metadata.get(TABLE_PATHS, ()))
    elif "text/plain" in data and "application/vnd.jupyter.widget-view+json" not in data:
        yield Block("html", f"<pre>{format_html_text(data['text/plain'])}</pre>")


def convert_notebook(notebook: Any) -> Iterator[Block]:
    """Yield the prose and the outputs of `notebook`, without its code.

    A Markdown cell that starts with a heading and has the tag `details` starts a folded section,
    which ends at the next cell that starts with a heading of the same level or a higher one.
    """
    render_markdown = mistune.create_markdown(escape=False, plugins=["table"])
    open_levels: list[int] = []
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if NOTEBOOK_ONLY in tags:
            continue
        if cell.cell_type == "markdown":
            source = cell.source.replace(" %", "\u00a0%")
            if heading := _HEADING.match(source):
                while open_levels and open_levels[-1] >= len(heading[1]):
                    open_levels.pop()
                    yield Block("close")
                if _FOLD_TAG in tags:
                    open_levels.append(len(heading[1]))
                    yield Block("open", str(render_markdown(heading[0])))
                    source = source[heading.end() :]
            yield Block("html", str(render_markdown(source)))
        for output in cell.get("outputs", []):
            yield from _convert_output(output)
    yield from (Block("close") for _ in open_levels)


def _encode_base64(data: str | bytes) -> str:
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def write_page(report: Report, notebooks: list[Any], directory: Path) -> None:
    """Write the page of the executed `notebooks`, and the files that no notebook attached."""
    files = report.headline_figure.render_files() if report.headline_figure else {}
    headline_image = None
    if chart := report.headline_figure:
        png = _encode_base64(files[f"figures/{chart.name}.png"])
        headline_image = {
            "png": png,
            "width": chart.width,
            "alt": chart.caption,
            "name": chart.name,
        }
    for name, data in report.tables.items():
        if len(data) <= _MAX_TABLE_ROWS and not (directory / "tables" / f"{name}.tex").exists():
            table = Table(data, name, columns=report.columns, decimals=3)
            save_table(directory, **table.format_files())
    provenance = {}
    for heading, data in report.provenance.items():
        table = Table(data, "_".join(["provenance", *heading.lower().split()]))
        paths = save_table(directory, **table.format_files())
        provenance[heading] = Block("html", table.format_html(), table_paths=paths)
    if report.methods:
        files["methods.tex"] = format_methods_latex(report.methods).encode()
        files["references.bib"] = format_bibtex(report.methods).encode()
    write_files(files, directory)

    environment = Environment(loader=PackageLoader("drm_core.reporting", "."), autoescape=True)
    environment.filters |= {
        "text": format_html_text,
        "read": lambda path: (directory / path).read_bytes(),
        "base64": _encode_base64,
    }
    page = environment.get_template("report.html").render(
        report=report,
        provenance=provenance,
        headline_image=headline_image,
        sections=[(notebook.metadata.title, convert_notebook(notebook)) for notebook in notebooks],
        table_names=sorted(path.stem for path in directory.glob("tables/*.tex")),
        methods_text=format_methods_text(report.methods),
        methods_latex=format_methods_latex(report.methods),
        bibtex=format_bibtex(report.methods),
    )
    write_files({"report.html": page.encode()}, directory)


def write_report(report: Report, directory: Path, on_notebook_done: Callable[[], None]) -> None:
    """Write report.html, notebooks/, figures/, tables/, methods.tex and references.bib."""
    # papermill is slow to import, and the modules that only need Report should not wait for it.
    from drm_core.reporting.notebooks import run_notebook

    notebooks = []
    for name in report.notebooks:
        path = get_bundled_directory("notebooks") / f"{name}.ipynb"
        notebooks.append(run_notebook(path, report.study, directory))
        on_notebook_done()
    write_page(report, notebooks, directory)
