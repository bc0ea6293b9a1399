"""The ladder, the rich classifier, and further target-language text."""

import pytest
import sacrebleu
from support import QUICK, write_demo_files, write_lines

from drm_core import InputError, Study
from drm_core.io.text import read_lines
from drm_core.nlp.corpus.synthetic import generate_demo
from drm_core.nlp.reordering.controls import LADDER


def test_a_trained_classifier_beats_baseline_and_control_and_a_shuffled_one_does_not(demo):
    study = Study.load("demo", ladder=True, systems=LADDER, cache_dir=demo.settings.cache_dir)
    rungs = study.ladder.set_index("system")
    beats_control = (rungs["gain_over_constant"] > 0) & (rungs["p"] < 0.05)
    assert beats_control[["hd-both", "oracle"]].all()
    assert not beats_control["shuffled"]
    assert (rungs.loc[["hd-both", "oracle"], "gain_low"] > 0).all()
    assert rungs.loc["shuffled", "gain_low"] <= 0
    assert rungs["gain_over_constant"].between(rungs["gain_low"], rungs["gain_high"]).all()
    tests = study.significance.set_index(["metric", "system"]).loc["bleu"]
    assert tests.loc["hd-both", "mean"] > tests.loc["baseline", "mean"]
    assert tests.loc["hd-both", "p_holm"] < 0.05

    assert rungs["macro_f1"].is_monotonic_increasing
    assert rungs.loc["oracle", ["kind", "accuracy"]].tolist() == ["upper bound", 1]
    assert study.translations("hd-both") == demo.translations("hd-both")


def test_the_rich_classifier_covers_both_pair_types(demo):
    parameters = {"learning_curve": False, "rich_classifier": True}
    study = Study.load("demo", **parameters, cache_dir=demo.settings.cache_dir)
    rows = study.classifiers.set_index("system")
    assert rows.loc["rich", "test_pairs"] == rows.loc[["hd-lex", "dd-lex"], "test_pairs"].sum()
    assert rows.loc["rich", "accuracy"] > rows.loc["rich", "majority_accuracy"] + 0.15
    assert study.translations("rich") == demo.translations("rich")


def test_further_references_are_scored_and_kept_out_of_the_language_model(
    tmp_path, cache_dir, no_senses
):
    files = write_demo_files(tmp_path, 0, 600) | write_demo_files(tmp_path, 600, 680, "test_")
    parameters = files | QUICK | no_senses
    parameters |= {"cache_dir": cache_dir, "systems": ["baseline"], "check_corpus": False}
    plain = Study.load(**parameters)
    first, second = read_lines(parameters["test_target"]), plain.translations("baseline")
    second[::2] = [""] * len(second[::2])
    more = generate_demo(seed=5).lines.target[1000:1500]
    study = Study.load(
        **parameters,
        extra_references=write_lines(tmp_path / "second", [line.upper() for line in second]),
        lm_text=write_lines(tmp_path / "lm", [*more, first[0], second[1], "new words"]),
    )
    sizes, before = (each.model_sizes.set_index("part")["count"] for each in (study, plain))
    assert sizes[["lines added from lm_text", "left out as references"]].tolist() == [501, 2]
    assert sizes.filter(like="3-grams").item() > before.filter(like="3-grams").item()
    references = [first, [line or None for line in second]]
    expected = sacrebleu.corpus_bleu(study.translations("baseline"), references, tokenize="none")
    assert study.systems["bleu"][0] == pytest.approx(expected.score)

    short = Study.load(**parameters, extra_references=[write_lines(tmp_path / "short", first[1:])])
    with pytest.raises(InputError, match="short has 79 lines"):
        short.check_inputs()
