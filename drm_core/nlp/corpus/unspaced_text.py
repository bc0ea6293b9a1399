"""Text that is written without spaces between its words."""

import numpy as np
import regex

# The languages that drm segments into words, and the distributions that each needs.
SEGMENTER_LIBRARIES = {"zh": ["rjieba"], "ja": ["mecab-python3", "ipadic"], "th": ["pythainlp"]}
_SAMPLE_SIZE = 300
# Scripts written without spaces, each with a length that few of its words reach.
_UNSPACED_SCRIPTS = [
    (regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー]+"), 6),
    (regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u200b]+"), 15),
]
_MIN_UNSPACED_CHARACTERS = 50
# Chinese and Japanese, with their full-width punctuation.
_CJ_CHARACTER = r"[\p{Han}\p{Hiragana}\p{Katakana}・ー\u3001-\u303f\uff01-\uff65]"
_SEGMENTATION_SPACE = regex.compile(rf" (?<={_CJ_CHARACTER} )(?={_CJ_CHARACTER})")


def sample_lines(lines: list[str]) -> list[str]:
    """Return distinct lines at even intervals, truncated."""
    filled = [line for line in lines if line and not line.isspace()]
    step = max(len(filled) / _SAMPLE_SIZE, 1)
    indices = np.arange(0, len(filled) - 0.5, step).astype(int)
    return list(dict.fromkeys(filled[index][:500] for index in indices))


def remove_segmentation(line: str) -> str:
    """Remove the spaces that a word segmenter put between Chinese or Japanese characters."""
    return _SEGMENTATION_SPACE.sub("", line)


def find_unspaced_text(lines: list[str]) -> str | None:
    """Return an example, if much of `lines` is written without spaces between words."""
    text = "\n".join(sample_lines(lines))
    for script, max_length in _UNSPACED_SCRIPTS:
        unspaced_count = sum(len(run) for run in script.findall(text) if len(run) >= max_length)
        if unspaced_count >= max(_MIN_UNSPACED_CHARACTERS, 0.4 * len("".join(text.split()))):
            return str(max(script.findall(text), key=len)[:30])
    return None
