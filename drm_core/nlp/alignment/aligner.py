"""Word alignment with sil-thot, in each direction and then symmetrised."""

from collections.abc import Iterator

import numpy as np
import thot.alignment as models
from thot.common import WordAlignmentMatrix

from drm_core.utils.arrays import Ragged
from drm_core.utils.seeds import create_rng

# sil-thot runs 5000 / sqrt(pair count) iterations. Averaging its three samplers matters more than
# their length, so half as many align as well; see benchmarks/alignment.py.
ITERATION_SCALE = 2500


# Each model is initialised from the one before it, with Moses's iteration counts for GIZA++.
_IBM_SCHEDULE = {
    "hmm": (models.HmmAlignmentModel, 5),
    "ibm3": (models.Ibm3AlignmentModel, 3),
    "ibm4": (models.Ibm4AlignmentModel, 3),
}
_EM_ITERATIONS = 5  # of IBM-1 and of fast_align


def align_direction(
    given: dict[str, Ragged], predicted: dict[str, Ragged], name: str, seed: int
) -> dict[str, Ragged]:
    """Train on the split "train" alone, then align every split.

    A row has, for each predicted word, the position of its given word from 1, or 0 if unaligned.
    """
    if name == "eflomal":
        seed = int(create_rng(seed, "alignment").integers(2**31))
        model = _train_eflomal(given["train"], predicted["train"], seed)
    else:
        model = _train_by_em(given["train"], predicted["train"], name)
    splits = {split: _decode_alignments(model, given[split], predicted[split]) for split in given}
    if name == "eflomal":  # its training has sampled these already
        indices = range(given["train"].size)
        splits["train"] = (model.get_training_alignment(n)[1].to_list() for n in indices)
    return {split: Ragged.from_rows(list(rows), np.uint8) for split, rows in splits.items()}


def _format_tokens(sentences: Ragged) -> Iterator[list[str]]:
    # Ids as text, since sil-thot reserves some words, such as NULL.
    return (list(map(str, row.tolist())) for row in sentences.rows())


def _add_pairs(model: models.AlignmentModel, given: Ragged, predicted: Ragged) -> None:
    for pair in zip(_format_tokens(given), _format_tokens(predicted), strict=True):
        model.add_sentence_pair(*pair)


def _train_eflomal(given: Ragged, predicted: Ragged, seed: int) -> models.AlignmentModel:
    model = models.EflomalAlignmentModel()
    model.seed, model.deterministic, model.emit_training_alignments = seed, True, True
    fertility_count = max(4, round(ITERATION_SCALE / given.size**0.5))
    initial_count = max(2, fertility_count // 4)  # of IBM-1, then of the HMM
    model.set_iterations(initial_count, initial_count, fertility_count)
    _add_pairs(model, given, predicted)
    return _run_iterations(model, 2 * initial_count + fertility_count)


def _train_by_em(given: Ragged, predicted: Ragged, name: str) -> models.AlignmentModel:
    model = models.FastAlignModel() if name == "fast_align" else models.Ibm1AlignmentModel()
    _add_pairs(model, given, predicted)
    _run_iterations(model, _EM_ITERATIONS)
    if name in _IBM_SCHEDULE:
        for stage, (model_type, iteration_count) in _IBM_SCHEDULE.items():
            model = _run_iterations(model_type(model), iteration_count)
            if stage == name:
                break
    return model


def _run_iterations[Model: models.AlignmentModel](model: Model, iterations: int) -> Model:
    model.start_training()
    for _ in range(iterations):
        model.train()
    model.end_training()
    return model


def _decode_alignments(
    model: models.AlignmentModel, given: Ragged, predicted: Ragged
) -> Iterator[list[int]]:
    for pair in zip(_format_tokens(given), _format_tokens(predicted), strict=True):
        yield model.get_best_alignment(*pair)[1].to_list()


def symmetrise_links(
    forward: Ragged, backward: Ragged, method: str = "grow-diag-final-and"
) -> Ragged:
    """Return each pair's links [source position, target position], from both directions."""
    links, combine = [], getattr(WordAlignmentMatrix, method.replace("-", "_"))
    for forward_row, backward_row in zip(forward.rows(), backward.rows(), strict=True):
        matrix = WordAlignmentMatrix(len(backward_row), len(forward_row))
        matrix.put_list(forward_row.tolist())
        backward_matrix = WordAlignmentMatrix(len(forward_row), len(backward_row))
        backward_matrix.put_list(backward_row.tolist())
        backward_matrix.transpose()
        combine(matrix, backward_matrix)
        links.append(np.argwhere(matrix.to_numpy()).astype(np.uint8, order="C"))
    return Ragged.stack(links)
