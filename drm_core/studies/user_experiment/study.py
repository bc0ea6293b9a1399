"""`drm_core.Experiment`: the user's own function or command, over variants and seeds."""

import json
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from drm_core.experiment.result import ExperimentResult
from drm_core.parameters.base import validate_values
from drm_core.pipeline.context import get_name
from drm_core.pipeline.failures import TaskError
from drm_core.pipeline.function_process import format_result
from drm_core.pipeline.input_files import hash_inputs
from drm_core.pipeline.resources import Resources
from drm_core.pipeline.runner import Runner
from drm_core.pipeline.store import LOG_FIELD
from drm_core.pipeline.tasks import TaskOutput
from drm_core.reporting import result_report
from drm_core.reporting.formats import format_number
from drm_core.reporting.provenance import describe_provenance
from drm_core.reporting.report import Report
from drm_core.studies.result_study import ResultStudy
from drm_core.studies.user_experiment.grid import VariantGrid
from drm_core.studies.user_experiment.settings import ExperimentSettings
from drm_core.studies.user_experiment.variants import Results, VariantSource
from drm_core.systems.user_code import (
    TRANSLATIONS,
    check_scores,
    convert_result,
    create_planner,
    find_import_path,
)
from drm_core.utils.directories import resolve_cache_directory
from drm_core.utils.errors import InputError

_MAX_LISTED_CALLS = 200


