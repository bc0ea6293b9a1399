"""`drm run`."""

from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer
from typer.core import TyperCommand

from drm_core.cli.console import Overwrite, exit_on_error, print_text, run_and_print
from drm_core.utils.errors import InputError

if TYPE_CHECKING:
    from drm_core.studies.base import BaseStudy

MAX_RUNS = 1000
_TWO_VALUE_OPTIONS = ("-p", "--parameter", "--sweep")


class RunCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """typer has no repeated option of two values, so `-p A B` is read as `-p A -p B`."""
        expanded, remaining = [], iter(args)
        for word in remaining:
            has_two_values = word in _TWO_VALUE_OPTIONS
            expanded += [word, next(remaining, ""), word] if has_two_values else [word]
            expanded += islice(remaining, has_two_values)
        return super().parse_args(ctx, expanded)


def run_studies(
    studies: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[STUDY]...",
            help="YAML files, or bundled names such as demo, europarl, en-tr and qe-demo.",
        ),
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(help="Your source text; or a TSV, TMX or OPUS zip with both sides."),
    ] = None,
    target: Annotated[Path | None, typer.Option(help="Its translation, line by line.")] = None,
    parameters: Annotated[
        list[str] | None,
        typer.Option(
            "--parameter",
            "-p",
            metavar="NAME VALUE",
            help="Set a parameter. `drm parameters` lists them.",
        ),
    ] = None,
    sweeps: Annotated[
        list[str] | None,
        typer.Option(
            "--sweep",
            metavar="NAME VALUES",
            help="Run once for each value, as in `--sweep seed 1,2,3`, then compare the runs.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The output directory. [default: outputs/STUDY]")
    ] = None,
    overwrite: Overwrite = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Print what the run would download, read and cost."),
    ] = False,
) -> None:
    """Run studies and write their reports."""
    from drm_core.io.downloads import forbid_downloads

    overrides: dict[str, Any] = _pair_values(parameters, "-p")
    overrides |= {name: path for name, path in (("source", source), ("target", target)) if path}
    swept = _pair_values(sweeps, "--sweep")
    with exit_on_error(), forbid_downloads(dry_run):
        if not (studies or overrides or swept):
            raise InputError("Name a study, as in `drm run demo`, or give --source and --target.")
        runs = _load_runs(studies or [""], overrides, swept, overwrite)
        root = (out or Path("outputs")).expanduser()
        is_single = out and len(runs) == 1 and not swept
        plan = {root if is_single else root / name: study for name, (_, study) in runs.items()}
        if dry_run:
            for directory, study in plan.items():
                print_text(f"{_describe_plan(study)}\n\nOutput directory: {directory}\n")
            return
        names = dict.fromkeys(name for name, _ in runs.values())
        comparison_name = "comparison" if out else "-".join([*names, *swept, "comparison"])
        comparison_directory = root / comparison_name if swept else None
        if len(plan) > 1 or swept:
            _check_plan(plan, comparison_directory, overwrite)
        for directory, study in plan.items():
            run_and_print(study, directory, overwrite)
        if comparison_directory:
            _compare_runs(plan, comparison_directory, overwrite)


def _describe_plan(study: BaseStudy) -> str:
    from drm_core.io.downloads import list_downloads

    plans = []
    names = list_downloads(study.list_loaders())
    names = names or list_downloads([lambda: plans.append(study.describe_plan())])
    lines = [f"Downloads {name}" for name in names]
    return "\n".join(plans or [*lines, "The cost is not known before the download."])


def _pair_values(words: list[str] | None, option: str) -> dict[str, str]:
    names, values = (words or [])[::2], (words or [])[1::2]
    if len(names) != len(values):
        raise typer.BadParameter(f"write it as {option} NAME VALUE")
    return dict(zip(names, values, strict=True))


def _expand_sweeps(swept: dict[str, str]) -> dict[str, dict[str, Any]]:
    """Map a directory name's suffix to its values, for each combination of the swept values."""
    from drm_core.parameters.text import parse_collection

    axes, run_count = [], 1
    for name, text in swept.items():
        values = parse_collection(name, f"[{text}]")
        if len(values) == 1 and isinstance(values[0], list):  # written as [1, 2, 3]
            values = values[0]
        if not values or len(set(map(str, values))) < len(values):
            raise InputError(f"--sweep {name} needs distinct values, such as 1,2,3, not {text!r}.")
        labels = [str(value) for value in values]
        if any(quote(label, safe="+") != label or len(label) > 40 for label in labels):
            labels = [str(number) for number in range(1, len(values) + 1)]  # paths, lists
        axes.append([(f"-{name}-{label}", v) for label, v in zip(labels, values, strict=True)])
        run_count *= len(values)
    if run_count > MAX_RUNS:
        raise InputError(f"The sweep has {run_count:,} runs; the limit is {MAX_RUNS:,}.")
    return {
        "".join(suffix for suffix, _ in point): dict(zip(swept, (v for _, v in point), strict=True))
        for point in product(*axes)
    }


def _load_runs(
    origins: list[str], overrides: dict[str, Any], swept: dict[str, str], overwrite: bool
) -> dict[str, tuple[str, BaseStudy]]:
    """Map each run's directory name to its study's name and the loaded study."""
    from drm_core.reporting.run_record import PARAMETERS_FILE
    from drm_core.studies.registry import create_study
    from drm_core.studies.stored_runs import load_with_overrides

    if names := sorted(swept.keys() & overrides.keys()):
        raise InputError(f"Parameter `{names[0]}` is both set and swept. Remove one of the two.")
    runs = {}
    for origin, (suffix, values) in product(origins, _expand_sweeps(swept).items()):
        study = load_with_overrides(create_study, origin, overrides | values, overwrite, swept)
        path = Path(origin).expanduser()
        name = path.resolve().parent.name if path.name == PARAMETERS_FILE else path.stem
        name = name or study.default_name
        if name + suffix in runs:
            raise InputError(
                f"Two studies are named {name}, and would share one output directory. "
                "Rename one, or run them separately with --out."
            )
        runs[name + suffix] = name, study
    return runs


def _check_plan(
    plan: dict[Path, BaseStudy], comparison_directory: Path | None, overwrite: bool
) -> None:
    """Check every step now, so that an error in the last does not wait for the first to finish."""
    from drm_core.reporting.run_directory import check_input_paths
    from drm_core.reporting.run_record import RunRecord, hash_compared_runs
    from drm_core.studies.execution import check_output_directory, check_run
    from drm_core.studies.registry import list_comparable_runs

    records = {path: check_run(study, path, overwrite) for path, study in plan.items()}
    input_paths = {path for study in plan.values() for path in study.list_input_paths()}
    for directory in plan:  # one run may read the files of another
        check_input_paths(directory, input_paths)
    if comparison_directory and (directories := list_comparable_runs(plan)):
        from drm_core import RunComparison

        inputs = {path.resolve().name: records[path].inputs for path in directories}
        record = RunRecord(kind=RunComparison.kind, inputs=hash_compared_runs(inputs))
        parameters = {"runs": [str(path.resolve()) for path in directories]}
        check_output_directory(comparison_directory, record, parameters, input_paths, overwrite)
    for study in plan.values():
        study.check_inputs()


def _compare_runs(plan: dict[Path, BaseStudy], directory: Path, overwrite: bool) -> None:
    from drm_core.studies.registry import create_comparison

    if comparison := create_comparison(plan):
        run_and_print(comparison, directory, overwrite)
    else:
        print_text("\nNo comparison was written: only reordering studies can be compared.")
