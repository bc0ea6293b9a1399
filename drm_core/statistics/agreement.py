"""Which intrinsic metric predicts the extrinsic ones best."""

import numpy as np
import pandas as pd

from drm_core.statistics.correlation import (
    compute_partial_rho,
    compute_spearman,
)
from drm_core.statistics.lines import compare_correlations
from drm_core.statistics.resampling import Scores
from drm_core.statistics.samples import select_sample
from drm_core.utils.arrays import Array


def compute_agreement_grid(
    intrinsic: pd.DataFrame, extrinsic: pd.DataFrame, groups: Array, lower_is_better: frozenset[str]
) -> pd.DataFrame:
    """Overall and controlling for the group, signed so that positive means they agree."""
    x, y = (
        {name: (-1 if name in lower_is_better else 1) * table[name].to_numpy() for name in table}
        for table in (intrinsic, extrinsic)
    )
    rows = [
        (
            a,
            b,
            *(float(compute_partial_rho(x[a], y[b], by)) for by in (np.zeros(len(groups)), groups)),
        )
        for a in x
        for b in y
    ]
    return pd.DataFrame(rows, columns=["intrinsic", "extrinsic", "rho", "partial_rho"])


def compare_rank_correlations(
    points: pd.DataFrame, first: str, second: str, extrinsic: str
) -> pd.DataFrame:
    """Apply Williams's test to the ranks of the columns of `points`."""
    ranks = points[[first, second, extrinsic]].rank().to_numpy().T
    sample = select_sample([Scores(row[:, None]) for row in ranks], np.zeros(len(points)))
    row = {
        "extrinsic": extrinsic,
        f"rho_{first}": compute_spearman(ranks[0], ranks[2])[0],
        f"rho_{second}": compute_spearman(ranks[1], ranks[2])[0],
        "p": compare_correlations(sample, is_signed=True).p,
    }
    return pd.DataFrame([row])
