"""The user's classifiers: fitting, early checks, comparison, saving, and trust in their code."""

import sys

import numpy as np
import pandas as pd
import pytest
from parsed_study import write_parameters
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from support import write_lines
from typer.testing import CliRunner

from drm_core import InputError, Study, TranslationSystem
from drm_core.cli import app
from drm_core.nlp.reordering.curve import CURVE, CURVE_TOP
from drm_core.nlp.reordering.estimator import EstimatorSpec, fit_estimator
from drm_core.nlp.reordering.stored_estimator import StoredEstimator
from drm_core.studies.reordering import classifier_comparison, figures
from drm_core.studies.reordering.explorer.explorer import Explorer
from drm_core.utils.vocabulary import decode_tokens

BOOSTING = {
    "estimator": "sklearn.ensemble:HistGradientBoostingClassifier",
    "parameters": {"max_iter": 20},
    "features": "rich",
    "pair_type": "hd+dd",
}


@pytest.fixture
def load_demo(cache_dir):
    return lambda **parameters: Study.load("demo", cache_dir=cache_dir, jobs=1, **parameters)


def load_test_source(study):
    return decode_tokens(study.corpus.test.source, study.corpus.words)


@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingClassifier(max_iter=20),
        RandomForestClassifier(5),
        GaussianNB(),
        CategoricalNB(),
        KNeighborsClassifier(),
        LinearSVC(),
        make_pipeline(
            make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["rel_dep"])),
            BernoulliNB(),
        ),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_every_kind_of_estimator_learns_and_survives_storage(demo, estimator):
    train, test = (demo.pairs("hd", split) for split in ("train", "test"))
    labels, truth = demo.runner.get(
        [demo.pipeline.plan_labels(split, "hd") for split in ("train", "test")]
    )
    spec = EstimatorSpec(estimator, {}, "both", "hd", 0.2)
    classifier = fit_estimator(spec, train, labels, demo.corpus.train.source.size, seed=1)
    swaps = classifier.predict_swaps(test)
    majority = np.bincount(truth[truth >= 0]).max()
    assert np.sum((swaps > 0.5) == truth) > 1.1 * majority
    restored = StoredEstimator.from_classifier(classifier, None).restore(trust_code=False)
    np.testing.assert_array_equal(restored.predict_swaps(test), swaps)


def test_only_the_named_systems_are_computed_and_the_others_results_stay(demo, load_demo):
    study = load_demo(classifiers={"mine": BOOSTING}, systems=["baseline", "rich", "mine"])
    assert study.system_means["system"].tolist() == ["baseline", "rich", "mine"]
    assert study.translations("rich") == demo.translations("rich")
    (finding,) = study.own_findings
    assert "translates better than the baseline" in finding
    assert "`rich`, the best built-in" in finding
    assert "add `curve` to `systems`" in finding


def test_the_comparison_agrees_with_the_systems_scores_and_a_fitted_line(load_demo):
    study = load_demo(classifiers={"mine": BOOSTING})
    (row,) = study.own_classifiers.itertuples()
    means = study.system_means.set_index("system")
    tuning = study.tuning_scores.set_index("system")["tuning_bleu"].drop(["mine", "baseline"])
    assert row.best_built_in == tuning.drop(list(CURVE)).idxmax()
    assert "curve-oracle" not in tuning
    assert row.bleu_gain == pytest.approx(means.loc["mine", "bleu_gain"])
    assert row.gain_over_best == pytest.approx(row.bleu - means.loc[row.best_built_in, "bleu"])
    top = means.loc[CURVE_TOP]
    line = np.polyfit(top["accuracy"], top["bleu"], 1)
    assert row.predicted_bleu == pytest.approx(np.polyval(line, row.accuracy))
    assert row.residual == pytest.approx(row.bleu - row.predicted_bleu)
    is_inside = row.predicted_bleu_low < row.bleu < row.predicted_bleu_high
    assert ("lies within" in study.own_findings[0]) == is_inside

    bleu = study.compare("baseline", "mine").set_index("metric").loc["bleu"]
    assert [bleu["low"], bleu["high"]] == pytest.approx([-row.bleu_gain_high, -row.bleu_gain_low])
    (chart,) = figures.plot_user_systems(study.result, study.families, study.own_classifiers)
    assert "Hollow points are your classifiers" in chart.caption
    assert (
        r"\begin{tabular}" in classifier_comparison.show_gains(study.own_classifiers).format_latex()
    )


def test_a_scikit_learn_classifier_translates_after_saving_without_trusted_code(
    load_demo, tmp_path
):
    study = load_demo(classifiers={"mine": BOOSTING}, systems=["mine"])
    study.system("mine").save(tmp_path / "saved")
    trees = "\n".join(study.inputs._demo.trees).split("\n\n")
    path = write_lines(tmp_path / "trees", [f"{trees[n]}\n" for n in study.corpus.test.lines])
    system = TranslationSystem.load(tmp_path / "saved")
    translations = system.translate(load_test_source(study), tokenized=True, trees=path)
    assert translations == study.translations("mine")


