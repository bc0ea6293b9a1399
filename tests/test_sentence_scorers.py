import numpy as np
import pandas as pd
import pytest
from support import locate_or_skip, write_lines

from drm_core import InputError, ResultsTable, Study
from drm_core.io.text import read_lines
from drm_core.nlp.metrics.bertscore import compute_bertscore
from drm_core.reporting.output_files import write_files

SCORERS = """
def overlap(sources, translations, references):
    with open("scored.txt", "a") as log:
        log.writelines(f"{s}|{t}\\n" for s, t in zip(sources, translations))
    return [len(set(t.split()) & set(r.split())) for t, r in zip(translations, references)]

def truncated(translations):
    return [1.0] * (len(translations) - 1)
"""
BERTSCORE_CASES = [
    ("The cat sat on the mat.", "A cat was sitting on the rug.", 0.84009),
    ("Der Hund bellt laut.", "Morgen regnet es in Berlin!", 0.21402),
    ("Tom bugün okula gitmedi.", "Tom bugün okula gitmiyor.", 0.9329),
    ("我喜欢猫。", "我爱小猫", 0.86427),
    ("", "Nothing was translated.", 0),
]


@pytest.fixture
def project(tmp_path, monkeypatch):
    write_files({"user_scorers.py": SCORERS}, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def count_overlap(translations, references):
    pairs = zip(translations, references, strict=True)
    return np.mean([len(set(first.split()) & set(second.split())) for first, second in pairs])


def analyse_outputs(directory, **options):
    outputs = {
        "baseline": ["a b"] * 20,
        "same": ["a b"] * 20,
        "better": ["a b c"] * 10 + ["a b"] * 10,
    }
    paths = [str(write_lines(directory / f"{name}.txt", lines)) for name, lines in outputs.items()]
    reference = write_lines(directory / "reference.txt", ["a b c d"] * 20)
    table = pd.DataFrame({"system": list(outputs), "output": paths})
    return ResultsTable(table, None, "output", reference=reference, **options)


def test_a_function_scores_each_distinct_translation_of_a_table_once(project):
    source = write_lines(project / "source.txt", map(str, range(20)))
    results = analyse_outputs(project, metric=["user_scorers:overlap", "chrf"], source=source)
    assert results.result.scores["overlap"].means.tolist() == [2, 2, 2.5]
    assert results.verdict == "yes"
    assert results.significance.query("metric == 'overlap'")["p"].iloc[2] < 0.05
    scored = read_lines(project / "scored.txt")
    assert len(scored) == len(set(scored)) == 30


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("user_scorers:overlap", "Name their file with --source"),
        ("user_scorers:truncated", "one finite number for each of its 30"),
        ("user_scorers:bleu", "which is taken"),
        ("comet", "or module:function"),
    ],
)
def test_an_unusable_metric_is_refused(project, metric, message):
    with pytest.raises(InputError, match=message):
        analyse_outputs(project, metric=metric)


def test_a_studys_metric_is_an_ordinary_column(demo, project):
    changes = {"metrics": ["user_scorers:overlap"], "systems": ["curve-1", "curve-5", "curve-10"]}
    study = Study(demo.settings.model_copy(update=changes))
    write_files(study.build_files(), project)
    directory = project / "translations/detokenised"
    for row in study.systems.itertuples():
        lines = read_lines(directory / f"{row.system}.{row.run}.txt")
        assert row.overlap == pytest.approx(
            count_overlap(lines, read_lines(directory / "reference.txt"))
        )
    assert "overlap" in {*study.effects["extrinsic"]} & {*study.significance["metric"]}
    broken = demo.settings.model_copy(update={"metrics": ["user_scorers:truncated"]})
    with pytest.raises(InputError, match="one finite number"):
        Study(broken).check_inputs()


def test_bertscore_equals_the_bert_score_packages():
    """The expected values are from bert-score 0.3.13, with the same model and layer."""
    translations, references, expected = map(list, zip(*BERTSCORE_CASES, strict=True))
    model = locate_or_skip("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    actual = compute_bertscore(translations, references, model, 9, "cpu")
    np.testing.assert_allclose(actual / 100, expected, atol=1e-4)
