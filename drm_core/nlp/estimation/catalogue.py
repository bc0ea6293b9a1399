"""The systems of Kaljahi et al. (2013), their controls and comparisons, and the paper's figures."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

SIDES = "source", "target"
# The roles of parsers. The last two are also the names of their systems.
HIGH, LOW, ONE_CYCLE = "high", "low", "one cycle"
RANDOM, RANDOM_NO_WORDS = "random", "random-no-words"
MEAN, WMT, WMT_AND_SCORES = "B-Mean", "B-WMT", "B+scores"
LENGTH, WORDS, LENGTH_AND_WORDS = "length", "words", "length+words"
_SUFFIXES = {HIGH: "H", LOW: "L", ONE_CYCLE: "SM1"}
_TABLE_3 = ["CD-ST", "C-ST", "D-ST", "C-S", "C-T", "D-S", "D-T"]


class SystemSpec(NamedTuple):
    """The kernels that a system sums."""

    trees: tuple[tuple[str, str], ...] = ()  # side and form: C (constituency) or D (dependency)
    role: str = HIGH
    features: str | None = None  # LENGTH, WMT or WMT_AND_SCORES
    has_words: bool = False

    @property
    def rbf_weight(self) -> float:
        """At weight 1 the words' noise hides the lengths, and trees gain by restoring them."""
        return 10.0 if self.has_words and self.features else 1.0


class Catalogue:
    """The systems that the available trees allow. Each is named after the trees that it has."""

    def __init__(
        self, forms: Mapping[str, str], trained_sides: Collection[str], score_columns: Sequence[str]
    ) -> None:
        """`forms` maps each side with trees to their forms. `trained_sides` have a treebank."""
        self._forms, self._trained_sides = forms, trained_sides
        self.specs = {
            LENGTH: SystemSpec(features=LENGTH),
            WORDS: SystemSpec(has_words=True),
            LENGTH_AND_WORDS: SystemSpec(features=LENGTH, has_words=True),
        }
        trees = self._select_trees("CD-ST")
        self.full = self._format_name(trees, HIGH)
        self.syntax_pair = f"{LENGTH_AND_WORDS}+{self.full}", LENGTH_AND_WORDS
        self.combined = f"B+{self.full}"
        self.specs[self.syntax_pair[0]] = SystemSpec(trees, features=LENGTH, has_words=True)
        self.specs[WMT] = SystemSpec(features=WMT)
        self.specs[self.combined] = SystemSpec(trees, features=WMT)
        self.parser_pairs = self._add_tree_systems()
        self.specs |= {role: SystemSpec(trees, role) for role in (RANDOM, RANDOM_NO_WORDS)}
        self.side_pairs = [
            pair
            for pair in (("C-S_H", "C-T_H"), ("D-S_H", "D-T_H"))
            if self.specs.keys() >= set(pair)
        ]
        self.scores_pair = f"{WMT_AND_SCORES}+{self.full}", WMT_AND_SCORES
        score_pairs = [(self.full, name) for name in score_columns]
        if score_columns:
            self.specs[WMT_AND_SCORES] = SystemSpec(features=WMT_AND_SCORES)
            self.specs[self.scores_pair[0]] = SystemSpec(trees, features=WMT_AND_SCORES)
            score_pairs += [(WMT_AND_SCORES, WMT), self.scores_pair]
        self.comparisons = [
            self.syntax_pair,
            (LENGTH_AND_WORDS, LENGTH),
            (self.full, WORDS),
            (WMT, MEAN),
            (self.full, MEAN),
            (self.full, WMT),
            (self.combined, WMT),
            (self.combined, self.full),
            *self.side_pairs,
            (self.full, RANDOM),
            (RANDOM, RANDOM_NO_WORDS),
            (RANDOM, MEAN),
            *score_pairs,
            *self.parser_pairs,
        ]

    def _select_trees(self, name: str) -> tuple[tuple[str, str], ...]:
        forms, sides = name.split("-")
        return tuple(
            (side, form)
            for side, available in self._forms.items()
            for form in available
            if form in forms and side[0].upper() in sides
        )

    def _format_name(self, trees: tuple[tuple[str, str], ...], role: str) -> str:
        forms = "".join(sorted({form for _, form in trees}))
        sides = "".join(sorted({side[0].upper() for side, _ in trees}))
        return f"{forms}-{sides}_{_SUFFIXES[role]}"

    def _add_system(self, trees: tuple[tuple[str, str], ...], role: str) -> str:
        name = self._format_name(trees, role)
        self.specs[name] = SystemSpec(trees, role)
        return name

    def _add_tree_systems(self) -> list[tuple[str, str]]:
        """Return the pairs of systems that differ only in their parsers, the full one first."""
        pairs = []
        for trees in dict.fromkeys(filter(None, map(self._select_trees, _TABLE_3))):
            high = self._add_system(trees, HIGH)
            if any(side in self._trained_sides for side, _ in trees):
                pairs.append((high, self._add_system(trees, LOW)))
        if self._trained_sides:
            pairs.append((self.full, self._add_system(self._select_trees("CD-ST"), ONE_CYCLE)))
        return pairs


# RMSE and Pearson's r for English to French: Tables 2 and 3, and the controls of section 5.
PAPER_SCORES = {
    MEAN: (0.1626, 0.0),
    WMT: (0.1601, 0.1766),
    "B+CD-ST_H": (0.1570, 0.2696),
    "CD-ST_H": (0.1581, 0.2437),
    "CD-ST_L": (0.1583, 0.2350),
    "C-ST_H": (0.1584, 0.2307),
    "C-ST_L": (0.1582, 0.2348),
    "D-ST_H": (0.1591, 0.2103),
    "D-ST_L": (0.1597, 0.1902),
    "C-S_H": (0.1583, 0.2312),
    "C-S_L": (0.1582, 0.2335),
    "C-T_H": (0.1608, 0.1479),
    "C-T_L": (0.1616, 0.1204),
    "D-S_H": (0.1598, 0.1869),
    "D-S_L": (0.1601, 0.1780),
    "D-T_H": (0.1598, 0.2102),
    "D-T_L": (0.1604, 0.1679),
    "CD-ST_SM1": (0.1585, 0.2316),
    RANDOM: (0.1631, -0.0588),
}
# Table 1: F1 by the number of training trees.
PAPER_CURVES = {
    "en": {100: 51.06, 1000: 72.53, 10_000: 87.69, 20_000: 88.47, 40_000: 89.55},
    "fr": {100: 52.85, 500: 66.51, 2500: 78.55, 5000: 81.85, 10_000: 83.40},
}
# F1 of one parser's trees against another's.
PAPER_AGREEMENT = {
    ("en", HIGH, LOW): 71.50,
    ("fr", HIGH, LOW): 63.19,
    ("en", LOW, ONE_CYCLE): 66.46,
    ("fr", LOW, ONE_CYCLE): 66.51,
}
