"""The quality-estimation study as a whole, with different kinds of input."""

import html
import json
import re
import tarfile
from unittest.mock import Mock

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import root_mean_squared_error
from support import read_table, write_lines

from drm_core import InputError, QualitySettings, QualityStudy
from drm_core.nlp.estimation.catalogue import Catalogue
from drm_core.nlp.estimation.synthetic import generate_quality_demo
from drm_core.studies.execution import run_study
from drm_core.studies.quality_estimation import findings
from drm_core.studies.stored_runs import open_run


@pytest.fixture(scope="module")
def data():
    return generate_quality_demo(2)


@pytest.fixture
def parameters(tmp_path):
    """The demo's invented language is not one that the corpus check knows."""
    return {
        "segments": tmp_path / "a.csv",
        "source_lang": "en",
        "target_lang": "xx",
        "check_corpus": False,
        "cycles": 1,
        "jobs": 1,
        "cache_dir": tmp_path / "cache",
    }


def test_the_demos_tables_follow_from_its_predictions(qe_demo_run):
    systems, predictions = (read_table(qe_demo_run, n) for n in ("qe_systems", "predictions"))
    assert systems.columns.tolist()[:3] == ["system", "rmse", "pearson_r"]
    assert {"B-Mean", "B-WMT", "B+CD-ST_H", "D-T_L", "random"} < set(systems["system"])
    assert {"length", "words", "length+words", "random-no-words"} < set(systems["system"])
    assert len(predictions) == 900
    for row in systems.itertuples():
        pair = predictions["label"], predictions[row.system]
        assert row.rmse == pytest.approx(root_mean_squared_error(*pair))
        expected = [f(*pair).statistic for f in (stats.pearsonr, stats.spearmanr, stats.kendalltau)]
        assert [row.pearson_r, row.spearman_rho, row.kendall_tau] == pytest.approx(
            [np.nan] * 3 if row.system == "B-Mean" else expected, nan_ok=True
        )
    r = systems.set_index("system")["pearson_r"]
    assert r["CD-ST_H"] > r["random"] + 0.1
    assert r["length+words"] > max(r["length"], r["words"]) - 0.01
    parsers = read_table(qe_demo_run, "parsers")
    assert parsers.columns.tolist()[:5] == ["language", "train_size", "cycles", "f1", "failed"]
    by_role = parsers.dropna().set_index(["role", "side"])
    assert (by_role.loc["high", "f1"] > by_role.loc["low", "f1"]).all()
    assert (by_role.loc["one cycle", "cycles"] == 1).all()


def test_the_demos_report_opens_with_both_answers_and_names_its_tests(qe_demo_run):
    report = (qe_demo_run / "report.html").read_text(encoding="utf-8")
    first_screen = report[: report.index("<img")]
    gains = read_table(qe_demo_run, "qe_comparisons").query("metric == 'pearson_r'")
    gains = gains.set_index("system_b")
    for other in ("length+words", "CD-ST_L"):
        assert f"{gains.loc[other, 'high']:+.3f}" in first_screen
    assert "synthetic" in first_screen
    answer = json.loads((qe_demo_run / "answer.json").read_text(encoding="utf-8"))
    assert answer["text"] in " ".join(html.unescape(first_screen).split())
    assert (answer["verdict"] == "yes") == (gains.loc["length+words", "low"] > 0)
    assert all(text in report for text in ("0.244", "p, equivalence test", "p, difference test"))
    assert report.count("<img") == len(list(qe_demo_run.glob("figures/*.pdf"))) == 8


