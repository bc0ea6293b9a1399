"""One self-contained HTML page from a study's answer and its executed notebooks."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import mistune
from jinja2 import Environment, PackageLoader

from drm_core.reporting.citations import format_bibtex, format_methods_latex, format_methods_text
from drm_core.reporting.output_files import TABLE_PATHS, write_files
from drm_core.reporting.report import Report
from drm_core.reporting.tables import Table
from drm_core.reporting.text import NOTEBOOK_ONLY, format_html_text

_MAX_TABLE_ROWS = 2000  # a longer table is only a CSV file: not in the page, and not in LaTeX
_FOLD_TAG = "details"
_HEADING = re.compile(r"(#{1,6}) +(.*)")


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
    """Write the page of the executed `notebooks`, and the files that no notebook wrote."""
    headline_image = None
    if chart := report.headline_figure:
        headline_image = chart.image_metadata | {"png": _encode_base64(chart.save(directory))}
    for name, data in report.tables.items():
        if len(data) <= _MAX_TABLE_ROWS and not (directory / "tables" / f"{name}.tex").exists():
            Table(data, name, columns=report.columns, decimals=3).save(directory)
    provenance = {}
    for heading, data in report.provenance.items():
        table = Table(data, "_".join(["provenance", *heading.lower().split()]))
        provenance[heading] = Block("html", table.format_html(), table_paths=table.save(directory))
    methods_latex, bibtex = format_methods_latex(report.methods), format_bibtex(report.methods)
    if report.methods:
        write_files({"methods.tex": methods_latex, "references.bib": bibtex}, directory)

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
        methods_latex=methods_latex,
        bibtex=bibtex,
    )
    write_files({"report.html": page}, directory)
