"""What `drm compare` writes."""

from typing import Any

import pandas as pd

from drm_core.experiment.metrics import get_label
from drm_core.pipeline.tasks import hash_file
from drm_core.reporting.columns import TERMS
from drm_core.reporting.provenance import describe_provenance
from drm_core.reporting.report import KAZEMI, Report
from drm_core.reporting.tables import Column
from drm_core.studies.reordering.comparison.experiments import get_decoder_name
from drm_core.studies.reordering.comparison.figures import plot_slopes
from drm_core.studies.reordering.comparison.findings import build_answer, describe_findings
from drm_core.studies.reordering.comparison.slopes import SLOPE_SCOPES, Comparison
from drm_core.studies.reordering.comparison.stored_run import StoredRun
from drm_core.studies.reordering.names import format_language_pair

COLUMNS: dict[str, Column | str] = {
    "run_count": "Seeds",
    "intrinsic": "Classifier metric",
    "extrinsic": "Translation metric",
    "top_slope": Column(
        "Top slope (95 % interval)", 3, interval=("top_slope_low", "top_slope_high")
    ),
    "top_p": "p",
    "slope": Column("Average slope (95 % interval)", 3, interval=("slope_low", "slope_high")),
    "slope_kind": "Slope used",
    "min_difference": Column("Detectable BLEU difference", 2),
    "exceeds_room": "Out of reach",
    "test_size": "Test sentences",
    "min_gain": Column(
        "Points needed (95 % interval)", 1, interval=("min_gain_low", "min_gain_high")
    ),
    "papers_pairs": "Training pairs in the paper",
    "mean_length": Column("Words per sentence", 1),
    "baseline_bleu": Column("Baseline BLEU", 2),
    "best_bleu": Column("Best BLEU", 2),
    "noise_ceiling": Column("Noise ceiling", 2),
    "swap_percent": Column("Swaps (%)", 1),
    "paper_swap_percent": Column("In the paper (%)", 1),
    "rho": Column("ρ", 2),
    "paper_rho": Column("ρ in the paper", 2),
    "rho_within": Column("ρ within a pair type", 2),
    "p_within": "p within a pair type",
    "threshold": Column("Threshold (%)", 2),
    "pairs_above": "System pairs above it",
    "paper_threshold": Column("In the paper (%)", 1),
    "largest_gain": Column("Largest classifier gain (%)", 1),
    "bleu_gain_from": Column("Lowest BLEU gain (%)", 2),
    "bleu_gain_to": Column("Highest BLEU gain (%)", 2),
    "improved_percent": Column("BLEU rose (% of system pairs)", 0),
    "pearson_r": Column("Pearson's r", 2),
}
_TERMS = {
    "The paper": "Kazemi et al. (2017), whose experiment each run repeats.",
    "Experiment": "One run of drm, or several runs that differ only in their random seed.",
    "Pair type": (
        "A classifier judges the order of a word and its syntactic head (head-dep, `hd`), of two "
        "words with the same head (dep-dep, `dd`), or of both (`hd+dd`)."
    ),
    "Learning curve": (
        "A series of classifiers for both pair types, from weak to strong. The paper's own 18 "
        "classifiers are too alike to give a precise slope."
    ),
    "Macro-F1": (
        "A classifier's score from 0 to 100 that weighs swaps and non-swaps equally. A run uses it "
        "in place of accuracy where swaps are rare."
    ),
    "95 % interval": TERMS["95 % interval"],
    "p": TERMS["p"],
}


def _describe_data(runs: list[StoredRun]) -> str:
    names = dict.fromkeys(
        f"{format_language_pair(run.languages)} ({run.corpus_name or run.name})" for run in runs
    )
    return "; ".join(names)


def _describe_setting(runs: list[StoredRun]) -> str:
    decoders = " and ".join(dict.fromkeys(map(get_decoder_name, runs)))
    count = len(runs)
    text = (
        "A reordering classifier predicts whether two words change places in translation, and so "
        "guides a translation system. Its accuracy and macro-F1 are in percentage points. "
        "BLEU scores the translations from 0 to 100. "
        f"This page compares {count} finished run{'s' * (count > 1)} "
        f"with {decoders} translation systems."
    )
    if any(run.parameters.get("corpus") == "demo" for run in runs):
        text += " The synthetic corpus shows the method, and nothing about real languages."
    return text


def _describe_methods(runs: list[StoredRun], effects: pd.DataFrame) -> str:
    metrics = " or, where swaps are rare, ".join(
        map(get_label, sorted({run.intrinsic for run in runs}))
    )
    kinds = sorted(set(effects["slope_kind"]), reverse=True) or ["top"]
    scopes = " or, for runs without that, the slope ".join(SLOPE_SCOPES[kind] for kind in kinds)
    text = (
        "We repeated a study of reordering classifiers [@kazemi2017] with drm [@drm] on "
        f"{_describe_data(runs)}. In each run we regressed tokenised, lower-cased BLEU "
        f"[@papineni2002] on the reordering classifier's {metrics}, in points. We report the "
        f"slope {scopes}, with its 95 % interval."
    )
    if (effects["run_count"] > 1).any():
        text += (
            " For runs that differ only in their seed we report the mean slope. Its interval takes "
            "the runs' errors to correlate by the fraction of test sentences that they share, and "
            "adds any further variance between seeds."
        )
    if not effects["covers_sentences"].all():
        text += (
            " For runs that stored only corpus-level scores, the interval covers tuning and the "
            "scatter about the line, but not the choice of test sentences."
        )
    return text


def build_report(
    runs: list[StoredRun], comparison: Comparison, parameters: dict[str, Any]
) -> Report:
    """The study adds the tables."""
    digests = {
        f"{run.name}: systems.csv": hash_file(run.directory / "tables" / "systems.csv")
        for run in runs
    }
    answer = build_answer(comparison)
    return Report(
        title="Does a better reordering classifier give better translations in each experiment?",
        data_name=_describe_data(runs),
        answer=answer.text,
        verdict=answer.verdict,
        setting=_describe_setting(runs),
        headline_figure=plot_slopes(comparison),
        terms=_TERMS,
        findings=describe_findings(comparison),
        methods=_describe_methods(runs, comparison.effects),
        paper=KAZEMI,
        notebooks=["compare"],
        columns=COLUMNS,
        provenance=describe_provenance(parameters, digests),
    )
