"""Reading, labelling, splitting and downloading the quality-estimation study's data."""

import csv
import tarfile

import numpy as np
import pandas as pd
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from support import write_lines

from drm_core import InputError, QualityStudy
from drm_core.nlp.estimation import partition, public_data
from drm_core.nlp.estimation.partition import DEV, EXCLUDED, TEST, TRAIN
from drm_core.nlp.estimation.segments import ReadOptions, compute_labels, read_segments
from drm_core.systems.quality_estimation.inputs import QualityInputs
from drm_core.systems.quality_estimation.settings import QualitySettings

RO_EN = ReadOptions(("ro", "en"))
HEADER = ["Source", "MT", "score", "doc"]
ROWS = [[f'"Say {n}', f'dis, "{n}"; oui', f"{n}.5", f"d{n % 9}"] for n in range(50)]


def write_table(path, rows):
    return write_lines(path, map("\t".join, rows))


def test_labels_equal_sacrebleus_and_ter_has_the_tokens_and_case_of_bleu():
    mt, reference = ["a b c", "The cat sat down.", ""], ["a b c", "the cat sat on the mat.", "a"]
    smoothed = sacrebleu.sentence_bleu(mt[1], reference[1:2], smooth_method="add-k").score
    assert compute_labels(mt, reference, "bleu", "13a") == pytest.approx([1, smoothed / 100, 0])
    assert compute_labels(mt, reference, "ter", "13a") == pytest.approx([0, 4 / 7, 1])
    assert compute_labels(["Vraiment ?"], ["Vraiment?"], "ter", "13a") == pytest.approx([0])
    assert compute_labels(["e\u0301"], ["é"], "chrf", "13a") == pytest.approx([1])


def test_a_chinese_label_has_sacrebleus_chinese_tokens(tmp_path):
    mt, reference = "我们今天去学校看书。", "我们明天去学校看书。"
    path = write_table(
        tmp_path / "a.tsv", [["source", "mt", "reference"], *[["a", mt, reference]] * 45]
    )
    values = {"segments": path, "source_lang": "en", "target_lang": "zh", "source_parser": "spacy"}
    inputs = QualityInputs(QualitySettings.from_values(values))
    expected = sacrebleu.sentence_bleu(mt, [reference], smooth_method="add-k", tokenize="zh").score
    actual = compute_labels([mt], [reference], "bleu", inputs.label_tokenizer)
    assert actual == pytest.approx([expected / 100])


@pytest.mark.parametrize("separator", [",", ";", "\t", None])
def test_segments_as_spreadsheets_and_scripts_save_them(tmp_path, separator):
    path = write_table(tmp_path / "a.txt", [HEADER, *ROWS])
    if separator:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=separator).writerows([["Title"], HEADER, *ROWS, []])
    table, label, _ = read_segments(path, RO_EN)
    assert label == "score"
    assert table[["source", "mt", "score", "document"]].astype(str).to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS[:9], {}, "9 segments. A study takes from 45 to 20,000"),
        (ROWS * 401, {}, "20,050 segments"),
        (ROWS, {"label": "ter"}, "no column `reference`"),
        (ROWS, {"label": "meteor"}, "no column `meteor`"),
        (ROWS, {"score_columns": ["comet"]}, "no column `comet`"),
        (ROWS, {"score_columns": ["Score"]}, "which is the label to predict"),
        ([*ROWS, ["a", "b", "", "d"]], {}, "line 52: the score is empty"),
        ([*ROWS, ["Total", "", "99", ""]], {}, "line 52: this row is a summary"),
        ([*ROWS, ["a", "b", "1", "d", "e"]], {}, "line 52: 5 cells"),
    ],
    ids=range(9),
)
def test_invalid_segments_are_refused(tmp_path, rows, options, message):
    with pytest.raises(InputError, match=message):
        read_segments(write_table(tmp_path / "a.tsv", [HEADER, *rows]), RO_EN._replace(**options))


def write_mlqe_pe(directory, pair="ro-en"):
    """Write three directories and their archives, laid out as MLQE-PE publishes them."""
    header = ["index", "original", "translation", "mean", "z_mean", "model_scores"]
    for split, stem in (("train", "train"), ("dev", "dev"), ("test", "test20")):
        (part := directory / "unpacked" / f"{pair}-{split}").mkdir(parents=True)
        rows = [[str(n), f'"{split} {n}', f"said {n}", "50", f"{n}.5", f"-{n}"] for n in range(20)]
        write_table(part / f"{stem}.{pair.replace('-', '')}.df.short.tsv", [header, *rows])
        write_lines(part / f"{stem}.doc_ids", ["doc_id", *(f"d{n // 2}" for n in range(20))])
        (directory / "archives").mkdir(exist_ok=True)
        with tarfile.open(directory / f"archives/{pair}-{split}.tar.gz", "w:gz") as archive:
            archive.add(part, part.name)


@pytest.mark.parametrize("form", ["unpacked", "archives", "."])
def test_mlqe_pe_is_read_as_published(tmp_path, form):
    write_mlqe_pe(tmp_path)
    write_mlqe_pe(tmp_path, "et-en")
    options = RO_EN._replace(score_columns=["model_scores"])
    table, label, scores = read_segments(tmp_path / form, options)
    assert label == "z_mean"
    assert table["split"].tolist() == ["train"] * 20 + ["dev"] * 20 + ["test"] * 20
    row = table.iloc[43].drop("split").tolist()
    assert row == ["test20.roen.df.short.tsv", 5, '"test 3', "said 3", "d1", 3.5]
    assert scores["model_scores"][43] == -3


