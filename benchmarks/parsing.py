"""The PCFG-LA parser against the Berkeley parser 1.7, with five split-merge cycles."""

from functools import partial

from peers import create_argument_parser, format_speedup, measure_cpu_time

from drm_core.nlp.estimation.forests import extract_sentences
from drm_core.nlp.syntax.constituency.parser import parse_sentences
from drm_core.nlp.syntax.constituency.parseval import compute_f1, count_brackets
from drm_core.nlp.syntax.constituency.training import train_parser
from drm_core.nlp.syntax.constituency.treebank import read_trees

CYCLES, SEED = 5, 1
# The treebank, its training and test trees, then Berkeley's F1, training and parsing seconds.
SETUPS = [
    ("fr-sequoia", slice(None), "test", slice(None), 78.27, 162, 19.6),
    ("en-craft", slice(None, None, 19), "dev", slice(500), 69.08, 95, 38),
]


def main():
    directory = create_argument_parser(__doc__).parse_args().data / "treebanks"
    for name, used, held_out, scored, peer_f1, peer_training, peer_parsing in SETUPS:
        train = read_trees(directory / name / "train.mrg.gz", name[:2])[used]
        test = read_trees(directory / name / f"{held_out}.mrg.gz", name[:2])[scored]
        training, model = measure_cpu_time(
            partial(train_parser, train, len(train), CYCLES, SEED), 2
        )
        job = partial(parse_sentences, model, extract_sentences(test), [0, len(test)])
        parsing, parses = measure_cpu_time(job, 2)
        score = compute_f1(count_brackets(test, parses.last_cycle.trees).sum(axis=0))
        print(f"{name}, {len(train)} trees: F1 {score:.2f} against {peer_f1}")
        print(f"  {parses.last_cycle.failed.sum()} of {len(test)} failed")
        print("  training:", format_speedup(training, peer_training))
        print("  parsing:", format_speedup(parsing, peer_parsing))


if __name__ == "__main__":
    main()
