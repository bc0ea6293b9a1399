"""Computed sentences as notebook output."""

import re
from dataclasses import dataclass
from html import escape
from typing import Any

# These classes keep JupyterLab from typesetting the text between two dollar signs.
NO_MATH = "tex2jax_ignore mathjax_ignore"
NOTEBOOK_ONLY = "notebook-only"
_STYLES = {
    "text": "",
    "heading": "",
    "note": "opacity: .75; font-size: .9em",
    "answer": "font-size: 1.15em; border-left: 4px solid #0173b2; padding-left: .8em",
}


def format_html_text(text: str) -> str:
    """Escape `text`, keep numbers on one line with their symbols, and mark up `code`."""
    text = re.sub(r"\bp ([<=>]) ", "p\u00a0\\1\u00a0", text.replace(" %", "\u00a0%"))
    return re.sub("`([^`]+)`", r"<code>\1</code>", escape(text))


@dataclass(frozen=True)
class Paragraphs:
    texts: tuple[str, ...]
    kind: str
    in_report: bool = True

    def __repr__(self) -> str:
        return "\n".join(filter(None, self.texts))

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        texts = [text for text in self.texts if text]
        tag = "h2" if self.kind == "heading" else "p"
        opening = f'<{tag} class="{self.kind} {NO_MATH}" style="{_STYLES[self.kind]}">'
        html = "".join(f"{opening}{format_html_text(text)}</{tag}>" for text in texts)
        return {"text/html": html}, {NOTEBOOK_ONLY: not self.in_report}


def show_text(*paragraphs: str, in_report: bool = True) -> Paragraphs:
    """Plain text, never markup. Empty paragraphs are skipped."""
    return Paragraphs(paragraphs, "text", in_report)


def show_heading(text: str) -> Paragraphs:
    return Paragraphs((text,), "heading")


def show_note(*paragraphs: str, in_report: bool = True) -> Paragraphs:
    """As `show_text`, in smaller type."""
    return Paragraphs(paragraphs, "note", in_report)


def show_answer(answer: str) -> Paragraphs:
    """A highlighted sentence. The report omits it, because it opens with the answer."""
    return Paragraphs((answer,), "answer", in_report=False)
