"""Corpora that cannot work are refused, and usable ones are not."""

import itertools
import random
import re

import pytest
from support import write_lines

from drm_core import InputError, Settings
from drm_core.io.text import read_lines
from drm_core.nlp.corpus.reading import ParallelLines, read_corpus
from drm_core.nlp.corpus.synthetic import generate_demo
from drm_core.nlp.corpus.validation import check_parallel_text, check_text
from drm_core.pipeline.in_process import compute_in_process
from drm_core.pipeline.store import Store
from drm_core.systems.translation.inputs import TranslationInputs

SUBJECTS = {"Anna": "Anna", "My uncle": "Amcam", "Our old neighbour": "Yaşlı komşumuz"}
VERBS = {
    "sees": "görüyor",
    "is painting": "boyuyor",
    "does not want to buy": "satın almak istemiyor",
}
OBJECTS = {
    "a boat": "bir tekne",
    "the house": "evi",
    "the big red wooden door": "büyük kırmızı ahşap kapıyı",
}
TIMES = {
    "today": "bugün",
    "every morning": "her sabah",
    "during the long winter holiday": "uzun kış tatili boyunca",
}
PAIRS = [
    (f"{s} {v} {o} {t}.", f"{SUBJECTS[s]} {TIMES[t]} {OBJECTS[o]} {VERBS[v]}.")
    for s, v, o, t in itertools.product(SUBJECTS, VERBS, OBJECTS, TIMES)
]
ENGLISH, TURKISH = map(list, zip(*random.Random(0).choices(PAIRS, k=1200), strict=True))


def check_lines(source, target, languages=("en", "tr")):
    check_parallel_text(ParallelLines(source, target), ["a.en", "a.tr"], languages)


@pytest.mark.parametrize("start", [0, 600, 1100])
@pytest.mark.parametrize("offset", [1, -1, 2, 20])
def test_a_shift_is_located(start, offset):
    padding = ["Evet."] * abs(offset)
    tail = padding + TURKISH[start:-offset] if offset > 0 else TURKISH[start - offset :] + padding
    with pytest.raises(InputError, match=f"shifted by {abs(offset)} ") as error:
        check_lines(ENGLISH, TURKISH[:start] + tail)
    assert (
        abs(int(re.search(r"about line ([\d,]+)", str(error.value))[1].replace(",", "")) - start)
        < 15
    )


def test_a_shift_in_a_corpus_sorted_by_length_shows_in_its_question_marks():
    rng = random.Random(1)
    marks = rng.choices(".?", [4, 1], k=len(ENGLISH))
    pairs = sorted(zip(ENGLISH, TURKISH, strict=True), key=lambda pair: (len(pair[0]), pair))
    source, target = (
        [line[:-1] + mark for line, mark in zip(side, marks, strict=True)]
        for side in zip(*pairs, strict=True)
    )
    check_lines(source, target)
    with pytest.raises(InputError, match="shifted by 1 "):
        check_lines(source, target[1:] + target[:1])


def test_a_second_standard_script_passes_and_a_transliteration_gets_its_tag():
    sorani = [
        f"{subject} {rest}"
        for subject in ("برا گەورەکەم", "خوێندکارەکە", "پزیشکەکە", "مامۆستاکە")
        for rest in (
            "ئەمڕۆ نامەیەکی درێژ دەنووسێت.",
            "لە ئێوارەدا ئاوی سارد دەخواتەوە.",
            "هەموو بەیانییەک کتێبێکی نوێ دەخوێنێتەوە.",
        )
    ]
    check_text(sorani, "a.ku", "ku")
    with pytest.raises(InputError, match="Expected Turkish"):
        check_text(sorani, "a.tr", "tr")
    with pytest.raises(InputError, match="its text is in English"):
        check_text(ENGLISH, "a.hi", "hi")
    buckwalter = [
        f"{subject} {predicate} {time} ."
        for subject in (">xy Al>kbr", "AlTAlb", "AlTbyb", "AlmElm")
        for predicate in ("yktb rsAlp Twylp", "y$rb mA' bArdA", "yqr> ktAbA jdydA")
        for time in ("Alywm", "fy AlmsA'", "kl SbAH")
    ]
    with pytest.raises(InputError, match="Arabic in Latin script, use the tag ar-Latn"):
        check_text(buckwalter, "a.ar", "ar")
    check_text(buckwalter, "a.ar", "ar-Latn")


