"""spaCy's pipelines, which PyPI does not distribute."""

import tarfile
import zipfile
from pathlib import Path

from drm_core.io.conda_forge import resolve_package_url
from drm_core.io.downloads import create_if_missing, download_file, lock_download
from drm_core.utils.directories import get_user_directory

_VERSION = "3.8.0"
# Each language's smallest pipeline on conda-forge, and its package's SHA-256.
MODEL_HASHES = {
    "ca_core_news_md": "4a28d4e7fa766b642e6d09ba33c7ba422e3b565aa0f5e3fff62b25a22a6f1d0e",
    "da_core_news_md": "0b3bf4552567df6336f000f72794e5ade5431ac79932a81cde13301e2564c5df",
    "de_core_news_sm": "5b21a34874c4b6c77b34f3df43e5c95c6215551d92961ddaaf208f4887ab9dfc",
    "el_core_news_md": "d6824e2fa3f880f4277a032d2864022523de888d1f9bf95c27c9f8a87e0a90ea",
    "en_core_web_sm": "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121",
    "es_core_news_md": "d9326356f53a8dc9c140d7475989ccf737dc1e66748ad22fe51ea8f64fa26037",
    "fi_core_news_md": "800e82ff50de47c277de6b371b34bbbc051abe3d763a0cd7cdda585f869d48d8",
    "fr_core_news_md": "39a8d255a1a028cd8e29317a53837d66669e72609676aedfe171bcf4229d5cab",
    "hr_core_news_md": "bf00d120d886a17bc922446bfe9aa26df70537c7d5c5b68270e32743102b0962",
    "it_core_news_md": "a0d34cf1941398dd4f237e7cfeaef6e67b5ba597fc03bb97818e363a902cfdbe",
    "ja_core_news_md": "fdf8232b7991d367446799277bac44a3f808228ec9087e81196c78b975f1ac90",
    "ko_core_news_md": "5cf4795b75fb4103dcf1e050ebd9364da05a8cdcc77729322bc69fa6a6d30248",
    "lt_core_news_md": "a921cb0fb214dd4b8639fd3c555f4b5482d607c83c0ced1a22f237d6567d6585",
    "mk_core_news_md": "6920d0702d676b96965d6a4f813ed788b34cdb91fdc13ad97c87d716b7454842",
    "nb_core_news_md": "7fd8bb1e0de8edaa79de0dd51cae52d70b94180e484964eba0cfb27344c09bad",
    "nl_core_news_md": "9294de0e292e9519d617381f803e26b7714388bd59ec19dcdb858833814f21d7",
    "pl_core_news_md": "09650ff6a671cf0bd5fd3bf3b60ea542a423967a7734576edbcb536af4347d3e",
    "pt_core_news_md": "deb8baca04613fa8492d3219fc59217801355dc63aa5f3b6f7bb5b635cee6569",
    "ro_core_news_md": "01334d06d22353da96ea1b4cdb3f529273e08b7efc5838400b9234a625238f35",
    "sl_core_news_md": "8a065e1dc1f98d2e15071fb58099cff19838f20b9d87f202c8ab9c70265ab86e",
    "sv_core_news_md": "e22f2b0f72d09c9a4c0c649181b868e45c1921ff0a6547a52ca904d38e2cb921",
    "zh_core_web_sm": "d206b612314bb9d67e0e8a9ce616086f8a34a093979c7ac534b3fa55a8d1d282",
}
DEFAULT_MODELS = {name.partition("_")[0]: name for name in MODEL_HASHES}


def fetch_model(name: str) -> Path:
    """Return the directory that holds the pipeline's config.cfg, downloading it on first use."""
    directory = get_user_directory("downloads")
    package = f"spacy-model-{name}-{_VERSION}-pyhd8ed1ab_0"

    def extract_model(path: Path) -> None:
        archive_path = download_file(
            resolve_package_url(f"noarch/{package}.conda"),
            directory / f"{package}.conda",
            "name an installed spaCy model in `parser_model`",
            MODEL_HASHES[name],
        )
        with (
            zipfile.ZipFile(archive_path) as members,
            members.open(f"pkg-{package}.tar.zst") as stream,
            tarfile.open(fileobj=stream, mode="r|zst") as archive,
        ):
            archive.extractall(path.parent, filter="data")
        (path.parent / "site-packages" / name / path.name).rename(path)

    if not (path := directory / f"{name}-{_VERSION}").exists():
        with lock_download(directory / f".{name}.lock", f"spaCy's model {name}"):
            create_if_missing(path, extract_model)
    return path
