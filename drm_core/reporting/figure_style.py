"""The style that all figures share, and how a figure reaches the notebook and the run directory."""

import base64
import io
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import seaborn as sns
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from drm_core.reporting.fonts import DEFAULT_FAMILY, assign_fonts, describe_missing_glyphs
from drm_core.reporting.label_placement import PointLabels, draw_labels
from drm_core.reporting.output_files import find_report_directory, write_files
from drm_core.reporting.text import show_note

BLUE, ORANGE, GREEN, RED, *_ = sns.color_palette("colorblind")
GREY = (0.35, 0.35, 0.35)
# In inches. Scaled to a paper's 3-inch column, 10-point text in such a figure prints at 7 points.
COLUMN_WIDTH = 4.4
_DPI = 170
_CSS_PIXELS_PER_INCH = 100
_STYLE: Any = sns.axes_style("whitegrid") | {
    "grid.color": "0.92",
    "axes.edgecolor": "0.75",
    "font.sans-serif": [DEFAULT_FAMILY],
    "axes.titlesize": 10.5,
    "legend.fontsize": 9,
    "pdf.fonttype": 42,  # TrueType; publishers refuse the default, Type 3
    "text.parse_math": False,  # a corpus's dollar signs are text
}


@contextmanager
def _apply_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # `create_chart` reports all of a figure's missing glyphs at once.
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font|Matplotlib currently")
        yield


@dataclass
class Chart:
    """A matplotlib figure with its file name and caption. It displays itself in a notebook."""

    name: str
    caption: str
    figure: Figure
    labels: list[PointLabels] = field(default_factory=list)

    @property
    def width(self) -> int:
        """In CSS pixels."""
        return round(_CSS_PIXELS_PER_INCH * self.figure.get_figwidth())

    def add_labels(
        self, axes: Axes, x: ArrayLike, y: ArrayLike, texts: Iterable[str], font_size: float = 9
    ) -> None:
        """Label the points (`x`, `y`), when the `create_chart` block ends.

        If names do not fit among the points, the points get numbers and the figure gets a key.
        """
        points = np.column_stack([x, y]).astype(float)
        is_finite = np.isfinite(points).all(axis=1)
        texts = [str(text) for text, keep in zip(texts, is_finite, strict=True) if keep]
        if texts:
            self.labels.append(PointLabels(axes, points[is_finite], texts, font_size))

    def render(self, file_format: str) -> bytes:
        stream = io.BytesIO()
        metadata = {"CreationDate": None} if file_format == "pdf" else None
        with _apply_style():
            self.figure.savefig(stream, format=file_format, dpi=_DPI, metadata=metadata)
        # Solving the layout is half of the cost of rendering, and its result does not change.
        self.figure.set_layout_engine("none")
        self.figure.set_layout_engine(None)
        return stream.getvalue()

    def save(self, directory: Path) -> bytes:
        """Write the PNG and the PDF into the run directory `directory`, and return the PNG."""
        files = {f"figures/{self.name}.{suffix}": self.render(suffix) for suffix in ("png", "pdf")}
        write_files(files, directory)
        return files[f"figures/{self.name}.png"]

    @property
    def image_metadata(self) -> dict[str, Any]:
        return {"width": self.width, "alt": self.caption, "name": self.name}

    def _ipython_display_(self) -> None:
        directory = find_report_directory()
        png = self.save(directory) if directory else self.render("png")
        data = {"image/png": base64.b64encode(png).decode(), "text/plain": self.caption}
        display(data, metadata={"image/png": self.image_metadata}, raw=True)
        display(show_note(self.caption, in_report=False))


@contextmanager
def create_chart(name: str, caption: str, width: float, height: float) -> Iterator[Chart]:
    """`caption` says what a point, a line and a band are. `width` and `height` are in inches."""
    with _apply_style():
        chart = Chart(name, caption, Figure((width, height), layout="constrained"))
        FigureCanvasAgg(chart.figure)
        yield chart
        missing_characters = assign_fonts(chart.figure)
        if chart.labels:
            chart.figure.draw_without_rendering()
            chart.figure.set_layout_engine("none")
            draw_labels(chart.figure, chart.labels)
            missing_characters = assign_fonts(chart.figure)
    if missing_characters:
        note = describe_missing_glyphs(missing_characters)
        chart.caption += f" {note}"
        print(f"Figure `{name}`: {note}", file=sys.stderr)


def add_legend_below(chart: Chart, panels: list[Axes], column_count: int | None = None) -> None:
    """Replace the panels' legends with one below the figure."""
    handles, labels = panels[0].get_legend_handles_labels()
    for axes in panels:
        if legend := axes.get_legend():
            legend.remove()
    if handles:
        entry_inches = 0.55 + 0.07 * max(map(len, labels))
        fitting_count = max(1, int(chart.figure.get_figwidth() / entry_inches))
        chart.figure.legend(
            handles,
            labels,
            loc="outside lower center",
            ncols=column_count or fitting_count,
            frameon=False,
            columnspacing=1.2,
        )
