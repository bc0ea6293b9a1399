"""Rough costs of a study, from its corpus's size. The constants are fitted to measured studies."""

import time
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from drm_core.nlp.corpus.splitting import Corpus
from drm_core.pipeline.tasks import Task
from drm_core.systems.translation.settings import TranslationSettings

_PROBE_SECONDS = 0.05  # on the machine where the constants were fitted
_TYPICAL_POP_LIMIT = 500
_ALIGNER_SECONDS = {"ibm1": 6, "fast_align": 8, "hmm": 40, "ibm4": 150, "eflomal": 37}


class Resources(NamedTuple):
    memory_gb: float  # of one worker
    cache_gb: float
    temporary_gb: float


@cache
def measure_slowdown() -> float:
    """This machine's CPU time for a small fixed job, relative to the reference machine's."""
    data = np.random.default_rng(0).integers(32, 64, 2_000_000, np.uint8).tobytes()
    start = time.thread_time()
    zlib.compress(data)
    # The probe also varies with the zlib build, so its influence is bounded.
    return float(np.clip((time.thread_time() - start) / _PROBE_SECONDS, 0.5, 2))


def _count_rule_occurrences(corpus: Corpus) -> float:
    """In millions, up to a constant. Longer sentences have more phrase pairs for each word."""
    lengths = corpus.train.source.lengths
    return float(lengths.sum() / 1e6 * (min(lengths.mean(), 26) / 8) ** 2.5)


def estimate_stage_seconds(
    settings: TranslationSettings, corpus: Corpus, tasks: Iterable[Task]
) -> dict[str, float]:
    """Map each stage to the expected CPU seconds of its `tasks`."""
    million_tokens = len(corpus.train.source.values) / 1e6
    density = corpus.train.source.lengths.mean() / 8  # longer sentences yield more rules and links

    def estimate_decoding(split: str, pop_limit: int) -> float:
        work = (getattr(corpus, split).source.lengths ** 1.3).sum()
        return (
            4.5e-5 * work * density * max(million_tokens, 0.3) ** 0.35 * (pop_limit / 400) ** 0.75
        )

    # An automatic pop limit is not known yet, so assume a typical one.
    pop_limit = settings.pop_limit if isinstance(settings.pop_limit, int) else _TYPICAL_POP_LIMIT
    search_seconds = estimate_decoding("tune", settings.tuning_pop_limit or pop_limit)
    list_seconds = 4e-4 * corpus.tune.source.size  # of one round's n-best lists and MIRA
    tuning_round = search_seconds + list_seconds
    tuning_seconds = settings.system_rounds * tuning_round
    if settings.shares_search:  # a task has all runs
        tuning_seconds = (
            search_seconds + settings.tuning_runs * settings.system_rounds * list_seconds
        )
    shard_fraction = min(2000 / corpus.train.source.size, 1)
    task_seconds = {
        "tokenising": 4 * million_tokens * shard_fraction,
        "parsing": {"spacy": 80, "stanza": 1200}[settings.parser] * million_tokens * shard_fraction,
        "aligning": _ALIGNER_SECONDS[settings.aligner] * density * million_tokens**0.75,
        "language model": 3 * million_tokens,
        "pairs": 0.3 * million_tokens,
        "classifiers": 0.5 * million_tokens,
        "grammar": 4 * _count_rule_occurrences(corpus),
        "baseline tuning": settings.shared_rounds * tuning_round,
        "tuning": tuning_seconds,
        "translating": estimate_decoding("test", pop_limit),
        "search width": estimate_decoding("tune", 10 * pop_limit),
        "scoring": 1.0,
        "statistics": 0.5,
    }
    return {
        stage: count * (0.02 + task_seconds.get(stage, 0)) * measure_slowdown()
        for stage, count in Counter(task.stage for task in tasks).items()
    }


def estimate_resources(corpus: Corpus) -> Resources:
    occurrences = _count_rule_occurrences(corpus)
    million_tokens = len(corpus.train.source.values) / 1e6
    return Resources(
        0.7 + 0.3 * million_tokens + 0.011 * occurrences,
        0.05 + 0.3 * million_tokens + 0.025 * occurrences,
        0.05 * occurrences,
    )


def estimate_detectable_bleu(corpus: Corpus) -> tuple[float, float]:
    """The range of the BLEU difference between two similar systems that has 80 % power.

    The standard error of a paired difference falls with the root of the test set's tokens. It is
    about three times as large at a BLEU of 35 as at a BLEU of 15.
    """
    root = np.sqrt(len(corpus.test.source.values))
    return 2.8 * 12 / root, 2.8 * 36 / root
