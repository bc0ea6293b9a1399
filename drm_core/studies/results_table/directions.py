"""Whether higher or lower values of a column are better."""

import re

from drm_core.io.table_formats import normalise_heading
from drm_core.metrics.registry import METRICS
from drm_core.reporting.labels import get_label
from drm_core.studies.results_table.options import TableOptions
from drm_core.utils.errors import InputError

_LOWER_WORDS = r"""h?ter | wer | cer | aer | \w*loss(es)? | brier | perplexity | ppl | rmse | mae
    | mse | nll | err(ors?)? | crossentropy | xent | bpc | bpb | ece | metricx"""
_HIGHER_WORDS = r"""acc(uracy)? | f | precision | recall | auc | mcc | las | uas | \w*bleu | chrf
    | ribes | meteor | rouge | x?comet | bleurt | bertscore"""
# These words reverse a metric's direction, or name a quantity that has either.
_DOUBTFUL_WORDS = r"""neg(ative)? | minus | inv(erse)? | drop | reduction | decrease | ce | entropy
    | rank | mqm | cost | penalty | latency | time | distance | divergence | kl | regret | fid"""


def _contains_word(heading: str, pattern: str) -> bool:
    """Words end at any non-letter and at a capital after a lower-case letter."""
    text = re.sub(r"(?i)cross[\W_]entropy", "crossentropy", heading)
    spellings = text, re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    words = re.findall(r"[a-z]+", " ".join(spellings).lower().replace("gloss", ""))
    return any(re.fullmatch(pattern, word, re.VERBOSE) for word in words)


def _infer_direction(heading: str) -> tuple[bool, str]:
    """Return whether lower is better, and the reason."""
    if ("↓" in heading) != ("↑" in heading):
        return "↓" in heading, "by the arrow"
    is_lower, is_higher = (
        _contains_word(heading, words) for words in (_LOWER_WORDS, _HIGHER_WORDS)
    )
    is_negated = re.match(r"\s*(1|100)?\s*[-−]", heading)
    if (is_lower and is_higher) or is_negated or _contains_word(heading, _DOUBTFUL_WORDS):
        raise InputError(
            f"The name {heading!r} does not say which direction is better. Declare it with "
            "--lower-is-better or --higher-is-better."
        )
    if is_lower or is_higher:
        return is_lower, "judging by the name"
    return False, "assumed, as no direction is declared"


def decide_directions(options: TableOptions) -> tuple[frozenset[str], list[str]]:
    """Return the metrics for which lower is better, and a sentence about every metric."""
    lower, higher = (
        set(map(normalise_heading, names))
        for names in (options.lower_is_better, options.higher_is_better)
    )
    analysed = set(map(normalise_heading, options.numeric_columns))
    for name in sorted((lower | higher) - analysed - {*options.scored_metrics}):
        direction = "lower" if name in lower else "higher"
        raise InputError(f"{name!r} is declared {direction}-is-better, but is not analysed.")
    for name in sorted(lower & higher):
        raise InputError(f"{name!r} is declared both lower-is-better and higher-is-better.")
    directions = {
        name: (key in lower, "as declared")
        if (key := normalise_heading(name)) in lower | higher
        else _infer_direction(name)
        for name in options.numeric_columns
    }
    for name in options.scored_metrics:
        directions[name] = METRICS[name].lower_is_better, "by definition"
    labels: dict[tuple[bool, str], list[str]] = {}
    for name, decision in directions.items():
        labels.setdefault(decision, []).append(get_label(name))
    notes = [
        f"{'Lower' if is_lower else 'Higher'} is better for {', '.join(names)} ({reason})."
        for (is_lower, reason), names in labels.items()
    ]
    return frozenset(name for name, (is_lower, _) in directions.items() if is_lower), notes
