"""Plan the tokenising and dependency parsing of text, with one task for each shard."""

from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from drm_core.nlp.corpus.segmenting import get_segmenter_versions, needs_segmentation, segment_lines
from drm_core.nlp.corpus.tokenising import tokenise_lines
from drm_core.nlp.syntax.dependency import spacy_parser, stanza_parser
from drm_core.nlp.syntax.dependency.conllu_trees import join_spaced_words
from drm_core.nlp.syntax.dependency.parser_models import locate_spacy_model, locate_stanza_model
from drm_core.pipeline.tasks import HashedArgument, TaskOutput, create_task, hash_path

SHARD_LINES = 2000  # fixed, so that results do not depend on `jobs`
_PARSERS = {
    "spacy": (spacy_parser, locate_spacy_model),
    "stanza": (stanza_parser, locate_stanza_model),
}


def plan_tokenisation(lines: list[str], language: str, tokenized: bool) -> list[TaskOutput]:
    shards: list[Any] = [
        lines[start : start + SHARD_LINES] for start in range(0, len(lines), SHARD_LINES)
    ]
    if needs_segmentation(lines, language):
        tag = HashedArgument(language, f"{language} {get_segmenter_versions(language)}")
        shards = [create_task("tokenising", segment_lines, lines=s, language=tag) for s in shards]
    options = {"language": language, "tokenized": tokenized}
    return [create_task("tokenising", tokenise_lines, lines=shard, **options) for shard in shards]


def plan_word_joining(shards: Sequence[Any], trees: Path, language: str) -> TaskOutput:
    """Plan one shard in which a word of the CoNLL-U file `trees` is one token, despite spaces."""
    arguments = {"path": hash_path(trees), "shards": shards, "language": language}
    return create_task("tokenising", join_spaced_words, **arguments)


def locate_parser(name: str, model: str | None, language: str) -> tuple[ModuleType, HashedArgument]:
    """Return the module of the parser `name`, and the directory of its model for `language`."""
    module, locate_model = _PARSERS[name]
    return module, hash_path(locate_model(model, language))


def plan_parsing(
    shards: Sequence[TaskOutput | list[str]],
    parser: tuple[ModuleType, HashedArgument],
    language: str,
    max_length: int,
    device: str,
) -> list[TaskOutput]:
    """Plan a tree table for each shard of `plan_tokenisation`, with `locate_parser`'s parser."""
    module, model = parser
    device = device if module is stanza_parser else "cpu"
    return plan_shards(
        module.parse, shards, max_length, model=model, language=language, device=device
    )


def plan_shards(
    parse: Callable[..., Any],
    shards: Sequence[TaskOutput | list[str]],
    max_length: int,
    **options: Any,
) -> list[TaskOutput]:
    """Plan `parse(lines, first_line, max_length, **options)` for each shard."""
    return [
        create_task(
            "parsing",
            parse,
            lines=shard,
            first_line=index * SHARD_LINES,
            max_length=max_length,
            **options,
        )
        for index, shard in enumerate(shards)
    ]
