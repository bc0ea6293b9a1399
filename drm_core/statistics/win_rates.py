"""How often the better component gives the better system, as a function of the intrinsic gain."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from drm_core.statistics.contrasts import TOLERANCE
from drm_core.statistics.effects import Effects
from drm_core.statistics.samples import select_pairs
from drm_core.utils.arrays import Array
from drm_core.utils.seeds import create_rng

WIN_PERCENTS = (80, 90, 95)
CURVE_RESAMPLES = 200
MAX_CURVE_PAIRS = 2000
_MAX_STEEPNESS = 1000  # in logits over the largest gain; reached only if every pair agrees


def fit_win_curve(gains: Array, is_win: Array, weights: Array | float = 1.0) -> Array:
    """Fit `P(win) = expit(steepness * gain)` over the last axis, and return the steepness.

    The curve starts at one half, because neither system is then the better by its component.
    """
    largest = gains.max(axis=-1, keepdims=True, initial=TOLERANCE)
    signed, weights = np.broadcast_arrays(np.where(is_win, gains, -gains) / largest, weights)
    steepness = np.zeros((*signed.shape[:-1], 1))
    for _ in range(40):  # Newton's method; from zero it converges monotonically
        misfit = expit(-steepness * signed)
        terms = weights * signed * misfit
        gradient = terms.sum(axis=-1, keepdims=True)
        curvature = (terms * signed * (1 - misfit)).sum(axis=-1, keepdims=True)
        previous = steepness
        steepness = steepness + gradient / np.maximum(curvature, 1e-300)
        steepness = np.clip(steepness, -_MAX_STEEPNESS, _MAX_STEEPNESS)
        if np.allclose(steepness, previous, rtol=1e-5):
            break
    return (steepness / largest)[..., 0]


def draw_pair_weights(units: Array, pairs: Array) -> Array:
    """[resamples, pairs]. Pairs share points, so the bootstrap draws `units`: systems or runs."""
    unit_count, rng = units.max() + 1, create_rng(0, "win rates")
    counts = rng.multinomial(unit_count, np.full(unit_count, 1 / unit_count), CURVE_RESAMPLES)
    return counts[:, units[pairs]].prod(axis=1)


def _list_rows(effects: Effects, x: str, y: str) -> list[tuple[object, ...]]:
    sample = effects.select_sample(x, y)
    pairs = select_pairs(sample, MAX_CURVE_PAIRS)
    intrinsic, extrinsic = (
        effects.get_sign(metric) * np.subtract(*scores.means[pairs])
        for metric, scores in zip((x, y), sample.scores, strict=True)
    )
    gains, is_win = abs(intrinsic), intrinsic * extrinsic > 0
    units = sample.clusters[0] if sample.clusters else np.arange(len(sample.indices))
    weights = np.vstack([np.ones(len(gains)), draw_pair_weights(units, pairs)])
    steepness = fit_win_curve(gains, is_win, weights)
    inverse = np.divide(1, steepness, out=np.full_like(steepness, np.inf), where=steepness > 0)
    bounds = np.percentile(inverse[1:], [2.5, 97.5], method="inverted_cdf")
    if np.isinf(inverse[0]) or is_win[gains > 0].all():  # the curve has no finite fit
        inverse[0], bounds = np.nan if np.isinf(inverse[0]) else 0.0, np.full(2, np.nan)
    scale = "log" if effects.is_logarithmic(x) else "linear"
    rows: list[tuple[object, ...]] = []
    for percent in WIN_PERCENTS:
        gain, low, high = logit(percent / 100) * np.array([inverse[0], *bounds])
        above = is_win[gains > gain]
        observed = 100 * above.mean() if len(above) else np.nan
        rows.append((x, y, percent, gain, low, high, len(gains), len(above), observed, scale))
    return rows


def compute_win_table(effects: Effects) -> pd.DataFrame:
    """Return the gains at which the better component wins that often (Kocmi et al. 2024).

    `gain` is 0 if it wins in every pair, and NaN if it does not win more often as the gain grows.
    If `scale` is "log", gains are in doublings.
    """
    pairs = product(effects.intrinsic, effects.extrinsic)
    columns = ["intrinsic", "extrinsic", "win_percent", "gain", "gain_low", "gain_high"]
    columns += ["pairs", "pairs_above", "won_above_percent", "scale"]
    return pd.DataFrame(
        [row for pair in pairs for row in _list_rows(effects, *pair)], None, columns
    )
