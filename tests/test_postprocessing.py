"""Recasing, and the standard scores that are computed from them."""

import subprocess

import numpy as np
import pytest
import sacrebleu
from support import BIN, write_lines

from drm_core import Study
from drm_core.experiment.evaluation import resample_statistics
from drm_core.io.nltk_data import find_corpus
from drm_core.io.text import read_lines
from drm_core.nlp.corpus.detokenising import SpacingModel
from drm_core.nlp.corpus.recasing import Postprocessor, train_case_model
from drm_core.nlp.corpus.tokenising import lowercase_text
from drm_core.pipeline.tasks import create_task


def train_restorer(lines, language):
    case_model = train_case_model([lines], np.arange(len(lines)), language)
    postprocessor = Postprocessor(case_model, SpacingModel([], []), "en")
    return lambda translation, source: postprocessor.restore_text(translation, source, source)


def test_recasing_uses_the_word_its_predecessor_the_source_and_the_sentence_start():
    lines = ["Wir essen Brot .", "Sie essen , wir essen .", *["Das Essen ist gut ."] * 2]
    restore_text = train_restorer(lines, "de")
    restored = restore_text('" wir essen das essen ! brot mit mcgee', "Bread with McGee")
    assert restored == '"Wir essen das Essen! Brot mit McGee'


def test_turkish_has_a_dotted_capital_i():
    restore_text = train_restorer(["Bu iyi ."], "tr")
    assert restore_text("iyi . ılık", "") == "İyi. Ilık"


def test_a_lower_cased_corpus_stays_lower_cased():
    assert train_restorer(["a b ."], "de")("b a .", "") == "b a."


@pytest.mark.skipif(not find_corpus("comtrans"), reason="the comtrans corpus is absent")
def test_recasing_german_costs_little_bleu():
    """A stand-in for translations: references with unseen words and 30 % of the others wrong."""
    path = find_corpus("comtrans") / "alignment-de-en.txt"
    lines = read_lines(path, "latin-1")[::3][:20_500]
    restore_text = train_restorer(lines[:20_000], "de")
    references, rng = lines[20_000:], np.random.default_rng(0)
    vocabulary = set(lowercase_text(" ".join(lines[:20_000]), "de").split())
    translations = [
        " ".join(word if word in vocabulary and rng.random() > 0.3 else "x" for word in words)
        for words in (lowercase_text(line, "de").split() for line in references)
    ]
    restored = [restore_text(line, "") for line in translations]
    cased, caseless = (
        sacrebleu.corpus_bleu(restored, [references], lowercase=flag, force=True).score
        for flag in (False, True)
    )
    assert 25 < caseless < cased + 1.5


DIRECTORY = "translations/detokenised"


def score_translations(study, name, outputs):
    """Return each of `outputs`' column `sacrebleu`, its signature, and the run's files."""
    pipelines = {name: study.pipeline.override(translations=outputs)}
    statistics = study.evaluator.plan_evaluations(pipelines)[-1].statistics
    task = create_task("statistics", resample_statistics, statistics=statistics, seed=1, count=2)
    signature = study.signatures.set_index("metric").loc["sacrebleu", "signature"]
    files = study.evaluator.build_files(study.runner, pipelines)
    return study.runner.get(task).runs[0], signature, files


def test_a_segmented_japanese_corpus_is_scored_unsegmented_with_mecab(tmp_path, cache_dir):
    target = [f"私 は 犬 を {number} 匹 見 まし た 。" for number in range(40)]
    study = Study.load(
        source=write_lines(tmp_path / "text.en", [f"I saw {n} dogs." for n in range(40)]),
        target=write_lines(tmp_path / "text.ja", target),
        test_size=8,
        tuning_runs=1,
        jobs=1,
        cache_dir=cache_dir,
    )
    perfect = study.inputs.corpus["test"]["target"]
    scores, signature, files = score_translations(study, "perfect", [perfect])
    assert scores[0] == pytest.approx(100)
    assert "|tok:ja-mecab-" in signature
    assert files[f"{DIRECTORY}/perfect.1.txt"].startswith("私は犬を ")


def test_sacrebleus_command_gives_the_standard_scores_from_the_files(tmp_path, cache_dir):
    source = [f"Tom saw {number} dogs in Paris." for number in range(40)]
    target = [f"Tom sah  {number} Hunde, „dort“ in Paris." for number in range(40)]
    study = Study.load(
        source=write_lines(tmp_path / "text.en", source),
        target=write_lines(tmp_path / "text.de", target),
        extra_references=write_lines(tmp_path / "more", ["", "Tom sah Hunde in Paris."] * 20),
        test_size=8,
        tuning_runs=2,
        cache_dir=cache_dir,
    )
    test = study.runner.get(study.inputs.corpus["test"])
    outputs = [study.pipeline.plan_target("test"), study.pipeline.plan_source("test")]
    scores, signature, files = score_translations(study, "mine", outputs)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    directory = tmp_path / DIRECTORY
    assert read_lines(directory / "reference.txt") == [target[line] for line in test.lines]
    assert read_lines(directory / "mine.2.txt") == [source[line] for line in test.lines]
    for run, score in enumerate(scores, 1):
        command = f"reference.txt reference.2.txt -i mine.{run}.txt -w 6 -f text".split()
        printed = subprocess.check_output([BIN / "sacrebleu", *command], cwd=directory, text=True)
        assert printed.startswith(f"BLEU|{signature} = {score:.6f}")
