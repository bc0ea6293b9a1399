"""Check a finished run's chosen pop limit on its test set, with run 1's weights."""

import argparse
from pathlib import Path

import pandas as pd
import sacrebleu

from drm_core import Study
from drm_core.nlp.translation.replicates import translate_sentences
from drm_core.nlp.translation.tuning.search_width import POP_LIMITS, WIDENING
from drm_core.pipeline.tasks import create_task
from drm_core.utils.vocabulary import decode_tokens


def score_system(study, system, pop_limit):
    output = create_task(
        "translating",
        translate_sentences,
        model=study.pipeline.model,
        source=study.pipeline.plan_source("test"),
        pairs={"1": study.get_pipeline(system).plan_decoder_pairs("test", 1)},
        weights=study.get_pipeline(system).weights[:1],
        pop_limit=pop_limit,
    )
    lines = decode_tokens(study.runner.get(output["1"]), study.corpus.words)
    return sacrebleu.corpus_bleu(lines, study.references, tokenize="none", force=True).score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, help="a study's parameters")
    parser.add_argument("systems", nargs="*", default=["baseline"])
    options = parser.parse_args()
    study = Study.load(options.study)
    limits = sorted({POP_LIMITS[0], study.pop_limit, WIDENING * study.pop_limit})
    scores = {name: [score_system(study, name, n) for n in limits] for name in options.systems}
    print(study.search_widths, pd.DataFrame(scores, limits).round(2), sep="\n")


if __name__ == "__main__":
    main()
