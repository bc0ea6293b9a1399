"""Check a finished reordering run's answer against its own test set."""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from drm_core import Study
from drm_core.metrics.registry import METRICS
from drm_core.metrics.scoring import expand_statistics, score_token_outputs
from drm_core.pipeline.tasks import create_task
from drm_core.reordering.curve import CURVE_TOP
from drm_core.studies.reordering.findings import select_detectable_gains
from drm_core.translation.batch import translate_sentences
from drm_core.translation.tuning.search_width import POP_LIMITS, WIDENING

SCORE = METRICS["bleu"].score
SUBSET_COUNT, RESAMPLE_COUNT = 100, 200


def count_statistics(study, outputs):
    """Return BLEU's statistics [outputs, sentences, statistics]."""
    shard = score_token_outputs(study.runner.get(outputs), study.references, study.corpus.words)
    return expand_statistics([shard], "bleu")[:, 0].astype(np.float32)


def detect_differences(statistics, size, rng):
    """Return [systems, systems]: whether a paired bootstrap on a new test set finds row > column.

    The sentences are drawn with replacement, since large subsets would otherwise be too alike.
    """
    subset = statistics[:, rng.integers(statistics.shape[1], size=size)]
    counts = rng.multinomial(size, np.full(size, 1 / size), RESAMPLE_COUNT).astype(np.float32)
    observed, resampled = SCORE(subset.sum(axis=1)), SCORE(counts @ subset)
    errors = (resampled[:, None] - resampled).std(axis=-1)
    return observed[:, None] - observed > stats.norm.ppf(0.975) * errors


def check_power(study):
    """Measure the power between the top classifiers, and read it off at each reported gain."""
    keys = [(name, run) for name in CURVE_TOP for run in study.plan.runs]
    statistics = count_statistics(study, [study.plan.outputs[key] for key in keys])
    points = 100 * study.systems.set_index(["system", "run"]).loc[keys, study.intrinsic].to_numpy()
    pairs = [(b, a) for a, b in combinations(range(len(keys)), 2) if keys[a][1] == keys[b][1]]
    better, worse = np.transpose(pairs)
    gains, rng = points[better] - points[worse], np.random.default_rng(0)
    for row in select_detectable_gains(study).itertuples():
        print(
            f"{row.test_size:,} sentences: {row.min_difference:.2f} BLEU, {row.min_gain:.1f} points"
        )
        is_near = abs(gains / row.min_gain - 1) < 0.2
        if not is_near.any():
            print(
                f"  No two top classifiers are that far apart; the widest gap is {gains.max():.1f}."
            )
            continue
        trials = [detect_differences(statistics, row.test_size, rng) for _ in range(SUBSET_COUNT)]
        power = np.mean(trials, axis=0)[better, worse][is_near].mean()
        print(
            f"  {is_near.sum()} pairs, {gains[is_near].mean():.1f} points apart: power {power:.0%}"
        )


def check_width(study):
    """Translate the test set with run 1's weights at the narrowest, chosen and wider pop limits."""
    limits = sorted({POP_LIMITS[0], study.pop_limit, WIDENING * study.pop_limit})
    scores = {}
    for system in ("baseline", "rich"):
        outputs = [
            create_task(
                "translating",
                translate_sentences,
                model=study.plan.model_plan.model,
                source=study.data.plan_source("test"),
                pairs=study.plan.plan_pairs(system, 1, "test"),
                weights=study.plan.plan_weights(system, 1),
                pop_limit=limit,
            )
            for limit in limits
        ]
        scores[system] = SCORE(count_statistics(study, outputs).sum(axis=1))
    print(study.search_widths, pd.DataFrame(scores, limits).round(2), sep="\n")


def main():
    checks = {"power": check_power, "width": check_width}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run directory whose results are still cached")
    parser.add_argument("check", choices=checks)
    options = parser.parse_args()
    checks[options.check](Study.load(options.run / "params.yml"))


if __name__ == "__main__":
    main()
