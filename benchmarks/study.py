"""A whole `drm run`, with all its processes. Give an empty --cache for a cold run."""

import contextlib
import resource
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import yaml
from peers import create_argument_parser, format_speedup, get_entr_parameters

from drm_core.io.text import read_lines

MOSES_ENTR_S = 57 * 905


def write_enfr_corpus(data, directory, pairs):
    """The paper's size, or the first lines of it, with 2,000 tuning and 1,000 test sentences."""
    parameters = {"parser": "spacy", "tune_size": 2000, "test_size": 1000}
    for side, language in (("source", "en"), ("target", "fr")):
        lines = read_lines(data / f"parallel/europarl-enfr/corpus.{language}.gz")[:pairs]
        path = directory / f"corpus.{language}"
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        parameters[side] = str(path)
    return parameters


def get_quality_parameters(data, source, target):
    treebanks = {"en": "en-gum", "fr": "fr-sequoia"}
    parameters = {"segments": str(data / f"qe/{source}-{target}/segments.tsv")}
    for side, language in (("source", source), ("target", target)):
        parameters[side] = str(data / f"parallel/europarl-enfr/corpus.{language}.gz")
        parameters[f"{side}_treebank"] = str(data / "treebanks" / treebanks[language])
    return parameters


def measure_temporary_bytes(process):
    """The size of the process's open files that have no name. Linux only."""
    states = [path.stat() for path in Path(f"/proc/{process.pid}/fd").iterdir()]
    return sum(state.st_size for state in states if state.st_nlink == 0)


def measure_command(command):
    """Wall and CPU seconds, and the peak GB of memory (shared pages once) and temporary files."""
    start, peak, temporary = time.perf_counter(), 0, 0
    with psutil.Popen(command) as process:
        while process.returncode is None:
            with contextlib.suppress(psutil.NoSuchProcess, FileNotFoundError):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
                temporary = max(temporary, sum(map(measure_temporary_bytes, family)))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(5)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return time.perf_counter() - start, cpu, peak / 1e9, temporary / 1e9


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("corpus", choices=["en-tr", "tatoeba", "en-fr", "qe-en-fr", "qe-fr-en"])
    parser.add_argument("--pairs", type=int, default=200_000, help="of en-fr")
    parser.add_argument("--runs", type=int, default=3, help="tuning runs")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--decoder", default="hiero")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    parameters = {"tuning_runs": options.runs, "decoder": options.decoder}
    if options.corpus == "en-tr":
        parameters |= get_entr_parameters(options.data)
    elif options.corpus == "tatoeba":
        corpus = options.data.absolute() / "parallel/tatoeba-entr/corpus"
        parameters |= {"source": f"{corpus}.en.gz", "target": f"{corpus}.tr.gz", "parser": "spacy"}
    elif options.corpus == "en-fr":
        parameters |= write_enfr_corpus(options.data, options.out.absolute(), options.pairs)
    else:
        parameters = get_quality_parameters(options.data.absolute(), *options.corpus.split("-")[1:])
    study = options.out / "study.yml"
    study.write_text(yaml.safe_dump(parameters | {"cache_dir": str(options.cache)}))

    wall, cpu, peak, temporary = measure_command(
        [Path(sys.executable).with_name("drm"), "run", study, "--out", options.out, "--overwrite"]
    )
    print(pd.read_csv(options.out / "tables/timings.csv").to_string(index=False))
    print(f"{wall:.0f} s, {cpu:.0f} CPU s ({cpu / wall:.2f} cores busy)")
    print(f"Peak: {peak:.2f} GB of memory and {temporary:.2f} GB of temporary files")
    if options.corpus == "en-tr":
        print(format_speedup(cpu, MOSES_ENTR_S))


if __name__ == "__main__":
    main()
