"""Word alignment with sil-thot, symmetrised by grow-diag-final-and."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import thot.alignment as models
from thot.common import WordAlignmentMatrix

from drm_core.utils.arrays import Ragged
from drm_core.utils.seeds import create_rng

# sil-thot runs 5000 / sqrt(pair count) iterations. Averaging its three samplers matters more than
# their length, so half as many align as well; see benchmarks/alignment.py.
ITERATION_SCALE = 2500


class Alignments(NamedTuple):
    """For each predicted word, the position of its given word from 1, or 0 if unaligned."""

    train: Ragged
    tune: Ragged
    test: Ragged


def align_direction(
    given: list[Ragged], predicted: list[Ragged], name: str, seed: int
) -> Alignments:
    """Train on the first of the three splits alone, then align them all."""
    train = _train_eflomal if name == "eflomal" else _train_ibm4
    model = train(given[0], predicted[0], int(create_rng(seed, "alignment").integers(2**31)))
    splits = [_decode_alignments(model, *sides) for sides in zip(given, predicted, strict=True)]
    if name == "eflomal":  # its training has sampled these already
        splits[0] = (model.get_training_alignment(n)[1].to_list() for n in range(given[0].size))
    return Alignments(*(Ragged.from_rows(list(rows), np.uint8) for rows in splits))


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


def _train_ibm4(given: Ragged, predicted: Ragged, seed: int) -> models.AlignmentModel:
    """Moses's schedule for GIZA++. EM needs no seed."""
    ibm1 = models.Ibm1AlignmentModel()
    _add_pairs(ibm1, given, predicted)
    hmm = models.HmmAlignmentModel(_run_iterations(ibm1, 5))
    ibm3 = models.Ibm3AlignmentModel(_run_iterations(hmm, 5))
    return _run_iterations(models.Ibm4AlignmentModel(_run_iterations(ibm3, 3)), 3)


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


def symmetrise_links(forward: Ragged, backward: Ragged) -> Ragged:
    """Return each pair's links [source position, target position], from both directions."""
    links = []
    for forward_row, backward_row in zip(forward.rows(), backward.rows(), strict=True):
        matrix = WordAlignmentMatrix(len(backward_row), len(forward_row))
        matrix.put_list(forward_row.tolist())
        backward_matrix = WordAlignmentMatrix(len(forward_row), len(backward_row))
        backward_matrix.put_list(backward_row.tolist())
        backward_matrix.transpose()
        matrix.grow_diag_final_and(backward_matrix)
        links.append(np.argwhere(matrix.to_numpy()).astype(np.uint8, order="C"))
    return Ragged.stack(links)
