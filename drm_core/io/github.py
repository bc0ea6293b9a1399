"""Files of GitHub repositories, pinned by their commit and their hash."""

import os
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote

from drm_core.io.downloads import download_file

MIRROR_VARIABLE = "DRM_GITHUB_MIRROR"


class Snapshot(NamedTuple):
    repository: str  # owner/name
    commit: str

    def format_url(self, path: str) -> str:
        server = os.environ.get(MIRROR_VARIABLE) or "https://raw.githubusercontent.com"
        return f"{server.rstrip('/')}/{self.repository}/{self.commit}/{quote(path)}"

    def fetch_file(self, path: str, sha256: str | None, directory: Path, alternative: str) -> Path:
        """Return the file `path` in `directory`, downloading it unless it is there.

        Without `sha256`, it is one of many files whose hash and progress the caller handles.
        """
        destination = directory / PurePosixPath(path).name
        return download_file(
            self.format_url(path), destination, alternative, sha256, has_progress=bool(sha256)
        )
