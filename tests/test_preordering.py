import numpy as np
import pandas as pd
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from support import run_drm

from drm_core import Experiment, InputError, Study
from drm_core.components.exported_text import PREORDERING_PARAMETERS, TextExporter
from drm_core.io.text import read_lines
from drm_core.nlp.reordering.orientation import UNDEFINED
from drm_core.nlp.reordering.pairs import find_pairs
from drm_core.nlp.reordering.preordering import predict_positions
from drm_core.nlp.reordering.words import annotate_words
from drm_core.nlp.syntax.dependency.random_trees import parse_randomly
from drm_core.reporting.output_files import write_files
from drm_core.utils.vocabulary import Vocabulary

# Translates word for word, so its BLEU depends on the order of the source.
DICTIONARY_SYSTEM = """
from collections import Counter, defaultdict

def translate(data, seed):
    assert not (data / "test.target").exists()
    read = lambda name: [line.split() for line in (data / name).read_text().splitlines()]
    joint, totals = defaultdict(Counter), Counter()
    for source, target in zip(read("train.source"), read("train.target")):
        for word in set(source):
            joint[word].update(set(target))
        totals.update({("source", w) for w in source} | {("target", w) for w in target})
    dice = lambda s, t: 2 * joint[s][t] / (totals["source", s] + totals["target", t])
    best = {s: max(sorted(row), key=lambda t: dice(s, t)) for s, row in joint.items()}
    lines = [" ".join(best.get(w, w) for w in words if w != "the") for words in read("test.source")]
    return {"translations": lines, "entries": len(best)}
"""


def order_recursively(heads, swaps, head):
    family = [word for word, parent in enumerate(heads) if parent == head or word == head]

    def count_predecessors(word):
        before = sum(1 - swaps[other, word] for other in family if other < word)
        return before + sum(swaps[word, other] for other in family if other > word), word

    return [
        word
        for member in sorted(family, key=count_predecessors)
        for word in ([head] if member == head else order_recursively(heads, swaps, member))
    ]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(0, 999))
def test_positions_equal_a_recursive_ordering(lengths, seed):
    lines, vocabulary = [" ".join("a" * length) for length in lengths], Vocabulary()
    source, trees = vocabulary.encode_lines(lines), parse_randomly(lines, 0, 80, seed)
    words = annotate_words(
        source, np.arange(len(lines)), vocabulary.words, [trees], {}, False, True
    )
    swaps = np.random.default_rng(seed).integers(0, 9, (len(lines), 9, 9)) / 8
    tables = [find_pairs(words, name) for name in ("hd", "dd")]
    selected = [swaps[table["sentence"], table["first"], table["second"]] for table in tables]
    actual = source._replace(values=predict_positions(words, tables, selected))
    for line, tree in trees.groupby("line"):
        heads = tree["head"].tolist()
        expected = order_recursively(heads, swaps[line], heads.index(-1))
        assert np.argsort(actual.row(line)).tolist() == expected


def test_no_training_sentence_is_ordered_by_a_classifier_that_saw_it(demo):
    study = Study(demo.settings.model_copy(update=PREORDERING_PARAMETERS | {"systems": ["rich"]}))
    folds, seen = TextExporter(study.component, study.experiment.replicates[:1])._folds, []
    for pipeline in (fold["rich"] for fold in folds):
        pairs, labels = pipeline.plan_pairs("train", "hd"), pipeline.plan_labels("train", "hd")
        pairs, labels, splits = study.runner.get([pairs, labels, pipeline.splits])
        trained = splits["train"].lines[pairs["sentence"][labels != UNDEFINED]]
        assert len(set(trained)) > 0.7 * len(splits["train"].lines)
        assert not set(trained) & set(splits["tune"].lines)
        seen += splits["tune"].lines.tolist()
    assert sorted(seen) == demo.corpus.train.lines.tolist()


def test_the_command_writes_each_sentence_in_its_predicted_order(demo_run, tmp_path):
    result = run_drm(
        "preorder", demo_run, "--out", tmp_path, "--system", "rich", "--system", "baseline"
    )
    assert result.returncode == 0, result.stderr
    for split in ("train", "tune", "test"):
        names = "original", "positions", "source", "target"
        files = [read_lines(tmp_path / f"rich/{split}.{name}") for name in names]
        for original, positions, source, _ in zip(*files, strict=True):
            assert [source.split()[int(index)] for index in positions.split()] == original.split()
        assert files[2] != files[0] == read_lines(tmp_path / f"baseline/{split}.source")
    assert files[3] == read_lines(demo_run / "translations/reference.txt")
    assert (
        "Refusing to overwrite"
        in run_drm("preorder", demo_run, "--out", tmp_path, "--system", "rich").stderr
    )


def test_a_users_system_translates_each_variant_and_drm_scores_it(cache_dir, tmp_path):
    write_files({"user_dictionary.py": DICTIONARY_SYSTEM}, tmp_path)
    systems = ["curve-1", "curve-3", "curve-5", "curve-10", "curve-oracle"]
    values = {"component": "classifier", "seeds": 2, "directory": tmp_path, "cache_dir": cache_dir}
    study = {"corpus": "demo", "tune_size": 150, "test_size": 900, "systems": systems}
    experiment = Experiment("user_dictionary:translate", study=study, **values)
    experiment.run(tmp_path / "run")
    table = pd.read_csv(tmp_path / "run/tables/results.csv")
    references = [read_lines(tmp_path / "run/translations/reference.txt")]
    for row in table.itertuples():
        lines = read_lines(tmp_path / f"run/translations/{row.system}.{row.seed}.txt")
        expected = sacrebleu.corpus_bleu(lines, references, tokenize="none", force=True)
        assert row.bleu == pytest.approx(expected.score)
    means = table.groupby("system")["bleu"].mean()
    assert means[["baseline", "curve-3", "curve-10"]].is_monotonic_increasing
    assert experiment.verdict == "yes"
    assert Experiment.load(tmp_path / "run/params.yml").answer == experiment.answer
    with pytest.raises(InputError, match="does not apply with `component`"):
        Experiment("user_dictionary:translate", study=study, extrinsic="entries", **values)