def test_a_classifier_fitted_in_python_is_kept(load_demo, tmp_path):
    def compute_features(pairs):
        assert "orientation" not in pairs
        return pairs[["rel_dep", "syn_dep"]].assign(far=(pairs["distance"] > 2).astype(int))

    study = load_demo(systems=["baseline"]).with_classifier(
        "bayes", BernoulliNB(), compute_features
    )
    assert study.classifiers["accuracy"].item() > 0.7
    system = study.system("bayes")
    assert system.translate(load_test_source(study), tokenized=True) == study.translations("bayes")
    with pytest.raises(InputError, match="compute_features has no import path"):
        system.save(tmp_path / "saved")
    with pytest.raises(InputError, match="is taken"):
        study.with_classifier("bayes")
    with pytest.raises(InputError, match="`fraction`"):
        study.with_classifier("other", fraction=2)


def test_a_feature_function_is_imported_by_path_and_an_edit_counts(
    load_demo, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)

    def compute_accuracy(columns, **parameters):
        write_lines(tmp_path / "mine.py", [f"def features(pairs): return pairs[{columns}]"])
        study = load_demo(
            feature_function="mine:features", systems=["hd-lex", "custom"], **parameters
        )
        return study.classifiers.set_index("system")["accuracy"]

    same = compute_accuracy(["lex_head", "lex_dep", "rel_dep"])
    assert same["custom"] == pytest.approx(same["hd-lex"], abs=0.002)
    assert compute_accuracy(["tag_head"])["custom"] < same["custom"] - 0.05
    bayes = compute_accuracy(["syn_dep"], estimator="sklearn.naive_bayes:BernoulliNB")
    assert bayes["custom"] > 0.6


@pytest.mark.parametrize(
    ("classifiers", "message"),
    [
        ({"mine": "sklearn.svm:LinearSVR"}, "`mine`.* neither predict_proba"),
        ({"mine": "gone:model"}, "Cannot import gone:model"),
        ({"mine": "sklearn.svm:Gone"}, "Cannot import sklearn.svm:Gone"),
        ({"mine": BOOSTING | {"parameters": {"max_itr": 1}}}, "small sample.*max_itr"),
        ({"mine": {"features": "builtins:len"}}, "Cannot import builtins:len"),
        ({"mine": {"features": "numpy:shape"}}, "must return a DataFrame"),
        ({"mine": {"features": "ritch"}}, "'ritch' is neither"),
        ({"mine": {"fracton": 0.5}}, "fracton"),
        ({"Rich": {}}, "is taken"),
        ({"../mine": {}}, "not a name"),
    ],
)
def test_a_faulty_classifier_is_refused_before_aligning(load_demo, classifiers, message):
    study = None
    with pytest.raises(InputError, match=message):
        study = load_demo(classifiers=classifiers, aligner="ibm4")  # whose links are never cached
        study.compute()
    assert not study or "aligning" not in dict(study.runner.costs)


def test_opening_a_run_imports_no_module_that_it_names(load_demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    marker, package = tmp_path / "imported", tmp_path / "named_package"
    package.mkdir()
    write_lines(package / "__init__.py", [f"open({str(marker)!r}, 'w').close()"])
    write_lines(
        package / "mine.py", [f"def features(pairs): return pairs[['rel_dep']] # {tmp_path}"]
    )
    study = load_demo(feature_function="named_package.mine:features", systems=["custom"])
    directory = write_parameters(study, tmp_path / "run")
    command = ["translate", str(directory), "--system", "custom", "--tokenized"]
    line = load_test_source(study)[0]

    explorer = Explorer(study)
    assert (explorer.systems, explorer.omitted) == (["baseline"], ["custom"])
    assert "--trust-code" in CliRunner().invoke(app, command, input=line).output
    assert not marker.exists()

    expected = study.translations("custom")[0]
    assert len(study.classifiers)  # fits the other runs too
    marker.unlink()
    monkeypatch.delitem(sys.modules, "named_package", raising=False)
    assert " ".join(Explorer(study).explain("custom", 0).words) == expected
    assert "runs named_package.mine:features" in CliRunner().invoke(app, command, input=line).output
    assert not marker.exists()
    assert CliRunner().invoke(app, [*command, "--trust-code"], input=line).stdout == f"{expected}\n"
    assert marker.exists()


def test_an_external_models_probabilities_are_matched_by_the_exported_ids(
    demo, load_demo, tmp_path
):
    demo.export_pairs(tmp_path)
    train, *held_out = (
        pd.read_parquet(tmp_path / f"{split}-hd.parquet") for split in ("train", "tune", "test")
    )
    assert train["id"].is_unique
    assert "orientation" in train
    assert "orientation" not in pd.concat(held_out)
    swaps = demo.runner.get(demo.get_pipeline("hd-syn").classifiers[0].swaps)
    table = pd.concat(held_out)[["id"]].assign(swap=np.concatenate(swaps["tune"] + swaps["test"]))
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "swaps.csv", index=False)
    study = load_demo(probabilities=tmp_path / "swaps.csv")
    assert study.translations("external") == demo.translations("hd-syn")

    table[:-1].to_csv(tmp_path / "swaps.csv", index=False)
    with pytest.raises(InputError, match=f"lacks 1 .* {table['id'].iloc[-1]}"):
        demo.with_probabilities("mine", tmp_path / "swaps.csv").translations("mine")
