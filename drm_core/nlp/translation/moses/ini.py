"""Parse moses.ini. Any setting that is not listed here is refused by name."""

from pathlib import Path
from typing import NamedTuple

from drm_core.io.text import read_lines
from drm_core.utils.errors import InputError

LANGUAGE_MODELS = ("KENLM", "SRILM", "IRSTLM")
PHRASE_TABLE, REORDERING_TABLE = "PhraseDictionaryMemory", "LexicalReordering"

_FALSE, _TRUE = ("0", "false", "no", "n"), ("1", "true", "yes", "y")
_ANY = None
_ZERO_SECTIONS = """early-discarding-threshold translation-option-threshold stack-diversity time-out
    segment-time-out sort-word-alignment source-label-overlap start-translation-id"""
_FALSE_SECTIONS = """drop-unknown mark-unknown minimum-bayes-risk lminimum-bayes-risk mira
    consensus-decoding lattice-hypo-set monotone-at-punctuation early-distortion-cost
    disable-discarding phrase-drop-allowed always-create-direct-transopt recover-input-path
    output-hypo-score n-best-trees include-segmentation-in-n-best report-all-factors
    report-all-factors-in-n-best print-alignment-info print-alignment-info-in-n-best print-id
    print-all-derivations print-passthrough print-passthrough-in-n-best print-translation-option
    unpruned-search-graph"""
# Maps each section or feature option to its supported values, or to _ANY.
type _Whitelist = dict[str, tuple[str, ...] | None]
_SECTIONS: _Whitelist = {
    # `read_config` reads these.
    **dict.fromkeys(
        ["feature", "weight", "distortion-limit", "max-phrase-length", "max-chart-span"], _ANY
    ),
    "search-algorithm": ("0", "1", "3", "5"),
    "mapping": ("0 T 0", "T 0", "0 T 0, 1 T 1"),
    # These tune Moses's own search, threads or logging; --pop-limit and --jobs replace them.
    **dict.fromkeys(["cube-pruning-pop-limit", "cbp", "stack", "s", "beam-threshold", "b"], _ANY),
    **dict.fromkeys(["cube-pruning-diversity", "cbd", "cube-pruning-lazy-scoring", "cbls"], _ANY),
    **dict.fromkeys(["threads", "th", "verbose", "v", "description"], _ANY),
    **dict.fromkeys(["no-cache", "clean-lm-cache", "cube-pruning-deterministic-search"], _ANY),
    # These apply only to modes that are refused below.
    **dict.fromkeys(["mbr-size", "mbr-scale", "lmbr-p", "lmbr-r", "lmbr-map-weight"], _ANY),
    **dict.fromkeys(["lmbr-pruning-factor", "unknown-word-prefix", "unknown-word-suffix"], _ANY),
    # These are supported only at Moses's default.
    "input-factors": ("0",),
    "output-factors": ("0",),
    "inputtype": ("0", "3"),  # Moses's training script writes 3 for every hierarchical model
    "non-terminals": ("X",),
    "xml-input": ("pass-through",),
    "xml-brackets": ("< >",),
    **dict.fromkeys(["factor-delimiter", "output-factor-delimiter"], ("|",)),
    **dict.fromkeys(["rule-limit", "max-trans-opt-per-coverage"], ("5000",)),
    "max-partial-trans-opt": ("10000",),
    "n-best-factor": ("20",),
    "labeled-n-best-list": _TRUE,
    "decoding-graph-backoff": ("0", "0, 0"),
    **dict.fromkeys(_ZERO_SECTIONS.split(), ("0",)),
    **dict.fromkeys(_FALSE_SECTIONS.split(), _FALSE),
}
_OLD_FORMAT_SECTIONS = {"ttable-file", "lmodel-file", "distortion-file", "weight-t", "weight-l"}
_COMMON_OPTIONS: _Whitelist = {
    **dict.fromkeys(["name", "verbosity", "filterable"], _ANY),
    "tuneable": (*_TRUE, *_FALSE),
    "num-features": ("1",),  # a table has its own entry
    "require-sorting-after-source-context": _FALSE,
}
_TABLE_OPTIONS: _Whitelist = {"path": _ANY, "input-factor": ("0",), "output-factor": ("0",)}
_LM_OPTIONS: _Whitelist = {
    "path": _ANY,
    "factor": ("0",),
    "order": _ANY,
    "oov-feature": _FALSE,
    "dub": ("10000000",),
}
_FEATURE_OPTIONS: dict[str, _Whitelist] = {
    **{kind: {} for kind in ["WordPenalty", "PhrasePenalty", "UnknownWordPenalty"]},
    "Distortion": {"sparse": _FALSE, "sparse-distance": _FALSE},
    **{kind: _LM_OPTIONS | {"lazyken": _ANY, "load": _ANY} for kind in LANGUAGE_MODELS},
    PHRASE_TABLE: _TABLE_OPTIONS | {"num-features": _ANY, "table-limit": _ANY, "cache-size": _ANY},
    REORDERING_TABLE: _TABLE_OPTIONS
    | {
        "num-features": ("6",),
        # Word-based and phrase-based orientations differ only in training.
        "type": tuple(
            f"{prefix}msd-bidirectional-fe{suffix}"
            for prefix in ("wbe-", "phrase-", "")
            for suffix in ("-allff", "")
        ),
    },
}


