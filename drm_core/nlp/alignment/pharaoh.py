"""The user's word alignments, as `0-0 1-2` with the source position first."""

import re
from itertools import chain
from pathlib import Path

import numpy as np

from drm_core.io.text import read_lines
from drm_core.nlp.corpus.splitting import Tokenised
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.errors import InputError

_LINK = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")


def read_alignment(
    path: Path, files: Tokenised, raw_lengths: list[list[int]], line_indices: Array
) -> Ragged:
    """Return the links at `line_indices`. `raw_lengths` has the untokenised word counts."""
    lines = read_lines(path)
    sides = [list(chain(*shards)) for shards in (files.source, files.target)]
    required_count = max(number + 1 for number, line in enumerate(sides[0]) if line)
    if len(lines) < required_count or any(line.strip() for line in lines[len(sides[0]) :]):
        raise InputError(
            f"{path} has {len(lines):,} lines, but {files.names[0]} has {len(sides[0]):,}."
        )
    rows = []
    for number in line_indices.tolist():
        lengths = [side[number].count(" ") + 1 for side in sides]
        for name, length, raw in zip(files.names, lengths, raw_lengths, strict=True):
            if length != raw[number]:
                raise InputError(
                    f"{name}, line {number + 1}: tokenising changes the words that {path} counts. "
                    "Give the tokenised text that was aligned, and set `tokenized` to true. "
                    "If a word contains a no-break space, or one in `trees` a space, write it "
                    "without one in all files."
                )
        rows.append(parse_links(lines[number], lengths, f"{path}, line {number + 1}"))
    return Ragged.from_rows(rows, np.dtype((np.uint8, 2)))


def parse_links(line: str, lengths: list[int], location: str) -> list[tuple[int, int]]:
    links = set()
    for text in line.split():
        link = _LINK.fullmatch(text)
        if link is None:
            raise InputError(f"{location}: {text!r} is not a link such as 0-1.")
        if int(link[1]) >= lengths[0] or int(link[2]) >= lengths[1]:
            raise InputError(
                f"{location}: the link {text} lies outside a pair of {lengths[0]} source and "
                f"{lengths[1]} target tokens. Links are source-target, counted from 0."
            )
        links.add((int(link[1]), int(link[2])))
    return sorted(links)
