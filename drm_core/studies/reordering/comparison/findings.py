"""What a comparison of runs shows, in plain sentences."""

import pandas as pd

from drm_core.reordering.curve import BOTH_PAIR_TYPES
from drm_core.reordering.pairs import PAIR_TYPES
from drm_core.reporting.labels import format_p_value
from drm_core.reporting.wording import format_estimate, format_number
from drm_core.statistics.contrasts import Estimate
from drm_core.statistics.significance import ALPHA, adjust_holm
from drm_core.studies.reordering.comparison.experiments import Experiment
from drm_core.studies.reordering.comparison.runs import RunComparison
from drm_core.studies.reordering.comparison.stored_run import select_accuracy_and_bleu


def _get_estimate(row: pd.Series) -> Estimate:
    return Estimate(*row[["slope", "slope_low", "slope_high", "p"]])


def _describe_range(rows: pd.DataFrame, verb: str) -> str:
    """State the smallest and the largest of the slopes, each with its interval."""
    rows = rows.sort_values("slope")
    first, last = (format_estimate(_get_estimate(rows.iloc[n]), "BLEU") for n in (0, -1))
    amount = f"about {first}" if len(rows) == 1 else f"between {first} and {last}"
    return f"each point of accuracy {verb} {amount}"


def describe_answer(comparison: RunComparison) -> str:
    """The learning curves decide, where any run has one: they span far more accuracy."""
    rows = comparison.effects
    if rows.empty:
        return "These runs cannot tell: none has enough classifiers to estimate a slope."
    is_curve = rows["pair_type"] == BOTH_PAIR_TYPES
    rows, noun = (
        (rows[is_curve], "experiments") if is_curve.any() else (rows, "sets of classifiers")
    )
    answer, labels = _describe_slopes(rows, noun), rows["experiment"].unique()
    if len(labels) == len(comparison.experiments):
        return answer
    reason = "a learning curve" if is_curve.any() else "enough classifiers"
    return f"{answer} This covers only the runs with {reason}: {'; '.join(labels)}."


def _describe_slopes(rows: pd.DataFrame, noun: str) -> str:
    count = len(rows)
    positive, negative = rows[rows["slope_low"] > 0], rows[rows["slope_high"] < 0]
    # Among many slopes, some exclude zero by chance.
    if not (adjust_holm(rows["p"].fillna(1).to_numpy()) < ALPHA).any():
        if significant_count := len(positive) + len(negative):
            return (
                f"These runs cannot tell. The effect of accuracy on BLEU differs from zero in "
                f"{significant_count} of {count} {noun}, but in none once "
                "the number of tests is allowed for."
            )
        scope = f" in any of the {count} {noun}" * (count > 1)
        return (
            f"No effect was found{scope}. The 95 % intervals allow each point of accuracy to "
            f"change BLEU by anything from {format_number(rows['slope_low'].min())} to "
            f"{format_number(rows['slope_high'].max())}."
        )
    if len(positive) == count:
        scope = "" if count == 1 else f", in {'both' if count == 2 else f'all {count}'} {noun}"
        return f"Yes{scope}: {_describe_range(positive, 'adds')}."
    parts = []
    if len(positive):
        share = f"{len(positive)} of {count} {noun}"
        parts.append(f"In {share}, yes: {_describe_range(positive, 'adds')}.")
    if len(negative):
        share = f"In {len(negative)} of {count} {noun}, the opposite" if count > 1 else "No"
        parts.append(f"{share}: {_describe_range(negative, 'changes the score by')}.")
    if rest := count - len(positive) - len(negative):
        which = "the other" if rest == 1 else f"the other {rest}"
        parts.append(f"In {which}, the effect cannot be told from zero.")
    return " ".join(parts)


def _describe_slope(row: pd.Series) -> str:
    estimate, pair_type = _get_estimate(row), PAIR_TYPES.get(row["pair_type"])
    subject = f"each point of {f'{pair_type} ' if pair_type else ''}accuracy"
    amount = format_estimate(estimate, "BLEU", with_p=True)
    if not estimate.is_significant:
        return f"the change for {subject} is {amount}, which cannot be told from zero"
    return f"{subject} {'adds' if estimate.value > 0 else 'changes the score by'} {amount}"


def _describe_power(comparison: RunComparison, experiment: Experiment) -> str:
    """Only a single run's: the figure of pooled runs would need their sentence-level scores."""
    rows = comparison.power[comparison.power["run"] == experiment.runs[0].name]
    rows = rows[(rows["pair_type"] == BOTH_PAIR_TYPES) & rows["min_gain_high"].lt(float("inf"))]
    if len(experiment.runs) > 1 or rows.empty:
        return ""
    row = rows.iloc[0]
    gain = format_estimate(Estimate(*row[["min_gain", "min_gain_low", "min_gain_high"]]), "points")
    return (
        f" For a significant gain on a test set of {row['test_size']:,} sentences, a classifier "
        f"must be better by {gain}."
    )


def describe_experiment(comparison: RunComparison, experiment: Experiment) -> str:
    rows = comparison.effects[comparison.effects["experiment"] == experiment.label]
    if rows.empty:
        return f"{experiment.label}: there are too few distinct classifiers for a slope."
    slopes = "; ".join(_describe_slope(row) for _, row in rows.iterrows())
    return f"{experiment.label}: {slopes}.{_describe_power(comparison, experiment)}"


def describe_thresholds(comparison: RunComparison) -> list[str]:
    """Name a threshold only where its p value sets it apart from chance."""
    rows = select_accuracy_and_bleu(comparison.thresholds)
    if rows.empty:
        return []
    p_values = adjust_holm(rows["p"].fillna(1).to_numpy())
    correction = f", corrected for {len(rows)} runs" * (len(rows) > 1)
    supported = [
        f"{row.threshold:.2f} % in {row.run} ({format_p_value(p)}{correction})"
        for row, p in zip(rows.itertuples(), p_values, strict=True)
        if p < ALPHA and pd.notna(row.threshold)
    ]
    opening = "The paper's threshold, a relative gain in accuracy above which BLEU always rose,"
    if not supported:
        scope = " in any run, once the number of runs is allowed for" * (len(rows) > 1)
        return [f"{opening} cannot be told from chance{scope}."]
    rest = " In the other runs it cannot be told from chance." * (len(supported) < len(rows))
    return [f"{opening} is {' and '.join(supported)}.{rest}"]


def describe_findings(comparison: RunComparison) -> list[str]:
    return [
        *(describe_experiment(comparison, experiment) for experiment in comparison.experiments),
        *describe_thresholds(comparison),
    ]
