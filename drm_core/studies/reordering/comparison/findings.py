"""What a comparison of runs shows, in plain sentences."""

import math

import pandas as pd

from drm_core.experiment.metrics import get_label
from drm_core.nlp.reordering.curve import BOTH_PAIR_TYPES
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.reporting.answer import VERDICT_NAMES, Answer
from drm_core.reporting.formats import format_estimate, format_number, format_p_value
from drm_core.statistics.contrasts import Estimate
from drm_core.statistics.significance import ALPHA, adjust_holm
from drm_core.studies.reordering.comparison.slopes import (
    QUANTITY_COLUMNS,
    SLOPE_SCOPES,
    Comparison,
    get_headline_slope,
)


def _list_slopes(rows: pd.DataFrame) -> list[Estimate]:
    return [get_headline_slope(row) for _, row in rows.iterrows()]


def _describe_ranges(rows: pd.DataFrame) -> list[str]:
    """Return a sentence for each quantity, with its smallest and its largest slope."""
    sentences = []
    for (intrinsic, kind), group in rows.groupby(QUANTITY_COLUMNS, sort=False):
        slopes = sorted(_list_slopes(group))
        first, last = (format_estimate(slopes[index], "BLEU") for index in (0, -1))
        amount = f"about {first}" if len(slopes) == 1 else f"between {first} and {last}"
        verb = "adds" if (group["verdict"] == "yes").all() else "changes the score by"
        scope = SLOPE_SCOPES[kind]
        if len(group) < len(rows):
            scope = f"in {len(group)} of them, {scope}"
        sentences.append(
            f"{scope[0].upper()}{scope[1:]}, each point of {get_label(intrinsic)} {verb} {amount}."
        )
    return sentences


def _describe_verdicts(rows: pd.DataFrame, noun: str) -> Answer:
    count, counts = len(rows), rows["verdict"].value_counts()
    decided = [name for name in VERDICT_NAMES if name in counts and name != "undecided"]
    if not decided:
        opening = "These runs cannot tell." if count > 1 else "This experiment cannot tell."
        remedy = "More test sentences and tuning runs would narrow the intervals."
        return Answer("undecided", " ".join([opening, *_describe_ranges(rows), remedy]))
    significant = rows[rows["verdict"].isin(["yes", "opposite"])]
    p_values = adjust_holm(
        pd.Series([slope.p for slope in _list_slopes(rows)]).fillna(1).to_numpy()
    )
    if len(significant) and not (p_values < ALPHA).any():
        return Answer(
            "undecided",
            f"These runs cannot tell. Taken alone, {len(significant)} of the {count} {noun} "
            "would show an effect, but among so many tests that may be chance.",
        )
    sentences = []
    for verdict in decided:
        opening = VERDICT_NAMES[verdict]
        if counts[verdict] < count:
            opening = f"in {counts[verdict]} of {count} {noun}, {opening}"
        elif count > 1:
            opening += f", in {'both' if count == 2 else f'all {count}'} {noun}"
        sentences += [
            f"{opening.capitalize()}.",
            *_describe_ranges(rows[rows["verdict"] == verdict]),
        ]
    if rest := counts.get("undecided"):
        sentences.append(f"The other{f' {rest}' if rest > 1 else ''} cannot tell.")
    verdicts = rows.loc[rows["verdict"] != "undecided", "verdict"]
    return Answer(verdicts.iloc[0] if len(decided) == 1 else "undecided", " ".join(sentences))


def build_answer(comparison: Comparison) -> Answer:
    """The learning curves decide, where any run has one: they span far more of the metric."""
    rows = comparison.effects
    if rows.empty:
        text = "These runs cannot tell: none has enough classifiers to estimate a slope."
        return Answer("undecided", text)
    is_curve = rows["pair_type"] == BOTH_PAIR_TYPES
    rows, noun = (
        (rows[is_curve], "experiments") if is_curve.any() else (rows, "sets of classifiers")
    )
    answer = _describe_verdicts(rows, noun)
    omitted = [label for label in comparison.labels if label not in set(rows["experiment"])]
    if not omitted:
        return answer
    reason = "a learning curve" if is_curve.any() else "enough classifiers"
    scope = f"This leaves out the runs without {reason}: {'; '.join(omitted)}."
    return answer._replace(text=f"{answer.text} {scope}")


