"""The validated options of a results table's analysis."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError

from drm_core.io.table_formats import normalise_heading
from drm_core.metrics.registry import METRICS
from drm_core.utils.errors import InputError

Names = str | Sequence[str] | None


def _wrap_in_list(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str | Path) else value


def resolve_path(path: str | Path) -> Path:
    return Path(path).expanduser().absolute()


_NameList = Annotated[
    list[str], BeforeValidator(_wrap_in_list), AfterValidator(lambda v: list(dict.fromkeys(v)))
]
_PathList = Annotated[
    list[Annotated[Path, AfterValidator(resolve_path)]], BeforeValidator(_wrap_in_list)
]


class TableOptions(BaseModel, frozen=True, coerce_numbers_to_str=True):
    intrinsic: _NameList
    extrinsic: _NameList
    system: str | None
    group: str | None
    lower_is_better: _NameList
    absolute: bool
    encoding: str
    seed: str | None
    step: str | None
    segment: str | None
    higher_is_better: _NameList
    exclude: _NameList
    keep: _NameList
    baseline: str | None
    reference: _PathList
    metric: _NameList
    tokenized: bool
    document: str | None
    scale: Literal["auto", "linear", "log"]
    language: str | None
    bleu_tokenizer: str | None

    @property
    def key_columns(self) -> list[str]:
        names = self.system, self.group, self.seed, self.step, self.segment, self.document
        return [name for name in names if name]

    @property
    def scored_metrics(self) -> list[str]:
        """The metrics that drm computes from the translations."""
        defaults = [name for name, metric in METRICS.items() if not metric.is_exploratory]
        return ([name.lower() for name in self.metric] or defaults) if self.reference else []

    @property
    def numeric_columns(self) -> list[str]:
        return self.intrinsic + ([] if self.reference else self.extrinsic)


def _check_reference_options(options: TableOptions) -> None:
    if not options.reference:
        if options.metric or options.tokenized or options.language or options.bleu_tokenizer:
            raise InputError(
                "--metric, --tokenized, --language and --bleu-tokenizer apply only with "
                "--reference."
            )
        return
    if len(options.extrinsic) > 1 or options.segment:
        raise InputError(
            "With --reference, --extrinsic is one column of paths to translations, and their "
            "lines are the segments, so omit --segment."
        )
    for name in options.scored_metrics:
        if name not in METRICS:
            raise InputError(f"--metric is one of {list(METRICS)}, not {name!r}.")
        if name in options.intrinsic:
            raise InputError(f"{name!r} is both a column and a --metric. Rename the column.")


def create_options(**values: Any) -> TableOptions:
    try:
        options = TableOptions(**values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        expected = {"absolute": "true or false", "tokenized": "true or false"}
        expected |= {"reference": "a file or a list of files", "scale": "auto, linear or log"}
        is_list = TableOptions.model_fields[name].annotation == list[str]
        kind = expected.get(name, "a name" + " or a list of names" * is_list)
        raise InputError(f"`{name}` is {kind}, not {values[name]!r}.") from None
    if not (options.intrinsic and options.extrinsic):
        raise InputError("Name an `intrinsic` and an `extrinsic` column.")
    used = [*map(normalise_heading, options.intrinsic + options.extrinsic)]
    # The step may be a predictor, and one column may name both the systems and their runs.
    used += {*map(normalise_heading, filter(None, [options.system, options.seed, options.segment]))}
    for name in used:
        if used.count(name) > 1:
            raise InputError(f"The column {name!r} has two roles. Name different columns.")
    _check_reference_options(options)
    return options
