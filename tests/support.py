"""Helpers that several test files share."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

from drm_core import InputError
from drm_core.nlp.corpus.synthetic import generate_demo
from drm_core.nlp.encoders import locate_encoder
from drm_core.nlp.syntax.constituency.brackets import format_node
from drm_core.utils.arrays import Ragged

BIN = Path(sys.executable).parent
FORMAT_1_RUN = Path(__file__).parent / "data/format-1-run"  # the tables of a real study
QUICK = {"tuning_runs": 1, "shared_rounds": 2, "system_rounds": 1, "nbest_size": 20}


def locate_or_skip(model):
    """Return a Hugging Face model's directory. Only outside CI may a failed download skip."""
    try:
        return locate_encoder(model)
    except InputError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


def run_drm(*arguments, **options):
    command = [BIN / "drm", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def format_options(parameters):
    return [word for name, value in parameters.items() for word in ("-p", name, value)]


def wait_until(condition, timeout=180):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"The condition is still false after {timeout} s."
        time.sleep(0.02)
    return value


def read_table(directory, name):
    return pd.read_csv(directory / "tables" / f"{name}.csv")


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def parse_links(lines):
    rows = [[tuple(map(int, link.split("-"))) for link in line.split()] for line in lines]
    return Ragged.from_rows(rows, np.dtype((np.uint8, 2)))


def format_conllu(*sentences):
    """Each sentence is a string of form/TAG/head/relation words, with an optional /MISC."""
    lines = []
    for sentence in sentences:
        for number, word in enumerate(sentence.split(), 1):
            form, tag, head, relation, misc = [*word.split("/"), "_"][:5]
            lines.append(f"{number}\t{form}\t_\t{tag}\t_\t_\t{head}\t{relation}\t_\t{misc}")
        lines.append("")
    return lines


def write_demo_files(directory, start, end, prefix=""):
    """Write pairs `start:end` of the demo corpus, and return the parameters that name the files."""
    demo = generate_demo(seed=5)
    trees = "\n".join(demo.trees).split("\n\n")[start:end]
    return {
        f"{prefix}source": write_lines(
            directory / f"{prefix}text.en", demo.lines.source[start:end]
        ),
        f"{prefix}target": write_lines(
            directory / f"{prefix}text.eo", demo.lines.target[start:end]
        ),
        f"{prefix}trees": write_lines(
            directory / f"{prefix}text.conllu", [f"{t}\n" for t in trees]
        ),
    }


def _create_node_strategy(labels, children):
    return st.builds(
        lambda label, subtrees: format_node(label, subtrees), st.sampled_from(labels), children
    )


_TAGGED = _create_node_strategy(
    ["NN", "CC", "VB"], st.lists(st.sampled_from("abc"), min_size=1, max_size=1)
)
_PHRASES = st.recursive(
    _TAGGED,
    lambda subtrees: _create_node_strategy(
        ["NP", "VP", "S"], st.lists(subtrees, min_size=1, max_size=3)
    ),
    max_leaves=7,
)
TREES = _PHRASES.map(lambda tree: format_node("ROOT", [tree]))
