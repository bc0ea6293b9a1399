"""What `drm run` writes for a reordering study."""

from pathlib import Path

from drm_core.nlp.reordering.catalogue import TABLE_4
from drm_core.nlp.reordering.controls import LADDER
from drm_core.nlp.reordering.neural.encoder import pin_encoder
from drm_core.pipeline.tasks import hash_file
from drm_core.reporting.page import Report
from drm_core.reporting.provenance import describe_provenance
from drm_core.studies.reordering import classifier_comparison, description
from drm_core.studies.reordering.classifier_settings import NEURAL
from drm_core.studies.reordering.columns import COLUMNS
from drm_core.studies.reordering.figures import plot_answer
from drm_core.studies.reordering.findings import decide_answer, describe_findings
from drm_core.studies.reordering.study import Study
from drm_core.studies.reordering.tasks.neural import hash_encoder


def _hash_resources(study: Study) -> dict[str, str]:
    """Map the data that no parameter names as a file to its SHA-256."""
    data, digests = study.data, {}
    if study.settings.corpus:
        digests[f"corpus: {study.settings.corpus}"] = study.hash_inputs()["corpus"]
    if data.given_trees.keys() != data.lines.keys():
        digests[f"parser model: {data.parser[1].value.name}"] = data.parser[1].identity
    if (encoder := study.settings.encoder) and study.has_systems([NEURAL]):
        label = Path(encoder).name if Path(encoder).is_dir() else pin_encoder(encoder)
        digests[f"encoder: {label}"] = hash_encoder(study.settings).identity
    return digests | {
        f"WordNet index.{name}": hash_file(index.value) for name, index in data.wordnet.items()
    }


def build_report(study: Study) -> Report:
    has_paper, has_ladder = study.has_systems(TABLE_4), study.has_systems(LADDER)
    has_own = bool(classifier_comparison.list_user_systems(study))
    notebooks = ["8-own-classifiers"] * has_own + ["0-answer"] * bool(study.family_effects)
    notebooks += ["5-correlation", "6-threshold"] * has_paper + ["7-ladder"] * has_ladder
    notebooks += [
        "1-corpus",
        "2-pairs",
        *["3-classifiers"] * bool(study.plan.predictors),
        "4-systems",
    ]
    names = ["effects", "power", "learning_curve", "controls", "predictors", "systems"]
    names += ["system_means", "significance", "classifiers", "orientations", "corpus_statistics"]
    names += ["dropped", "weights", "signatures", "tuning_scores", *["own_classifiers"] * has_own]
    names += ["metric_agreement", "planned_test"] * has_paper + ["ladder"] * has_ladder
    if study.plan.search_choice:
        names.append("search_widths")
    tables = {name: getattr(study, name) for name in names}
    answer = decide_answer(study)
    return Report(
        title=description.TITLE,
        data_name=description.format_data_name(study),
        answer=answer.text,
        verdict=answer.verdict,
        setting=description.describe_setup(study),
        headline_figure=plot_answer(study),
        terms=description.list_terms(study),
        findings=[
            *classifier_comparison.describe_user_systems(study),
            *describe_findings(study),
        ],
        methods=description.describe_methods(study),
        parameters=study.parameters,
        notebooks=notebooks,
        tables=tables | (study.analysis.collect_tables() if has_paper else {}),
        columns=COLUMNS | {"tuning_bleu": "BLEU on the tuning set"},
        provenance=describe_provenance(study.parameters, _hash_resources(study)),
    )
