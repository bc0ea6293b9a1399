"""The system `neural`."""

import hashlib

from drm_core.io.limits import MAX_TOKENS
from drm_core.nlp.reordering.neural.classifier import predict_neural_swaps, train_neural_classifier
from drm_core.nlp.reordering.neural.encoder import encode_sentences, locate_encoder
from drm_core.nlp.reordering.pairs import PAIR_TYPES
from drm_core.pipeline.tasks import HashedArgument, TaskOutput, create_task, hash_file
from drm_core.studies.reordering.settings import Settings
from drm_core.studies.reordering.tasks.data import HELD_OUT, DataPlan
from drm_core.studies.reordering.tasks.predictors import EXTRA, Predictor, plan_rich

_HASHED_SUFFIXES = {".json", ".txt", ".model", ".safetensors"}


def hash_encoder(settings: Settings) -> HashedArgument:
    directory = locate_encoder(str(settings.encoder))
    files = sorted(path for path in directory.iterdir() if path.suffix in _HASHED_SUFFIXES)
    return HashedArgument(
        directory, hashlib.sha256(" ".join(map(hash_file, files)).encode()).hexdigest()
    )


def plan_encoder_trial(data: DataPlan) -> TaskOutput:
    return create_task(
        "trying classifiers",
        encode_sentences,
        lines=["a test"],
        max_length=2,
        encoder=hash_encoder(data.settings),
        device=data.settings.device,
    )


def _plan_encoding(data: DataPlan) -> dict[str, list[TaskOutput]]:
    """Files are encoded before they are split, so that another split reuses the vectors."""
    settings, encoder = data.settings, hash_encoder(data.settings)
    return {
        origin: [
            create_task(
                "encoding",
                encode_sentences,
                lines=shard,
                max_length=settings.max_length if origin == "train" else MAX_TOKENS,
                encoder=encoder,
                device=settings.device,
            )
            for shard in text.source
        ]
        for origin, text in data.tokenised.items()
    }


def plan_neural_predictor(data: DataPlan, seed: int) -> Predictor:
    shards = _plan_encoding(data)

    def list_arguments(split: str) -> dict[str, object]:
        return {
            "shards": shards.get(split, shards["train"]),
            "lines": data.corpus[split]["lines"],
            "words": data.words[split],
            "pairs": [data.plan_pairs(split, pair_type) for pair_type in PAIR_TYPES],
            "device": data.settings.device,
        }

    classifier = create_task(
        "neural classifier",
        train_neural_classifier,
        rich=plan_rich(data).classifiers,
        labels=[data.plan_labels("train", pair_type) for pair_type in PAIR_TYPES],
        seed=seed,
        **list_arguments("train"),
    )
    predictor = Predictor(EXTRA, list(PAIR_TYPES), {}, [classifier])
    for split in HELD_OUT:
        swaps = create_task(
            "predicting", predict_neural_swaps, classifier=classifier, **list_arguments(split)
        )
        predictor.swaps[split] = [swaps[pair_type] for pair_type in PAIR_TYPES]
    return predictor
