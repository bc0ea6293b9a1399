"""Vectorised parsing of large text tables."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drm_core.io.limits import FILE_LIMIT
from drm_core.io.text import read_text
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError


class Lines:
    """A file's non-empty lines, with their line line_numbers for error messages."""

    def __init__(self, path: Path, text: pa.Array, line_numbers: Array) -> None:
        self.path, self.text, self.line_numbers = path, text, line_numbers

    @classmethod
    def read(cls, path: Path) -> Lines:
        content = pa.array([read_text(path, limit=FILE_LIMIT)], pa.large_string())
        lines = pc.ascii_trim_whitespace(pc.split_pattern(content, "\n").flatten())
        if len(lines) == 1 and "\r" in lines[0].as_py():
            raise InputError(f"{path} has CR line ends. Save it with LF or CRLF line ends.")
        is_nonempty = pc.not_equal(lines, "")
        return cls(path, lines.filter(is_nonempty), np.flatnonzero(is_nonempty) + 1)

    def __getitem__(self, rows: slice) -> Lines:
        return Lines(self.path, self.text[rows], self.line_numbers[rows])

    def require(self, is_valid: Array, problem: str) -> None:
        """Raise InputError with `problem` for the first line where `is_valid` is false."""
        if not np.all(is_valid):
            raise InputError(
                f"{self.path}, line {self.line_numbers[np.argmin(is_valid)]}: {problem}."
            )

    def parse_floats(self, fields: pa.Array, fields_per_line: int = 1) -> Array:
        try:
            values = fields.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            is_numeric = pc.match_substring_regex(
                fields, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
            )
            values = np.where(is_numeric, 0, np.nan)
        self.require(
            ~np.isnan(values).reshape(-1, fields_per_line).any(axis=1), "expected a number"
        )
        return values
