"""Brute-force phrase-based translation, sharing no code with the package."""

import math
from collections import Counter
from typing import NamedTuple

import oracles

ORIENTATIONS = ["monotone", "swap", "discontinuous"]


class PhrasePair(NamedTuple):
    source: tuple
    target: tuple
    links: tuple  # (source position, target position)
    scores: tuple  # empty for a copied word
    reordering: tuple  # empty if the reordering table lacks the pair

    def format_line(self, scores):
        links = [f"{s}-{t}" for s, t in self.links]
        fields = self.source, self.target, map(str, scores), links
        return " ||| ".join(map(" ".join, fields))


def list_options(table, sentence):
    """Return every (start, end, phrase pair) that applies to the sentence."""
    options = [
        (start, start + len(pair.source), pair)
        for start in range(len(sentence))
        for pair in table
        if tuple(sentence[start : start + len(pair.source)]) == pair.source
    ]
    for start, word in enumerate(sentence):
        if all(pair.source != (word,) for pair in table):
            options.append((start, start + 1, PhrasePair((word,), (word,), ((0, 0),), (), ())))
    return options


def generate_derivations(options, untranslated, distortion_limit, previous_end=0):
    if not untranslated:
        yield ()
        return
    first_gap = min(untranslated)
    for start, end, pair in options:
        span = set(range(start, end))
        can_return = start == first_gap or end - first_gap <= distortion_limit
        if span <= untranslated and abs(start - previous_end) <= distortion_limit and can_return:
            for rest in generate_derivations(options, untranslated - span, distortion_limit, end):
                yield ((start, end, pair), *rest)


def compute_features(derivation, ngrams, pairs):
    """Return the translation, and a Counter of its feature values."""
    values, words, leftmost = Counter(), [], {}
    previous_start, previous_end, previous = None, 0, None
    for start, end, pair in derivation:
        for s, t in sorted(pair.links, key=lambda link: link[1]):
            leftmost.setdefault(start + s, len(words) + t)
        words += pair.target
        values["distortion"] -= abs(start - previous_end)
        values["unknown_words"] -= 0 if pair.scores else 100
        names = ["p_source", "lex_source", "p_target", "lex_target"]
        for name, score in zip(names, pair.scores, strict=False):
            values[name] += math.log(score)
        index = 0 if start == previous_end else 1 if end == previous_start else 2
        if pair.reordering:
            values[f"backward_{ORIENTATIONS[index]}"] += math.log(pair.reordering[index])
        if previous and previous.reordering:
            values[f"forward_{ORIENTATIONS[index]}"] += math.log(previous.reordering[3 + index])
        previous_start, previous_end, previous = start, end, pair
    values["lm"] = oracles.log_probability(ngrams, words)
    values["word_penalty"], values["phrase_penalty"] = -len(words), len(derivation)
    values.update(oracles.recount(pairs, leftmost, [step[:2] for step in derivation]))
    return " ".join(words), values
