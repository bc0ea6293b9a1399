"""Language models in the ARPA format."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from drm_core.nlp.language_model.model import LanguageModel, Ngrams, build_model
from drm_core.nlp.translation.moses.columns import Lines
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import BEGIN, END, MARKERS, UNKNOWN, Vocabulary

# KenLM also reads <UNK>, which some toolkits write.
_MARKER_OF = {marker.strip(): marker for marker in MARKERS} | {"<UNK>": MARKERS[UNKNOWN]}
_FLOOR = -100.0  # log10; also KenLM's value for an <unk> that the file lacks


class LoadedLanguageModel(NamedTuple):
    words: list[str]
    model: LanguageModel


def load_language_model(path: Path) -> LoadedLanguageModel:
    vocabulary = Vocabulary()
    model = read_arpa(path, vocabulary)
    return LoadedLanguageModel(vocabulary.words, model)


def read_arpa(path: Path, vocabulary: Vocabulary) -> LanguageModel:
    with path.open("rb") as stream:
        if stream.read(7) == b"mmap lm":
            raise InputError(
                f"{path} is a binary KenLM model. Name the ARPA file that it came from."
            )
    lines = Lines.read(path)
    headings = np.flatnonzero(pc.starts_with(lines.text, "\\")).tolist()
    titles = [lines.text[heading].as_py() for heading in headings]
    sections = [f"\\{order}-grams:" for order in range(1, len(titles) - 1)]
    if not sections or titles != ["\\data\\", *sections, "\\end\\"]:
        raise InputError(
            f"{path} is not a complete ARPA file: \\data\\, the n-grams, then \\end\\."
        )
    header = "\n".join(lines.text[headings[0] : headings[1]].to_pylist())
    declared_counts = [int(count) for count in re.findall(r"ngram\s+\d+\s*=\s*(\d+)", header)]
    orders = [
        _read_order(lines[headings[order] + 1 : headings[order + 1]], order, vocabulary)
        for order in range(1, len(sections) + 1)
    ]
    counts = [len(ngrams.words) for ngrams in orders]
    if counts != declared_counts:
        raise InputError(f"{path} declares {declared_counts} n-grams, but contains {counts}.")
    if not np.isin([BEGIN, END], orders[0].words).all():
        raise InputError(f"{path} lacks the unigram <s> or </s>.")
    if UNKNOWN not in orders[0].words:
        unknown = zip(orders[0], (UNKNOWN, _FLOOR * np.log(10), 0), strict=True)
        orders[0] = Ngrams(*(np.insert(column, 0, value, axis=0) for column, value in unknown))
    for order, ngrams in enumerate(orders[1:], 2):
        section = lines[headings[order] + 1 : headings[order + 1]]
        section.require(np.isin(ngrams.words, orders[0].words).all(axis=1), "a word has no unigram")
    return build_model(orders, len(vocabulary.ids))


def _read_order(lines: Lines, order: int, vocabulary: Vocabulary) -> Ngrams:
    rows = pc.ascii_split_whitespace(lines.text)
    lengths = pc.list_value_length(rows).to_numpy()
    has_backoff = lengths == order + 2
    lines.require(has_backoff | (lengths == order + 1), f"expected a probability and {order} words")
    tokens = pc.list_slice(rows, 1, order + 1).flatten().dictionary_encode()
    ids = vocabulary.encode(_MARKER_OF.get(word, word) for word in tokens.dictionary.to_pylist())
    last_fields = rows.flatten().take(np.cumsum(lengths) - 1)
    log_probs = lines.parse_floats(pc.list_element(rows, 0))
    backoffs = lines.parse_floats(pc.if_else(has_backoff, last_fields, "0"))
    return Ngrams(
        ids[tokens.indices.to_numpy()].reshape(-1, order),
        np.maximum(log_probs, _FLOOR) * np.log(10),
        np.maximum(backoffs, _FLOOR) * np.log(10),
    )
