"""Simulate the comparisons with a baseline, whole documents and plans of `drm analyse`.

    python benchmarks/table_calibration.py [--trials N]

The exit status is 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from table_simulations import COMPARISONS, PLANS

TARGETS = {
    "false_findings": (0, 0.07),
    "coverage": (0.9, 1),
    "joint_coverage": (0.9, 1),
    "power": (0.7, 0.9),
}


def check_figures(name, figures):
    misses = [
        key for key, value in figures.items() if not TARGETS[key][0] <= value <= TARGETS[key][1]
    ]
    listed = ", ".join(f"{key} {value:.3f}" for key, value in figures.items())
    print(f"{name}: {listed}{f' (MISSED: {misses})' if misses else ''}", flush=True)
    return not misses


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=1000)
    count = parser.parse_args().trials
    results = [
        check_figures(name, case.measure_errors(count)) for name, case in COMPARISONS.items()
    ]
    results += [
        check_figures(f"slope, {name}", case.measure_slope_errors(count))
        for name, case in COMPARISONS.items()
        if case.document_size > 1
    ]
    results += [
        check_figures(name, {"power": pilot.measure_power(design, count)})
        for name, (pilot, design) in PLANS.items()
    ]
    sys.exit(not all(results))