def test_a_short_misaligned_passage_and_empty_lines_pass():
    check_lines(ENGLISH, TURKISH[:500] + TURKISH[501:530] + [""] + TURKISH[530:])
    check_lines(ENGLISH, [line if index % 3 else "" for index, line in enumerate(TURKISH)])


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (TURKISH, TURKISH, r"Expected English \('en'\) in a.en, but its text is in Turkish"),
        (ENGLISH, ENGLISH, r"Expected Turkish \('tr'\) in a.tr, but its text is in English"),
        (TURKISH, ENGLISH, "The sides are swapped"),
        (ENGLISH, random.Random(2).sample(TURKISH, len(TURKISH)), "do not translate"),
    ],
    ids=["source", "target", "swapped", "shuffled"],
)
def test_mismatched_sides_are_refused(source, target, message):
    with pytest.raises(InputError, match=message):
        check_lines(source, target)


def test_text_must_have_spaces_unless_drm_can_segment_it():
    check_text([f"{number}我们的邻居今天买了一条船。" for number in range(20)], "a", "zh")
    lines = [f"{number} ເພື່ອນບ້ານ ຂອງ ພວກເຮົາ ຊື້ ເຮືອ ມື້ນີ້" for number in range(20)]
    check_text(lines, "a", "lo")
    with pytest.raises(InputError, match="no spaces between the words in a"):
        check_text([line.replace(" ", "") for line in lines], "a", "lo")


def test_too_little_evidence_refuses_nothing():
    check_lines(TURKISH[:5], ENGLISH[:5])
    check_lines(ENGLISH[:20], TURKISH[1:21])
    check_lines([""], [""])
    check_lines(*generate_demo(seed=1).lines, ("en", "xx"))


@pytest.mark.parametrize(
    "name", ["target", "tune_target", "test_target", "extra_references", "lm_text"]
)
def test_each_of_the_users_files_is_checked_unless_disabled(tmp_path, name):
    source = write_lines(tmp_path / "a.en", ENGLISH[:100])
    target = write_lines(tmp_path / "a.tr", TURKISH[:100])
    values = dict.fromkeys(["source", "tune_source", "test_source"], source)
    values |= dict.fromkeys(["target", "tune_target", "test_target"], target)
    values[name] = write_lines(tmp_path / "wrong.tr", ENGLISH[:100])
    with pytest.raises(InputError, match=r"wrong\.tr, but its text is in English"):
        compute_in_process(
            TranslationInputs(Settings.from_values(values)).corpus_checks, Store(tmp_path)
        )
    assert not TranslationInputs(
        Settings.from_values(values | {"check_corpus": False})
    ).corpus_checks


def test_a_cached_check_does_not_cover_changed_text(tmp_path):
    def check_target(lines):
        source = write_lines(tmp_path / "a.en", ENGLISH[:100])
        values = {"source": source, "target": write_lines(tmp_path / "a.tr", lines)}
        compute_in_process(
            TranslationInputs(Settings.from_values(values)).corpus_checks, Store(tmp_path)
        )

    check_target(TURKISH[:100])
    for _ in range(2):  # a failure is not cached
        with pytest.raises(InputError, match="its text is in English"):
            check_target(ENGLISH[:100])


def test_real_corpora_pass_and_fail_once_shifted(shared):
    directories = sorted((shared / "data/parallel").iterdir())
    assert directories
    for directory in directories:
        languages = "en", directory.name[-2:]
        paths = [directory / f"corpus.{language}.gz" for language in languages]
        source, target = (side[:40_000] for side in read_corpus(paths, languages, "utf-8"))
        check_lines(source, target, languages)
        index = len(target) * 2 // 3
        with pytest.raises(InputError, match="shifted by 1 "):
            check_lines(source, [*target[:index], *target[index + 1 :], ""], languages)
    check_text(read_lines(shared / "data/moses/tiny/train.ja"), "train.ja", "ja")
