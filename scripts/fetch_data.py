"""Download the Europarl and Penn Treebank samples, WordNet and spaCy's English model."""

import sys

from drm_core.io.nltk_data import FILE_HASHES, fetch_corpus
from drm_core.nlp.syntax.dependency.spacy_model import DEFAULT_MODELS, fetch_model
from drm_core.utils.errors import InputError

if __name__ == "__main__":
    try:
        print(*map(fetch_corpus, FILE_HASHES), fetch_model(DEFAULT_MODELS["en"]), sep="\n")
    except InputError as error:
        sys.exit(str(error))
