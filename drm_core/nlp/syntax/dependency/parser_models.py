"""Locate or download the parsers' models."""

import json
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from drm_core.io.downloads import DownloadError, create_if_missing
from drm_core.io.languages import get_base_language
from drm_core.nlp.syntax.dependency.spacy_model import fetch_default_model
from drm_core.nlp.syntax.dependency.stanza_parser import PROCESSORS, get_model_language
from drm_core.utils.directories import get_user_directory
from drm_core.utils.errors import InputError
from drm_core.utils.fingerprint import get_library_version

DEFAULT_SPACY_MODEL = "en_core_web_sm"


def locate_spacy_model(model: str | None, language: str) -> Path:
    """Return the directory of the pipeline `model`, which is a directory or a package name."""
    name, code = model or DEFAULT_SPACY_MODEL, get_base_language(language)
    language_error = InputError(
        f"The spaCy model {name} has no parser for the language '{language}'."
    )
    directory = Path(name).expanduser()
    if not directory.is_dir() and name.isidentifier() and (spec := find_spec(name)) and spec.origin:
        directory = Path(spec.origin).parent
    if not directory.is_dir() and name == DEFAULT_SPACY_MODEL:
        if code != "en":
            raise language_error
        directory = fetch_default_model()
    config = min([*directory.glob("config.cfg"), *directory.glob("*/config.cfg")], default=None)
    if config is None or not config.with_name("meta.json").is_file():
        raise InputError(
            f"The spaCy model {name} is neither installed nor a model directory. "
            "Install it with `python -m spacy download`, or correct `parser_model`."
        )
    meta = json.loads(config.with_name("meta.json").read_bytes())
    if meta["lang"] != {"no": "nb"}.get(code, code) or "parser" not in meta["pipeline"]:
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
                "DIRECTORY; or set `parser` to spacy."
            ) from error

    # A model loads only in the Stanza release that saved it.
    parent = get_user_directory("models") / f"stanza-{get_library_version('stanza')}"
    parent.mkdir(parents=True, exist_ok=True)
    with FileLock(parent / f"{code}.lock"):
        return create_if_missing(parent / code, download_model)
