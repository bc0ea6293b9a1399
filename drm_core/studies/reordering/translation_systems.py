"""A study's systems as TranslationSystems, which translate new text."""

from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from drm_core.nlp.corpus.tokenising import lowercase_text
from drm_core.nlp.reordering.catalogue import BASELINE
from drm_core.nlp.reordering.neural.encoder import pin_encoder
from drm_core.nlp.translation.model_builders import build_model_index
from drm_core.nlp.translation.serving.source_analysis import SourceSettings, TreeSource
from drm_core.nlp.translation.serving.system import TranslationSystem, create_missing_tree_error
from drm_core.nlp.translation.serving.system_format import SystemData
from drm_core.pipeline.tasks import HashedArgument, TaskOutput, create_task
from drm_core.studies.reordering.classifier_settings import NEURAL
from drm_core.studies.reordering.tasks.data import HELD_OUT
from drm_core.studies.reordering.tasks.selection import SELECTION_RUN, load_tuning_bleu
from drm_core.studies.reordering.tasks.standard_scores import plan_postprocessing
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import decode_tokens

if TYPE_CHECKING:
    from drm_core.studies.reordering.study import Study


def list_translating_systems(study: Study) -> list[str]:
    """Controls, oracles and external probabilities have no classifier for new sentences."""
    return [BASELINE, *(name for name, each in study.plan.predictors.items() if each.classifiers)]


def has_parser(study: Study) -> bool:
    return not (study.settings.trees or study.settings.corpus == "demo")


def choose_best_system(study: Study) -> str:
    """Return the system with the highest BLEU on the tuning set, of those that can translate."""
    return str(
        load_tuning_bleu(study.plan, study.runner).filter(list_translating_systems(study)).idxmax()
    )


def check_run(study: Study, run: Any) -> None:
    run_count = study.settings.tuning_runs
    if isinstance(run, bool) or not isinstance(run, int) or not 1 <= run <= run_count:
        raise InputError(
            f"`run` is {run!r}, but it must be a whole number from 1 to {run_count}, the number "
            "of this study's tuning runs."
        )


def check_system(study: Study, name: str) -> None:
    if name not in (names := study.plan.names):
        nearest = get_close_matches(str(name), names, n=1, cutoff=0)[0]
        raise InputError(
            f"This study has no system {name!r}. Did you mean {nearest!r}? Its systems are: "
            f"{', '.join(names)}."
        )


def build_system(
    study: Study,
    name: str | None = None,
    run: int = SELECTION_RUN,
    *,
    trust_code: bool = True,
    device: str | None = None,
) -> TranslationSystem:
    """Return the system `name`, by default the best in tuning, with the weights of `run`."""
    settings, data, plan = study.settings, study.data, study.plan
    check_run(study, run)
    name = choose_best_system(study) if name is None else name
    check_system(study, name)
    if name not in list_translating_systems(study):
        raise InputError(
            f"The system {name} has probabilities for the tuning and test sets only, so it cannot "
            "translate new text."
        )
    predictor = None if name == BASELINE else plan.get_predictor(name, run)
    index = create_task(
        "indexing",
        build_model_index,
        decoder=settings.decoder,
        source=data.plan_source("train"),
        target=data.plan_target("train"),
        links=data.links["train"],
        model=plan.model_plan.model,
        rules_per_source=settings.rules_per_source,
        temporary_directory=HashedArgument(settings.cache_directory),
    )
    outputs = {
        # A new word must not take the id of one that only the language model knows.
        "words": (data.lm_text or data.corpus)["words"],
        "model_index": index,
        "weights": plan.plan_weights(name, run),
        **plan_postprocessing(data),
    }
    values = study.runner.get(outputs)
    classifiers = [
        study.runner.get(each) if isinstance(each, TaskOutput) else each
        for each in (predictor.classifiers if predictor else [])
    ]
    source = SourceSettings(
        language=str(settings.source_lang),
        is_tokenized=settings.tokenized or settings.corpus in ("demo", "comtrans"),
        parser=settings.parser if has_parser(study) else None,
        parser_model=settings.parser_model,
        fold_prepositions=settings.fold_prepositions,
        keep_punctuation=settings.keep_punctuation,
        pair_types=predictor.pair_types if predictor else [],
        log_probabilities=settings.log_probabilities,
        encoder=pin_encoder(settings.encoder) if settings.encoder and name == NEURAL else None,
    )
    wordnet: dict[str, Path] = {key: path.value for key, path in data.wordnet.items() if predictor}
    return TranslationSystem(
        SystemData(name, source, classifiers, pop_limit=study.pop_limit, **values),
        wordnet,
        device=device or settings.device,
        trust_code=trust_code,
        find_trees=None if has_parser(study) or not predictor else _index_trees(study, name),
    )


def _index_trees(study: Study, system: str) -> TreeSource:
    """A study without a parser still has the trees of its tuning and test sentences."""
    tables: dict[str, tuple[Any, ...]] = {}
    language = study.settings.languages[0]
    for split in HELD_OUT:
        given = study.data.given_trees
        trees = study.runner.get(given.get(split, given["train"]))
        text = getattr(study.corpus, split)
        starts, ends = (trees["line"].searchsorted(text.lines, side) for side in ("left", "right"))
        lines = decode_tokens(text.source, study.corpus.words)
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
