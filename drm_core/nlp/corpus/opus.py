"""The public corpora of the bundled studies, from OPUS (Tiedemann 2012)."""

from pathlib import Path
from typing import NamedTuple

from drm_core.io.downloads import download_file

SERVER = "https://object.pouta.csc.fi"


class Release(NamedTuple):
    corpus: str
    version: str
    pair: str


RELEASES = {
    "tep": Release("TEP", "v1", "en-fa"),
    "news-commentary": Release("News-Commentary", "v11", "ar-en"),
    "setimes": Release("SETIMES", "v2", "en-tr"),
}
FRENCH_NEWS = Release("News-Commentary", "v16", "en-fr")


def fetch_release(release: Release, directory: Path) -> Path:
    corpus, version, pair = release
    url = f"{SERVER}/OPUS-{corpus}/{version}/moses/{pair}.txt.zip"
    path = directory / f"{corpus}-{version}.{pair}.txt.zip"
    return download_file(url, path, "name your own files in `source` and `target`")
