"""Timing helpers, and the calibration that scales other tools' recorded times to this machine."""

import argparse
import random
import time
import zlib
from functools import cache
from pathlib import Path

CALIBRATION_S = 0.42  # zlib's CPU time on the machine where the peers were timed


@cache
def measure_machine_factor():
    """Return this machine's CPU time relative to the machine where the peers were timed."""
    data = bytes(random.Random(0).choices(range(32, 64), k=20_000_000))
    factor = measure_cpu_time(lambda: zlib.compress(data, 6))[0] / CALIBRATION_S
    print(f"Calibration {factor * CALIBRATION_S:.3f} s: peers' times are scaled by {factor:.2f}.")
    return factor


def measure_cpu_time(function, repeats=3):
    """Return the minimum CPU seconds of `repeats` calls, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return min(times), result


def format_speedup(seconds, peer_seconds, scale=True):
    peer_seconds *= measure_machine_factor() if scale else 1
    return (
        f"{seconds:.2f} CPU s against {peer_seconds:.2f}: {peer_seconds / seconds:.1f} times faster"
    )


def create_argument_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data", type=Path, help="the reference data, with moses/, parallel/ and so on"
    )
    return parser


def get_entr_parameters(data):
    """Return the study parameters for the English-Turkish splits that Moses was timed on."""
    directory = data.absolute() / "moses/tatoeba-entr"
    files = {
        f"{prefix}{side}": str(directory / f"{name}.{language}")
        for prefix, name in (("", "train"), ("tune_", "tune"), ("test_", "test"))
        for side, language in (("source", "en"), ("target", "tr"))
    }
    return files | {"tokenized": True, "parser": "spacy"}
