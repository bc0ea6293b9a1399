"""The built-in classifiers: the 18 of Table 4, and a richer one."""

from itertools import product
from typing import NamedTuple

BASELINE, RICH = "baseline", "rich"
_ROLES = {"hd": ["dep"], "dd": ["dep1", "dep2"]}
_SUFFIXES = {1.0: "", 0.5: "-half", 0.25: "-quarter"}

# Table 2's features, and conjunctions that join their columns with "+". A column that ends in "_"
# is that of one dependent at a time, and one that ends in "_*" that of all the dependents together.
_LEX, _SYN, _RELATION = ["lex_head", "lex_"], ["syn_head", "syn_"], ["rel_"]
FEATURE_SETS = {
    "lex": _LEX + _RELATION,
    "syn": _SYN + _RELATION,
    "both": _LEX + _SYN + _RELATION,
    RICH: [
        "direction",
        "direction+lex_head",
        "direction+lex_",
        "direction+syn_head",
        "direction+syn_",
        "direction+rel_",
        "direction+rel_*",
        "direction+rel_*+distance",
        "direction+rel_*+attachment",
        "direction+rel_*+tag_head",
        "direction+rel_*+tag_*+tag_head",
        "direction+rel_*+size_*",
        "direction+rel_*+size_head",
        "direction+rel_*+lex_head",
        "direction+rel_*+syn_head",
        "direction+rel_*+lex_",
        "direction+lex_*",
        "direction+lex_*+lex_head",
    ],
}


class ClassifierSpec(NamedTuple):
    pair_type: str
    features: str  # a key of FEATURE_SETS
    fraction: float  # of the training sentences

    def list_templates(self) -> list[str]:
        """Return each feature's columns in a table of pairs, joined by "+"."""
        roles = _ROLES[self.pair_type]

        def expand_column(column: str, role: str) -> str:
            if column.endswith("_*"):
                return "+".join(column[:-1] + dependent for dependent in roles)
            return column + role if column.endswith("_") else column

        templates = (
            "+".join(expand_column(column, role) for column in template.split("+"))
            for template in FEATURE_SETS[self.features]
            for role in roles
        )
        return list(dict.fromkeys(templates))


TABLE_4 = {
    f"{pair_type}-{features}{_SUFFIXES[fraction]}": ClassifierSpec(pair_type, features, fraction)
    for pair_type, features, fraction in product(_ROLES, ("lex", "syn", "both"), _SUFFIXES)
}
NUMBERS = {name: number for number, name in enumerate(TABLE_4, 1)}