def test_every_p_in_the_findings_is_labelled_and_verdicts_follow_the_tests(
    qe_demo_run, cache_dir, monkeypatch
):
    study = QualityStudy.load("qe-demo", cache_dir=cache_dir)
    text = " ".join(
        findings.describe_findings(study.results)
        + findings.describe_other_comparisons(study.results)
    )
    assert len(re.findall(r"\bp [=<]", text)) == 2 * text.count("Holm-corrected p") > 0
    assert text.count("uncorrected p") == text.count("Holm-corrected p")
    for difference, high, p, verdict, opening in [
        (0.08, 0.1, 0.01, "yes", "Syntax helps:"),
        (0.04, 0.07, 0.01, "yes", "Syntax helps:"),
        (0.02, 0.03, 0.01, "yes", "Syntax helps a little:"),
        (0.02, 0.045, 0.2, "negligible", "Syntax adds little or nothing:"),
        (-0.02, -0.01, 0.01, "opposite", "Syntax does harm:"),
        (0.03, 0.1, 0.2, "undecided", "This study cannot tell whether syntax helps:"),
    ]:
        low = 2 * difference - high
        study.qe_comparisons[["difference", "low", "high", "p"]] = difference, low, high, p
        answer = findings.build_answer(study.results)
        assert (answer.verdict, answer.text[: len(opening)]) == (verdict, opening)
    # 900 segments * (2.8 standard errors of 0.07 / 1.96, over the margin 0.05) ** 2
    assert "about 3,600 segments to tell a change of 0.050 from zero" in answer.text
    for difference, half_width, p_holm, expected in [
        (0.05, 0.044, 0.3, "cannot tell which side's constituency trees help more"),
        (0.09, 0.044, 0.01, "source's constituency trees help more than"),
        (-0.09, 0.044, 0.01, "source's constituency trees help less than"),
        (0.02, 0.019, 0.3, "constituency trees help equally"),
    ]:
        values = difference, difference - half_width, difference + half_width, 0.001, p_holm
        study.qe_comparisons[["difference", "low", "high", "p", "p_holm"]] = values
        text = " ".join(findings.describe_other_comparisons(study.results))
        assert expected in text
        assert ("may be chance" in text) == (p_holm > 0.05)
    study.equivalence[["verdict", "difference_p"]] = "equivalent", 0.5
    for sides, expected in (([], "little or not at all:"), (["source"], "little:")):
        monkeypatch.setattr(findings, "_list_established_slopes", Mock(return_value=sides))
        assert f"Parser accuracy matters {expected}" in findings.build_answer(study.results).text


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_run_keeps_its_test_sets(shared, tmp_path, version):
    with tarfile.open(shared / f"released/format-{version}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    directory = next(tmp_path.rglob("qe-demo"))
    segments = open_run(QualityStudy, directory, cache_dir=tmp_path, jobs=1).segments
    expected, columns = read_table(directory, "predictions"), ["line", "unit", "label"]
    actual = segments[~segments["split"].isin(["train", "dev"])]
    assert actual[columns].to_numpy() == pytest.approx(expected[columns].to_numpy())
    if version == 2:
        assert actual["split"].tolist() == expected["split"].tolist()


def test_one_treebank_own_scores_and_no_parallel_text_give_a_whole_report(
    tmp_path, data, parameters
):
    label = "<i>$\\x$"
    segments = data.segments[:45].assign(**{label: np.arange(45) % 5}, comet=-np.arange(45) % 5)
    segments.loc[:8, "mt"] = ["", "( ) ((", "w " * 300] * 3
    segments.drop(columns="document").to_csv(parameters["segments"], index=False)
    treebank = write_lines(tmp_path / "bubblegum.mrg", data.treebanks[1][:30])
    study = QualityStudy.load(
        **parameters, target_treebank=treebank, label=label, score_columns=["comet"]
    )
    run_study(study, tmp_path / "out")
    report = re.sub(r'base64,[^"]*', "", (tmp_path / "out/report.html").read_text(encoding="utf-8"))
    assert not re.search(r"\bnan\b|<i>", report, re.IGNORECASE)
    assert "There is no parallel text" in report
    assert "GUM" not in report
    assert len(study.predictions) == 45
    assert study.parsers["failed_segments"].min() >= 6
    assert {"CD-T_H", "C-T_L", "comet", "B+scores+CD-T_H"} < set(study.qe_systems["system"])
    assert not study.qe_systems["system"].str.contains("-S").any()


def test_ready_made_trees_stand_in_for_both_sides_on_an_official_split(tmp_path, data, parameters):
    segments = data.segments[:90].assign(split=np.repeat(["train", "dev", "test"], 30))
    segments.to_csv(parameters["segments"], index=False)
    lines = [
        f"{index + 1}\t{word}\t_\tNOUN\t_\t_\t{index}\t{'dep' if index else 'root'}\t_\t_"
        * bool(word)
        for sentence in segments["mt"]
        for index, word in enumerate([*sentence.split(), ""])
    ]
    trees = write_lines(tmp_path / "mt.conllu", lines)
    study = QualityStudy.load(
        **parameters, source_parser="spacy", target_trees=trees, tokenized=True, split="official"
    )
    study.compute()
    report = study.build_report()
    assert study.predictions["line"].tolist() == list(range(62, 92))
    assert {"D-ST_H", "D-S_H", "D-T_H", "random"} < set(study.qe_systems["system"])
    assert report.answer.endswith("Parser accuracy was not tested, because that needs a treebank.")
    assert report.notebooks == ["qe-3-systems", "qe-1-data"]
    assert re.search("from spaCy.*in mt.conllu", study.descriptions["trees"])
    assert "not for other training segments" in report.setting
    assert not re.search("jackknife|fold|PCFG", report.methods + study.descriptions["splits"])
    assert "F1" not in report.terms


def test_systems_are_named_after_the_trees_that_exist():
    mixed = Catalogue({"source": "D", "target": "CD"}, ["target"], [])
    assert [name for name, _ in mixed.parser_pairs] == [
        *("CD-ST_H", "C-T_H", "D-ST_H", "D-T_H", "CD-ST_H")
    ]
    assert mixed.side_pairs == [("D-S_H", "D-T_H")]
    assert Catalogue({"target": "C"}, ["target"], []).syntax_pair[0] == "length+words+C-T_H"


def test_an_invalid_treebank_stops_a_study_before_any_training(tmp_path, data):
    trees = write_lines(tmp_path / "a.mrg", [*data.treebanks[0], "(S (NN a)"])
    study = QualityStudy.load("qe-demo", source_treebank=trees, cache_dir=tmp_path, jobs=1)
    with pytest.raises(InputError, match=r"a\.mrg, line 1001"):
        study.compute()
    assert "training parsers" not in dict(study.runner.costs)


def test_the_demo_supplies_nothing_beside_real_segments(tmp_path):
    path = write_lines(tmp_path / "a.txt", [])
    values = {"corpus": "qe-demo", "segments": path, "source_lang": "en", "target_lang": "fr"}
    with pytest.raises(InputError, match="synthetic treebanks are not used with your own"):
        QualitySettings.from_values(values)
    settings = QualitySettings.from_values(values | {"source_treebank": path})
    assert (settings.corpus, settings.list_bundled_inputs()) == (None, [])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"cycles": 2}, "give `segments`"),
        ({"segments": "a.en"}, "needs trees for at least one side"),
        ({"segments": "a.en", "source_parser": "spacy"}, "give `source_lang` and `target_lang`"),
        ({"corpus": "wmt13-en-fr", "source": "a.en", "target": "a.tr"}, "say en to tr"),
        ({"corpus": "mlqe-pe", "source_lang": "tr"}, "si-en, but not tr-en"),
        ({"corpus": "mlqe-pe", "target_parser": "spacy", "target_trees": "a.en"}, "not both"),
        ({"corpus": "mlqe-pe", "source_parser_model": "x"}, "needs `source_parser`"),
        ({"corpus": "qe-demo", "target_treebank": "missing"}, "no file or directory"),
        ({"corpus": "qe-demo", "score_columns": ["length"]}, "reserved name `length`"),
    ],
)
def test_invalid_parameters_are_explained(tmp_path, monkeypatch, values, message):
    monkeypatch.chdir(tmp_path)
    for name in ("a.en", "a.tr"):
        write_lines(tmp_path / name, ["a"])
    with pytest.raises(InputError, match=message):
        QualityStudy.load(**values, cache_dir=tmp_path)
