"""The model that a moses.ini describes: a standard hierarchical or phrase-based one."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from drm_core.io.text import read_lines
from drm_core.nlp.translation.grammar.rules import MAX_SPAN
from drm_core.nlp.translation.hiero import features as hiero
from drm_core.nlp.translation.moses.ini import (
    LANGUAGE_MODELS,
    PHRASE_TABLE,
    REORDERING_TABLE,
    Feature,
    parse_features,
    read_sections,
)
from drm_core.nlp.translation.phrase import features as phrase
from drm_core.nlp.translation.phrase.coverage import MAX_WINDOW
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

MAX_WORDS = 1000  # in an input line; Moses's glue rules cover no more
_MAX_TABLE_LIMIT = 2**15 - 1
_MAX_SCORE_COUNT = 1000
_MAX_WEIGHT = 1e6  # the search adds weighted scores as float32
_PENALTY_NAMES = {
    "WordPenalty": "word_penalty",
    "PhrasePenalty": "phrase_penalty",
    "UnknownWordPenalty": "unknown_words",
    "Distortion": "distortion",
}
_GLUE_RULES = [
    ["<s> [X]", "<s> [S]", "1"],
    ["[X][S] </s> [X]", "[X][S] </s> [S]", "1"],
    ["[X][S] [X][X] [X]", "[X][S] [X][X] [S]", "2.718"],
]


class MosesConfig(NamedTuple):
    is_hierarchical: bool
    rule_table: Path
    score_count: int  # in `rule_table`
    reordering_table: Path | None
    language_model: Path
    max_lm_order: int | None  # the order to which Moses would truncate the language model
    weights: Array
    columns: dict[str, list[int]]  # each printed feature's name, and its indices in `weights`
    decoder_options: dict[str, int]  # keyword arguments of the decoder
    max_words: int  # in an input line


def read_config(path: Path) -> MosesConfig:
    sections = read_sections(path)
    features = parse_features(path, sections.get("feature", []))
    tables = [feature for feature in features if feature.kind == PHRASE_TABLE]
    algorithm = sections.get("search-algorithm", ["3" if len(tables) == 2 else "0"])[0]
    is_hierarchical = algorithm in ("3", "5")
    _check_structure(path, sections, features, is_hierarchical)
    lm = next(feature for feature in features if feature.kind in LANGUAGE_MODELS)
    reordering = next((feature for feature in features if feature.kind == REORDERING_TABLE), None)

    options = tables[0].options
    score_count = _parse_integer(
        path, "num-features", options.get("num-features", "4"), 1, _MAX_SCORE_COUNT
    )
    table_limit = _parse_integer(path, "table-limit", options.get("table-limit", "20"), 0)
    decoder_options = {"table_limit": min(table_limit or _MAX_TABLE_LIMIT, _MAX_TABLE_LIMIT)}
    max_words, max_lm_order = MAX_WORDS, None
    if lm.kind != "KENLM" and "order" in lm.options:  # KenLM ignores `order`
        max_lm_order = _parse_integer(path, "order", lm.options["order"], 1)
    if is_hierarchical:
        _check_glue_grammar(_resolve_path(path, tables[1]))
        max_span, *glue_spans = sections.get("max-chart-span") or [str(MAX_SPAN)]
        span_limit = _parse_integer(path, "[max-chart-span]", max_span, 1)
        decoder_options["max_span"] = min(span_limit, MAX_WORDS)
        for glue_span in glue_spans:
            _parse_integer(path, "the glue grammar's [max-chart-span]", glue_span, MAX_WORDS)
    else:
        value = " ".join(sections.get("distortion-limit", ["-1"]))
        limit = _parse_integer(path, "[distortion-limit]", value, -1)
        if not 0 <= limit <= MAX_WINDOW:  # in a line this short, the limit never applies
            limit = max_words = MAX_WINDOW
        value = " ".join(sections.get("max-phrase-length", ["20"]))
        decoder_options["distortion_limit"] = limit
        decoder_options["max_phrase_length"] = _parse_integer(path, "[max-phrase-length]", value, 1)

    layout = hiero if is_hierarchical else phrase
    columns = {lm.name: [layout.LM]}
    for feature in features:
        if feature.kind in _PENALTY_NAMES:
            columns[feature.name] = [layout.FIXED_NAMES.index(_PENALTY_NAMES[feature.kind])]
        elif feature is tables[0]:
            columns[feature.name] = list(range(layout.TABLE, layout.TABLE + score_count))
        elif feature.kind == PHRASE_TABLE:
            columns[feature.name] = [hiero.GLUE]
        elif feature is reordering:
            columns[feature.name] = list(range(phrase.BACKWARD, phrase.TABLE))
    weights = np.zeros(layout.TABLE + score_count)
    for name, values in _parse_weights(path, sections.get("weight", []), features, columns).items():
        weights[columns[name]] = values
    # moses_chart prints the language model first; Moses2 keeps the order of [feature].
    printed = sorted(features, key=lambda feature: not (is_hierarchical and feature is lm))
    return MosesConfig(
        is_hierarchical,
        _resolve_path(path, tables[0]),
        score_count,
        _resolve_path(path, reordering) if reordering else None,
        _resolve_path(path, lm),
        max_lm_order,
        weights,
        {feature.name: columns[feature.name] for feature in printed if feature.is_tuneable},
        decoder_options,
        max_words,
    )


def _check_structure(
    path: Path, sections: dict[str, list[str]], features: list[Feature], is_hierarchical: bool
) -> None:
    kinds = [feature.kind for feature in features]
    lm_count, table_count = sum(map(kinds.count, LANGUAGE_MODELS)), kinds.count(PHRASE_TABLE)
    if lm_count != 1 or table_count != 1 + is_hierarchical:
        expected = "a rule table and then a glue grammar" if is_hierarchical else "one phrase table"
        raise InputError(
            f"{path} must name one language model and {expected}, "
            f"but names {lm_count} language models and {table_count} tables."
        )
    if "mapping" in sections and len(sections["mapping"]) != table_count:
        raise InputError(f"{path}: [mapping] must have one line for each of its tables.")
    if not is_hierarchical and sections.get("inputtype") == ["3"]:
        raise InputError(f"{path}: [inputtype] must be 0 in a phrase-based model.")
    for kind in [*_PENALTY_NAMES, REORDERING_TABLE]:
        if is_hierarchical and kind in kinds and kind in ("Distortion", REORDERING_TABLE):
            raise InputError(
                f"{path}: the feature {kind} is not supported in a hierarchical model."
            )
        if kinds.count(kind) > 1:
            raise InputError(f"{path} has {kinds.count(kind)} {kind} features; one is supported.")


def _parse_integer(path: Path, name: str, text: str, low: int, high: float = np.inf) -> int:
    try:
        value = int(text)
    except ValueError:
        raise InputError(f"{path} has a bad number: {name} is {text!r}.") from None
    if not low <= value <= high:
        bound = f"at least {low}" if value < low else f"at most {high}"
        raise InputError(f"{path}: {name} is {value}, but must be {bound}.")
    return value


def _parse_weights(
    path: Path, lines: list[str], features: list[Feature], columns: dict[str, list[int]]
) -> dict[str, list[float]]:
    weights: dict[str, list[float]] = {}
    for line in lines:
        name, _, values = map(str.strip, line.partition("="))
        if name not in columns or name in weights:
            problem = "twice" if name in weights else "but [feature] does not define it"
            raise InputError(f"{path}: [weight] lists {name} {problem}.")
        try:
            weights[name] = [float(value) for value in values.split()]
        except ValueError:
            raise InputError(
                f"{path} has a bad number: the weights of {name} are {values!r}."
            ) from None
    for kind, name, _ in features:
        numbers = weights.setdefault(name, [1.0] if kind == "UnknownWordPenalty" else [])
        if len(numbers) != len(columns[name]) or not (np.abs(numbers) <= _MAX_WEIGHT).all():
            raise InputError(
                f"{path}: [weight] must give {len(columns[name])} number(s) for {name}, "
                f"each between {-_MAX_WEIGHT:g} and {_MAX_WEIGHT:g}."
            )
    return weights


def _resolve_path(config_path: Path, feature: Feature) -> Path:
    """Resolve `path` against moses.ini's directory. Like Moses, add a missing `.gz`."""
    path = config_path.parent / feature.options.get("path", "")
    for candidate in (path, Path(f"{path}.gz")):
        if candidate.is_file():
            return candidate
    raise InputError(f"{config_path}: the path of {feature.name}, {path}, is not a file.")


def _check_glue_grammar(path: Path) -> None:
    lines = filter(str.strip, read_lines(path))
    rules = sorted([field.strip() for field in line.split("|||")[:3]] for line in lines)
    if rules != _GLUE_RULES:
        raise InputError(f"{path} is not Moses's standard glue grammar of three rules.")
