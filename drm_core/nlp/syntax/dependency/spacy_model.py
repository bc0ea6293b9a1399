"""spaCy's small English pipeline, which PyPI does not distribute."""

import tarfile
import zipfile
from pathlib import Path

from drm_core.io.downloads import CONDA_FORGE, create_if_missing, download_file
from drm_core.utils.directories import get_user_directory

_NAME, _VERSION = "en_core_web_sm", "3.8.0"
_PACKAGE = f"spacy-model-{_NAME}-{_VERSION}-pyhd8ed1ab_0"
URL = f"{CONDA_FORGE}/noarch/{_PACKAGE}.conda"
SHA256 = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"


def fetch_default_model() -> Path:
    """Return the directory that holds the pipeline's config.cfg, downloading it on first use."""
    directory = get_user_directory("downloads")

    def extract_model(path: Path) -> None:
        alternative = "name an installed spaCy model in `parser_model`"
        archive_path = download_file(URL, directory / f"{_PACKAGE}.conda", alternative, SHA256)
        with (
            zipfile.ZipFile(archive_path) as package,
            package.open(f"pkg-{_PACKAGE}.tar.zst") as stream,
            tarfile.open(fileobj=stream, mode="r|zst") as archive,
        ):
            archive.extractall(path.parent, filter="data")
        (path.parent / "site-packages" / _NAME / path.name).rename(path)

    return create_if_missing(directory / f"{_NAME}-{_VERSION}", extract_model)
