import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from drm_core import QualityStudy, Study
from drm_core.utils.directories import PACKAGE_DIRECTORY

SHARED = Path(__file__).parents[2] / "shared"

# Seeded, and with no deadline, since the first example may compile.
settings.register_profile("drm", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("drm")

# pytest's filters do not reach workers, kernels and commands. This variable takes no patterns.
os.environ["PYTHONWARNINGS"] = ",".join(
    "error:::" + ".".join(path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts)
    for path in PACKAGE_DIRECTORY.rglob("[!_]*.py")
)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def session_directory(tmp_path_factory):
    """A temporary directory that pytest's workers share."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def cache_dir(session_directory):
    """Set DRM_TEST_CACHE to keep the cache between test sessions."""
    return Path(os.environ.get("DRM_TEST_CACHE") or session_directory / "cache")


@pytest.fixture(scope="session")
def demo(cache_dir, request):
    """Computes stages on demand; with several workers all at once, so that none is repeated."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        request.getfixturevalue("demo_run")
    return Study.load("demo", cache_dir=cache_dir)


@pytest.fixture(scope="session")
def demo_run(cache_dir, session_directory):
    """The run directory of `demo`. Copy it before changing it."""
    return run_once(Study.load("demo", cache_dir=cache_dir), session_directory / "runs/demo")


@pytest.fixture(scope="session")
def qe_demo_run(cache_dir, session_directory):
    """The run directory of `qe-demo`. Copy it before changing it."""
    study = QualityStudy.load("qe-demo", cache_dir=cache_dir)
    return run_once(study, session_directory / "runs/qe-demo")


def run_once(study, directory):
    from drm_core.studies.execution import run_study  # slow to import, and most tests need no run

    with FileLock(directory.with_suffix(".lock")):
        if not (directory / "report.html").exists():
            run_study(study, directory)
    return directory


@pytest.fixture(scope="session")
def no_senses(tmp_path_factory):
    """The parameter for an empty WordNet, so that no test downloads one."""
    directory = tmp_path_factory.mktemp("wordnet")
    for name in ("noun", "verb", "adj", "adv"):
        (directory / f"index.{name}").touch()
    return {"wordnet": directory}
