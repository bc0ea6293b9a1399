"""Target-language text beside the corpus: further references, and more for the language model."""

from itertools import chain

from drm_core.nlp.corpus.splitting import Split
from drm_core.nlp.corpus.tokenising import lowercase_text
from drm_core.utils.arrays import Ragged
from drm_core.utils.vocabulary import Vocabulary, decode_tokens


def gather_references(
    test: Split, words: list[str], extra: list[list[list[str]]], language: str
) -> list[list[str]]:
    """Return the lines of each reference set. An empty line is a missing reference."""
    files = [list(chain(*shards)) for shards in extra]
    extra_sets = [[lowercase_text(lines[line], language) for line in test.lines] for lines in files]
    return [decode_tokens(test.target, words), *extra_sets]


def encode_lm_text(
    words: list[str],
    shards: list[list[str]],
    language: str,
    tune: Ragged,
    references: list[list[str]],
) -> dict[str, Ragged | list[str] | int]:
    """Encode the lines of `shards`, except tuning and test references."""
    held_out = {*decode_tokens(tune, words), *chain(*references)}
    lines = [lowercase_text(line, language) for line in chain(*shards) if line]
    added_lines = [line for line in lines if line not in held_out]
    vocabulary = Vocabulary(words)
    text = vocabulary.encode_lines(added_lines)
    counts = {"added": len(added_lines), "held_out": len(lines) - len(added_lines)}
    return {"text": text, "words": vocabulary.words, **counts}