class Feature(NamedTuple):
    kind: str
    name: str
    options: dict[str, str]

    @property
    def is_tuneable(self) -> bool:
        """Moses's n-best lists include only the tuneable features."""
        default = "false" if self.kind == "UnknownWordPenalty" else "true"
        return self.options.get("tuneable", default).lower() in _TRUE


def read_sections(path: Path) -> dict[str, list[str]]:
    """Map each section's name to its lines, without comments."""
    sections: dict[str, list[str]] = {}
    section_lines: list[str] | None = None
    for line in (line.partition("#")[0].strip() for line in read_lines(path)):
        if line.startswith("[") and line.endswith("]"):
            section_lines = sections.setdefault(line[1:-1].strip(), [])
        elif line and section_lines is None:
            raise InputError(f"{path} is not a moses.ini: {line[:40]!r} precedes any [section].")
        elif line and section_lines is not None:
            section_lines.append(" ".join(line.split()))
    if old_sections := sorted(_OLD_FORMAT_SECTIONS & sections.keys()):
        raise InputError(
            f"{path} is in Moses's old format: it has [{old_sections[0]}] instead of [feature] and "
            "[weight]. Convert it with Moses's scripts/training/convert-moses-ini-to-v2.perl."
        )
    for name, lines in sections.items():
        _check_setting(path, f"[{name}]", name, ", ".join(lines), _SECTIONS)
    return sections


def parse_features(path: Path, lines: list[str]) -> list[Feature]:
    features: list[Feature] = []
    for kind, *words in map(str.split, lines):
        if kind not in _FEATURE_OPTIONS:
            raise InputError(
                f"{path}: the feature {kind} is not supported. The supported features are "
                f"{', '.join(_FEATURE_OPTIONS)}."
            )
        options = dict(word.partition("=")[::2] for word in words)
        supported = _COMMON_OPTIONS | _FEATURE_OPTIONS[kind]
        for option, value in options.items():
            _check_setting(path, f"the option {option} of {kind}", option, value, supported)
        name = options.get("name", f"{kind}{sum(feature.kind == kind for feature in features)}")
        if any(feature.name == name for feature in features):
            raise InputError(f"{path}: two features are named {name}.")
        features.append(Feature(kind, name, options))
    return features


def _normalise_value(value: str) -> str | float:
    try:
        return float(value)
    except ValueError:
        return value.lower()


def _check_setting(path: Path, label: str, name: str, value: str, supported: _Whitelist) -> None:
    if name not in supported:
        raise InputError(
            f"{path}: {label} is not supported, and may change Moses's output. "
            "Remove it to decode without it."
        )
    values = supported[name]
    if values is not None and _normalise_value(value) not in map(_normalise_value, values):
        raise InputError(
            f"{path}: {label} is {value!r}, which is not supported. "
            f"Remove it, or set it to {' or '.join(map(repr, values))}."
        )
