"""The parameters of a user's own experiment."""

import json
import math
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from drm_core.experiment.result import MAX_SYSTEMS, MIN_SYSTEMS
from drm_core.experiment.table.options import NameList, TextMapping
from drm_core.experiment.table.outputs import MAX_RUNS
from drm_core.parameters.base import Count, Directory, ImportName, Natural, wrap_in_list
from drm_core.parameters.text import StudyLoader, parse_collection

MAX_TASKS = 100_000
_RESERVED_NAMES = "seed", "output", "system"


def _convert_values(value: Any) -> Any:
    """Read `-p` text as YAML, and tuples, ranges and NumPy values as JSON values."""
    if isinstance(value, str):
        return parse_collection("variants", value, StudyLoader)

    def convert_object(item: Any) -> Any:
        if not (isinstance(item, range | Path) or hasattr(item, "tolist")):
            raise ValueError(f"{item!r} is not a JSON value. Pass its name, or put it in quotes")
        return (
            str(item)
            if isinstance(item, Path)
            else [*item]
            if isinstance(item, range)
            else item.tolist()
        )

    return json.loads(json.dumps(value, default=convert_object))


def _convert_command(value: Any) -> Any:
    if isinstance(value, str):
        raise ValueError('expected a list of arguments, such as [python, train.py, "{output}"]')
    for argument in value if isinstance(value, list | tuple) else ():
        if isinstance(argument, dict):  # YAML reads an unquoted {seed} as a mapping
            raise ValueError(f'put "{{{next(iter(argument), "")}}}" in quotes')
        if not isinstance(argument, str | int | Path) or isinstance(argument, bool):
            raise ValueError(f"put {argument!r} in quotes, so that it stays as you typed it")
    return list(map(str, value)) if isinstance(value, list | tuple) else value


