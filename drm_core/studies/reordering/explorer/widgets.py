"""The explorer's controls, for JupyterLab."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from unicodedata import bidirectional

import ipywidgets as widgets
import pandas as pd

from drm_core.nlp.reordering.catalogue import RICH
from drm_core.reporting.tables import show_table
from drm_core.reporting.text import NO_MATH
from drm_core.studies.reordering.data_tables import Example
from drm_core.studies.reordering.explorer.explorer import Explorer
from drm_core.studies.reordering.tree_figure import plot_aligned_tree
from drm_core.utils.errors import InputError

_STYLE = """<style>
.drm td, .drm th { padding: 0 .6em; line-height: 1.7; } .drm h4 { margin: .9em 0 .2em; }
.drm tbody tr:nth-child(even) { background: var(--jp-layout-color2); }
.drm .widget-html-content { min-width: 0; } .drm .scroll { overflow-x: auto; }
.drm .drm-sentences { width: 100%; } .drm .drm-sentences th { width: 8em; text-align: start; }
.drm .drm-sentences td { text-align: start; overflow-wrap: anywhere; }
.drm mark { background: #ffe28a; color: black; text-decoration: underline dotted; }
.drm .drm-tree { overflow-x: auto; } .drm .drm-tree img { max-width: none; flex: none; }
</style>"""
_COPY_LEGEND = "<p>A marked word was copied from the source, as no rule translates it.</p>"


def _format_words(words: Sequence[str], is_copied: Sequence[bool]) -> str:
    """<bdi> keeps consecutive copied words in the order of a right-to-left sentence."""
    return " ".join(
        f"<bdi><mark>{escape(word)}</mark></bdi>" if flag else escape(word)
        for word, flag in zip(words, is_copied, strict=True)
    )


def _format_sentences(rows: list[tuple[str, str, str]]) -> str:
    """Each of `rows` is a label, a writing direction and a sentence in HTML."""
    body = "".join(
        f'<tr><th>{escape(label)}</th><td dir="{direction}">{html}</td></tr>'
        for label, direction, html in rows
    )
    legend = _COPY_LEGEND * ("<mark>" in body)
    return f'<div class="{NO_MATH}"><table class="drm-sentences">{body}</table>{legend}</div>'


def _detect_direction(explorer: Explorer) -> str:
    """Return "rtl" if most letters of the first references are written from right to left."""
    classes = Counter(map(bidirectional, "".join(explorer.study.references[0][:50])))
    return "rtl" if classes["R"] + classes["AL"] > classes["L"] else "ltr"


def _orient_columns(table: pd.DataFrame, direction: str, *columns: str) -> pd.DataFrame:
    """Right-to-left marks keep a gap's symbol or a copied word in its position among the others."""
    if direction == "ltr":
        return table
    mark = "\N{RIGHT-TO-LEFT MARK}"
    return table.assign(
        **{name: [mark + text.replace(" ", f" {mark}") for text in table[name]] for name in columns}
    )


def _create_section(title: str, table: pd.DataFrame, **headings: str) -> widgets.HTML:
    html = show_table(table, columns=headings).format_html()
    return widgets.HTML(f"<h4>{escape(title)}</h4>{html}")


def _create_tree(example: Example) -> widgets.Box:
    """A long sentence's drawing scrolls sideways, as shrinking would make it illegible."""
    chart = plot_aligned_tree(example)
    image = widgets.Image(value=chart.render("png"), layout={"width": f"{chart.width}px"})
    return widgets.Box([image]).add_class("drm-tree")


def _create_panel(*children: widgets.Widget) -> widgets.VBox:
    return widgets.VBox([widgets.HTML(_STYLE), *children]).add_class("drm")


def _create_row(*children: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(children, layout={"flex_flow": "row wrap", "grid_gap": "0 2em"})


def _build_sentence_view(
    explorer: Explorer, sentence: int, systems: list[str]
) -> list[widgets.Widget]:
    example, direction = explorer.study.example(sentence), _detect_direction(explorer)
    explanations = {name: explorer.explain(name, sentence) for name in systems}
    rows = [
        ("source", "auto", escape(" ".join(example.words["lex"]))),
        ("reference", direction, escape(" ".join(example.target))),
        *(
            (name, direction, _format_words(each.words, each.is_copied))
            for name, each in explanations.items()
        ),
    ]
    view = [
        widgets.HTML(_format_sentences(rows)),
        widgets.HTML("<h4>The source's tree, aligned to the reference</h4>"),
        _create_tree(example),
        _create_section("Word pairs", explorer.list_predictions(sentence, systems)),
    ]
    for name, explanation in explanations.items():
        view += [
            widgets.HTML(f"<h3>{escape(name)}</h3>"),
            _create_tree(example._replace(target=explanation.words, links=explanation.links)),
            _create_row(
                _create_section(
                    "Rules used", _orient_columns(explanation.derivation, direction, "target side")
                ),
                _create_section("Model score", explanation.features),
            ),
        ]
    return view


def create_comparison(explorer: Explorer) -> widgets.VBox:
    """One test sentence under two systems, and the sentences on which they differ most."""
    names, last = explorer.systems, explorer.study.corpus.test.source.size - 1
    sentence = widgets.BoundedIntText(0, min=0, max=last, description="Sentence")
    first = widgets.Dropdown(options=names, value=names[0], description="System A")
    strongest = RICH if RICH in names else explorer.study.list_translating_systems()[-1]
    second = widgets.Dropdown(options=names, value=strongest, description="System B")
    detail, changes = widgets.VBox(), widgets.VBox()

    def show_sentence(_: object = None) -> None:
        detail.children = _build_sentence_view(
            explorer, sentence.value, [first.value, second.value]
        )

    def show_changes(_: object = None) -> None:
        title = f"Where {second.value} helped and hurt most, against {first.value}"
        table = explorer.find_largest_changes(second.value, first.value)
        table = _orient_columns(table, _detect_direction(explorer), "before", "after")
        headings = {"before": first.value, "after": second.value, "bleu_gain": "BLEU gain"}
        changes.children = [_create_section(title, table.astype({"sentence": "str"}), **headings)]

    for control in (sentence, first, second):
        control.observe(show_sentence, "value")
    for control in (first, second):
        control.observe(show_changes, "value")
    show_sentence()
    show_changes()
    tabs = widgets.Tab([detail, changes], titles=["This sentence", "Helped and hurt"])
    return _create_panel(_create_row(sentence, first, second), tabs)


def create_translator(explorer: Explorer) -> widgets.VBox:
    """A text box for a new sentence."""
    names = explorer.study.list_translating_systems()
    default = RICH if RICH in names and explorer.study.settings.has_parser else names[0]
    system = widgets.Dropdown(options=names, value=default, description="System")
    box = widgets.Text(placeholder="Type a sentence, then Enter", continuous_update=False)
    box.layout.width = "60%"
    answer, direction = widgets.HTML(), _detect_direction(explorer)

    def show_translation(_: object) -> None:
        if not box.value.strip():
            answer.value = ""
            return
        answer.value = "Translating. A system's first sentence takes longest."
        try:
            translation = explorer.translate(box.value, system.value)
        except InputError as error:
            answer.value = escape(str(error))
            return
        rows = [
            ("translation", direction, escape(translation.text)),
            ("tokens", direction, _format_words(translation.tokens, translation.is_copied)),
        ]
        answer.value = _format_sentences(rows)

    box.observe(show_translation, "value")
    system.observe(show_translation, "value")
    return _create_panel(_create_row(system, box), answer)
