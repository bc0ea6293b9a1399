"""The four reports in a browser, on paper and in LaTeX, and their tables and figures."""

import base64
import io
import os
import re
import shutil
import subprocess
from itertools import combinations

import nbformat
import numpy as np
import pandas as pd
import pytest
from conftest import run_once
from playwright.sync_api import sync_playwright
from support import FORMAT_1_RUN

from drm_core import ResultsTable, RunComparison
from drm_core.reporting.citations import format_bibtex, format_methods_latex, format_methods_text
from drm_core.reporting.figure_style import COLUMN_WIDTH, create_chart
from drm_core.reporting.page import Report, convert_notebook, write_page
from drm_core.reporting.tables import Column, show_table
from drm_core.utils.directories import PACKAGE_DIRECTORY

AWKWARD_NAMES = ["[x] <b>a|b</b>", "*50% & $5_#^~\\{", 'İşık "ρ" ≥ ±']


def require_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="session")
def table_run(session_directory):
    rng, names = np.random.default_rng(0), [*AWKWARD_NAMES, "a-long-name-" * 8, "e", "f"] * 3
    accuracy = 70 + 3 * (np.arange(18) % 6) + rng.normal(size=18)
    table = {"system": names, "seed": np.arange(18) // 6, "accuracy": accuracy}
    path = session_directory / f"results-{os.getpid()}.csv"
    pd.DataFrame(table | {"bleu": accuracy / 3 + rng.normal(size=18)}).to_csv(path, index=False)
    return run_once(ResultsTable(path, "accuracy", "bleu"), session_directory / "runs/table")


@pytest.fixture(scope="session")
def comparison_run(demo_run, session_directory):
    comparison = RunComparison([demo_run, FORMAT_1_RUN])
    return run_once(comparison, session_directory / "runs/comparison")


@pytest.fixture(params=["demo_run", "qe_demo_run", "table_run", "comparison_run"])
def run(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def browser():
    path = require_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True, viewport={"width": 1280, "height": 800}) as context:
        yield context.new_page()


def list_cut_tables(page, paper_format, path):
    """Print the page, and return the headings of tables whose last column the PDF lacks."""
    program = require_program("pdftotext")
    # A marker takes the place of the last character of each table's last cell, at no more width.
    headings = page.evaluate("""() => [...document.querySelectorAll("table")].map((table, n) => {
        const row = table.rows[table.rows.length - 1], cell = row.cells[row.cells.length - 1];
        cell.insertAdjacentHTML("beforeend", `<span style="font-size: 1px"> @${n}@</span>`);
        return table.rows[0].textContent;
    })""")
    page.pdf(path=path, format=paper_format)
    text = subprocess.run([program, "-raw", path, "-"], capture_output=True, check=True).stdout
    assert headings
    return [heading for n, heading in enumerate(headings) if f"@{n}@".encode() not in text]


def compile_latex(directory, body):
    document = (
        "\\documentclass{article}\\usepackage{booktabs,natbib}\\begin{document}\n"
        f"{body}\n\\end{{document}}\n"
    )
    (directory / "paper.tex").write_text(document, encoding="utf-8")
    command = [require_program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "paper"]
    result = subprocess.run(command, cwd=directory, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]


def test_the_first_screen_has_the_answer_and_the_page_needs_no_network(run, page):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("requestfailed", "pageerror", "console"):
        page.on(event, lambda error: errors.append(error))
    page.goto((run / "report.html").as_uri())
    assert (requests, errors) == ([(run / "report.html").as_uri()], [])
    for selector in (".data-name", ".answer", "header img"):
        box = page.locator(selector).bounding_box()
        assert box["y"] + box["height"] < 800
    assert min(page.evaluate("[...document.images].map(image => image.naturalWidth)")) > 0
    assert min(len(text.split()) for text in page.locator("figcaption").all_text_contents()) > 8


@pytest.mark.parametrize("paper_format", ["A4", "Letter"])
def test_printing_keeps_every_tables_last_column(run, page, tmp_path, paper_format):
    page.goto((run / "report.html").as_uri())
    assert list_cut_tables(page, paper_format, tmp_path / "report.pdf") == []


def test_a_wide_table_is_scaled_to_the_paper(page, tmp_path):
    wide = pd.DataFrame({f"column_{n}": [12345.678] for n in range(30)})
    write_page(Report("Title", provenance={"Wide": wide}), [], tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert list_cut_tables(page, "A4", tmp_path / "report.pdf") == []
    page.add_style_tag(content="table { font-size: 8pt !important }")
    assert list_cut_tables(page, "A4", tmp_path / "report.pdf") != []


def test_a_phone_keeps_the_first_column_and_legible_figures(run, page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((run / "report.html").as_uri())
    page.evaluate("""() => {
        document.querySelectorAll("details").forEach(details => details.open = true);
        document.querySelectorAll(".scroll").forEach(box => box.scrollLeft = 1e4);
    }""")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    first_cells = page.locator("tbody tr:first-child td:first-child")
    boxes = first_cells.evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect())")
    assert all(box["left"] >= 0 and box["right"] < 250 for box in boxes)
    scales = page.locator("figure").evaluate_all("""figures => figures.map(figure =>
        figure.querySelector("img").width / figure.style.getPropertyValue("--width"))""")
    assert min(scales) > 0.69
    page.wait_for_function("""() => [...document.querySelectorAll(".scroll")].every(box =>
        box.previousElementSibling.hidden == (box.scrollWidth <= box.clientWidth + 1))""")
    assert page.locator(".scroll-hint:visible").count() > 0


def test_every_table_has_its_name_and_a_csv_file_with_its_columns(run, page):
    page.goto((run / "report.html").as_uri())
    tables = page.locator("table").evaluate_all("""tables => tables.map(table => {
        const block = table.closest(".scroll").parentElement;
        const link = block.nextElementSibling.querySelector("a");
        return [table.dataset.name, block.querySelector(".caption code").textContent,
                link.download, link.href, table.rows.length - 1, table.rows[0].cells.length];
    })""")
    assert len(tables) > 3
    for name, caption_name, file_name, url, row_count, column_count in tables:
        assert name == caption_name == file_name.removesuffix(".csv").removesuffix("_displayed")
        content = base64.b64decode(url.partition(",")[2])
        assert content == (run / "tables" / file_name).read_bytes()
        stored = pd.read_csv(io.BytesIO(content))
        assert len(stored) >= row_count
        assert len(stored.columns) >= column_count


def test_a_studys_csv_file_is_kept_and_displayed_columns_are_never_lost(tmp_path):
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    paths = [
        show_table(data, "scores").save(tmp_path)[0]
        for data in (frame, frame[["b"]].head(1), frame.assign(c=0.123456))
    ]
    assert paths == ["tables/scores.csv", "tables/scores.csv", "tables/scores_displayed.csv"]
    assert pd.read_csv(tmp_path / paths[0]).equals(frame)
    assert pd.read_csv(tmp_path / paths[2]).equals(frame.assign(c=0.123456))


def test_a_table_without_files_cannot_reach_the_page():
    output = nbformat.v4.new_output("display_data", {"text/html": pd.DataFrame([1]).to_html()})
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output])])
    with pytest.raises(ValueError, match="needs `show_table` with a `name`"):
        list(convert_notebook(notebook))


