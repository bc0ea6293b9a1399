"""Fitting a user's estimator in a worker, with errors that name the classifier."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pandas as pd

from drm_core.nlp.reordering.estimator import EstimatorSpec, fit_estimator
from drm_core.nlp.reordering.pairs import find_pairs
from drm_core.nlp.reordering.stored_estimator import StoredEstimator
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError
from drm_core.utils.seeds import create_rng
from drm_core.utils.user_code import (
    ImportPath,
    check_hashed_code,
    describe_error,
    resolve_object,
)

_MIN_TRIAL_PAIRS, _MAX_TRIAL_PAIRS = 100, 2000


class FittedEstimator(NamedTuple):
    classifier: StoredEstimator
    swaps: dict[str, Array]  # for each held-out split


@contextmanager
def attribute_errors(name: str, situation: str) -> Iterator[None]:
    """Report any failure of the user's code as an InputError about the classifier `name`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Classifier `{name}`: {error}") from None
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Classifier `{name}` failed {situation}: {describe_error(error)}"
        ) from error


def fit_and_predict(
    name: str,
    spec: EstimatorSpec,
    pairs: pd.DataFrame,
    labels: Array,
    lines: Array,
    held_out_pairs: dict[str, pd.DataFrame],
    seed: int,
) -> FittedEstimator:
    """One task does both, so that an estimator which cannot be stored still gives predictions."""
    path = spec.estimator.path if isinstance(spec.estimator, ImportPath) else None
    with (
        attribute_errors(name, "on the corpus"),
        check_hashed_code(spec.estimator, spec.features),
        resolve_object(spec.estimator) as estimator,
    ):
        classifier = fit_estimator(
            spec._replace(estimator=estimator), pairs, labels, len(lines), seed
        )
        swaps = {split: classifier.predict_swaps(table) for split, table in held_out_pairs.items()}
        return FittedEstimator(StoredEstimator.from_classifier(classifier, path), swaps)


def try_estimator(name: str, spec: EstimatorSpec, words: pd.DataFrame, seed: int) -> bool:
    """Fit and predict on the pairs of `words`, with random labels, to find errors early."""
    pairs = find_pairs(words, spec.pair_type).head(_MAX_TRIAL_PAIRS)
    if len(pairs) < _MIN_TRIAL_PAIRS:
        return False  # a failure could be the sample's fault
    labels = create_rng(seed, "trial").permutation(len(pairs)) % 2
    sentence_count = int(words["sentence"].max()) + 1
    with (
        attribute_errors(name, "on a small sample"),
        check_hashed_code(spec.estimator, spec.features),
        warnings.catch_warnings(action="ignore"),
    ):
        classifier = fit_estimator(spec._replace(fraction=1.0), pairs, labels, sentence_count, seed)
        classifier.predict_swaps(pairs)
    return True
