"""How a report describes the component study."""

from collections.abc import Mapping

from drm_core.nlp.corpus.splitting import Corpus
from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.reporting import columns
from drm_core.reporting.component_findings import ComponentSummary
from drm_core.studies.components.settings import ComponentSettings
from drm_core.studies.reordering.description import (
    describe_aligner,
    describe_corpus,
    describe_tuning,
)

TITLE = "Which component of a translation system is worth improving?"
TERMS = {
    "Reference": "The pipeline that every variant changes in one component. It has all the "
    "training "
    "data, and no reordering classifier. The tables call it `baseline`.",
    "Weak and best": "The weak variant of each component was fixed beforehand, and the ranking "
    "depends on that choice. The best available variant was chosen on tuning sentences, which are "
    "neither trained nor tested on.",
    "95 % interval": "The range of true values that the data supports. It allows for the choice of "
    "test sentences and for tuning, but not for training the variant again with another seed.",
    **{term: columns.TERMS[term] for term in ("p", "Spearman's ρ", "Threshold")},
}


def describe_setting(summaries: Mapping[str, ComponentSummary], corpus: Corpus) -> str:
    results = [each.result for each in summaries.values()]
    result = max(results, key=lambda each: each.scores["bleu"].segment_count)
    count = sum(len(each.names) - 1 for each in results)
    return (
        "BLEU scores a translation against a human one, from 0 to 100. The reference pipeline is a "
        f"statistical translation system, trained on {corpus.train.source.size:,} sentence pairs. "
        f"It scores {result.get_mean('bleu', BASELINE):.2f} BLEU. Each of {count} variants changes "
        "one of its components, and is tuned for itself."
    )


def describe_methods(
    settings: ComponentSettings,
    corpus: Corpus,
    summaries: Mapping[str, ComponentSummary],
    search: str,
) -> str:
    sizes = "; ".join(
        f"{each.result.terms.component}: {each.result.scores['bleu'].segment_count:,}"
        for each in summaries.values()
    )
    return " ".join(
        [
            "We used drm [@drm] to vary one component of a translation pipeline at a time.",
            *describe_corpus(settings, corpus),
            f"The reference pipeline had a {settings.lm_order}-gram language model, and its word "
            + (
                "alignments were supplied."
                if settings.alignment
                else f"alignments came from {describe_aligner(settings)}."
            ),
            *describe_tuning(settings, search, next(iter(summaries.values())).result),
            "Each component's variants translated a random subset of the test set, whose size "
            f"followed from the width of a pilot's interval and not from its position ({sizes}).",
        ]
    )