def test_the_legend_names_the_p_that_gives_the_asterisks():
    frame = pd.DataFrame({"mean": [1.0, 2.0], "p": [0.01, 0.002], "p_holm": [0.2, 0.04996]})
    table = show_table(frame, columns={"mean": Column(marks="p_holm"), "p_holm": "p (Holm)"})
    means, _, p_values = (column.cells for column in table.formatted_columns)
    assert (means, p_values) == (["1.00", "2.00*"], ["0.200", "0.04996"])
    assert "p (Holm) &lt; 0.05" in table.format_html()
    assert r"{*} p (Holm) {\textless} 0.05" in table.format_latex()


@pytest.mark.parametrize(
    ("bound", "signed", "unsigned"),
    [(-0.0006, "−0.0006", "−0.0006"), (0.004, "+0.004", "0.004"), (-1e-17, "0.00", "0.00")],
)
def test_a_bound_keeps_its_side_of_zero(bound, signed, unsigned):
    frame = pd.DataFrame({"gain": [0.5], "low": [bound], "high": [1.0]})
    table = show_table(frame, columns={"gain": Column(signed=True, interval=("low", "high"))})
    assert table.formatted_columns[0].cells == [f"+0.50 ({signed} to +1.00)"]
    assert show_table(frame).formatted_columns[1].cells == [unsigned]


def test_the_tex_files_match_the_page_and_compile(run, page, tmp_path):
    page.goto((run / "report.html").as_uri())
    named_tables = page.locator("table[data-name]:not([data-name=''])")
    tables = named_tables.evaluate_all("""tables => tables.map(
        table => [table.dataset.name, [...table.rows].map(row => row.cells.length),
                  [...table.querySelectorAll("td.number")].map(cell => cell.textContent)])""")
    assert len({name for name, *_ in tables}) == len(tables) > 2
    for name, row_lengths, numbers in tables:
        body = (run / "tables" / f"{name}.tex").read_text(encoding="utf-8").split("\\midrule")[1]
        assert [row.count(" & ") + 1 for row in body.splitlines()[1:-2]] == row_lengths[1:]
        assert set(re.findall(r"\d+\.\d+", " ".join(numbers))) <= set(re.findall(r"\d+\.\d+", body))
    paths = [run / "methods.tex", *sorted(run.glob("tables/*.tex"))]
    compile_latex(tmp_path, "\n\n".join(path.read_text(encoding="utf-8") for path in paths))
    methods, bibtex = paths[0].read_text("utf-8"), (run / "references.bib").read_text("utf-8")
    keys = ",".join(re.findall(r"\\citep\{(.*?)\}", methods)).split(",")
    assert "[@" not in methods
    assert all(f"{{{key},\n" in bibtex for key in keys)


