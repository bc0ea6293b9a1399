import json
from itertools import pairwise

import numpy as np
import pytest
import sacrebleu
from simulations import resample_averages
from support import QUICK, format_options, read_table, run_drm, write_demo_files, write_lines

from drm_core import ComponentStudy, InputError, Study
from drm_core.components import registry
from drm_core.components.training_data import DataComponent
from drm_core.io.text import read_lines
from drm_core.nlp.estimation.synthetic import generate_quality_demo
from drm_core.pipeline.tasks import CacheReference, map_leaves
from drm_core.statistics.planning import choose_test_size
from drm_core.studies.components import study as component_study
from drm_core.studies.execution import run_study
from drm_core.utils.vocabulary import decode_tokens

NARROW = {"pop_limit": 20, "tuning_pop_limit": 20, "tune_size": 60, "test_size": 100}


@pytest.fixture(scope="module")
def parameters(tmp_path_factory, cache_dir, no_senses):
    files = write_demo_files(tmp_path_factory.mktemp("corpus"), 0, 600)
    return files | no_senses | QUICK | NARROW | {"tokenized": True, "cache_dir": cache_dir}


def format_links(links):
    return [" ".join(f"{i}-{j}" for i, j in row) for row in links.rows()]


@pytest.fixture(scope="module")
def study(parameters, tmp_path_factory):
    """Its gold links, and its own aligner `copy`, are the reference's links."""
    directory, ordinary = tmp_path_factory.mktemp("inputs"), Study.load(**parameters)
    corpus, links = ordinary.corpus, ordinary.runner.get(ordinary.pipeline.links)
    lines = np.full(600, "", object)
    lines[corpus.train.lines] = format_links(links["train"])
    tune = [decode_tokens(side, corpus.words) for side in corpus.tune[:2]]
    return ComponentStudy.load(
        **parameters,
        components="all",
        alignments={"copy": write_lines(directory / "copy.links", lines)},
        gold_source=write_lines(directory / "gold.en", tune[0]),
        gold_target=write_lines(directory / "gold.eo", tune[1]),
        gold_alignment=write_lines(directory / "gold.links", format_links(links["tune"])),
        treebank=write_lines(directory / "trees.mrg", generate_quality_demo(5).treebanks[0][:300]),
    )


@pytest.fixture(scope="module")
def run(study, tmp_path_factory):
    directory = tmp_path_factory.mktemp("components") / "run"
    run_study(study, directory)
    return directory


def test_the_table_has_sacrebleus_scores_of_the_written_translations(run):
    table, references = (
        read_table(run, "components"),
        read_lines(run / "translations/reference.txt"),
    )
    assert table["component"].unique().tolist() == list(registry.COMPONENTS)
    for row in table.itertuples():
        lines = read_lines(run / f"translations/{row.component}-{row.variant}.1.txt")
        expected = sacrebleu.corpus_bleu(lines, [references], tokenize="none", force=True)
        assert row.bleu == pytest.approx(expected.score)
    np.testing.assert_allclose(
        table["bleu"] - table["reference_bleu"], table["bleu_gain"], atol=1e-9
    )
    assert table["bleu_gain"].between(table["gain_low"], table["gain_high"]).all()
    assert (table.query("component != 'classifier' and variant != 'given'")["cpu_s"] >= 0).all()
    answer = json.loads((run / "answer.json").read_text())
    assert answer["verdict"] == "yes"
    assert (run / "report.html").read_text().count("<img") == 6


def test_a_variant_that_equals_the_reference_gains_nothing(study):
    table = study.components.set_index("variant")
    gains = table.loc[["all", "eflomal", "copy", "order-5"], ["bleu_gain", "gain_low", "gain_high"]]
    assert not gains.to_numpy().any()
    assert table.loc["eflomal", "intrinsic_score"] == 0
    assert np.isnan(table.loc["copy", "intrinsic_score"])


@pytest.mark.parametrize(
    ("variant", "changes", "system"),
    [
        ("order-2", {"lm_order": 2}, "baseline"),
        ("union", {"symmetrisation": "union"}, "baseline"),
        ("fast_align", {"aligner": "fast_align"}, "baseline"),
        ("given", {}, "rich"),
    ],
)
def test_a_variant_run_alone_has_the_same_bleu(study, parameters, variant, changes, system):
    alone = Study.load(**parameters, **changes, systems=[system])
    actual = study.components.set_index("variant").loc[variant, "bleu"]
    assert actual == pytest.approx(alone.result.get_mean("bleu", system))


