"""The text of figures: other scripts, and crowded labels."""

from itertools import combinations

import numpy as np
import pytest

from drm_core.reporting import fonts
from drm_core.reporting.figure_style import COLUMN_WIDTH, create_chart

CROWDED_POINTS = {
    "transformer-base": (6.08, 0.8222),
    "transformer-big": (5.65, 0.8301),
    "transformer-base+bt": (5.48, 0.8281),
    "transformer-big+bt": (5.17, 0.8345),
    "lstm_2layer": (9.40, 0.7582),
    "lstm_4layer": (8.63, 0.7731),
    "nllb-200-distilled-600M": (5.33, 0.8346),
    "nllb-200-1.3B-finetuned": (4.86, 0.8422),
    "mbart50": (5.68, 0.8218),
    "m2m100_418M": (5.94, 0.8205),
    "opus-mt & tags": (5.81, 0.8242),
    "marian 50% data": (6.05, 0.8208),
}


@pytest.fixture
def no_system_fonts(monkeypatch):
    monkeypatch.setattr(fonts, "_list_system_fonts", list)
    fonts._find_family.cache_clear()
    yield
    fonts._find_family.cache_clear()


def test_other_scripts_are_drawn_without_system_fonts(no_system_fonts):
    names = ["基线模型", "日本語のモデル", "한국어", "ภาษาไทย", "النموذج", "ہے اردو", "हिन्दी"]
    with create_chart("scripts", "Caption.", COLUMN_WIDTH, 3) as chart:
        axes = chart.figure.subplots()
        axes.barh(names, range(len(names)))
        chart.add_labels(axes, [3], [1], ["模型甲"])
    assert chart.caption == "Caption."
    chart.figure.canvas.draw()  # matplotlib warns of a missing glyph, and warnings are errors
    pdf = chart.render("pdf")
    assert b"/Type3" not in pdf
    assert b"NotoSansCJK" not in pdf


def test_a_character_without_a_font_is_reported(no_system_fonts, capsys):
    with create_chart("amharic", "Caption.", COLUMN_WIDTH, 2) as chart:
        chart.figure.subplots().set_title("ግ")
    assert "U+130D" in chart.caption
    assert "U+130D" in capsys.readouterr().err


def test_crowded_names_become_numbers_with_a_key():
    x, y = np.transpose(list(CROWDED_POINTS.values()))
    with create_chart("crowded", "Caption.", COLUMN_WIDTH, 3.6) as chart:
        axes = chart.figure.subplots()
        axes.scatter(x, y)
        axes.plot([4.86, 9.4], [0.841, 0.759])
        axes.vlines(x, y - 0.003, y + 0.003)
        chart.add_labels(axes, x, y, CROWDED_POINTS)
    lines = [line for text in chart.figure.texts for line in text.get_text().splitlines()]
    key = dict(line.split(maxsplit=1) for line in lines)
    assert [key[text.get_text()] for text in axes.texts] == list(CROWDED_POINTS)
    boxes = [text.get_window_extent() for text in [*axes.texts, *chart.figure.texts]]
    markers = axes.transData.transform(np.column_stack([x, y]))
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert not any(box.padded(4).count_contains(markers) for box in boxes)
    assert all(axes.bbox.count_contains(box.corners()) == 4 for box in boxes[: len(x)])
    for box in boxes[len(x) :]:
        assert chart.figure.bbox.count_contains(box.corners()) == 4
        assert not box.overlaps(axes.get_tightbbox())
