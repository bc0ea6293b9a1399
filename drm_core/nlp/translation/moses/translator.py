"""Translate lines of text with a Moses model."""

import numpy as np

from drm_core.nlp.language_model.model import LanguageModel
from drm_core.nlp.translation.hiero.decoder import HieroDecoder, HieroModel
from drm_core.nlp.translation.moses.config import MAX_WORDS, MosesConfig
from drm_core.nlp.translation.moses.loading import LoadedRules
from drm_core.nlp.translation.phrase.decoder import PhraseDecoder, PhraseModel
from drm_core.nlp.translation.phrase.table import PhraseTable
from drm_core.nlp.translation.search.decoder import Decoder
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import Vocabulary


class MosesTranslator:
    """A loaded model. Threads may share it."""

    def __init__(
        self, config: MosesConfig, lm: LanguageModel, rules: LoadedRules, pop_limit: int
    ) -> None:
        if config.max_lm_order and config.max_lm_order < lm.order:
            raise InputError(
                f"{config.language_model} has order {lm.order}, but moses.ini sets "
                f"order={config.max_lm_order}. Truncating a language model is not supported."
            )
        self.config = config
        self._ids, self._words = Vocabulary(rules.words).ids, rules.words
        weights, options = config.weights, config.decoder_options
        self._decoder: Decoder = (
            PhraseDecoder(
                PhraseModel(rules.grammar, lm, rules.table), weights, pop_limit, **options
            )
            if isinstance(rules.table, PhraseTable)
            else HieroDecoder(
                HieroModel(rules.grammar, lm, rules.table), weights, pop_limit, **options
            )
        )

    def translate(self, line_index: int, line: str, size: int = 1) -> tuple[str, list[str]]:
        """Return the best translation of `line`, and 0 to `size` lines of an n-best list."""
        tokens = [token.decode() for token in line.encode().split()]  # at ASCII whitespace only
        if len(tokens) > self.config.max_words:
            is_reduced = self.config.max_words < MAX_WORDS
            raise InputError(
                f"Input line {line_index + 1} has {len(tokens):,} tokens; the limit is "
                f"{self.config.max_words:,}"
                + (" unless [distortion-limit] is 0 to that number." if is_reduced else ".")
            )
        # An out-of-vocabulary word's id is the vocabulary size plus its position.
        word_count = len(self._words)
        ids = [self._ids.get(token, word_count + index) for index, token in enumerate(tokens)]
        nbest = self._decoder.translate(np.array(ids, np.int32), size=max(size, 1))
        texts = [
            " ".join(
                [self._words[i] if i < word_count else tokens[i - word_count] for i in row.tolist()]
            )
            for row in nbest.words.rows()
        ]
        if size == 0:
            return texts[0], []
        entries = [
            f"{line_index} ||| {text}  ||| {self._format_features(features)} ||| {score:.6g}"
            for text, features, score in zip(
                texts, nbest.features.tolist(), nbest.scores.tolist(), strict=True
            )
        ]
        return texts[0], entries

    def _format_features(self, features: list[float]) -> str:
        return "".join(
            f" {name}=" + "".join(f" {features[index]:.6g}" for index in indices)
            for name, indices in self.config.columns.items()
        )
