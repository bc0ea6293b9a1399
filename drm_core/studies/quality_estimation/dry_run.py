"""What a quality-estimation run would read, compute, cost and be able to detect."""

from collections.abc import Mapping

from drm_core.components.constituency_parser import list_train_sizes
from drm_core.nlp.estimation.catalogue import SIDES
from drm_core.nlp.syntax.constituency.treebank import read_treebank, split_treebank
from drm_core.systems.quality_estimation.inputs import QualityInputs

# CPU seconds, from the stage times of qe-en-fr.
_SECONDS_PER_TRAINING_TREE, _SECONDS_PER_PARSE, _SECONDS_PER_SEGMENT_PAIR = 8e-3, 5e-3, 1.2e-8
# The published studies' 95 % margins for a difference in r, times the root of their test sizes.
_MARGIN_RANGE = 0.6, 2.9
# Measured on 1,500 segments of MLQE-PE: how much the jackknife widens those margins, and the time
# of one of its fits relative to that of tuning on a single split.
_JACKKNIFE_WIDENING, _JACKKNIFE_FIT_COST = 1.4, 0.28
_TEST_FRACTIONS = {"cross-validation": 1, "paper": 2 / 9}


def estimate_seconds(
    inputs: QualityInputs, sizes: Mapping[str, Mapping[str, int]]
) -> dict[str, float]:
    """Map the costly stages to CPU seconds. `sizes` has each treebank's train, dev and test."""
    segment_count, settings = len(inputs.segments.table), inputs.settings
    tree_count, parse_count, system_count = 0, 0, len(inputs.catalogue.specs)
    for counts in sizes.values():
        train_sizes = list_train_sizes(counts["train"])
        tree_count, system_count = tree_count + sum(train_sizes), system_count + len(train_sizes)
        parse_count += len(train_sizes) * (counts["dev"] + counts["test"] + segment_count)
    fit_count: float = system_count
    if settings.is_cross_validated:
        fit_count *= _JACKKNIFE_FIT_COST * settings.folds * (settings.folds + 1) / 2
    return {
        "training parsers": _SECONDS_PER_TRAINING_TREE * tree_count,
        "parsing": _SECONDS_PER_PARSE * parse_count,
        "estimating": _SECONDS_PER_SEGMENT_PAIR * segment_count**2 * fit_count,
    }


def _count_trees(inputs: QualityInputs, side: str) -> dict[str, int]:
    settings = inputs.settings
    if path := getattr(settings, f"{side}_treebank"):
        treebank = read_treebank(
            path, inputs.languages[side], settings.encoding, settings.data_seed
        )
    else:
        treebank = split_treebank(
            [inputs.demo.treebanks[SIDES.index(side)]], "", settings.data_seed
        )
    return {name: len(trees) for name, trees in treebank._asdict().items()}


def describe_plan(inputs: QualityInputs) -> str:
    settings = inputs.settings
    downloads = [name for name in inputs.bundled if not inputs.is_synthetic(name)]
    names = "segments source_treebank target_treebank source_trees target_trees source"
    lines = [
        f"{'Downloads, unless cached,' if name in downloads else 'Reads'} {name}: "
        + inputs.get_name(name)
        for name in filter(inputs.has_input, names.split())
    ]
    lines.append(f"Systems: {', '.join([*settings.score_columns, *inputs.catalogue.specs])}")
    if set(downloads) - {"source"}:
        return "\n".join([*lines, "The cost is not known before the download."])
    sizes = {side: _count_trees(inputs, side) for side in inputs.trained_sides}
    for side, counts in sizes.items():
        train_sizes = ", ".join(map(str, list_train_sizes(counts["train"])))
        lines.append(f"Trains {side} parsers on {train_sizes} trees")
    table, label, _ = inputs.segments
    test_count = (
        (table["split"] == "test").sum()
        if settings.split == "official"
        else round(len(table) * _TEST_FRACTIONS[settings.split])
    )
    widening = _JACKKNIFE_WIDENING if settings.is_cross_validated else 1
    low, high = (widening * margin / max(test_count, 1) ** 0.5 for margin in _MARGIN_RANGE)
    minutes = sum(estimate_seconds(inputs, sizes).values()) / 60
    lines += [
        f"Predicts {label}, and tests on about {test_count:,} of {len(table):,} segments",
        f"Costs about {max(minutes, 1):.0f} CPU minutes from an empty cache",
        f"Expect 95 % intervals of ±{low:.3f} to ±{high:.3f} for a difference in Pearson's r",
    ]
    return "\n".join(lines)