class Experiment(ResultStudy):
    """Runs your code for each variant and seed, and analyses its scores. See docs/experiments.md.

    `evaluate` is a function or its import path. The other `parameters` are an experiment file's.
    """

    kind = "experiment"
    parameter_model = ExperimentSettings
    runner: Runner

    def __init__(self, evaluate: Callable[..., Any] | str | None = None, **parameters: Any) -> None:
        self._local_function = None
        if callable(evaluate):
            path, directory = find_import_path(evaluate)
            self._local_function, evaluate = None if path else evaluate, path
            parameters["directory"] = parameters.get("directory") or directory
        settings = validate_values(ExperimentSettings, {"evaluate": evaluate, **parameters})
        if not (settings.evaluate or settings.command or self._local_function):
            raise InputError("Parameters: give `evaluate` or `command`.")
        if self._local_function and (
            settings.component or settings.timeout or settings.scheduler or settings.gpus
        ):
            raise InputError(
                "`component`, `timeout`, `gpus` and `scheduler` need a function in a module of "
                "its own."
            )
        self._directory = settings.directory or Path.cwd()
        inputs = [self._directory / path.expanduser() for path in settings.inputs]
        self.settings = settings.model_copy(update={"directory": self._directory, "inputs": inputs})
        self.runner = Runner(
            resolve_cache_directory(settings.cache_dir), settings.jobs, settings.scheduler
        )
        self.parameters, self.default_name = self.settings.model_dump(mode="json"), "experiment"
        self._variants: VariantSource
        if settings.component:
            from drm_core.studies.user_experiment.built_in import BuiltInVariants  # slow to import

            self._variants = built_in = BuiltInVariants(settings, self.runner)
            self.parameters["study"] = built_in.parameters
        else:
            self._variants = VariantGrid(settings)

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{str(name): value for name, value in values.items()})

    # Running

    @cached_property
    def _plan_call(self) -> Callable[[Mapping[str, Any]], TaskOutput]:
        settings, form = self.settings, self._variants.result_form
        resources = Resources(settings.cores, settings.gpus)
        code = settings.evaluate or settings.command or ""
        return create_planner(
            code, self._directory, settings.inputs, form, settings.timeout, resources
        )

    def _call_in_process(self, seeds: list[int]) -> Results:
        """A function without an import path cannot be hashed, so it is never cached."""
        assert self._local_function and isinstance(self._variants, VariantGrid)
        results: dict[str, list[Mapping[str, Any]]] = {}
        for name, values in self._variants.variants.items():
            results[name] = list(self._results.get(name, []))
            for seed in seeds[len(results[name]) :]:
                text = format_result(self._local_function(**values, seed=seed))
                try:
                    results[name].append(
                        convert_result(json.loads(text), self._variants.result_form)
                    )
                except TaskError as error:
                    raise InputError(f"{name}, seed={seed}: {error}.") from None
        return results

    def _call_all(self, seeds: list[int]) -> Results:
        calls = self._variants.plan_calls(self._plan_call, seeds)
        outputs = list(chain(*calls.values()))
        # One call first, so that a fault that all share costs one.
        self._variants.check_size(self._load_result(outputs[0]), len(outputs))
        self.runner.compute(outputs)
        return {name: list(map(self._load_result, each)) for name, each in calls.items()}

    def _load_result(self, output: TaskOutput) -> dict[str, Any]:
        """A cached result may lack a score that only this analysis names."""
        # Copies, since a memory map holds its file open.
        result = {
            n: np.array(v) if isinstance(v, np.ndarray) else v
            for n, v in self.runner.get(output).items()
        }
        try:
            check_scores(result, self._variants.result_form.metrics)
        except TaskError as error:
            raise InputError(
                f"{get_name(output.task)}: {error}.\n  Log: {self.runner.get(output[LOG_FIELD])}"
            ) from None
        return result

    @cached_property
    def result(self) -> ExperimentResult:
        """Running adds seeds until the interval is narrow enough, wherever the interval lies."""
        self.check_inputs()
        settings, self.seeds = self.settings, self.settings.list_seeds()
        self._results: Results = {}
        while True:
            self._results = (self._call_in_process if self._local_function else self._call_all)(
                self.seeds
            )
            result, count = self._variants.build_result(self._results), len(self.seeds)
            ratio = result_report.measure_answer_width(result) / (settings.precision or math.inf)
            if not ratio > 1 or count >= settings.max_seeds:
                return result
            count = min(math.ceil(count * min(ratio**2, 2)), settings.max_seeds)
            self.seeds = settings.list_seeds(count)

    @property
    def table(self) -> pd.DataFrame:
        """results.csv: a row for each variant and seed, with the mean of every score."""
        means = self.result.tabulate_runs().drop(columns=["system", "run"])
        rows = [
            {"system": name, "seed": seed}
            | self._variants.get_parameters(name)
            | {
                key: np.mean(value)
                for key, value in result.items()
                if key != TRANSLATIONS and key not in ("system", "seed")
            }
            for name, results in self._results.items()
            for seed, result in zip(self.seeds, results, strict=True)
        ]
        return pd.DataFrame(rows).assign(**means)

    def run(self, out: str | Path | None = None, overwrite: bool = False) -> str:
        """Write the run directory `out`, by default under outputs/, and return the findings."""
        from drm_core.studies.execution import run_study

        name = Path(self.origin).stem if self.origin else self.default_name
        return run_study(self, Path(out or Path("outputs", name)).expanduser(), overwrite)

    # The study interface

    def hash_inputs(self) -> dict[str, str]:
        """The data, and not the code, so that a run after an edit may replace the earlier one."""
        files = hash_inputs(self.settings.inputs, self._directory)
        return self._variants.hash_inputs() | ({"inputs": files.digest} if files.digests else {})

    def list_input_paths(self) -> list[Path]:
        """The working directory may hold the output directory, or be it."""
        return [path for path in super().list_input_paths() if path != self._directory]

    def _check_inputs(self) -> None:
        self._variants.check_inputs()
        if not self._local_function:
            self._variants.plan_calls(self._plan_call, self.settings.list_seeds()[:1])

    def compute(self) -> None:
        if self._local_function:
            raise InputError(
                "A report must be repeatable, so move the function into a module, and import it."
            )
        _ = self.result

    def describe_plan(self) -> str:
        settings = self.settings
        tasks = [
            o.task
            for o in chain(
                *self._variants.plan_calls(self._plan_call, settings.list_seeds()).values()
            )
        ]
        missing = self.runner.find_missing(tasks)
        count = sum(task.key in missing for task in tasks)
        lines = [f"{len(tasks):,} tasks: {len(tasks) - count:,} cached, {count:,} to run."]
        lines += [
            f"  {'to run' if t.key in missing else 'cached'}  {get_name(t)}"
            for t in tasks[:_MAX_LISTED_CALLS]
        ]
        if len(tasks) > _MAX_LISTED_CALLS:
            lines.append(f"  and {len(tasks) - _MAX_LISTED_CALLS:,} more")
        if settings.precision:
            lines.append(f"`precision` may add seeds, up to {settings.max_seeds}.")
        return "\n".join(lines)

    @property
    def notes(self) -> list[str]:
        """What was run, and whether it reached `precision`."""
        if "result" not in vars(self):
            return []
        result, count, settings = self.result, len(self.seeds), self.settings
        notes = [
            f"drm ran {len(result.names):,} variants, "
            f"each with {count:,} seed{'s' if count > 1 else ''}."
        ]
        if settings.precision:
            width = result_report.measure_answer_width(result)
            text = (
                f"The answer's interval is {format_number(width)} wide, and `precision` is "
                f"{settings.precision:g}."
            )
            if not width <= settings.precision:
                text += (
                    " `max_seeds` stopped it. More seeds narrow only their own noise, and not that "
                    f"of the {result.terms.segments} or the scatter of the {result.terms.points}."
                )
            notes.append(text)
        return notes + self._variants.describe_scores(result)

    def build_report(self) -> Report:
        report = result_report.build_report(self.result)
        parameters = {name: value for name, value in self.parameters.items() if name != "directory"}
        return report._replace(
            data_name=self.settings.evaluate
            or Path(next((a for a in self.settings.command or [] if "." in a), "a command")).name,
            setting=" ".join([*self.notes, report.setting]).strip(),
            tables={**report.tables, "results": self.table},
            provenance=describe_provenance(parameters, {}),
        )

    def build_files(self) -> dict[str, str]:
        return self._variants.build_files(self._results)
