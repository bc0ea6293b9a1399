"""drm's own cost for each task of a user's experiment, whose function does almost nothing."""

import argparse
import sys
import tempfile
from pathlib import Path

import yaml
from study import measure_command

FUNCTION = """
import random

def evaluate(size, seed):
    return {"score": size + random.Random(f"{size} {seed}").gauss(0, 10)}
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variants", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "noisy_line.py").write_text(FUNCTION)
        parameters = {
            "evaluate": "noisy_line:evaluate",
            "variants": {"size": list(range(options.variants))},
            "seeds": options.seeds,
            "intrinsic": "size",
            "extrinsic": "score",
            "cache_dir": str(directory / "cache"),
        }
        (path := directory / "experiment.yml").write_text(yaml.safe_dump(parameters))
        command = [Path(sys.executable).with_name("drm"), "run", path, "--out", directory / "run"]
        _, cpu, peak, _ = measure_command(command)
    count = options.variants * options.seeds
    print(f"{count:,} tasks: {1000 * cpu / count:.1f} CPU ms each with the report, {peak:.2f} GB")


if __name__ == "__main__":
    main()
