"""Does speed change the en-tr study's results? Also Moses's BLEU, and the features' cost."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from peers import create_argument_parser, get_entr_parameters, measure_cpu_time
from sacrebleu.metrics import BLEU

from drm_core import Study
from drm_core.io.text import read_lines
from drm_core.nlp.translation.replicates import translate_sentences

SYSTEMS = ["baseline", "hd-lex", "hd-syn-half", "hd-both", "dd-lex-quarter", "dd-both"]
VARIANTS = {
    "default": {},
    # Every system starts from Moses's weights and decodes at the test set's pop limit ten times.
    "slow tuning": {
        "shared_rounds": 0,
        "system_rounds": 10,
        "tuning_pop_limit": 400,
    },
    "pop limit 2000": {"pop_limit": 2000},
}


def bootstrap_bleu(outputs, references):
    """BLEU [outputs, 1 + resamples]: on the test set, then on the same resamples of it."""
    metric, size = BLEU(tokenize="none", force=True), len(references)
    resamples = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), 1000)
    counts = np.vstack([np.ones(size), resamples])
    totals = [counts @ metric._extract_corpus_statistics(lines, [references]) for lines in outputs]
    return np.array([[metric._compute_score_from_stats(list(x)).score for x in t] for t in totals])


def compute_bleu_samples(study, systems):
    """BLEU [systems, runs, 1 + resamples]"""
    study.runner.compute(each for name in systems for each in study.get_pipeline(name).translations)
    runs = range(1, study.settings.tuning_runs + 1)
    outputs = [study.translations(name, run) for name in systems for run in runs]
    return bootstrap_bleu(outputs, study.references[0]).reshape(
        len(systems), study.settings.tuning_runs, -1
    )


def format_mean(differences):
    """Of [runs, 1 + resamples]: the mean, with a standard error for sentences and for runs."""
    variance = differences[:, 1:].mean(axis=0).var() + differences[:, 0].var(ddof=1) / len(
        differences
    )
    return f"{differences[:, 0].mean():+.2f} ± {np.sqrt(variance):.2f}"


def compare_variants(bleu):
    gains = {name: values[1:] - values[0] for name, values in bleu.items()}
    gains |= {f"default - {name}": gains["default"] - gains[name] for name in list(VARIANTS)[1:]}
    table = {
        name: [*map(format_mean, rows), format_mean(rows.mean(axis=0))]
        for name, rows in gains.items()
    }
    print("BLEU gain over the baseline, ± one standard error")
    print(pd.DataFrame(table, index=[*SYSTEMS[1:], "mean"]).to_string())
    for name, values in bleu.items():
        print(f"{name}: baseline {values[0, :, 0].mean():.2f}")


def compare_with_moses(baseline, study, data):
    moses = bootstrap_bleu(
        [read_lines(data / "moses/tatoeba-entr/test.moses.tr")], study.references[0]
    )[0]
    lead = baseline.mean(axis=0) - moses
    low, high = np.percentile(lead[1:], [2.5, 97.5])
    print(f"Moses {moses[0]:.2f}; baseline {lead[0]:+.2f}, 95 % interval {low:+.2f} to {high:+.2f}")


def measure_feature_cost(study):
    engine, seconds = study.runner.get(study.pipeline.model), dict.fromkeys(SYSTEMS, 0.0)
    for run in range(1, study.settings.tuning_runs + 1):
        for system in SYSTEMS:
            pipeline = study.get_pipeline(system)
            pairs = pipeline.plan_decoder_pairs("test", run)
            weights = study.runner.get(pipeline.weights[run - 1])
            model = {"1": pairs and study.runner.get(pairs)}, [weights]
            function = partial(
                translate_sentences,
                engine,
                study.corpus.test.source,
                *model,
                study.pop_limit,
            )
            seconds[system] += measure_cpu_time(function, 2)[0]
    for system in SYSTEMS[1:]:
        print(f"{system}: {seconds[system] / seconds['baseline']:.2f} times the baseline's time")


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="tuning runs")
    options = parser.parse_args()
    common = get_entr_parameters(options.data) | {
        "cache_dir": options.cache,
        "tuning_runs": options.runs,
    }
    studies = {name: Study.load(**common, **changes) for name, changes in VARIANTS.items()}
    bleu = {name: compute_bleu_samples(study, SYSTEMS) for name, study in studies.items()}
    compare_variants(bleu)
    compare_with_moses(bleu["default"][0], studies["default"], options.data)
    measure_feature_cost(studies["default"])


if __name__ == "__main__":
    main()
