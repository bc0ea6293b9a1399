"""BERTScore's F1 (Zhang et al. 2020), without idf weights or baseline rescaling."""

from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from drm_core.nlp.encoders import load_encoder
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError

_BATCH_TOKENS = 4096


def _embed_lines(
    lines: list[str], model: Path, layer: int, device: str
) -> list[tuple[Array, Array]]:
    """Return each line's unit vectors [pieces, width], and a mask of its pieces but the markers."""
    import torch

    tokeniser, encoder = load_encoder(model, device, layer, "bertscore_model")
    if encoder.config.num_hidden_layers < layer:
        raise InputError(
            f"`bertscore_layer` is {layer}, but the model has {encoder.config.num_hidden_layers}."
        )
    max_length = min(tokeniser.model_max_length, encoder.config.max_position_embeddings)
    pieces = tokeniser([line.strip() for line in lines], truncation=True, max_length=max_length)
    rows, markers = pieces["input_ids"], [tokeniser.cls_token_id, tokeniser.sep_token_id]
    lengths = np.array(list(map(len, rows)))
    embedded: dict[int, Any] = {}
    for length in np.unique(lengths):  # batches of equal lengths need no padding
        indices = np.flatnonzero(lengths == length).tolist()
        for batch in batched(indices, max(_BATCH_TOKENS // length, 1), strict=False):
            ids = torch.tensor([rows[index] for index in batch], device=device)
            with torch.inference_mode():
                states = torch.nn.functional.normalize(
                    encoder(input_ids=ids).last_hidden_state, dim=-1
                )
            embedded.update(zip(batch, states.cpu().numpy(), strict=True))
    return [(embedded[index], ~np.isin(row, markers)) for index, row in enumerate(rows)]


def compute_bertscore(
    translations: list[str], references: list[str], model: Path, layer: int, device: str
) -> Array:
    """Return each translation's score, from 0 to 100. Each distinct line is encoded once."""
    lines = list(dict.fromkeys([*translations, *references]))
    embedded = dict(zip(lines, _embed_lines(lines, model, layer, device), strict=True))
    scores = np.zeros(len(translations))
    for index, pair in enumerate(zip(translations, references, strict=True)):
        (first, first_mask), (second, second_mask) = map(embedded.__getitem__, pair)
        if first_mask.any() and second_mask.any():
            similarities = first @ second.T  # a piece may match a marker, which is itself unscored
            precision = similarities[first_mask].max(axis=1).mean()
            recall = similarities[:, second_mask].max(axis=0).mean()
            scores[index] = 200 * precision * recall / (precision + recall)
    return scores
