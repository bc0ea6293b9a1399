"""A contextual vector for each source word, from a pretrained Hugging Face encoder."""

from pathlib import Path

import numpy as np

from drm_core.nlp.encoders import load_encoder
from drm_core.utils.arrays import Ragged

LAYER_COUNT = 3  # only the lowest layers are run; see docs/classifiers.md
_BATCH_TOKENS = 1024


def encode_sentences(lines: list[str], max_length: int, encoder: Path, device: str) -> Ragged:
    """Return float16 [words, width] by line: the mean of the vectors of each word's pieces.

    `lines` are tokenised. Lines of over `max_length` tokens, which the corpus drops, get no rows.
    A word without pieces, or beyond the encoder's longest input, gets zeros.
    """
    import torch

    tokeniser, model = load_encoder(encoder, device, LAYER_COUNT)
    sentences = [words if len(words) <= max_length else [] for words in map(str.split, lines)]
    lengths = [len(words) for words in sentences]
    vectors = Ragged.from_lengths(np.zeros((sum(lengths), model.config.hidden_size), "f2"), lengths)
    rows = np.flatnonzero(lengths)
    if not len(rows):
        return vectors
    pieces = tokeniser(
        [sentences[row] for row in rows],
        is_split_into_words=True,
        truncation=True,
        max_length=min(tokeniser.model_max_length, model.config.max_position_embeddings - 2),
    )
    piece_counts = np.array([len(ids) for ids in pieces["input_ids"]])
    for piece_count in np.unique(piece_counts):  # batches of equal lengths need no padding
        indices = np.flatnonzero(piece_counts == piece_count)
        for batch in np.array_split(indices, -(-len(indices) * piece_count // _BATCH_TOKENS)):
            if not len(batch):
                continue
            ids = torch.tensor([pieces["input_ids"][index] for index in batch], device=device)
            with torch.inference_mode():
                states = model(input_ids=ids).last_hidden_state.cpu().numpy()
            for index, state in zip(batch, states, strict=True):
                row = rows[index]
                word_indices = np.array(pieces.word_ids(int(index)), float)  # NaN for [CLS]
                membership = (word_indices == np.arange(lengths[row])[:, None]).astype(np.float32)
                counts = np.maximum(membership.sum(axis=1, keepdims=True), 1)
                vectors.row(row)[:] = membership @ state / counts
    return vectors
