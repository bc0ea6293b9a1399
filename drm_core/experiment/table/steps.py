"""Parse training steps, such as `500k`, and checkpoints' names, such as `big/checkpoint-500`."""

import re

import pandas as pd

from drm_core.io.numbers import MULTIPLIERS
from drm_core.io.tables import Columns

STEP_HEADINGS = [
    *("step", "steps", "_step", "global_step", "train/global_step", "trainer/global_step"),
    *("epoch", "train/epoch"),
    *("checkpoint", "ckpt", "iteration", "updates"),
]
_NUMBER = r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)"
_STEP = re.compile(rf"{_NUMBER} ?([a-z]*)", re.IGNORECASE)
_CHECKPOINT = re.compile(
    # `iter-2` is more often a round of back-translation. fairseq writes checkpoint_EPOCH_STEP.pt,
    # and Lightning may append a score.
    r"(?<![a-z])(?:checkpoint|ckpt|(?:global.?)?step|epoch|updates?|iter(?:ation)?(?=.?\d{3}))"
    rf"[-_=. ]?(?:\d+_(?=\d+\.pt))?{_NUMBER}([a-z]*)(?:-\w*(?:loss|bleu)=[\d.]*\d)*",
    re.IGNORECASE,
)


def remove_checkpoint(name: str) -> str | None:
    """Return the run's name in a checkpoint's name, which may be empty; None for other names."""
    run, count = _CHECKPOINT.subn("", name)
    return re.sub(r"\.(?:ckpt|pt)$", "", run).strip("-_/. ") if count else None


def parse_steps(columns: Columns, name: str) -> pd.Series:
    """A step is a number, a checkpoint's name, or any name with exactly one number."""
    cells = columns.get_text(name)
    if cells.str.fullmatch(r"[-+−'\d.,eE ]+").all():
        steps = columns.parse_numbers(name)
        columns.check_cells(name, steps.isna(), "which is not one number")
        return steps
    numbers, units = {}, {}
    for text in cells.unique():
        matches = _CHECKPOINT.findall(text)[-1:] or _STEP.findall(text)
        if len(matches) != 1:
            columns.check_cells(name, cells == text, "which is not one number")
        digits, suffix = matches[0]
        numbers[text] = round(float(digits) * MULTIPLIERS.get(suffix.upper(), 1), 6)
        units[text] = "" if suffix.upper() in MULTIPLIERS else suffix
    unit = cells.map(units)
    problem = "but other steps have another unit. Write them all as plain numbers"
    columns.check_cells(name, (unit != "") & (unit.nunique() > 1), problem)
    return cells.map(numbers).astype(float)
