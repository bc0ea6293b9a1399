"""LaTeX source that pdflatex compiles with no package but booktabs."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

_HEADING_WIDTH = 12  # characters; a longer heading wraps, unless its cells are as wide
_TEXT_WIDTH = 40  # characters; a column with longer cells is set as paragraphs
_REPLACEMENTS = {
    "<": r"\textless",
    ">": r"\textgreater",
    "|": r"\textbar",
    '"': r"\texttt{\char34}",
    "−": r"\ensuremath{-}",
    "\u202f": r"\,",
}
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[
        UnicodeToLatexConversionRule(
            RULE_DICT, {ord(symbol): latex for symbol, latex in _REPLACEMENTS.items()}
        ),
        # Cyrillic would become commands that need a further font encoding.
        UnicodeToLatexConversionRule(RULE_DICT, {code: chr(code) for code in range(0x400, 0x530)}),
        "defaults",
    ],
    unknown_char_policy="keep",
    unknown_char_warning=False,
)


class FormattedColumn(NamedTuple):
    heading: str
    cells: list[str]
    is_numeric: bool


def escape_latex(text: str) -> str:
    latex = _ENCODER.unicode_to_latex(" ".join(text.split()))
    # After `\\` or `\midrule`, a leading bracket or asterisk would be read as an argument.
    return re.sub(r"^[\[*]", r"{\g<0>}", latex)


def _format_heading(column: FormattedColumn) -> str:
    width = max([_HEADING_WIDTH, *map(len, column.cells)])
    lines = textwrap.wrap(column.heading, width, break_long_words=False, break_on_hyphens=False)
    if len(lines) < 2:
        return escape_latex(column.heading)
    stack = r"\\".join(map(escape_latex, lines))
    alignment = "r" if column.is_numeric else "l"
    return rf"\begin{{tabular}}[b]{{@{{}}{alignment}@{{}}}}{stack}\end{{tabular}}"


def _format_cell(text: str, is_numeric: bool) -> str:
    latex = escape_latex(text)
    # A mark that ends the cell takes no width, which keeps the decimal points aligned.
    latex = re.sub(r"\*+$", r"\\rlap{$^{\g<0>}$}", latex) if is_numeric else latex
    return re.sub(r"(\*+) ", r"$^{\1}$ ", latex) if is_numeric else latex


def _choose_alignment(column: FormattedColumn) -> str:
    if column.is_numeric:
        return "r"
    return r"p{0.4\linewidth}" if max(map(len, column.cells), default=0) > _TEXT_WIDTH else "l"


def format_tabular(columns: Sequence[FormattedColumn], caption: str) -> str:
    """Return a `tabular` to `\\input` in a float. The caption is a comment above it."""
    cells = [[_format_cell(text, column.is_numeric) for text in column.cells] for column in columns]
    lines = [
        *([rf"% \caption{{{escape_latex(caption)}}}"] if caption else []),
        rf"\begin{{tabular}}{{{''.join(map(_choose_alignment, columns))}}}",
        r"\toprule",
        " & ".join(map(_format_heading, columns)) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in zip(*cells, strict=True)),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    header = r"% Needs \usepackage{booktabs}, and for some accents \usepackage[T1]{fontenc}."
    if not all(map(str.isascii, lines)):
        header += "\n% Has text in another script: use XeLaTeX or LuaLaTeX, with a font for it."
    return "\n".join([header, *lines]) + "\n"
