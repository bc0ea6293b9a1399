"""Finding WordNet 3.0's index files."""

from pathlib import Path

from drm_core.io.nltk_data import fetch_corpus
from drm_core.nlp.syntax.dependency.synsets import INDEX_OF_TAG
from drm_core.utils.errors import InputError


def locate_wordnet(directory: Path | None) -> dict[str, Path]:
    """Return the index files in `directory`; by default NLTK's, downloaded on first use."""
    directory = directory or fetch_corpus("wordnet")
    if (directory / "dict").is_dir():  # as in Princeton's archive
        directory /= "dict"
    indexes = {name: directory / f"index.{name}" for name in INDEX_OF_TAG.values()}
    for path in indexes.values():
        if not path.is_file():
            raise InputError(
                f"`wordnet` {directory} is not a WordNet 3.0 directory: it lacks {path.name}."
            )
    return indexes
