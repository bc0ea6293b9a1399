"""The learning curve: a fixed grid of classifiers for both pair types, from weak to strong."""

from typing import NamedTuple

from drm_core.reordering.catalogue import RICH, ClassifierSpec
from drm_core.reordering.pairs import PAIR_TYPES

BOTH_PAIR_TYPES = "+".join(PAIR_TYPES)
CURVE_CONSTANT, CURVE_ORACLE = "curve-constant", "curve-oracle"
MIN_SENTENCES = 10


class CurvePoint(NamedTuple):
    features: str
    # The training set's size on a log scale: 0 is MIN_SENTENCES, and 1 is the whole corpus. The
    # curve thus starts near the majority class whatever the corpus's size.
    scale: float

    def create_specs(self, sentence_count: int) -> list[ClassifierSpec]:
        fraction = min(MIN_SENTENCES / sentence_count, 1.0) ** (1 - self.scale)
        return [
            ClassifierSpec(name, self.features, float(f"{fraction:.2g}")) for name in PAIR_TYPES
        ]


CURVE = {
    "curve-1": CurvePoint("both", 0.0),
    "curve-2": CurvePoint("both", 0.1),
    "curve-3": CurvePoint("both", 0.2),
    "curve-4": CurvePoint("both", 0.35),
    "curve-5": CurvePoint("both", 0.55),
    "curve-6": CurvePoint("both", 1.0),
    "curve-7": CurvePoint(RICH, 0.5),
    "curve-8": CurvePoint(RICH, 0.65),
    "curve-9": CurvePoint(RICH, 0.8),
    "curve-10": CurvePoint(RICH, 1.0),
}
CURVE_WEAKEST, *_, CURVE_STRONGEST = CURVE
# A search that better classifiers guide prunes the mistakes that these would make, which raises
# their BLEU and lowers the slope by a fifth.
CURVE_SEARCHED_ALONE = ("curve-1", "curve-2", "curve-3")
