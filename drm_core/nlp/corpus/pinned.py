"""The corpora of the published results, each rebuilt from pinned files."""

import zipfile
from pathlib import Path
from typing import NamedTuple

from drm_core.io.downloads import create_if_missing
from drm_core.io.github import Snapshot

_ALTERNATIVE = "name your own files in `source` and `target`"


class PinnedCorpus(NamedTuple):
    snapshot: Snapshot
    directory: str
    files: dict[str, dict[str, str]]  # by language, the source first: each file's SHA-256


PINNED_CORPORA = {
    "tatoeba-tr": PinnedCorpus(
        Snapshot(
            "ErtugrulKaplanoglu/English-Turkish-Translation-Project",
            "2d4efedc303201e2b7282f5e362258e9302e18c1",
        ),
        "Data_set/prepared_datas",
        {
            "en": {
                "val.en": "2e7f3deffebf417c97202f520aa49fcf9af27c3f7fc93ea15d56ccd3de67cad1",
                "test.en": "19afe94ed616b3e27a52cd910ca215503b44fc1d7d2b16e8d894e86e2d619304",
            },
            "tr": {
                "val.tr": "cd7dddb9c0f391fc7cf3ea5d53275a01ee56548c5df25a7fd8feeb94de7c2d1b",
                "test.tr": "87a46fafb215524fea2b42c22bdd0ef567dd48fccf56cfb630ce3567adfe9aab",
            },
        },
    ),
    "tatoeba-ar": PinnedCorpus(
        Snapshot(
            "justFadel19/english-arabic-bidirectional-translation",
            "7edb76afac0987f9fc6ba7323ca1c63269883519",
        ),
        "data",
        {
            "en": {
                "Tatoeba.ar-en.en": "ebe582a89bfbd66d8ac4f2e1bde21079fd8ab92cdf3c3b877a28bb861c4f2827"  # noqa: E501
            },
            "ar": {
                "Tatoeba.ar-en.ar": "80bf5c59b41a0c4c7b954f7d8154f22085b894f9658bc573d4ed1420c06f7726"  # noqa: E501
            },
        },
    ),
    "bible-fa": PinnedCorpus(
        Snapshot("aicwebtech/biblesupersearch_api", "6064c7f53e66d6f7b00b80bcea33f056ad7be65c"),
        "bibles/modules",
        {
            "en": {"web.zip": "9fc2f494d7ab1a2ffd9913a943b7902308aeddfc4c2ffcd83110092bf63a33ee"},
            "fa": {"opt.zip": "ad3ec9fc4863c5d29ce57a61b61091fd9d76e498898b6e0b1ad450130ab8e8d3"},
        },
    ),
}


def _read_lines(paths: list[Path]) -> dict[object, bytes]:
    """Map each line's index, or each verse's book, chapter and number, to its text."""
    if paths[0].suffix != ".zip":
        return dict(enumerate(line for path in paths for line in path.read_bytes().splitlines()))
    lines = zipfile.Path(paths[0], "verses.txt").read_bytes().splitlines()
    rows = (line.split(b"|") for line in lines if not line.startswith(b"#"))
    return {tuple(row[:3]): row[3] for row in rows if len(row) > 3 and row[3].strip()}


def get_corpus_directory(name: str, download_directory: Path) -> Path:
    return download_directory / name / "corpus"


def fetch_pinned_corpus(name: str, download_directory: Path) -> list[Path]:
    """Return the source's and the target's file."""
    snapshot, directory, files = PINNED_CORPORA[name]

    def write_sides(path: Path) -> None:
        sides = [
            _read_lines(
                [
                    snapshot.fetch_file(
                        f"{directory}/{file}", digest, download_directory / name, _ALTERNATIVE
                    )
                    for file, digest in digests.items()
                ]
            )
            for digests in files.values()
        ]
        path.mkdir()
        for language, side in zip(files, sides, strict=True):
            lines = (side[key] + b"\n" for key in sides[0] if key in sides[1])
            (path / f"{name}.{language}").write_bytes(b"".join(lines))

    path = create_if_missing(get_corpus_directory(name, download_directory), write_sides)
    return [path / f"{name}.{language}" for language in files]
