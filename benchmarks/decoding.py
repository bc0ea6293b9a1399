"""`drm decode` against Moses2: one thread, loading excluded."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from peers import create_argument_parser, format_speedup, measure_cpu_time

from drm_core.cli.moses_model import load_translator
from drm_core.io.text import read_lines
from drm_core.nlp.translation.moses.streaming import map_lines
from drm_core.utils.directories import resolve_cache_directory


class Case(NamedTuple):
    """Seconds are from one run, in which commit 8d337ba's Hiero decoder was timed beside Moses2."""

    model: str
    test_set: str
    reference_seconds: float
    hiero: tuple[float, float]  # Moses2's seconds and mean model score, at pop limit 200
    phrase: tuple[float, float]  # the same at pop limit 1,000


CASES = [
    Case("tatoeba-entr", "test200", 0.39, (1.36, -21.2523), (1.01, -13.1915)),
    Case("europarl-ende", "test50", 0.51, (3.29, -69.6924), (1.18, -95.7635)),
]
REFERENCE_PROGRAM = """
import sys, pathlib, decoding
lines = decoding.read_lines(pathlib.Path(sys.argv[2]))
print(decoding.time_ours(pathlib.Path(sys.argv[1]), lines, decoding.DEFAULT_POP_LIMIT)[0])
"""


def time_reference(checkout, directory, input_path):
    """Return the CPU seconds of the Hiero decoder in a checkout of commit 8d337ba."""
    environment = os.environ | {"PYTHONPATH": f"{checkout}{os.pathsep}{checkout / 'benchmarks'}"}
    command = [sys.executable, "-P", "-c", REFERENCE_PROGRAM, directory, input_path]
    return float(subprocess.check_output(command, env=environment))


def time_decoder(directory, lines, pop_limit):
    """Return the CPU seconds, and each line's n-best entry."""
    translator = load_translator(directory / "moses.ini", pop_limit, resolve_cache_directory(None))

    def translate_lines(size):
        return list(map_lines(partial(translator.translate, size=size), lines, jobs=1))

    seconds, _ = measure_cpu_time(lambda: translate_lines(0))  # with no n-best list, as Moses2
    return seconds, [entries[0] for _, entries in translate_lines(1)]


def split_entries(entries):
    """Return the words and the model scores of n-best entries."""
    fields = [entry.split("|||") for entry in entries]
    return [row[1].split() for row in fields], [float(row[3]) for row in fields]


def compare_case(case, data, checkout, pop_limits):
    directory = data / "moses" / case.model
    input_path = directory / f"{case.test_set}.en"
    reference_seconds = time_reference(checkout, directory, input_path)
    print(f"{case.model}: the reference Hiero decoder takes {reference_seconds:.2f} CPU s")
    for decoder, model_directory in (("hiero", directory), ("phrase", directory / "phrase")):
        moses_seconds, moses_score = getattr(case, decoder)
        moses_seconds *= reference_seconds / case.reference_seconds
        nbest_path = max(model_directory.glob(f"{case.test_set}.pop*.nbest"))
        expected, _ = split_entries(read_lines(nbest_path))
        for pop_limit in pop_limits:
            seconds, entries = time_decoder(model_directory, read_lines(input_path), pop_limit)
            words, scores = split_entries(entries)
            match_count = sum(a == b for a, b in zip(words, expected, strict=True))
            print(
                f"  {decoder}, pop limit {pop_limit or 'default'}: "
                f"{format_speedup(seconds, moses_seconds, scale=False)}; "
                f"score {mean(scores):.4f}, Moses2 {moses_score:.4f}; "
                f"{match_count} of {len(words)} translations are those of {nbest_path.name}"
            )


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("checkout", type=Path, help="of commit 8d337ba, to scale Moses2's times by")
    parser.add_argument("--pop-limit", type=int, nargs="+", default=[None])
    options = parser.parse_args()
    for case in CASES:
        compare_case(case, options.data, options.checkout.absolute(), options.pop_limit)


if __name__ == "__main__":
    main()
