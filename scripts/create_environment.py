"""Build the environment of environment.yml without conda. The Makefile runs this.

Runs on the system's Python (3.10 or later), in a temporary virtual environment that has
py-rattler, uv and PyYAML.
"""

import argparse
import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import rattler
import yaml

PROJECT_DIRECTORY = Path(__file__).resolve().parents[1]
SITE_PACKAGES = "lib/python3.*/site-packages"
# C++ headers and libraries' own test suites: about 250 MB that no import reads.
UNUSED_DIRECTORIES = [
    *(f"include/{name}" for name in ("ATen", "absl", "c10", "google", "torch")),
    *(f"{SITE_PACKAGES}/{name}/include" for name in ("pyarrow", "torch")),
    *(
        f"{SITE_PACKAGES}/{name}/**/tests"
        for name in ("numba", "pandas", "pyarrow", "scipy", "sklearn", "statsmodels", "xarray")
    ),
]


async def install_conda_packages(prefix: Path, channels: list[str], specs: list[str]) -> None:
    virtual_packages = rattler.VirtualPackage.detect()
    records = await rattler.solve(channels, specs, virtual_packages=virtual_packages)
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


def install_pip_requirements(prefix: Path, requirements: list[str]) -> None:
    """uv is several times faster than pip, and leaves bytecode to the first import."""
    uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--system-certs"]
    command = [*uv, "--python", str(prefix / "bin/python"), "--requirements", "-"]
    subprocess.run(
        command, input="\n".join(requirements), text=True, cwd=PROJECT_DIRECTORY, check=True
    )


def remove_unused_directories(prefix: Path) -> None:
    for pattern in UNUSED_DIRECTORIES:
        for path in list(prefix.glob(pattern)):
            shutil.rmtree(path, ignore_errors=True)  # matches can be nested, or symbolic links


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the environment's directory")
    prefix = parser.parse_args().prefix.absolute()
    environment = yaml.safe_load((PROJECT_DIRECTORY / "environment.yml").read_bytes())
    channels = [name for name in environment["channels"] if name != "nodefaults"]
    *specs, pip_section = environment["dependencies"]
    print("Installing Python and PyTorch from conda-forge.", flush=True)
    asyncio.run(install_conda_packages(prefix, channels, specs))
    print("Installing drm and its libraries from PyPI.", flush=True)
    install_pip_requirements(prefix, pip_section["pip"])
    remove_unused_directories(prefix)


if __name__ == "__main__":
    main()
