"""The system `neural`."""

from drm_core.components.classifier.built_in import RICH_SPECS, plan_maxent
from drm_core.experiment.scorers import hash_encoder
from drm_core.nlp.reordering.neural.classifier import predict_neural_swaps, train_neural_classifier
from drm_core.nlp.reordering.neural.encoder import encode_sentences
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.pipeline.tasks import TaskOutput, create_task
from drm_core.systems.translation.inputs import HELD_OUT
from drm_core.systems.translation.pipeline import ClassifierPlan, TranslationPipeline


def plan_encoder_trial(name: str, device: str) -> TaskOutput:
    return create_task(
        "trying classifiers",
        encode_sentences,
        lines=["a test"],
        max_length=2,
        encoder=hash_encoder(name),
        device=device,
    )


def _plan_encoding(pipeline: TranslationPipeline, name: str) -> dict[str, list[TaskOutput]]:
    """Files are encoded before they are split, so that another split reuses the vectors."""
    settings, encoder = pipeline.settings, hash_encoder(name)
    return {
        origin: [
            create_task(
                "encoding",
                encode_sentences,
                lines=shard,
                max_length=settings.get_max_length(origin),
                encoder=encoder,
                device=settings.device,
            )
            for shard in text.source
        ]
        for origin, text in pipeline.inputs.tokenised.items()
    }


def plan_neural(pipeline: TranslationPipeline, encoder: str, seed: int) -> ClassifierPlan:
    shards = _plan_encoding(pipeline, encoder)

    def list_arguments(split: str) -> dict[str, object]:
        return {
            "shards": shards[pipeline.origins[split]],
            "lines": pipeline.splits[split]["lines"],
            "words": pipeline.words[split],
            "pairs": [pipeline.plan_pairs(split, pair_type) for pair_type in PAIR_TYPES],
            "device": pipeline.settings.device,
        }

    classifier = create_task(
        "neural classifier",
        train_neural_classifier,
        rich=plan_maxent(pipeline, RICH_SPECS, seed).models,
        labels=[pipeline.plan_labels("train", pair_type) for pair_type in PAIR_TYPES],
        seed=seed,
        **list_arguments("train"),
    )
    plan = ClassifierPlan(list(PAIR_TYPES), {}, [classifier])
    for split in HELD_OUT:
        swaps = create_task(
            "predicting", predict_neural_swaps, classifier=classifier, **list_arguments(split)
        )
        plan.swaps[split] = [swaps[pair_type] for pair_type in PAIR_TYPES]
    return plan
