"""Time `drm analyse` on a million rows, and the statistics at the size of a large study.

    python benchmarks/analyse.py [segments checkpoints seeds parquet jsonl statistics]

A table must take at most 30 s and 2 GB. CPU time and memory include the notebook's kernel.
"""

import argparse
import contextlib
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from peers import measure_cpu_time

TABLES = {  # the file's suffix, the sizes of its key columns, and the options
    "segments": ("csv", {"system": 50, "seed": 2, "segment": 10_000}, ["--segment", "segment"]),
    "checkpoints": ("csv", {"system": 20, "seed": 5, "step": 10_000}, ["--step", "step"]),
    "seeds": ("csv", {"system": 300, "seed": 100}, []),
    "parquet": ("parquet", {"system": 1000, "segment": 1000}, ["--segment", "segment"]),
    "jsonl": ("jsonl", {"system": 10, "segment": 100_000}, ["--segment", "segment"]),
}


def write_table(path, sizes):
    indices = np.indices(sizes.values()).reshape(len(sizes), -1)
    table = pd.DataFrame(dict(zip(sizes, indices, strict=True)))
    noise = np.random.default_rng(0).normal(size=(2, len(table)))
    table["loss"] = (3 - table["system"] / sizes["system"] + 0.1 * noise[0]).round(5)
    table["comet"] = (1 - 0.1 * table["loss"] + 0.1 * noise[1]).round(5)
    table["system"] = "model-" + table["system"].astype(str)
    if path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        (table.to_parquet if path.suffix == ".parquet" else table.to_csv)(path, index=False)
    return len(table)


def time_command(name):
    suffix, sizes, options = TABLES[name]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, f"table.{suffix}")
        row_count = write_table(path, sizes)
        command = [Path(sys.executable).with_name("drm"), "analyse", path, *options]
        command += ["--intrinsic", "loss", "--extrinsic", "comet", "--out", path.parent / "out"]
        before, start, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.2)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode:
        sys.exit(f"{name}: the command failed.")
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(
        f"{name}, {row_count:,} rows: {seconds:.1f} CPU s, {time.monotonic() - start:.1f} s, "
        f"{peak / 1e6:,.0f} MB",
        flush=True,
    )


def time_statistics():
    """32 systems, 3 runs, 24,000 segments, 18 statistics; adjacent systems differ on 8 %."""
    from drm_core.statistics.analysis import Analysis
    from drm_core.statistics.resampling import resample_scores
    from drm_core.statistics.significance import compute_randomisation_p

    def compute_ratio(totals):
        return totals[..., 0] / totals[..., 1]

    rng = np.random.default_rng(0)
    statistics = np.tile(rng.integers(5, 40, (3, 24_000, 18), np.int16), (32, 1, 1, 1))
    for system in statistics:
        is_changed = rng.random(24_000) < 0.04
        system[:, is_changed] += rng.integers(-4, 5, (3, is_changed.sum(), 18), np.int16)
    seconds, scores = measure_cpu_time(lambda: resample_scores(statistics, compute_ratio, 1), 1)
    print(f"Bootstrap: {seconds:.2f} CPU s")
    arguments = statistics, statistics[0], compute_ratio, 1
    seconds, _ = measure_cpu_time(lambda: compute_randomisation_p(*arguments), 1)
    print(f"Randomisation tests: {seconds:.2f} CPU s")
    intrinsic = dict.fromkeys("ab", scores.select_systems(slice(18)))
    extrinsic = dict.fromkeys("cde", scores.select_systems(slice(14, 32)))
    analysis = Analysis(np.arange(18), np.arange(18) // 9, intrinsic, extrinsic)
    seconds, _ = measure_cpu_time(analysis.collect_tables, 1)
    print(f"The paper's analysis, 2 by 3 metrics: {seconds:.2f} CPU s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", choices=[*TABLES, "statistics"])
    for case in parser.parse_args().cases or [*TABLES, "statistics"]:
        time_statistics() if case == "statistics" else time_command(case)


if __name__ == "__main__":
    main()
