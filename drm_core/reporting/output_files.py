"""The files that a report's figures and tables write into the run directory."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

TABLE_PATHS = "table_paths"  # the key of a saved table's files in its output's metadata
# It exists in a staged run directory, and only while the report's notebooks are executed there.
RESULTS_DIRECTORY = ".drm-results"


def find_report_directory() -> Path | None:
    """Return the working directory if this process is the kernel of a report."""
    return Path.cwd() if Path(RESULTS_DIRECTORY).is_dir() else None


def write_files(files: Mapping[str, str | bytes], directory: Path) -> None:
    """The keys of `files` are relative to `directory`. Text is written as UTF-8."""
    for name, data in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data.encode() if isinstance(data, str) else data)


def _parse_header(csv_text: str) -> set[str]:
    return set(next(csv.reader(io.StringIO(csv_text)), []))


def save_table(directory: Path, name: str, csv_text: str, latex: str) -> list[str]:
    """Write a displayed table's files, and return the relative paths of its CSV and its LaTeX.

    The study's own CSV file of that `name` is never replaced. It may have more rows and columns;
    if it lacks a displayed column, the displayed table gets a second file.
    """
    csv_path, latex_path = f"tables/{name}.csv", f"tables/{name}.tex"
    if (directory / csv_path).exists():
        stored_text = (directory / csv_path).read_text(encoding="utf-8")
        if not _parse_header(csv_text) <= _parse_header(stored_text):
            csv_path = f"tables/{name}_displayed.csv"
    if not (directory / csv_path).exists():
        write_files({csv_path: csv_text}, directory)
    write_files({latex_path: latex}, directory)
    return [csv_path, latex_path]
