"""A finished study, one sentence at a time."""

from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drm_core.io.text import read_lines
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.nlp.translation.grammar.rules import GAP, SECOND_GAP
from drm_core.nlp.translation.replicates import ReplicateDecoder
from drm_core.nlp.translation.search.decoder import COPY
from drm_core.nlp.translation.search.pair_features import create_empty_pairs
from drm_core.nlp.translation.serving.system import (
    Translation,
    TranslationSystem,
    mark_copied_words,
)
from drm_core.studies.reordering.study import Study
from drm_core.systems.translation.pipeline import resolve_value
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import decode_tokens


class Explanation(NamedTuple):
    words: list[str]
    is_copied: list[bool]
    links: Array
    derivation: pd.DataFrame
    features: pd.DataFrame


class _TestSetSystem(NamedTuple):
    decoder: ReplicateDecoder
    weights: Array
    pairs: list[Ragged]  # of the guide, if there is one, and of this run


class Explorer:
    """Sentence indices count from 0 in the test set. `run` is the tuning run."""

    def __init__(self, study: Study, run: int = 1, trust_code: bool = False) -> None:
        """Unless `trust_code` is set, no module that the study's parameters name is imported."""
        study.check_run(run)
        if not isinstance(trust_code, bool):
            raise InputError(f"`trust_code` must be True or False, not {trust_code!r}.")
        self.study, self.omitted = (
            (study, []) if trust_code else study.remove_unfitted_classifiers()
        )
        self.run, self._trust_code, self._origin = run, trust_code, study.origin
        self.systems = self.study.names
        self._get_test_system = lru_cache(maxsize=4)(self._load_test_system)
        self._get_translator = lru_cache(maxsize=4)(self._load_translator)

    @property
    def notes(self) -> list[str]:
        """Sentences about what is shown and what is left out."""
        size = self.study.corpus.test.source.size
        notes = [
            f"Tuning run {self.run} of {len(self.systems)} systems, on {size:,} test sentences."
        ]
        if self.omitted:
            notes.append(
                f"Left out: {', '.join(f'`{name}`' for name in self.omitted)}. Fitting these again "
                "would import the code that the parameters name; `trust_code = True` allows it."
            )
        if not self._matches_stored_translations():
            notes.append(
                "This version of drm has computed the run again, and some translations differ "
                "from those in the run's `translations/`."
            )
        return notes

    def _matches_stored_translations(self) -> bool:
        """Compare the baseline only: every system rests on its model."""
        path = Path(self._origin or "").parent / "translations" / f"{BASELINE}.{self.run}.txt"
        if not (isinstance(self._origin, Path) and path.is_file()):
            return True
        return read_lines(path) == self.study.translations(BASELINE, self.run)

    @cached_property
    def _model(self) -> Any:
        return self.study.runner.get(self.study.pipeline.model)

    def _load_test_system(self, system: str) -> _TestSetSystem:
        study = self.study
        pipeline = study.get_pipeline(system, self.run)
        runs, no_pairs = (
            pipeline.list_guided_runs(self.run),
            create_empty_pairs(len(study.corpus.test.lines)),
        )
        weights = study.runner.get([pipeline.weights[run - 1] for run in runs])
        pairs = [resolve_value(study.runner, pipeline.plan_decoder_pairs("test", n)) for n in runs]
        decoder = ReplicateDecoder(self._model, weights, study.pop_limit)
        return _TestSetSystem(decoder, weights[-1], [each or no_pairs for each in pairs])

    def _load_translator(self, system: str) -> TranslationSystem:
        return self.study.system(system, self.run, trust_code=self._trust_code, device="cpu")

    def explain(self, system: str, sentence: int) -> Explanation:
        """Decode a test sentence again, as the run did, and keep its derivation."""
        decoder, weights, pairs = self._get_test_system(system)
        source = self.study.corpus.test.source.row(sentence)
        nbest = decoder.translate(source, [each.row(sentence) for each in pairs])[-1]
        values = nbest.features[0].astype(float)
        features = {"feature": self._model.feature_names, "value": values, "weight": weights}
        return Explanation(
            [self.study.corpus.words[word] for word in nbest.words.values],
            mark_copied_words(nbest),
            nbest.links,
            self._describe_derivation(nbest.steps, source),
            pd.DataFrame(features).assign(score=values * weights),
        )

    def _describe_derivation(self, steps: Array, source: Array) -> pd.DataFrame:
        """Return a row for each rule but the glue rules. A dot marks each level of nesting."""
        words, grammar = self.study.corpus.words, self._model.grammar

        def format_symbols(symbols: Array, gaps: dict[int, str]) -> str:
            return " ".join(gaps.get(symbol) or words[symbol] for symbol in symbols.tolist())

        rules = steps[steps[:, 0] >= COPY]
        rows = []
        for rule, side, start, end, depth in rules.tolist():
            if rule == COPY:
                sides = words[source[start]], "(copied)"
            else:
                sides = (
                    format_symbols(grammar.sources.row(side), {GAP: "X"}),
                    format_symbols(grammar.targets.row(rule), {GAP: "X₁", SECOND_GAP: "X₂"}),
                )
            level = np.sum((rules[:, 2] <= start) & (rules[:, 3] >= end) & (rules[:, 4] < depth))
            rows.append(("· " * level + format_symbols(source[start:end], {}), *sides))
        return pd.DataFrame(rows, columns=["covers", "source side", "target side"])

    def list_predictions(self, sentence: int, systems: list[str]) -> pd.DataFrame:
        """Return the sentence's pairs, with their true orientation and each system's prediction."""
        table = self.study.example(sentence).pairs
        all_positions, table = table.index, table.reset_index(drop=True)
        for system in dict.fromkeys(name for name in systems if name != BASELINE):
            pairs = self._get_test_system(system).pairs[-1].row(sentence)
            swaps = (
                np.exp(pairs["swap"]) if self.study.settings.log_probabilities else pairs["swap"]
            )
            labels = [f"swap {p:.2f}" if p > 0.5 else f"monotone {1 - p:.2f}" for p in swaps]
            positions = pd.MultiIndex.from_arrays([pairs["first"], pairs["second"]])
            column = pd.Series(labels, positions, "str").reindex(all_positions)
            table.insert(table.shape[1], system, column.array, allow_duplicates=True)
        return table

    def find_largest_changes(
        self, system: str, other: str = BASELINE, count: int = 5
    ) -> pd.DataFrame:
        """Return the sentences whose BLEU `system` raises most over `other`, then lowers most."""
        study = self.study
        before, after = (
            np.array(study.translations(name, self.run), object) for name in (other, system)
        )
        rows = np.flatnonzero(before != after)
        references = [[lines[row] for row in rows] for lines in study.references]
        gains = np.zeros(0)
        if len(rows):
            scores = [
                METRICS["bleu"].score_sentences(texts[rows].tolist(), references, "tokenised")
                for texts in (before, after)
            ]
            gains = scores[1] - scores[0]
        source = decode_tokens(study.corpus.test.source.take(rows), study.corpus.words)
        table = pd.DataFrame({"sentence": rows, "bleu_gain": gains, "source": source})
        table = table.assign(before=before[rows], after=after[rows])
        best = table[gains > 0].nlargest(count, "bleu_gain")
        worst = table[gains < 0].nsmallest(count, "bleu_gain")
        return pd.concat([best, worst], ignore_index=True)

    def translate(self, text: str, system: str = BASELINE) -> Translation:
        """Translate a new sentence, as `drm translate` does."""
        return next(self._get_translator(system).translate_lines([text]))
