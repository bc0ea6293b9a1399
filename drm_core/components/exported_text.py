"""A component's variants as text files, pre-ordered by their classifiers, for any toolkit."""

from functools import cached_property

from drm_core.components.base import PipelineComponent
from drm_core.components.classifier.settings import EXTERNAL
from drm_core.experiment.model import Replicate
from drm_core.nlp.reordering.preordering import (
    hold_out_fold,
    join_folds,
    predict_positions,
    write_corpus,
)
from drm_core.pipeline.context import OUTPUT_DIRECTORY
from drm_core.pipeline.store import DIRECTORY_FIELD
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.systems.translation.inputs import HELD_OUT
from drm_core.systems.translation.pipeline import TranslationPipeline
from drm_core.utils.errors import InputError

# Pre-ordering moves whole subtrees, so every word must be in the tree.
PREORDERING_PARAMETERS = {"fold_prepositions": False, "keep_punctuation": True}
_FOLD_COUNT = 4


def _plan_positions(pipeline: TranslationPipeline, split: str, run: int) -> TaskOutput:
    classifier = pipeline.classifiers[run - 1]
    return create_task(
        "pre-ordering",
        predict_positions,
        words=pipeline.words[split],
        tables=[pipeline.plan_pairs(split, name) for name in classifier.pair_types],
        swaps=classifier.swaps[split],
    )


class TextExporter:
    """The training text is cross-fitted: each fold is ordered by a classifier that never saw it."""

    def __init__(self, component: PipelineComponent, replicates: list[Replicate]) -> None:
        self._component, self._replicates = component, replicates

    @cached_property
    def _folds(self) -> list[dict[str, TranslationPipeline]]:
        """The variants once for each fold of the training set, which is their split "tune"."""
        reference, folds = self._component.reference, []
        for index in range(_FOLD_COUNT):
            fold = create_task(
                "pre-ordering",
                hold_out_fold,
                split=reference.splits["train"],
                links=reference.links["train"],
                fold=index,
                fold_count=_FOLD_COUNT,
            )
            pipeline = reference.override(
                splits=reference.splits | {"tune": fold["split"]},
                origins=reference.origins | {"tune": "train"},
                links=reference.links | {"train": fold["training_links"], "tune": fold["links"]},
            )
            variants = type(self._component)(pipeline, self._component.settings).list_variants()
            folds.append({each.name: each.plan_artifact(self._replicates) for each in variants})
        return folds

    def plan_directory(self, name: str, pipeline: TranslationPipeline, run: int) -> TaskOutput:
        """Plan the directory of the variant `name`, whose artifact is `pipeline`."""
        if name == EXTERNAL:
            raise InputError(
                "`probabilities` has none for the training text, so cannot pre-order it."
            )
        positions = {}
        if pipeline.classifiers:
            positions = {split: _plan_positions(pipeline, split, run) for split in HELD_OUT}
            folds = [_plan_positions(fold[name], "tune", run) for fold in self._folds]
            source = pipeline.plan_source("train")
            positions["train"] = create_task(
                "pre-ordering", join_folds, source=source, positions=folds
            )
        return create_task(
            "exporting",
            write_corpus,
            splits=pipeline.splits,
            positions=positions,
            words=pipeline.inputs.corpus["words"],
            directory=OUTPUT_DIRECTORY,
        )[DIRECTORY_FIELD]
