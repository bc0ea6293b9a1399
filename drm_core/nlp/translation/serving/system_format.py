"""The directory of a saved TranslationSystem: system.json, arrays, word lists and WordNet."""

import json
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from drm_core.nlp.corpus.detokenising import SpacingModel
from drm_core.nlp.corpus.recasing import CaseModel
from drm_core.nlp.translation.model_builders import ModelIndex
from drm_core.nlp.translation.serving.source_analysis import SourceSettings
from drm_core.utils.arrays import Array
from drm_core.utils.errors import InputError
from drm_core.utils.serialisation import read_value, write_value
from drm_core.utils.temporary import create_temporary_directory

# Raise this when SystemData or a record inside it changes or moves, or a hash function of theirs.
FORMAT_VERSION = 3
MANIFEST = "system.json"
_FORMAT_NAME = "drm translation system"


class Guide(NamedTuple):
    """The system's first replicate, whose search a later one rescores."""

    weights: Array
    classifiers: list[Any]


class SystemData(NamedTuple):
    name: str
    source: SourceSettings
    classifiers: list[Any]  # one for each pair type, or one neural; none for the baseline
    words: list[str]
    model_index: ModelIndex
    weights: Array
    pop_limit: int
    case_model: CaseModel
    spacing_model: SpacingModel = SpacingModel([], [])  # version 1 has none
    guide: Guide | None = None


def check_destination(directory: Path) -> None:
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(f"Refusing to overwrite {directory}. Choose a new or empty directory.")


def write_system(data: SystemData, wordnet: dict[str, Path], directory: Path) -> None:
    """The directory appears whole or not at all."""
    check_destination(directory)
    with create_temporary_directory(directory.parent) as temporary_directory:
        staging_directory = temporary_directory / "system"
        staging_directory.mkdir()
        for name, path in wordnet.items():
            shutil.copyfile(path, staging_directory / f"index.{name}")
        node = write_value(data, staging_directory, [])
        manifest = {
            "format": _FORMAT_NAME,
            "format_version": FORMAT_VERSION,
            "sizes": {path.name: path.stat().st_size for path in staging_directory.iterdir()},
            "data": node,
        }
        (staging_directory / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        if directory.exists():
            directory.rmdir()
        staging_directory.rename(directory)


def _upgrade_version_1(fields: dict[str, Any]) -> None:
    """Version 1 stored the classifiers of every system that shared a search, by system name."""
    members = fields.pop("predictors")["fields"]
    fields["classifiers"] = members[fields["name"]["scalar"]] if members else {"items": []}


def _upgrade_record_modules(node: dict[str, Any]) -> None:
    """Versions 1 and 2 named the records' modules in an earlier layout of the package."""
    if "type" in node:
        module = re.sub(r"^drm_core\.(?!utils\.)", "drm_core.nlp.", node["type"][0])
        node["type"][0] = re.sub(r"(?=\b(system_format|source_analysis)$)", "serving.", module)
    for child in [*node.get("items", []), *node.get("fields", {}).values()]:
        _upgrade_record_modules(child)


def read_system(directory: Path) -> tuple[SystemData, dict[str, Path]]:
    """Return the system's data and its WordNet index files."""
    if not (directory / MANIFEST).is_file():
        raise InputError(f"{directory} is not a saved translation system: it has no {MANIFEST}.")
    try:
        manifest = json.loads((directory / MANIFEST).read_bytes())
        version = manifest["format_version"]
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{directory} has format version {version}, but this drm reads versions 1 to "
                f"{FORMAT_VERSION}. Use the drm that saved it, or save it again from its run."
            )
        # Compiled code indexes the arrays without bounds checks, so a cut copy must not load.
        for name, size in manifest["sizes"].items():
            if (directory / name).stat().st_size != size:
                raise ValueError(f"{name} does not have its {size:,} bytes")
        if version == 1:
            _upgrade_version_1(manifest["data"]["fields"])
        if version < 3:
            _upgrade_record_modules(manifest["data"])
        data = read_value(manifest["data"], directory)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, ImportError) as error:
        raise InputError(f"The system in {directory} is damaged: {error}.") from None
    return data, {path.suffix[1:]: path for path in sorted(directory.glob("index.*"))}
