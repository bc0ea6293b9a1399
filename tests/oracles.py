"""Slow and plain versions of what the package computes, sharing none of its code."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr


def parse_arpa(text):
    """{n-gram: (log10 probability, log10 back-off)}"""
    rows = (line.split("\t") for line in text.split("\n") if "\t" in line)
    return {tuple(row[1].split(" ")): (float(row[0]), float([*row, 0][2])) for row in rows}


def format_arpa(ngrams):
    orders = range(1, max(map(len, ngrams)) + 1)
    lines = ["\\data\\", *(f"ngram {n}={sum(len(g) == n for g in ngrams)}" for n in orders)]
    for n in orders:
        lines += ["", f"\\{n}-grams:"]
        lines += [f"{p}\t{' '.join(g)}\t{b}" for g, (p, b) in ngrams.items() if len(g) == n]
    return [*lines, "", "\\end\\"]


def random_ngrams(random, words, order):
    """Not a distribution, and as ragged as a pruned model: parts of an n-gram may be missing."""
    grams = [(word,) for word in [*words, "<s>", "</s>", "<unk>"]]
    for n in range(2, order + 1):
        for _ in range(12):
            middle = random.choices(words, k=n - 2)
            grams.append((random.choice([*words, "<s>"]), *middle, random.choice([*words, "</s>"])))
    return {
        gram: (
            round(random.uniform(-3, -0.1), 3),
            random.choice([0, round(random.uniform(-1, 0.2), 3)]) if len(gram) < order else 0,
        )
        for gram in grams
    }


def log10_next(ngrams, gram):
    """Of an n-gram's last word, given the others."""
    if gram in ngrams:
        return ngrams[gram][0]
    return ngrams.get(gram[:-1], (0, 0))[1] + log10_next(ngrams, gram[1:])


def log_probability(ngrams, words):
    """The natural log probability of a sentence, under a model of order 5 or less."""
    text = ("<s>", *(word if (word,) in ngrams else "<unk>" for word in words), "</s>")
    grams = (text[max(end - 5, 0) : end] for end in range(2, len(text) + 1))
    return math.log(10) * sum(log10_next(ngrams, gram) for gram in grams)


class Rule(NamedTuple):
    source: tuple  # words, and the gaps 0 and 1
    target: tuple
    links: tuple  # (source symbol, target symbol) between words
    scores: tuple

    def __str__(self):
        gaps = [(s, self.target.index(x)) for s, x in enumerate(self.source) if x in (0, 1)]
        source, target = (
            " ".join("[X][X]" if x in (0, 1) else x for x in side)
            for side in (self.source, self.target)
        )
        points = " ".join(f"{s}-{t}" for s, t in sorted([*self.links, *gaps]))
        scores = " ".join(map(str, self.scores))
        return f"{source} [X] ||| {target} [X] ||| {scores} ||| {points} ||| 1 1 1"


class Derivation(NamedTuple):
    words: tuple  # (target word, the source positions that it links to)
    rules: tuple  # None stands for a copied word
    glue_segments: tuple = ()  # the glued spans


def _placements(symbols, sentence, start, end):
    if not symbols or start == end:
        if not symbols and start == end:
            yield ()
        return
    if symbols[0] in (0, 1):
        stops = range(start + 1, end + 1)
    else:
        stops = [start + 1] if sentence[start] == symbols[0] else []
    for stop in stops:
        for rest in _placements(symbols[1:], sentence, stop, end):
            yield ((start, stop), *rest)


def _span_derivations(rules, sentence, start, end):
    if end == start + 1 and all(rule.source != (sentence[start],) for rule in rules):
        yield Derivation(((sentence[start], (start,)),), (None,))
    for rule in rules:
        for spans in _placements(rule.source, sentence, start, end):
            gaps = [span for span, x in zip(spans, rule.source, strict=True) if x in (0, 1)]
            options = [list(_span_derivations(rules, sentence, *span)) for span in gaps]
            for children in itertools.product(*options):
                words = ()
                for t, x in enumerate(rule.target):
                    linked = tuple(spans[s][0] for s, other in rule.links if other == t)
                    words += children[x].words if x in (0, 1) else ((x, linked),)
                yield Derivation(words, sum((child.rules for child in children), (rule,)))


def all_derivations(rules, sentence, start=0):
    if start == len(sentence):
        yield Derivation((), ())
        return
    for end in range(start + 1, len(sentence) + 1):
        rests = list(all_derivations(rules, sentence, end))
        for first in _span_derivations(rules, sentence, start, end):
            for rest in rests:
                glue_segments = ((start, end), *rest.glue_segments)
                yield Derivation(first.words + rest.words, first.rules + rest.rules, glue_segments)


def leftmost_positions(derivation):
    positions = {}
    for place, (_, linked) in enumerate(derivation.words):
        for source in linked:
            positions.setdefault(source, place)
    return positions


def recount(pairs, leftmost, glue_segments):
    """Eq. 3 to 5, from {source position: leftmost target position} and the glued spans."""
    counts = dict.fromkeys(["coherence", "monotone", "swap", "unaligned"], 0)
    for first, second, monotone, swap in pairs:
        counts["coherence"] += any(start <= first and second < end for start, end in glue_segments)
        if first not in leftmost or second not in leftmost:
            counts["unaligned"] += 1
        elif leftmost[first] <= leftmost[second]:
            counts["monotone"] += monotone
        else:
            counts["swap"] += swap
    return counts


def features(derivation, ngrams, pairs):
    rules = [rule for rule in derivation.rules if rule]
    table = ["p_source", "lex_source", "p_target", "lex_target"]
    return {
        "lm": log_probability(ngrams, [word for word, _ in derivation.words]),
        "word_penalty": -len(derivation.words) - 2,
        "phrase_penalty": len(derivation.rules) + len(derivation.glue_segments) + 2,
        "glue": len(derivation.glue_segments) * math.log(2.718),
        "unknown_words": -100 * derivation.rules.count(None),
        **recount(pairs, leftmost_positions(derivation), derivation.glue_segments),
        **{name: sum(math.log(rule.scores[i]) for rule in rules) for i, name in enumerate(table)},
    }


def compute_williams_p(first: float, second: float, between: float, count: int) -> float:
    """Two-sided p that two predictors, which correlate at `between`, predict equally well."""
    if abs(first - second) < 1e-12:
        return 1.0
    determinant = 1 - first**2 - second**2 - between**2 + 2 * first * second * between
    variance = 2 * max(determinant, 1e-12) * (count - 1) / (count - 3)
    variance += ((first + second) / 2) ** 2 * (1 - between) ** 3
    t = (first - second) * np.sqrt((count - 1) * (1 + between) / variance)
    return float(2 * stdtr(count - 3, -abs(t)))
