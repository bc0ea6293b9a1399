"""Gold word alignments, and the scores of an aligner's links against them."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drm_core.io.limits import MAX_TOKENS
from drm_core.io.text import read_lines
from drm_core.nlp.alignment.pharaoh import parse_links
from drm_core.nlp.corpus.tokenising import lowercase_text, tokenise_lines
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.errors import InputError
from drm_core.utils.vocabulary import Vocabulary

ALPHAS = tuple(step / 10 for step in range(1, 10))
_POSSIBLE_MARK = re.compile(r"(?<=[0-9])[?p](?=[0-9])")


class GoldAlignment(NamedTuple):
    source: Ragged
    target: Ragged
    sure: Ragged  # [source position, target position]
    possible: Ragged  # these include the sure links


def read_gold_alignment(
    paths: list[Path], languages: list[str], encoding: str, words: list[str]
) -> GoldAlignment:
    """`paths` are the tokenised source and target and the links. `words` is the corpus's."""
    files = [read_lines(path, encoding) for path in paths]
    count = max((index + 1 for index, line in enumerate(files[0]) if line.strip()), default=0)
    for path, lines in zip(paths, files, strict=True):
        if len(lines) < count or any(line.strip() for line in lines[count:]):
            raise InputError(f"{path} has {len(lines):,} lines, but {paths[0]} has {count:,}.")
    vocabulary, sides = Vocabulary(words), []
    for path, lines, language in zip(paths, files, languages, strict=False):
        tokenised = tokenise_lines(lines[:count], language, tokenized=True)
        sides.append(vocabulary.encode_lines([lowercase_text(t, language) for t in tokenised]))
        for index, length in enumerate(sides[-1].lengths):
            if not 0 < length <= MAX_TOKENS:
                raise InputError(
                    f"{path}, line {index + 1}: {length:,} tokens, where a gold sentence has "
                    f"from 1 to {MAX_TOKENS}."
                )
    sure, possible = [], []
    for index, line in enumerate(files[2][:count]):
        limits = [side.lengths[index] for side in sides], f"{paths[2]}, line {index + 1}"
        possible.append(parse_links(_POSSIBLE_MARK.sub("-", line), *limits))
        sure.append(parse_links(" ".join(link for link in line.split() if "-" in link), *limits))
    if not any(sure):
        raise InputError(f"{paths[2]} has no sure link, such as 0-1.")
    links = (Ragged.from_rows(rows, np.dtype((np.uint8, 2))) for rows in (sure, possible))
    return GoldAlignment(*sides, *links)


def count_links(links: Ragged, gold: GoldAlignment) -> Array:
    """Return [sentences, 4]: the links A and the sure links S, and A's sure and possible links."""
    rows = zip(links.rows(), gold.sure.rows(), gold.possible.rows(), strict=True)
    sets = ([set(map(tuple, row.tolist())) for row in sentence] for sentence in rows)
    return np.array([(len(a), len(s), len(a & s), len(a & p)) for a, s, p in sets])


class AlignmentStatistics(NamedTuple):
    """The statistics of "aer", "precision", "recall" or "f_alpha", from 0 to 100."""

    counts: list[Array]  # of `count_links`, for each variant
    metric: str
    alpha: float = 0.5  # the weight of precision in F (Fraser and Marcu 2007)

    def gather(self, variants: slice | list[int]) -> Array:
        return np.array(self.counts)[variants, None]

    def score(self, totals: Array) -> Array:
        links, sure, sure_found, possible_found = np.moveaxis(totals, -1, 0)
        precision, recall = possible_found / np.maximum(links, 1), sure_found / np.maximum(sure, 1)
        weighted = self.alpha * recall + (1 - self.alpha) * precision
        scores = {
            "aer": 1 - (sure_found + possible_found) / np.maximum(links + sure, 1),
            "precision": precision,
            "recall": recall,
            "f_alpha": precision * recall / np.maximum(weighted, 1e-12),
        }
        return 100 * scores[self.metric]


def choose_alpha(counts: list[Array], tuning_bleu: list[list[float]]) -> float:
    """Return the α whose F correlates best with the variants' mean BLEU on the tuning set."""
    totals, bleu = np.sum(counts, axis=1), np.mean(tuning_bleu, axis=1)

    def compute_fit(alpha: float) -> tuple[float, float]:
        scores = AlignmentStatistics(counts, "f_alpha", alpha).score(totals)
        covariance = (scores - scores.mean()) @ (bleu - bleu.mean())
        return round(covariance / (scores.std() + 1e-12), 9), -abs(alpha - 0.5)  # type: ignore[call-overload]

    return max(ALPHAS, key=compute_fit)
