"""The translation metrics. An entry in METRICS adds one to every study and report."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from drm_core.nlp.metrics import bleu, chrf, ribes, ter
from drm_core.nlp.metrics.sacrebleu_adapter import (
    DEFAULT_TOKENIZER,
    Preprocessor,
    TextForm,
    create_bleu_preprocessor,
    create_chrf_preprocessor,
    create_ter_preprocessor,
)
from drm_core.nlp.metrics.segments import (
    EncodedSegments,
    Encoder,
    encode_characters,
    encode_segments,
    encode_words,
    find_present_references,
)
from drm_core.utils.arrays import Array


@dataclass(frozen=True)
class Metric:
    """In every method, `references` is a list of reference sets, each with a line per segment.

    `tokenizer` comes from `select_tokenizer`. The `form` tokenised ignores it.
    """

    name: str  # in parameters and table columns
    label: str  # in reports
    create_preprocessor: Callable[[TextForm, str], Preprocessor]
    count: Callable[[EncodedSegments], Array]  # returns additive [hypotheses, statistics]
    score: Callable[[Array], Array]  # from summed statistics [..., statistics] to [...], x 100
    encode: Encoder = encode_words
    smoothed_score: Callable[[Array], Array] | None = None  # replaces `score` for one sentence
    lower_is_better: bool = False
    is_exploratory: bool = False  # reported, but left out of the significance tests

    def compute_statistics(
        self,
        hypotheses: list[str],
        segment_indices: Array,
        references: list[list[str]],
        form: TextForm,
        tokenizer: str = DEFAULT_TOKENIZER,
    ) -> Array:
        """Return [hypotheses, statistics]; hypothesis i translates `segment_indices[i]`."""
        preprocess = self.create_preprocessor(form, tokenizer).preprocess
        statistics = self.count(
            encode_segments(hypotheses, segment_indices, references, preprocess, self.encode)
        )
        if statistics.dtype.kind == "f":
            return statistics
        return statistics.astype(np.int16 if statistics.max(initial=0) < 2**15 else np.int32)

    def score_sentences(
        self,
        hypotheses: list[str],
        references: list[list[str]],
        form: TextForm,
        tokenizer: str = DEFAULT_TOKENIZER,
    ) -> Array:
        """Return each hypothesis's own score, on the scale of `score`."""
        check_segment_counts([len(hypotheses)], references)
        indices = np.arange(len(hypotheses))
        statistics = self.compute_statistics(hypotheses, indices, references, form, tokenizer)
        return (self.smoothed_score or self.score)(statistics)

    def format_signature(
        self, references: list[list[str]], form: TextForm, tokenizer: str = DEFAULT_TOKENIZER
    ) -> str:
        """Describe a corpus score as sacrebleu does, and say if the text came tokenised."""
        counts = np.unique(find_present_references(references).sum(axis=1))
        fields = {"nrefs": counts[0] if len(counts) == 1 else "var"}
        fields |= self.create_preprocessor(form, tokenizer).fields
        if form == "tokenised":
            fields["input"] = "tokenised"
        return "|".join(f"{name}:{value}" for name, value in fields.items())


def check_segment_counts(output_sizes: list[int], references: list[list[str]]) -> None:
    reference_sizes = [len(lines) for lines in references]
    if len({*output_sizes, *reference_sizes}) > 1:
        raise ValueError(
            "Every output needs one translation for each reference: the outputs have "
            f"{sorted(set(output_sizes))} segments and the reference sets {reference_sizes}."
        )


def _create_ribes_preprocessor(form: TextForm, tokenizer: str) -> Preprocessor:
    preprocess, fields = create_bleu_preprocessor(form, tokenizer)
    exponents = {"alpha": ribes.ALPHA, "beta": ribes.BETA}
    return Preprocessor(preprocess, {"case": fields["case"], "tok": fields["tok"], **exponents})


METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            name="bleu",
            label="BLEU",
            create_preprocessor=create_bleu_preprocessor,
            count=bleu.compute_statistics,
            score=bleu.compute_score,
            smoothed_score=bleu.compute_sentence_score,
        ),
        Metric(
            name="ter",
            label="TER",
            create_preprocessor=create_ter_preprocessor,
            count=ter.compute_statistics,
            score=ter.compute_score,
            lower_is_better=True,
        ),
        Metric(
            name="chrf",
            label="chrF",
            create_preprocessor=create_chrf_preprocessor,
            count=chrf.compute_statistics,
            score=chrf.compute_score,
            encode=encode_characters,
        ),
        Metric(
            name="ribes",
            label="RIBES",
            create_preprocessor=_create_ribes_preprocessor,
            count=ribes.compute_statistics,
            score=ribes.compute_score,
            is_exploratory=True,
        ),
    )
}
