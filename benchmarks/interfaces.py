"""Every command, notebook, public function and widget, on finished runs whose cache is warm."""

import inspect
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import pandas as pd
import psutil
import yaml
from peers import create_argument_parser

from drm_core import (
    InputError,
    QualitySettings,
    QualityStudy,
    ResultsTable,
    RunComparison,
    Study,
    TranslationSystem,
)
from drm_core.io.text import read_lines
from drm_core.studies.reordering.explorer import widgets
from drm_core.studies.reordering.explorer.explorer import Explorer

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
MOSES_MODELS = {
    "tatoeba-entr": "test200.en",
    "europarl-ende": "test50.en",
    "tatoeba-entr/phrase": "../test200.en",
    "europarl-ende/phrase": "../test50.en",
}
TYPED = {
    "the first": "The people will come back to the city in three days.",
    "a further": "He said that the king of this land had no son, and they went away.",
}


def measure_cpu_seconds():
    """Of this process and all that it started, ended or not."""
    running = sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) + running


def time_call(name, function):
    wall, cpu = time.perf_counter(), measure_cpu_seconds()
    result = function()
    print(
        f"{time.perf_counter() - wall:8.2f} s {measure_cpu_seconds() - cpu:8.2f} CPU s  {name}",
        flush=True,
    )
    return result


def create_command(program, *words, text="", **variables):
    line = [Path(sys.executable).with_name(program), *words]
    options = {"env": os.environ | variables, "stdout": subprocess.DEVNULL, "check": True}
    return partial(subprocess.run, line, input=text.encode(), **options)


def time_commands(data, temporary_directory):
    for words in (["--help"], ["parameters"], ["cache"], ["copy", temporary_directory / "copy"]):
        time_call(f"drm {words[0]}", create_command("drm", *words))
    for name in ("Study", "QualityStudy", "ResultsTable", "RunComparison"):
        time_call(f"import {name}", create_command("python", "-c", f"from drm_core import {name}"))
    compiled = {"NUMBA_CACHE_DIR": str(temporary_directory / "numba")}
    for number, (model, test) in enumerate(MOSES_MODELS.items()):
        directory = data / "moses" / model
        lines = [f"{line}\n" for line in read_lines(directory / test)]
        cases = [("first use, with compilation", 1, "compiling")] * (number == 0)
        cases += [("a new model", 1, model), ("again", 1, model), (test, len(lines), model)]
        for name, count, cache in cases:
            words = "decode", directory / "moses.ini", "--cache-dir", temporary_directory / cache
            function = create_command("drm", *words, text="".join(lines[:count]), **compiled)
            time_call(f"drm decode {model}: {name}", function)


def time_properties(load):
    """Each on a new object, so that none profits from another."""
    kind = type(time_call("loading", load))
    for name, member in inspect.getmembers(kind):
        if isinstance(member, property | cached_property) and not name.startswith("_"):
            with suppress(InputError):  # a run without the ladder has no such table
                time_call(f"{kind.__name__}.{name}", partial(getattr, load(), name))


def time_notebooks(pattern, parameters, temporary_directory):
    (file := temporary_directory / "notebook.yml").write_text(
        yaml.safe_dump(parameters), encoding="utf-8"
    )
    for path in sorted(NOTEBOOKS.glob(f"{pattern}.ipynb")):
        time_call(
            path.name,
            create_command(
                "papermill",
                path,
                temporary_directory / path.name,
                "-f",
                file,
                "--log-level",
                "ERROR",
            ),
        )


def time_tables(run, temporary_directory):
    table, columns = run / "tables/systems.csv", {"intrinsic": "accuracy", "extrinsic": "bleu"}
    options = [word for name, column in columns.items() for word in (f"--{name}", column)]
    time_call(
        "drm analyse",
        create_command(
            "drm", "analyse", table, *options, "--out", temporary_directory / "analysis"
        ),
    )
    time_notebooks("analyse", {"table": str(table), **columns}, temporary_directory)
    time_properties(partial(ResultsTable, table, **columns))
    time_properties(lambda: ResultsTable(table, **columns).analysis)
    time_call(
        "drm compare",
        create_command("drm", "compare", run, "--out", temporary_directory / "comparison"),
    )
    time_notebooks("compare", {"runs": [str(run)]}, temporary_directory)
    time_properties(partial(RunComparison, run))


def time_methods(load, temporary_directory):
    time_call("Study.pairs", partial(load().pairs, "hd", "train"))
    time_call("Study.example", load().example)
    time_call("Study.translations", partial(load().translations, "hd-both"))
    time_call("Study.compare", partial(load().compare, "rich", "curve-5"))
    system = time_call("Study.system", partial(load().system, "rich"))
    time_call("TranslationSystem.save", partial(system.save, temporary_directory / "system"))
    system = time_call(
        "TranslationSystem.load", partial(TranslationSystem.load, temporary_directory / "system")
    )
    for name, text in TYPED.items():
        time_call(f"TranslationSystem.translate: {name} sentence", partial(system.translate, text))
    time_call("Study.export_pairs", partial(load().export_pairs, temporary_directory))
    time_call("Study.with_classifier", partial(load().with_classifier, "mine"))
    ids = pd.concat(
        pd.read_parquet(temporary_directory / f"{split}-hd.parquet") for split in ("tune", "test")
    )
    ids[["id"]].assign(swap=0.5).to_csv(path := temporary_directory / "swaps.csv", index=False)
    time_call("Study.with_probabilities", partial(load().with_probabilities, "mine", path))


def time_widgets(study):
    explorer = time_call("Explorer", partial(Explorer, study))
    panel = time_call("widget: opening", partial(widgets.create_comparison, explorer))
    sentence, _, system = panel.children[1].children
    time_call("widget: another sentence", partial(setattr, sentence, "value", 7))
    other = next(name for name in explorer.systems[1:] if name != system.value)
    time_call("widget: another system", partial(setattr, system, "value", other))
    for name, text in TYPED.items():
        time_call(f"widget: {name} typed sentence", partial(explorer.translate, text, other))


def time_run(run, temporary_directory):
    parameters = yaml.safe_load((run / "params.yml").read_bytes())
    time_call(
        "drm run, again",
        create_command("drm", "run", run / "params.yml", "--out", temporary_directory / "run"),
    )
    print(
        f"report.html has {(temporary_directory / 'run/report.html').stat().st_size / 1e6:.1f} MB"
    )
    if QualitySettings.is_meant_by(parameters):
        time_notebooks("qe-*", parameters, temporary_directory)
        time_properties(partial(QualityStudy.load, **parameters))
        return
    load = partial(Study.load, **parameters)
    time_notebooks("[0-8]-*", parameters, temporary_directory)
    time_call("drm run --dry-run", create_command("drm", "run", run / "params.yml", "--dry-run"))
    translate = create_command("drm", "translate", run, text="\n".join(TYPED.values()))
    for name in ("first use", "again"):
        time_call(f"drm translate: {name}", translate)
    time_notebooks("explore", {"run_folder": str(run)}, temporary_directory)
    time_properties(load)
    time_properties(lambda: load().analysis)
    time_methods(load, temporary_directory)
    time_widgets(load())
    time_tables(run, temporary_directory)


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument(
        "runs",
        type=Path,
        nargs="*",
        help="run directories; without any, the commands that need none",
    )
    options = parser.parse_args()
    for run in options.runs or [None]:
        with tempfile.TemporaryDirectory() as temporary_directory:
            if run:
                print(run)
                time_run(run.absolute(), Path(temporary_directory))
            else:
                time_commands(options.data.absolute(), Path(temporary_directory))


if __name__ == "__main__":
    main()
