"""Simulate the comparisons with a baseline, whole documents and plans of `drm analyse`.

    python benchmarks/table_calibration.py [--trials N]

The exit status is 1 if a target of calibration.py is missed.
"""

import argparse
import sys

from calibration import missed, print_result  # this also puts tests/ on the path
from table_simulations import COMPARISONS, PLANS


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=1000)
    trial_count = parser.parse_args().trials
    for name, case in COMPARISONS.items():
        print_result(name, **case.measure_errors(trial_count))
        if case.document_size > 1:
            print_result(f"slope, {name}", **case.measure_slope_errors(trial_count))
    for name, (pilot, design) in PLANS.items():
        print_result(name, power=pilot.measure_power(design, trial_count))
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
