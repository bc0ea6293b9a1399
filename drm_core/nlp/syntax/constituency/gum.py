"""The bracketed trees of GUM (Zeldes 2017), in the splits of Universal Dependencies."""

import hashlib
import shutil
from pathlib import Path

from tqdm import tqdm

from drm_core.io.downloads import DownloadError, create_if_missing
from drm_core.io.github import Snapshot

_TREES = Snapshot("amir-zeldes/gum", "72ce5ac14978a324c2fd18d49484e65292cbe316")
_LISTS = Snapshot(
    "UniversalDependencies/UD_English-GUM", "afb41ee9bca57991125814fa04d96a0e61470c8b"
)
# By split: the SHA-256 of its list of documents, and that of their concatenated trees.
SPLIT_HASHES = {
    "train": (
        "bf7cf718432e83decae24df6d0c668ece3dbaf010d5b27f154c5adb96b5c3085",
        "559f48c7b09fe37f6a9af1067690a3679271cfc4b3779c43ee29755e368db3d7",
    ),
    "dev": (
        "dbb7811ba27477f779ab5d969b7a1c9e699798d9c0389a199030463e553d029b",
        "c425e20696427b324f4c2c923d149affbfac709c5c6423009e9ba8dd0a5cfec3",
    ),
    "test": (
        "6afc804dfb35fd7b8aa84e068218c3eb363dc52c1a6631526305eaf2ed489a9a",
        "b9babd1a8d045d76cbb3f9bb074aee62e578ccda80c423657e9cc42fc67b349c",
    ),
}


def fetch_gum(download_directory: Path, alternative: str) -> Path:
    """Return a directory with train.mrg, dev.mrg and test.mrg."""
    directory = download_directory / "gum-documents"

    def write_splits(path: Path) -> None:
        path.mkdir()
        for split, (list_digest, digest) in SPLIT_HASHES.items():
            listing = _LISTS.fetch_file(
                f"not-to-release/file-lists/files.{split}", list_digest, directory, alternative
            )
            # The repository blanks the text of its Reddit documents.
            names = [name for name in listing.read_text("utf-8").split() if "reddit" not in name]
            documents = [
                _TREES.fetch_file(f"const/{name}.ptb", None, directory, alternative).read_bytes()
                for name in tqdm(names, f"GUM, {split}", unit="document", disable=None)
            ]
            if hashlib.sha256(b"".join(documents)).hexdigest() != digest:
                shutil.rmtree(directory)
                raise DownloadError(
                    f"GUM's {split} documents do not have the SHA-256 {digest}. Run the command "
                    f"again, or {alternative}."
                )
            (path / f"{split}.mrg").write_bytes(b"\n".join(documents))

    return create_if_missing(download_directory / "gum", write_splits)
