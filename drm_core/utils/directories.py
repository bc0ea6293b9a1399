"""The locations of the cache and of the bundled files."""

from pathlib import Path

from platformdirs import user_cache_path

PACKAGE_DIRECTORY = Path(__file__).parents[1]


def get_user_directory(name: str) -> Path:
    """A per-user directory, for compiled code, downloads and the default cache."""
    return user_cache_path("drm") / name


def resolve_cache_directory(chosen: Path | None) -> Path:
    return (chosen or get_user_directory("cache")).expanduser().absolute()


def get_bundled_directory(name: str) -> Path:
    """`notebooks` or `params`: inside an installed package, beside it in a checkout."""
    return (
        PACKAGE_DIRECTORY / name
        if (PACKAGE_DIRECTORY / name).is_dir()
        else PACKAGE_DIRECTORY.parent / name
    )