def test_figures_embed_no_type_3_font_and_no_file_holds_a_local_path(run, session_directory):
    figures = [path.read_bytes() for path in run.glob("figures/*.pdf")]
    assert len(figures) == len(list(run.glob("figures/*.png"))) > 1
    assert all(b"/FontFile2" in pdf and b"/Type3" not in pdf for pdf in figures)
    for path in [run / "report.html", *run.glob("notebooks/*")]:
        text = path.read_text(encoding="utf-8")
        assert str(session_directory) not in text
        assert str(PACKAGE_DIRECTORY.parent) not in text


def test_a_table_has_the_same_cells_in_html_and_latex(tmp_path):
    frame = pd.DataFrame(
        {
            "name": AWKWARD_NAMES,
            "gain": [0.0225, -0.1, np.nan],
            "low": [0.01, -np.inf, np.nan],
            "high": [0.03, 0, np.nan],
            "p": [0.0004, 0.04, np.nan],
        }
    )
    gain = Column("Gain (%)", scale=100, signed=True, interval=("low", "high"), marks="p")
    table = show_table(frame, "gains", "A <caption>.", columns={"gain": gain})
    assert [(column.heading, *column.cells) for column in table.formatted_columns[1:]] == [
        ("Gain (%)", "+2.25*** (+1.00 to +3.00)", "−10.00* (−∞ to 0.00)", "–"),
        ("p", "< 0.001", "0.040", "–"),
    ]
    assert not re.search("<b>|<caption>", table.format_html())
    compile_latex(tmp_path, table.format_latex())
    command = [require_program("pdftotext"), "-layout", tmp_path / "paper.pdf", "-"]
    text = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert all(part in text for part in ("[x] <b>a|b</b>", "*50% & $5", "2.25", "< 0.001"))


def test_citations_become_labels_commands_and_entries():
    methods = "BLEU [@papineni2002; @post2018] on 5 % of [@mine].csv [@drm]."
    assert format_methods_text(methods).startswith("BLEU (Papineni et al., 2002; Post, 2018) on")
    assert format_methods_latex(methods) == (
        "BLEU~\\citep{papineni2002,post2018} on 5 \\% of [@mine].csv~\\citep{drm}.\n"
    )
    assert re.findall(r"@\w+\{(\w+)", format_bibtex(methods)) == ["papineni2002", "post2018", "drm"]


def test_a_folded_section_ends_at_the_next_heading_of_its_level():
    sources = [("# A", []), ("## B", ["details"]), ("### C", []), ("D", ["notebook-only"])]
    sources += [("## E", []), ("## F", ["details"])]
    cells = [nbformat.v4.new_markdown_cell(text, metadata={"tags": tags}) for text, tags in sources]
    blocks = convert_notebook(nbformat.v4.new_notebook(cells=cells))
    marks = {"open": "(", "close": ")", "html": ""}
    assert "".join(marks[b.kind] + re.sub(r"<.*?>|\s", "", b.html) for b in blocks) == "A(BC)E(F)"


def test_labels_avoid_lines_markers_and_each_other():
    x, y = np.arange(18), np.random.default_rng(0).permutation(18)
    with create_chart("ranks", "Caption.", COLUMN_WIDTH, 3.6) as chart:
        axes = chart.figure.subplots()
        axes.scatter(x, y)
        axes.plot([0, 17], [2, 14])
        axes.axhline(5.4)
        axes.vlines(x[::4], y[::4] - 2, y[::4] + 2)
        chart.add_labels(axes, x, y, map(str, x + 100))
    boxes = [text.get_window_extent() for text in axes.texts]
    paths = [line.get_path().transformed(line.get_transform()) for line in axes.lines[:2]]
    paths += [path.transformed(axes.transData) for path in axes.collections[1].get_paths()]
    markers = axes.transData.transform(np.column_stack([x, y]))
    assert len(boxes) == 18
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert not any(path.intersects_bbox(box, filled=False) for path in paths for box in boxes)
    assert not any(box.count_contains(markers) for box in boxes)