def test_mlqe_pe_files_of_another_language_or_length_are_refused(tmp_path):
    write_mlqe_pe(tmp_path, "et-en")
    with pytest.raises(InputError, match=r"train\.tar\.gz.* for et-en, but the study is ro-en"):
        read_segments(tmp_path / "archives", RO_EN)
    write_lines(tmp_path / "unpacked/et-en-dev/dev.doc_ids", ["doc_id", "d1"])
    with pytest.raises(InputError, match=r"dev\.doc_ids has 1 lines .* 20 segments"):
        read_segments(tmp_path / "unpacked", ReadOptions(("et", "en")))


def test_the_real_mlqe_pe_and_its_headings_are_read(shared):
    table = read_segments(shared / "data/qe/ro-en", RO_EN).table
    assert table["split"].value_counts().to_dict() == {"train": 7000, "dev": 1000, "test": 1000}
    assert table["document"].nunique() == 100
    path = shared / "inputs/faults/qe-other-headings/segments.tsv"
    first = read_segments(path, ReadOptions(("en", "de"))).table.iloc[0]
    assert first[["source", "mt", "score"]].tolist() == [
        "Anna paints a boat.",
        "Anna malt ein Boot.",
        -1.25,
    ]


def test_a_wmt_table_gives_the_human_scores_of_the_studys_pair(tmp_path):
    rows = [[("ro-en", "de-en")[n % 2], f"s{n}", "m", "r", str(n), "9"] for n in range(100)]
    path = write_table(tmp_path / "da.tsv", [["lp", "src", "mt", "ref", "score", "raw"], *rows])
    assert read_segments(path, RO_EN).table["score"].tolist() == list(range(0, 100, 2))
    assert "reference" in read_segments(path, RO_EN._replace(label="chrf")).table
    with pytest.raises(InputError, match="for de-en, ro-en, but the study is en-de"):
        read_segments(path, ReadOptions(("en", "de")))


@given(
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99)), max_size=20),
    st.integers(5, 11),
    st.integers(0, 9),
)
def test_no_document_or_source_is_on_both_sides_of_a_fold(extra_rows, fold_count, seed):
    rows = [*((n, n // 2) for n in range(200)), *extra_rows]
    sources, documents = ([str(row[side]) for row in rows] for side in (0, 1))
    units = partition.find_units(sources, documents, "en")
    folds = partition.split_into_folds(units, fold_count, seed).splits
    assert ((folds == TEST).sum(axis=0) == 1).all()
    for roles in (*folds, *partition.split_as_paper(units, seed).splits):
        assert set(roles) >= {TRAIN, TEST}
        for keys in (sources, documents):
            assert pd.Series(roles).groupby(np.array(keys)).nunique().max() == 1


@pytest.mark.parametrize("fold_count", [5, 6, 9])
def test_each_fold_trains_on_at_least_80_percent_of_the_segments(fold_count):
    splits = partition.split_into_folds(np.arange(90), fold_count, 1).splits
    assert (splits == TRAIN).sum(axis=1).tolist() == [90 - 90 // fold_count] * fold_count


def test_the_papers_split_has_its_sizes_and_too_little_data_is_explained():
    splits = partition.split_as_paper(np.arange(4500), 1).splits
    assert np.bincount(splits[0]).tolist() == [3000, 500, 1000]
    with pytest.raises(InputError, match=r"3 distinct documents.*`split_by`"):
        partition.split_as_paper(np.arange(4500) % 3, 1)
    with pytest.raises(InputError, match=r"3 distinct documents.*`split_by`"):
        partition.split_into_folds(np.arange(4500) % 3, 5, 1)
    with pytest.raises(InputError, match="cannot be balanced"):
        partition.split_into_folds(np.minimum(np.arange(100), 9), 5, 1)
    with pytest.raises(InputError, match="nothing to estimate"):
        partition.check_labels(np.ones(4500), splits)


def test_folds_are_balanced_around_a_large_document():
    splits = partition.split_into_folds(np.minimum(np.arange(100), 80), 5, 1).splits
    assert (splits == TEST).sum(axis=1).tolist() == [20] * 5


def test_an_official_split_is_kept_except_for_sources_that_would_leak():
    names, sources = ["train"] * 2 + ["dev"] + ["test"] * 5, list("aHbcdefh")
    splits = partition.split_as_published(np.arange(8), names, sources, "en").splits
    assert splits.tolist() == [[TRAIN, EXCLUDED, DEV] + [TEST] * 5]


def test_changing_source_lang_downloads_another_pinned_pair(tmp_path, monkeypatch):
    def copy_archive(url, path, alternative, sha256):
        requests.append((url.removeprefix(public_data.MLQE_PE), len(sha256)))
        path.parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "archives" / path.name).copy(path)

    write_mlqe_pe(tmp_path, "si-en")
    requests, treebank = [], write_lines(tmp_path / "a.mrg", [])
    monkeypatch.setattr(public_data, "download_file", copy_archive)
    study = QualityStudy.load(
        "qe-ro-en", source_lang="si", target_treebank=treebank, cache_dir=tmp_path
    )
    assert "Downloads, unless cached, segments: MLQE-PE" in study.describe_plan()
    assert not requests
    assert study.inputs.segments.scores.shape == (60, 1)
    assert requests == [(f"/{name}/si-en-{name}.tar.gz", 64) for name in partition.SPLIT_NAMES]
