"""Locate or download the parsers' models."""

import json
from importlib.util import find_spec
from pathlib import Path

from drm_core.io.downloads import DownloadError, create_if_missing, lock_download
from drm_core.io.languages import get_base_language
from drm_core.nlp.syntax.dependency.spacy_model import DEFAULT_MODELS, MODEL_HASHES, fetch_model
from drm_core.nlp.syntax.dependency.stanza_parser import PROCESSORS, get_model_language
from drm_core.utils.directories import get_user_directory
from drm_core.utils.errors import InputError
from drm_core.utils.fingerprint import get_library_version


def locate_spacy_model(model: str | None, language: str) -> Path:
    """Return the directory of the pipeline `model`, which is a directory or a package name."""
    code = get_base_language(language)
    code = "nb" if code == "no" else code
    if not (name := model or DEFAULT_MODELS.get(code)):
        raise InputError(
            f"drm has no spaCy model for the language '{language}', only for "
            f"{', '.join(DEFAULT_MODELS)}. Use the parser stanza, or give a `parser_model` or "
            "`trees`."
        )
    language_error = InputError(
        f"The spaCy model {name} has no parser for the language '{language}'."
    )
    directory = Path(name).expanduser()
    if not directory.is_dir() and name.isidentifier() and (spec := find_spec(name)) and spec.origin:
        directory = Path(spec.origin).parent
    if not directory.is_dir() and name in MODEL_HASHES:
        if name != DEFAULT_MODELS.get(code):
            raise language_error
        directory = fetch_model(name)
    config = min([*directory.glob("config.cfg"), *directory.glob("*/config.cfg")], default=None)
    if config is None or not config.with_name("meta.json").is_file():
        raise InputError(
            f"The spaCy model {name} is neither installed nor a model directory. "
            "Install it with `python -m spacy download`, or correct `parser_model`."
        )
    meta = json.loads(config.with_name("meta.json").read_bytes())
    if meta["lang"] != code or "parser" not in meta["pipeline"]:
        raise language_error
    return config.parent.resolve()


def locate_stanza_model(model: str | None, language: str) -> Path:
    """Return the directory `model`, or else download Stanford's model once."""
    code = get_model_language(language)
    if model is None:
        return _download_stanza_model(code)
    directory = Path(model).expanduser().resolve()
    if not (directory / "resources.json").is_file() or not (directory / code / "depparse").is_dir():
        raise InputError(
            f"`parser_model` {model} is not a Stanza model directory for '{language}': "
            f"it must contain resources.json and {code}/depparse/."
        )
    return directory


def _download_stanza_model(code: str) -> Path:
    def download_model(path: Path) -> None:
        import stanza

        path.mkdir()
        try:
            stanza.download(code, model_dir=str(path), processors=PROCESSORS)
        except Exception as error:  # its HTTP clients share no base class
            status = getattr(getattr(error, "response", None), "status_code", None)
            reason = f"HTTP {status}" if status else type(error).__name__
            raise DownloadError(
                f"Stanza's model could not be downloaded ({reason}). On a machine with a network, "
                f"run stanza.download('{code}', model_dir=DIRECTORY) and set `parser_model` to "
                "DIRECTORY. If Stanza has no model for this language, give its `trees` in CoNLL-U."
            ) from error

    # A model loads only in the Stanza release that saved it.
    parent = get_user_directory("models") / f"stanza-{get_library_version('stanza')}"
    if not (parent / code).exists():
        with lock_download(parent / f"{code}.lock", f"Stanza's model for '{code}'"):
            create_if_missing(parent / code, download_model)
    return parent / code
