"""How often does tokenising and then detokenising real text return it unchanged?

    python benchmarks/detokenising.py NTREX_128_DIRECTORY [CORPUS.LANGUAGE ...]

Spacing is learnt from the first half of each text, and measured on the second half. No source
sentence is available, so no span is copied.
"""

import argparse
from pathlib import Path

import numpy as np
import sacrebleu

from drm_core.io.languages import infer_file_language, parse_language_tag
from drm_core.io.text import read_lines
from drm_core.nlp.corpus.detokenising import Detokeniser, SpacingModel, train_spacing_model
from drm_core.nlp.corpus.tokenising import normalise_text, tokenise_lines

NTREX_CODES = "arb cat ces deu ell eng fas fin fra hin ita nld pol por rus spa tur ukr"
UNSEEN_NTREX_CODES = "bul dan hun ind kor ron swe vie"  # not used in writing the default rules
MAX_LINES = 20_000


def print_round_trip(name: str, lines: list[str], language: str) -> None:
    lines = lines[:: len(lines) // MAX_LINES + 1]
    tokenised = tokenise_lines(lines, language, tokenized=False)
    training_count = max(len(lines) // 2, 1000)
    learnt = train_spacing_model([tokenised], lines, np.arange(training_count), language)
    expected = [" ".join(normalise_text(line, language).split()) for line in lines[training_count:]]
    cells = [name, f"{len(expected):,}"]
    for model in (SpacingModel([], []), learnt):
        detokeniser = Detokeniser(model, language)
        output = [detokeniser.join_tokens(line.split()) for line in tokenised[training_count:]]
        cells.append(f"{100 * np.mean(np.array(output) == np.array(expected)):.1f}")
    cells.append(f"{sacrebleu.corpus_bleu(output, [expected], force=True).score:.1f}")
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ntrex_directory", type=Path)
    parser.add_argument("corpora", type=Path, nargs="*")
    options = parser.parse_args()
    ntrex_directory, corpora = options.ntrex_directory, options.corpora
    print("| Text | Lines | Unchanged by the rules, % | With learnt spacing, % | BLEU |")
    for code in f"{NTREX_CODES} {UNSEEN_NTREX_CODES}".split():
        path = ntrex_directory / f"newstest2019-{'src' if code == 'eng' else 'ref'}.{code}.txt"
        language = parse_language_tag(code)
        print_round_trip(f"NTREX {language}", read_lines(path), language)
    for path in corpora:
        language = str(infer_file_language(path))
        print_round_trip(f"{path.parent.name} {language}", read_lines(path), language)


if __name__ == "__main__":
    main()
