"""Alignment error rate and CPU time of eflomal on the Hansards, by number of iterations."""

import time

from peers import create_argument_parser

from drm_core.io.text import read_lines
from drm_core.nlp.alignment import aligner
from drm_core.utils.arrays import Ragged
from drm_core.utils.vocabulary import Vocabulary


def compute_error_rate(links, gold_lines):
    """Och and Ney's rate over the first sentences. `0-1` is a sure link, `0?1` a possible one."""
    gold = {(index, link) for index, line in enumerate(gold_lines) for link in line.split()}
    sure = {entry for entry in gold if "-" in entry[1]}
    possible = {(index, link.replace("?", "-")) for index, link in gold}
    predicted = {(n, f"{i}-{j}") for n in range(len(gold_lines)) for i, j in links.row(n)}
    return 1 - (len(predicted & sure) + len(predicted & possible)) / (len(predicted) + len(sure))


def main():
    directory = create_argument_parser(__doc__).parse_args().data / "alignment/hansards-enfr"
    vocabulary, sides = Vocabulary(), []
    for language in ("en", "fr"):
        # As in the shared task, the annotated sentences are part of the unlabelled training text.
        text = Ragged.join(
            vocabulary.encode_lines([line.lower() for line in read_lines(path)])
            for path in (directory / f"test.{language}", directory / f"train.{language}")
        )
        sides.append({"train": text})
    for name, factor in (("drm's schedule", 1), ("sil-thot's schedule", 2)):
        aligner.ITERATION_SCALE *= factor
        start = time.process_time()
        directions = (aligner.align_direction(*pair, "eflomal", 1) for pair in (sides, sides[::-1]))
        links = aligner.symmetrise_links(*(direction["train"] for direction in directions))
        error_rate = compute_error_rate(links, read_lines(directory / "test.gold"))
        print(f"{name}: error rate {error_rate:.1%}, {time.process_time() - start:.0f} CPU s")


if __name__ == "__main__":
    main()