def test_the_data_are_nested_halves_without_a_held_out_sentence(study):
    table = study.components.query("component == 'data'")
    pipelines = study.experiments["data"].artifacts
    lines = [
        set(study.runner.get(pipelines[name].splits["train"]["lines"])) for name in table["variant"]
    ]
    assert table["intrinsic_score"].tolist() == list(map(len, lines))
    assert all(a < b and len(b) in (2 * len(a), 2 * len(a) - 1) for a, b in pairwise(lines))
    assert not lines[-1] & set(study.runner.get(study.inputs.corpus["test"]["lines"]))


def test_no_variant_reads_the_test_references_but_the_oracle(study):
    """Only the aligner's task has them, to label the test pairs, and it trains without them."""

    def list_references(value):
        leaves = []
        map_leaves(leaves.append, value)
        return [leaf.fields for leaf in leaves if isinstance(leaf, CacheReference)]

    readers = set()
    for experiment in study.experiments.values():
        for name, pipeline in experiment.artifacts.items():
            pending, visited = [pipeline.translations[0].task], set()
            while pending:
                if (task := pending.pop()).key not in visited and task.stage != "aligning":
                    visited.add(task.key)
                    pending += task.needs
                    if {("test", "target"), ("test",)} & set(list_references(task.arguments)):
                        readers.add(name)
    assert readers == {"curve-oracle"}


def test_extra_text_lowers_perplexity_and_has_no_test_reference(parameters, tmp_path):
    text = write_demo_files(tmp_path, 0, 1200)["target"]
    study = ComponentStudy.load(**parameters, components=["language_model"], lm_text=text)
    extra = study.runner.get(study.inputs.lm_text)
    references = study.runner.get(study.inputs.references)[0]
    assert not set(decode_tokens(extra["text"], extra["words"])) & set(references)
    perplexity = study.components.set_index("variant")["intrinsic_score"]
    assert perplexity[["order-5", "corpus-only", "eighth-text"]].is_monotonic_increasing
    assert "`corpus-only`" in study.findings[0]


def test_a_slope_on_an_error_rate_names_its_direction(study):
    assert "Each drop of one point in AER" in study.findings[1]


def test_aligners_without_gold_links_have_no_slope(parameters):
    study = ComponentStudy.load(**parameters, components="aligner")
    assert study.components["intrinsic_score"].isna().all()
    assert study.effects.empty
    assert "AER" not in " ".join([study.build_report().answer, *study.findings])


def test_a_loose_precision_scores_a_subset_of_the_same_translations(study, parameters, monkeypatch):
    monkeypatch.setattr(component_study, "PILOT_SIZE", 40)
    small = ComponentStudy.load(**parameters, components="data", precision=100)
    assert set(small.components["test_sentences"]) == {40}
    actual, whole = small.build_files(), study.build_files()

    def list_pairs(files, reference):
        texts = (files[f"translations/{name}.txt"] for name in (reference, "data-half.1"))
        return set(zip(*map(str.splitlines, texts), strict=True))

    assert list_pairs(actual, "reference-40") < list_pairs(whole, "reference")


@pytest.mark.parametrize("gain", [0, 4])
def test_the_test_size_follows_the_noise_and_not_the_gain(gain):
    values = np.random.default_rng(0).normal(0, 10, (2, 1, 1000))
    values[1] += gain
    # The interval of 1,000 segments is 2 * 1.96 * 10 * sqrt(2 / 1000) = 1.75 wide.
    sizes = [choose_test_size(resample_averages(values), width) for width in (2, 1.4, 0.5)]
    assert sizes == [1000, 2000, 16_000]


def test_a_new_component_is_one_class_and_one_registration(parameters, monkeypatch):
    class SampleComponent(DataComponent):
        terms = DataComponent.terms._replace(component="sample")

    monkeypatch.setitem(registry.COMPONENTS, "sample", SampleComponent)
    study = ComponentStudy.load(**parameters, components="sample")
    assert study.answer.startswith("From a weak sample")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"components": "parsers"}, "expected `all`, or a list of data"),
        ({"components": "data", "parsers": "spacy"}, "`parsers` needs `parser` among"),
        ({"gold_source": __file__}, "give all of"),
        ({"alignments": {"union": __file__}}, "'union' is taken"),
        ({"systems": "rich"}, "does not apply"),
    ],
)
def test_unusable_parameters_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        ComponentStudy.load("demo", **values)


def test_the_command_takes_a_list_and_its_dry_run_writes_nothing(parameters, tmp_path):
    values = parameters | {"cache_dir": tmp_path / "cache", "components": "data,language_model"}
    result = run_drm("run", "--dry-run", *format_options(values), cwd=tmp_path)
    assert "data-half" in result.stdout and "language_model-order-3" in result.stdout, result.stderr
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="ComponentStudy"):
        Study.load("europarl-components")
