"""sacrebleu's preprocessing and signatures. No other module uses its private interface."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.base import Metric

# tokenised: the caller has tokenised and lower-cased the text, as the reordering study does.
# raw: cased, detokenised text, which each metric preprocesses by sacrebleu's default.
# uniform: as raw, but TER is cased and tokenised like BLEU, so that the two are comparable.
TextForm = Literal["tokenised", "raw", "uniform"]
DEFAULT_TOKENIZER = "13a"


class Preprocessor(NamedTuple):
    preprocess: Callable[[str], str]
    fields: dict[str, object]  # of the signature, in order, without the reference count


def create_bleu_preprocessor(form: TextForm, tokenizer: str) -> Preprocessor:
    if form == "tokenised":
        return _wrap_metric(BLEU(lowercase=True, tokenize="none"))
    return _wrap_metric(BLEU(tokenize=tokenizer))


def create_chrf_preprocessor(form: TextForm, tokenizer: str) -> Preprocessor:
    return _wrap_metric(CHRF(lowercase=form == "tokenised"))


def create_ter_preprocessor(form: TextForm, tokenizer: str) -> Preprocessor:
    if form == "raw" and tokenizer in ("zh", "ja-mecab"):
        return _wrap_metric(TER(normalized=True, asian_support=True))
    # TER has no option of its own for other unspaced scripts, so it takes `char` from BLEU.
    if form == "tokenised" or (form == "raw" and tokenizer != "char"):
        return _wrap_metric(TER())
    tokenise, bleu_fields = create_bleu_preprocessor(form, tokenizer)
    preprocess, fields = _wrap_metric(TER(case_sensitive=form == "uniform"))
    return Preprocessor(
        lambda line: preprocess(tokenise(line)), fields | {"tok": bleu_fields["tok"]}
    )


def _wrap_metric(metric: Metric) -> Preprocessor:
    metric.num_refs = 1  # sacrebleu has no signature until it knows this
    items = [field.split(":", 1) for field in metric.get_signature().format().split("|")]
    fields: dict[str, object] = {name: value for name, value in items if name != "nrefs"}
    return Preprocessor(metric._preprocess_segment, fields)
