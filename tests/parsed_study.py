"""A small study with spaCy's trees and a right-to-left target, for translation and the explorer."""

import string

import yaml
from support import QUICK, write_lines

from drm_core import Study
from drm_core.nlp.corpus.synthetic import generate_demo

_ARABIC_LETTERS = str.maketrans(string.ascii_lowercase, "ابتثجحخدذرزسشصضطظعغفقلمنهو")


def create_parsed_study(directory, **parameters):
    """The last test sentence has over 40 words, and one that no rule translates."""
    source, target = (lines[:420] for lines in generate_demo(seed=5).lines)
    source = [line.capitalize().replace(" .", ".") for line in source]
    target = [line.lower().translate(_ARABIC_LETTERS) for line in target]
    test_source = [*source[380:410], " ".join(["Zebra", *source[410:]])]
    test_target = [*target[380:410], " ".join(target[410:])]
    files = {
        "source": write_lines(directory / "text.en", source[:380]),
        "target": write_lines(directory / "text.ar", target[:380]),
        "test_source": write_lines(directory / "test.en", test_source),
        "test_target": write_lines(directory / "test.ar", test_target),
    }
    settings = {
        "parser": "spacy",
        "check_corpus": False,
        "pop_limit": 30,
        "tuning_pop_limit": 30,
        "jobs": 1,
    }
    settings["systems"] = ["baseline", "rich", "curve-5", "hd-lex"]
    return Study.load(**files | QUICK | settings | parameters)


def write_parameters(study, directory):
    """The part of a run directory that is read when it is opened, without the costly report."""
    directory.mkdir()
    (directory / "params.yml").write_text(yaml.safe_dump(study.parameters), encoding="utf-8")
    return directory