def _format_value(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


Grid = dict[str, JsonValue]


class ExperimentSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    evaluate: ImportName | None = Field(None, title="What to run")
    """Your function, as `module:function`. It gets a variant's parameters and `seed`."""
    command: Annotated[list[str], BeforeValidator(_convert_command), Field(min_length=1)] | None = (
        None
    )
    """In place of `evaluate`, a program and its arguments. `{name}` stands for a variant's
    parameter, `{seed}` for the seed, and `{output}` for the file to write the scores to."""
    variants: Annotated[Grid | list[Grid], BeforeValidator(_convert_values)] | None = None
    """A mapping from each parameter to its values, for every combination; or a list with a mapping
    for each variant. At most 1,000 variants."""
    component: Literal["classifier", "parser", "data"] | None = None
    """In place of `variants`, a [built-in component](experiments.md#your-own-translation-system).
    Your code then gets each variant's text in the directory `data`, and returns translations."""
    study: str | Grid | None = None
    """For `component`: the corpus and the other parameters, as a mapping, a study file or a bundled
    study's name."""
    seeds: (
        Count | Annotated[list[Natural], BeforeValidator(_convert_values), Field(min_length=1)]
    ) = 3
    """How often each variant runs, with the seeds 1, 2 and so on; or a list of seeds."""
    precision: Annotated[float, Field(gt=0)] | None = None
    """Add seeds until the answer's 95 % interval is no wider than this, in the slope's units."""
    max_seeds: Annotated[Count, Field(le=MAX_RUNS)] = 30
    """The most seeds that `precision` may reach."""
    inputs: Annotated[list[Path], BeforeValidator(wrap_in_list)] = []
    """The files and directories that your code reads, so that changing one repeats the work."""
    directory: Directory | None = None
    """Where your code runs, and where its relative paths start. By default the experiment file's
    directory if that holds the code, and otherwise the working directory."""

    intrinsic: NameList = Field([], title="What to analyse")
    """The component's scores: names in your results, or numeric parameters of the variants. Without
    any, the variants are compared with `baseline`."""
    extrinsic: NameList = []
    """The system's scores. The answer is about the first of each kind."""
    lower_is_better: NameList = []
    """The scores whose lower values are better, unless [their names are
    known](analyse.md#say-what-a-score-is)."""
    higher_is_better: NameList = []
    """The scores whose higher values are better, likewise."""
    baseline: str | None = None
    """The variant that the others are compared with, such as `rank=2`; by default the first."""
    scale: Literal["auto", "linear", "log"] = "auto"
    """The intrinsic score's scale in the fit."""
    label: TextMapping = {}
    """A mapping from scores to their names in the report."""
    unit: TextMapping = {}
    """A mapping from scores to their units."""
    gain: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """Report how many seeds and test items detect this gain in the extrinsic score."""

    timeout: Annotated[float, Field(gt=0)] | None = Field(None, title="Resources")
    """The seconds after which one call is killed and counts as failed."""
    cores: Count = 1
    """The cores that one call uses."""
    gpus: Natural = 0
    """The GPUs that one call uses. It sees only those."""
    jobs: Count | None = None
    """The local cores to use; by default all."""
    scheduler: str | None = None
    """The address of a Dask scheduler; see [clusters](clusters.md)."""
    cache_dir: Directory | None = None
    """Where results are kept; see [the cache](usage.md#the-cache)."""

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.evaluate and self.command:
            raise ValueError("give `evaluate` or `command`, not both")
        if (self.variants is None) == (self.component is None):
            raise ValueError("give either `variants` or `component`")
        if (self.study is None) != (self.component is None):
            raise ValueError("give `component` and `study` together")
        count = self.seeds if isinstance(self.seeds, int) else len(self.seeds)
        if count > MAX_RUNS or len(set(self.list_seeds())) < count:
            raise ValueError(f"`seeds` must be at most {MAX_RUNS:,} distinct numbers")
        if self.precision and count < 2:
            raise ValueError("`precision` needs at least two `seeds` to start from")
        if not self.component:
            self._check_variants(max(count, self.max_seeds) if self.precision else count)
        elif names := sorted(self._list_changed() & _TABLE_PARAMETERS):
            raise ValueError(
                f"`{names[0]}` does not apply with `component`, whose scores are built in"
            )
        return self

    def _list_changed(self) -> set[str]:
        return set(self.model_dump(exclude_defaults=True))

    def _check_variants(self, seed_count: int) -> None:
        if not self.extrinsic:
            raise ValueError("name an `extrinsic` score")
        count = len(self.variants or [])
        if isinstance(self.variants, dict):
            count = math.prod(len(v) if isinstance(v, list) else 1 for v in self.variants.values())
        minimum = MIN_SYSTEMS if self.intrinsic else 2
        if not minimum <= count <= MAX_SYSTEMS or count * seed_count > MAX_TASKS:
            raise ValueError(
                f"there are {count:,} variants, where the analysis takes from {minimum} to "
                f"{MAX_SYSTEMS:,}, and at most {MAX_TASKS:,} calls over all seeds"
            )
        variants = self.list_variants()
        if len(variants) < count:
            raise ValueError("two of the `variants` are the same")
        if names := [n for n in _RESERVED_NAMES if any(n in each for each in variants.values())]:
            raise ValueError(f"`variants` cannot have the reserved parameter `{names[0]}`")
        if self.baseline and self.baseline not in variants:
            raise ValueError(
                f"`baseline` must be a variant's name, such as {next(iter(variants))!r}"
            )

    def list_seeds(self, count: int = 0) -> list[int]:
        """Return `seeds`, continued with consecutive numbers to `count` of them."""
        seeds = list(range(1, self.seeds + 1)) if isinstance(self.seeds, int) else self.seeds
        return seeds + list(range(max(seeds) + 1, max(seeds) + 1 + count - len(seeds)))

    def list_variants(self) -> dict[str, Grid]:
        """Map each variant's name, which has the parameters that vary, to all its parameters."""
        variants = self.variants or []
        if isinstance(variants, dict):
            axes = (value if isinstance(value, list) else [value] for value in variants.values())
            variants = [dict(zip(variants, point, strict=True)) for point in product(*axes)]
        texts = [
            [f"{name}={_format_value(value)}" for name, value in each.items()] for each in variants
        ]
        shared = set.intersection(*map(set, texts))
        names = (
            ", ".join(text for text in each if text not in shared) or "default" for each in texts
        )
        return dict(zip(names, variants, strict=True))


_TABLE_PARAMETERS = {
    "intrinsic",
    "extrinsic",
    "lower_is_better",
    "higher_is_better",
    "baseline",
    "scale",
    "label",
    "unit",
}
