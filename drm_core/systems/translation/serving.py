"""A pipeline as a TranslationSystem, which translates new text."""

from typing import Any

import numpy as np
import pandas as pd

from drm_core.nlp.corpus.segmenting import needs_segmentation
from drm_core.nlp.corpus.tokenising import lowercase_text
from drm_core.nlp.encoders import pin_encoder
from drm_core.nlp.translation.model_builders import build_model_index
from drm_core.nlp.translation.serving.source_analysis import SourceSettings, TreeSource
from drm_core.nlp.translation.serving.system import TranslationSystem, create_missing_tree_error
from drm_core.nlp.translation.serving.system_format import Guide, SystemData
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.tasks import create_task
from drm_core.systems.translation.inputs import HELD_OUT, TranslationInputs
from drm_core.systems.translation.pipeline import TranslationPipeline, resolve_value
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import decode_tokens


def build_system(
    pipeline: TranslationPipeline,
    runner: Runner,
    name: str,
    run: int,
    *,
    encoder: str | None = None,
    trust_code: bool = True,
    device: str | None = None,
) -> TranslationSystem:
    """`encoder` is that of a neural classifier. `device` is by default the settings'."""
    settings, inputs = pipeline.settings, pipeline.inputs
    classifier = next(iter(pipeline.classifiers), None)
    if not pipeline.can_translate:
        raise InputError(
            f"The system {name} has probabilities for the tuning and test sets only, so it cannot "
            "translate new text."
        )
    index = create_task(
        "indexing",
        build_model_index,
        decoder=settings.decoder,
        model=pipeline.model,
        **pipeline.extraction_arguments,
    )
    outputs = {
        # A new word must not take the id of one that only the language model knows.
        "words": (inputs.lm_text or inputs.corpus)["words"],
        "model_index": index,
        **inputs.postprocessing,
    }
    values = runner.get(outputs)
    source = SourceSettings(
        language=str(settings.source_lang),
        is_tokenized=settings.tokenized or settings.corpus in ("demo", "comtrans"),
        parser=settings.parser if settings.has_parser else None,
        parser_model=settings.parser_model,
        fold_prepositions=settings.fold_prepositions,
        keep_punctuation=settings.keep_punctuation,
        pair_types=classifier.pair_types if classifier else [],
        log_probabilities=settings.log_probabilities,
        encoder=pin_encoder(encoder) if encoder else None,
        is_segmented=needs_segmentation(inputs.lines["train"].source, settings.languages[0]),
    )

    def load_replicate(run: int) -> Guide:
        models = pipeline.classifiers[run - 1].models if classifier else []
        weights = runner.get(pipeline.weights[run - 1])
        return Guide(weights, [resolve_value(runner, model) for model in models])

    *guides, own = map(load_replicate, pipeline.list_guided_runs(run))
    values |= own._asdict() | {"guide": next(iter(guides), None)}
    needs_trees = classifier and not settings.has_parser
    return TranslationSystem(
        SystemData(name, source, pop_limit=resolve_value(runner, pipeline.pop_limit), **values),
        {key: path.value for key, path in inputs.wordnet.items() if classifier},
        device=device or settings.device,
        trust_code=trust_code,
        find_trees=_index_trees(inputs, runner, name) if needs_trees else None,
    )


def _index_trees(inputs: TranslationInputs, runner: Runner, system: str) -> TreeSource:
    """A pipeline without a parser still has the trees of its tuning and test sentences."""
    tables: dict[str, tuple[Any, ...]] = {}
    language, corpus = inputs.settings.languages[0], runner.get(inputs.corpus)
    for split in HELD_OUT:
        given = inputs.given_trees
        trees = runner.get(given.get(split, given["train"]))
        text = getattr(corpus, split)
        starts, ends = (trees["line"].searchsorted(text.lines, side) for side in ("left", "right"))
        lines = decode_tokens(text.source, corpus.words)
        tables |= {line: (trees, *rows) for line, *rows in zip(lines, starts, ends, strict=True)}

    def find_trees(lines: list[str]) -> pd.DataFrame:
        parts = []
        for line in lines:
            if lowercase_text(line, language) not in tables:
                raise create_missing_tree_error(system, line)
            trees, start, end = tables[lowercase_text(line, language)]
            parts.append(trees.iloc[start:end])
        numbers = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        return pd.concat(parts, ignore_index=True).assign(line=numbers)

    return find_trees
