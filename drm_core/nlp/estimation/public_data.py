"""Download the bundled studies' public data: MLQE-PE, WMT13's submissions, GUM and Sequoia."""

import re
import tarfile
from pathlib import Path

import pandas as pd

from drm_core.io.downloads import create_if_missing, download_file
from drm_core.nlp.estimation.partition import SPLIT_NAMES
from drm_core.nlp.syntax.constituency.gum import fetch_gum
from drm_core.utils.errors import InputError

# The URLs on GitHub pin a commit.
WMT13 = "https://www.statmt.org/wmt13/wmt13-data.tar.gz"
SEQUOIA = (
    "https://raw.githubusercontent.com/edupoux/MVA_2020_SL/"
    "c6a90b9d2f5cd0b34d3fcc0ea5ad094aea9f3fd3/TD_%232/sequoia-corpus%2Bfct.mrg_strict"
)
SEQUOIA_SHA256 = "77fa507677e8b2057275d199ffa38c58d39cc2a52beaea341254361587c924fc"
MLQE_PE = (
    "https://raw.githubusercontent.com/sheffieldnlp/mlqe-pe/"
    "2a670a1140416cf80507b5a829659383c878feb8/data/direct-assessments"
)
# By language pair: the digests of the train, dev and test archives.
MLQE_PE_SHA256 = {
    "en-de": """
        c71c84df23c26ac89b7f0603c14a5e64f9a25b41c9ddbefe280fc2882fa046fd
        ad6bfd99ca64a5b988a1da5df5a7281fee6d4c23c4c9a2ad9550c1db41f75c05
        8fb22a42281fe334c247627e8bce76e3f842f55ba5b214efad26a890e6cfeef9
    """,
    "en-zh": """
        305154f2c39d6f89f65d6f286c52084746f314a4c2b3323026b110da70deff7a
        479cab3c3d93a149120f9c3a32a6e5fec987c9312df89d1d69f7a51950cbfd66
        7cf1e16d762faf29e40b31d6aef91e249e72c8a0bb6053b9b125d3c699259503
    """,
    "et-en": """
        e876bcbf43c2e02907d701c21b0c7d1b3afd2beef4d3dca17bdf11a41230ad47
        2b29df8537abffbf7a9c56fda87f7e18a2e1ca3f26f4a7b482cc9e7e73090fe2
        691d66d2c7b8beeb19fb7169b63420a24bd9b8fe51671d7cdf432fa225294505
    """,
    "ne-en": """
        3e99112db703be462d512174d333e8c0099df6534e1859055bac678ac70dc608
        84f54482899e011d88bdc32e3e23e380d25666371bb4e7f794715339bd162ba5
        aacf88de7dbeb7a0ed27f6202e6b897e47525572f195086f30d5f63a289c7a3f
    """,
    "ro-en": """
        a3460e518bfb4d275bbab1a53736bbe31a1df1ff8de7d6cb898149612d57dc03
        9dfc90d6ada1da2d6d85ba856b34566af7067bf25f2b70efde079821c10b8b6c
        da29ec0efb65e5c99b26b0c67c12544842d286b6fd5467d9c3dec25a3c07e6d9
    """,
    "ru-en": """
        a89202c2571b5f53a317d18ed482fd96a15da560c6661b970f80f23ae8018148
        38d58871651991345b4c97c6836498af2b0966f324427538f2c990f557f53ecf
        be1d47bb44c0f8beaf7efc856ba0794b16c605ae5901b00a2376476f28405037
    """,
    "si-en": """
        7553cf26b192cb6bb43966a322ef03cab9562708261e636542a8fdf53fe52ef6
        6224b20cfe5048092220ba0579854ae3b687f6d5f5b06a49bc27e1fd44b40ca6
        c2617eeceef2a22160e8281fc75fd71476122243178fc447f56130c9b182a9f7
    """,
}
TREEBANK_NAMES = {"en": "GUM", "fr": "Sequoia"}
_SEGMENTS_ALTERNATIVE = "name your own table in `segments`"


def fetch_treebank(language: str, directory: Path, parameter: str) -> Path:
    """Return the treebank of `TREEBANK_NAMES[language]`. `parameter` is for the error message."""
    alternative = f"name your own treebank in `{parameter}`"
    if language == "fr":
        return download_file(SEQUOIA, directory / "sequoia.mrg", alternative, SEQUOIA_SHA256)

    return fetch_gum(directory, alternative)


def fetch_mlqe_pe(languages: tuple[str, str], directory: Path) -> Path:
    """Return a directory with the pair's three archives of direct assessments."""
    pair = "-".join(languages)
    for split, digest in zip(SPLIT_NAMES, MLQE_PE_SHA256[pair].split(), strict=True):
        name = f"{pair}-{split}.tar.gz"
        path = directory / f"mlqe-pe.{pair}" / name
        download_file(f"{MLQE_PE}/{split}/{name}", path, _SEGMENTS_ALTERNATIVE, digest)
    return path.parent


def fetch_wmt13(languages: tuple[str, str], directory: Path) -> Path:
    """Return a table of newstest2013's sentences, translated by the submitted systems in turn."""
    pair = "-".join(languages)

    def write_segments(path: Path) -> None:
        archive = download_file(WMT13, directory / "wmt13-data.tar.gz", _SEGMENTS_ALTERNATIVE)
        texts = _read_members(archive, pair)
        sides = [texts.pop(f"newstest2013-ref.{language}", []) for language in languages]
        outputs = [lines for name, lines in sorted(texts.items()) if f".{pair}." in name]
        if not (outputs and sides[0]) or len({*map(len, sides + outputs)}) > 1:
            raise InputError(
                f"{archive} lacks newstest2013's {pair} files, or their lengths differ."
            )
        mt = [outputs[line % len(outputs)][line] for line in range(len(sides[0]))]
        table = pd.DataFrame({"source": sides[0], "mt": mt, "reference": sides[1]})
        table.to_csv(path, index=False)

    return create_if_missing(directory / f"wmt13.{pair}.csv", write_segments)


def _read_members(archive: Path, pair: str) -> dict[str, list[str]]:
    pattern = rf"plain/(references|system-outputs/newstest2013/{pair})/newstest2013[^/]*$"
    texts = {}
    with tarfile.open(archive) as members:
        for member in members:
            if re.search(pattern, member.name) and (stream := members.extractfile(member)):
                lines = [line.decode(errors="replace").strip() for line in stream]
                texts[Path(member.name).name] = lines
    return texts
