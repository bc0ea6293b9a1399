"""A report's verdict, and answer.json, which gives it to programs."""

import json
from typing import Literal, NamedTuple

ANSWER_FILE = "answer.json"
Verdict = Literal["yes", "opposite", "negligible", "undecided"]


class Answer(NamedTuple):
    verdict: Verdict
    text: str


def format_answer_file(verdict: Verdict, text: str) -> str:
    return json.dumps({"verdict": verdict, "text": text}, indent=1, ensure_ascii=False) + "\n"
