"""An experiment is one run, or several runs that differ only in their seed."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from drm_core.statistics.contrasts import Estimate, VarianceComponent, create_estimate
from drm_core.statistics.significance import ALPHA
from drm_core.studies.reordering.comparison.stored_run import SEEDS, StoredRun
from drm_core.studies.reordering.names import DECODER_NAMES, format_language_pair

# The label has these in another form, or they cannot change the slope.
_UNLABELLED_PARAMETERS = *SEEDS, "decoder", "source", "target", "include_text", "encoder"
_MAX_NAMED_DIFFERENCES = 2


class RunGroup(NamedTuple):
    label: str
    runs: list[StoredRun]


def pool_estimates(estimates: Sequence[Estimate], overlap: float) -> Estimate:
    """Average the estimates of runs whose test sets share the fraction `overlap` of sentences.

    Their errors are taken to correlate by `overlap`, so runs on one test set gain no precision.
    Any spread between the runs beyond their own errors widens the interval.
    """
    if len(estimates) == 1:
        return estimates[0]
    values, lows, highs, _ = np.array(estimates).T
    count = len(values)
    variance = float(np.mean(((highs - lows) / (2 * ndtri(1 - ALPHA / 2))) ** 2))
    independent = variance * (1 - overlap) / count
    return create_estimate(
        values.mean(),
        [
            VarianceComponent(independent + variance * overlap, 0.0, np.inf),
            VarianceComponent(values.var(ddof=1) / count, independent, count - 1),
        ],
    )


def measure_test_overlap(runs: Sequence[StoredRun]) -> float:
    """Return the mean fraction of test references that two runs share; 1 where it is unknown."""
    fractions = [
        len(first & second) / min(len(first), len(second)) if first and second else 1.0
        for first, second in combinations([run.test_references for run in runs], 2)
    ]
    return float(np.mean(fractions)) if fractions else 1.0


def get_decoder_name(run: StoredRun) -> str:
    decoder = str(run.parameters.get("decoder", "hiero"))  # format version 1 had no other
    return DECODER_NAMES.get(decoder, decoder)


def _describe_data(run: StoredRun) -> str:
    if run.parameters.get("corpus") == "demo":
        return "Synthetic demo"
    languages = format_language_pair(run.languages)
    return f"{languages}, {run.corpus_name or run.name}"


def _format_value(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, list | dict):
        return " ".join(map(_format_value, value))
    return PurePath(str(value)).name if PurePath(str(value)).is_absolute() else str(value)


def _label_group(runs: list[StoredRun], others: list[StoredRun], names_decoder: bool) -> str:
    """Name the data, and the parameters that tell `runs` from `others` on the same data."""
    run = runs[0]
    differences = [
        f"{name} = {_format_value(value)}"
        for name, value in run.parameters.items()
        if name not in _UNLABELLED_PARAMETERS
        and any(other.parameters.get(name, value) != value for other in others)
    ]
    if len(differences) > _MAX_NAMED_DIFFERENCES:
        differences = [run.name]
    decoder = [get_decoder_name(run)] if names_decoder else []
    return ", ".join([_describe_data(run), *decoder, *differences])


def group_runs(runs: Sequence[StoredRun]) -> list[RunGroup]:
    """Group the runs, in their order, and give each group a unique label."""
    groups: list[list[StoredRun]] = []
    for run in runs:
        for group in groups:
            if all(run.differs_only_in_seed(member) for member in group):
                group.append(run)
                break
        else:
            groups.append([run])
    decoders = {get_decoder_name(run) for run in runs}
    labels = [
        _label_group(
            group,
            [run for run in runs if _describe_data(run) == _describe_data(group[0])],
            names_decoder=len(decoders) > 1,
        )
        for group in groups
    ]
    counts = Counter(labels)
    return [
        RunGroup(
            label
            + (f", {group[0].name}" if counts[label] > 1 else "")
            + (f" ({len(group)} seeds)" if len(group) > 1 else ""),
            group,
        )
        for label, group in zip(labels, groups, strict=True)
    ]