def _describe_slope(comparison: Comparison, row: pd.Series) -> str:
    pair_type, scope = PAIR_TYPES.get(row["pair_type"]), SLOPE_SCOPES[row["slope_kind"]]
    verdict = VERDICT_NAMES[row["verdict"]]
    verb = "adds" if row["verdict"] == "yes" else "changes the score by"
    amount = format_estimate(get_headline_slope(row), "BLEU", with_p=True)
    text = (
        f"{f'For {pair_type} pairs, {verdict}' if pair_type else verdict.capitalize()}: {scope}, "
        f"each point of {get_label(row['intrinsic'])} {verb} {amount}."
    )
    verdicts = comparison.select_seeds(row)["verdict"]
    if (verdicts != row["verdict"]).any():
        names = "”, “".join(verdicts.map(VERDICT_NAMES))
        text += f" That pools the seeds, whose own answers are “{names}”."
    return text


def _describe_power(comparison: Comparison, label: str) -> str:
    """Only a single run's: the figure of pooled runs would need their sentence-level scores."""
    rows = comparison.power[comparison.power["experiment"] == label]
    rows = rows[(rows["pair_type"] == BOTH_PAIR_TYPES) & rows["min_gain"].lt(math.inf)]
    if rows.empty:
        return ""
    row = rows.loc[rows["test_size"].idxmax()]
    gain = f"about {format_number(row['min_gain'])} points of {get_label(row['intrinsic'])}"
    test = f"A test with {row['test_size']:,} sentences detects"
    if pd.isna(row["min_difference"]):
        return f"{test} a gain of {gain}."
    return f"{test} a difference of {format_number(row['min_difference'])} BLEU, or {gain}."


def describe_experiment(comparison: Comparison, label: str) -> str:
    rows = comparison.effects[comparison.effects["experiment"] == label]
    if rows.empty:
        return f"{label}: there are too few distinct classifiers for a slope."
    sentences = [_describe_slope(comparison, row) for _, row in rows.iterrows()]
    if (rows["verdict"] == "yes").all() and (rows["run_count"] == 1).all():
        sentences.append(_describe_power(comparison, label))
    return " ".join([f"{label}.", *sentences]).strip()


def describe_quantities(comparison: Comparison) -> list[str]:
    """Say which of the slopes cannot be compared with each other."""
    sentences = []
    if comparison.effects["intrinsic"].nunique() > 1:
        sentences.append(
            "Where swaps are rare, a run scores its classifiers by macro-F1. A point of macro-F1 "
            "is not a point of accuracy, so their slopes cannot be compared."
        )
    if comparison.effects["slope_kind"].nunique() > 1:
        sentences.append(
            "Some runs have only an average slope, which cannot be compared with the slope among "
            "the best classifiers. Repeat those runs with the learning curve to get that slope."
        )
    return sentences


def describe_thresholds(comparison: Comparison) -> list[str]:
    """Name a threshold only where its p value sets it apart from chance."""
    rows = comparison.thresholds
    if rows.empty:
        return []
    rows = rows.assign(p=adjust_holm(rows["p"].fillna(1).to_numpy()))
    supported = rows[(rows["p"] < ALPHA) & rows["threshold"].notna()]
    opening = (
        "The paper's threshold is a relative gain in the classifier above which BLEU always rose."
    )
    if supported.empty:
        scope = " in any run, once the number of runs is allowed for" if len(rows) > 1 else ""
        return [f"{opening} It cannot be told from chance{scope}."]
    correction = f", corrected for {len(rows)} runs" if len(rows) > 1 else ""
    sentences = [opening]
    for intrinsic, group in supported.groupby("intrinsic", sort=False):
        values = " and ".join(
            f"{row.threshold:.2f} % in {row.run} ({format_p_value(row.p)}{correction})"
            for row in group.itertuples()
        )
        sentences.append(f"For {get_label(intrinsic)}, it is {values}.")
    if len(supported) < len(rows):
        sentences.append("In the other runs it cannot be told from chance.")
    return [" ".join(sentences)]


def describe_findings(comparison: Comparison) -> list[str]:
    return [
        *(describe_experiment(comparison, label) for label in comparison.labels),
        *describe_quantities(comparison),
        *describe_thresholds(comparison),
    ]
