"""The learning curve: a fixed grid of classifiers for both pair types, from weak to strong."""

from drm_core.nlp.reordering.catalogue import RICH, ClassifierSpec
from drm_core.nlp.reordering.pairs import PAIR_TYPES

BOTH_PAIR_TYPES = "+".join(PAIR_TYPES)
CURVE_CONSTANT, CURVE_ORACLE = "curve-constant", "curve-oracle"
MIN_SENTENCES = 10
# Each classifier's training size on a log scale: 0 is MIN_SENTENCES, and 1 is the whole corpus. The
# curve thus starts near the majority class whatever the corpus's size.
_WEAK_SCALES, _TOP_SCALES = (0, 0.15, 0.3), tuple(step / 12 for step in range(6, 13))
CURVE = {f"curve-{number}": scale for number, scale in enumerate(_WEAK_SCALES + _TOP_SCALES, 1)}
CURVE_TOP = list(CURVE)[len(_WEAK_SCALES) :]  # the classifiers that the answer is about
CURVE_STRONGEST = CURVE_TOP[-1]


def create_curve_specs(sentence_count: int) -> dict[str, list[ClassifierSpec]]:
    """Map each classifier of the curve to its specification for each pair type."""
    smallest = min(MIN_SENTENCES / sentence_count, 1.0)
    return {
        name: [
            ClassifierSpec(pair_type, RICH, float(f"{smallest ** (1 - scale):.2g}"))
            for pair_type in PAIR_TYPES
        ]
        for name, scale in CURVE.items()
    }
