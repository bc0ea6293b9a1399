"""examples/transformer, on a task that one layer can learn: copying words."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from support import write_lines

from drm_core import Experiment

DIRECTORY = Path(__file__).parents[1] / "examples/transformer"


@pytest.mark.parametrize("mode", ["reorder", "position"])
def test_it_learns_to_copy_words_in_their_predicted_order(mode, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    pytest.importorskip("tokenizers")
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    for split, count in (("train", 8000), ("tune", 50), ("test", 50)):
        words = rng.choice(list("abcdef"), (count, 4))
        positions = rng.permuted(np.tile(np.arange(4), (count, 1)), axis=1)
        ordered = np.take_along_axis(words, positions.argsort(axis=1), axis=1)
        files = {"original": words, "positions": positions, "source": ordered, "target": ordered}
        for name, rows in files.items():
            write_lines(tmp_path / f"{split}.{name}", map(" ".join, rows.astype(str)))
    output = tmp_path / "output.json"
    arguments = [tmp_path, 1, output, "--input", mode, "--size", "tiny"]
    monkeypatch.setattr(sys, "argv", ["transformer.py", *map(str, arguments)])
    runpy.run_path(str(DIRECTORY / "transformer.py"), run_name="__main__")
    translations = json.loads(output.read_text())["translations"]
    assert np.mean(np.array(translations) == list(map(" ".join, ordered))) > 0.8
    assert mode in Experiment.load(DIRECTORY / f"{mode}.yml").settings.command
