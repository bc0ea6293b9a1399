"""Scoring at the default study's size, against sacrebleu on a sample of the same sentences."""

import resource
from functools import partial

import numpy as np
from peers import create_argument_parser, measure_cpu_time
from sacrebleu.metrics import BLEU, CHRF, TER

from drm_core.io.text import read_lines
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.metrics.scoring import expand_statistics, score_token_outputs
from drm_core.utils.vocabulary import Vocabulary

SYSTEMS, RUNS, SEGMENTS, VARIANTS = 32, 3, 24_000, 5
TOTALS, SAMPLE_SIZE = 1_000_000, 2000


def create_variants(references, rng):
    """Return VARIANTS outputs with a third of the words replaced and a third displaced."""
    words = " ".join(references).split()

    def perturb_line(line):
        tokens = [t if rng.random() > 1 / 3 else words[rng.integers(len(words))] for t in line]
        offsets = rng.normal(0, 3, len(tokens)) * (rng.random(len(tokens)) < 1 / 3)
        return " ".join(tokens[i] for i in np.argsort(np.arange(len(tokens)) + offsets))

    return [[perturb_line(line.split()) for line in references] for _ in range(VARIANTS)]


def main():
    data = create_argument_parser(__doc__).parse_args().data
    rng, vocabulary = np.random.default_rng(1), Vocabulary()
    references = read_lines(data / "moses/tatoeba-entr/train.tr")[:SEGMENTS]
    variants = create_variants(references, rng)
    encoded = [vocabulary.encode_lines(lines) for lines in variants]
    outputs = [encoded[index % VARIANTS] for index in range(SYSTEMS * RUNS)]
    score = partial(score_token_outputs, outputs, [references], vocabulary.words)
    score(0, 1)  # compiles
    seconds, shard = measure_cpu_time(score, 1)
    distinct_count = len(shard.rows["bleu"])
    print(f"{distinct_count:,} distinct translations, {len(METRICS)} metrics: {seconds:.1f} CPU s")

    oracles = {"bleu": BLEU(lowercase=True, tokenize="none", force=True), "ter": TER()}
    for name, oracle in (oracles | {"chrf": CHRF(lowercase=True)}).items():
        sample = variants[0][:SAMPLE_SIZE], [references[:SAMPLE_SIZE]]
        seconds, expected = measure_cpu_time(partial(oracle.corpus_score, *sample), 1)
        totals = expand_statistics([shard], name, systems=[0])[0, 0, :SAMPLE_SIZE].sum(axis=0)
        print(
            f"sacrebleu's {name}: {seconds * distinct_count / SAMPLE_SIZE:.0f} CPU s at that size; "
            f"score {expected.score:.6f}, drm's {METRICS[name].score(totals):.6f}"
        )
    for name, metric in METRICS.items():
        totals = expand_statistics([shard], name, RUNS).sum(axis=2).reshape(SYSTEMS * RUNS, -1)
        batch = totals[rng.integers(len(totals), size=TOTALS // 10)].astype(np.float64)
        seconds = 10 * measure_cpu_time(partial(metric.score, batch))[0]
        print(f"{metric.label} from {TOTALS:,} rows of totals: {seconds:.2f} CPU s")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB")

    label = partial(METRICS["ter"].score_sentences, form="uniform")
    hypothesis, reference = (" ".join(lines).split()[:1000] for lines in (variants[0], references))
    seconds = measure_cpu_time(partial(label, [" ".join(hypothesis)], [[" ".join(reference)]]))[0]
    print(f"One TER label of 1,000 tokens: {seconds:.2f} CPU s")


if __name__ == "__main__":
    main()
