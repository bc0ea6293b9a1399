"""Restoring the letter case and spacing of lower-cased, tokenised translations."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import pandas as pd

from drm_core.nlp.corpus.copied_spans import find_copied_spans
from drm_core.nlp.corpus.detokenising import Detokeniser, SpacingModel
from drm_core.nlp.corpus.tokenising import lowercase_text
from drm_core.utils.arrays import Array

_SENTENCE_ENDS = frozenset({".", "!", "?", "؟"})


class CaseModel(NamedTuple):
    """The usual spelling of each word inside a sentence of the training text."""

    language: str
    capitalises_sentences: bool
    # A key is a lower-cased word, or "previous word" where the previous word changes the spelling.
    keys: list[str]
    spellings: list[str]


def _mark_sentence_starts(tokens: list[str]) -> Iterable[bool]:
    """Yield, for each token, whether it is the first word or number of a sentence."""
    is_pending = True
    for token in tokens:
        is_word = token[0].isalnum()
        yield is_pending and is_word
        is_pending = token in _SENTENCE_ENDS or (is_pending and not is_word)


def train_case_model(shards: list[list[str]], lines: Array, language: str) -> CaseModel:
    """Learn from the `lines` of `shards`, which are tokenised and have their case."""
    text = list(chain(*shards))
    bigrams: Counter[tuple[str, str, bool]] = Counter()
    for line in lines.tolist():
        tokens = text[line].split()
        bigrams.update(zip(["", *tokens], tokens, _mark_sentence_starts(tokens), strict=False))
    table = pd.DataFrame(list(bigrams), columns=["previous", "spelling", "is_start"])
    lower = {token: lowercase_text(token, language) for token in ["", *table["spelling"].unique()]}
    table = table.assign(
        count=list(bigrams.values()),
        word=table["spelling"].map(lower),
        previous=table["previous"].map(lower),
    )
    starts, table = table[table["is_start"]], table[~table["is_start"]]
    capitalised_count = starts["count"][starts["spelling"] != starts["word"]].sum()

    words = _select_commonest(table, ["word"]).set_index("word")["spelling"]
    ambiguous = table[table["word"].isin(table["word"][table["spelling"] != table["word"]])]
    pairs = _select_commonest(ambiguous, ["previous", "word"])
    pairs = pairs[(pairs["count"] > 1) & (pairs["spelling"] != pairs["word"].map(words))]
    return CaseModel(
        language,
        bool(2 * capitalised_count > starts["count"].sum()),
        [*words.index, *(pairs["previous"] + " " + pairs["word"])],
        [*words, *pairs["spelling"]],
    )


def _select_commonest(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the commonest spelling for each value of `keys`. Lower case wins a tie."""
    counts = table.groupby([*keys, "spelling"], as_index=False, sort=False)["count"].sum()
    return counts.sort_values(["count", "spelling"], ascending=False).drop_duplicates(keys)


class Postprocessor:
    """Turns the decoder's lower-cased tokens into cased, detokenised text."""

    def __init__(self, model: CaseModel, spacing_model: SpacingModel, source_language: str) -> None:
        self._model, self._source_language = model, source_language
        self._spellings = dict(zip(model.keys, model.spellings, strict=True))
        self._detokeniser = Detokeniser(spacing_model, model.language)

    def restore_text(self, translation: str, source: str, raw_source: str) -> str:
        """`source` is `raw_source` tokenised. Copied text keeps its spelling and spacing."""
        tokens, previous, restored = translation.split(), "", []
        spans = find_copied_spans(tokens, raw_source, self._source_language)
        for indices in sorted(spans, key=lambda indices: -indices.start):
            tokens[indices.start : indices.stop] = [spans[indices]]
        copied = {span: span for span in spans.values()}
        for token, is_start in zip(tokens, _mark_sentence_starts(tokens), strict=True):
            spelling = (
                copied.get(token)
                or self._spellings.get(f"{previous} {token}")
                or self._spellings.get(token)
                or self._find_source_spelling(token, source)
            )
            if (
                is_start
                and spelling == token
                and token not in copied
                and self._model.capitalises_sentences
            ):
                spelling = self._capitalise(token)
            restored.append(spelling)
            previous = token
        return self._detokeniser.join_tokens(restored)

    def _find_source_spelling(self, token: str, source: str) -> str:
        words = lowercase_text(source, self._source_language).split()
        return source.split()[words.index(token)] if token in words else token

    def _capitalise(self, word: str) -> str:
        has_dotless_i = lowercase_text("I", self._model.language) != "i"
        return ("İ" if has_dotless_i and word[0] == "i" else word[0].title()) + word[1:]
