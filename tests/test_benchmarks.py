"""The benchmarks are too slow to run here, but they must keep up with the package."""

import importlib
import sys
from pathlib import Path

import pytest

DIRECTORY = Path(__file__).parents[1] / "benchmarks"
SCRIPTS = sorted(path.stem for path in DIRECTORY.glob("*.py") if path.stem != "peers")


@pytest.fixture
def import_script(monkeypatch):
    monkeypatch.syspath_prepend(DIRECTORY)
    return importlib.import_module


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_starts_and_is_documented(name, import_script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, "--help"])
    with pytest.raises(SystemExit, match="0"):
        import_script(name).main()
    assert capsys.readouterr().out.startswith("usage:")
    assert f"`{name}.py`" in (DIRECTORY / "README.md").read_text()


def test_the_tuning_benchmarks_bleu_equals_the_studys(import_script, demo):
    samples = import_script("validity").compute_bleu_samples(demo, ["baseline"])
    assert samples[0, :, 0] == pytest.approx(demo.result.scores["bleu"].runs[0])
