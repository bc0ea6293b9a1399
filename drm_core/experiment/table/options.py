"""The validated options of a results table's analysis."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from drm_core.experiment.scorers import BERTSCORE, ScorerSettings, check_scorers, get_scorer_name
from drm_core.io.table_formats import normalise_heading
from drm_core.nlp.metrics.registry import METRICS
from drm_core.parameters.base import Device, describe_unknown_parameter, resolve_path, wrap_in_list
from drm_core.utils.errors import InputError

Names = str | Sequence[str] | None
_REFERENCE_OPTIONS = "metric source tokenized language bleu_tokenizer"
_EXPECTED_VALUES = {
    "device": "cpu, cuda, cuda:1 or mps",
    "bertscore_layer": "a positive whole number",
    "absolute": "true or false",
    "tokenized": "true or false",
    "reference": "a file or a list of files",
    "scale": "auto, linear or log",
    "gain": "a positive number",
    "label": "COLUMN=NAME, or a mapping from columns to names",
    "unit": "COLUMN=UNIT, or a mapping from columns to units",
}


def _parse_assignments(value: Any) -> Any:
    items = wrap_in_list(value)
    if isinstance(items, list | tuple):
        return dict(str(item).partition("=")[::2] for item in items)
    return items


NameList = Annotated[
    list[str], BeforeValidator(wrap_in_list), AfterValidator(lambda v: list(dict.fromkeys(v)))
]
_PathList = Annotated[
    list[Annotated[Path, AfterValidator(resolve_path)]], BeforeValidator(wrap_in_list)
]
TextMapping = Annotated[
    dict[str, Annotated[str, Field(pattern=r"\S")]], BeforeValidator(_parse_assignments)
]


class TableOptions(ScorerSettings, BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    table: Path | str  # the file, or the name of a table that has none
    intrinsic: NameList = []
    extrinsic: NameList = []
    system: str | None = None
    group: str | None = None
    lower_is_better: NameList = []
    absolute: bool = False
    encoding: str = "utf-8"
    seed: str | None = None
    step: str | None = None
    segment: str | None = None
    higher_is_better: NameList = []
    exclude: NameList = []
    keep: NameList = []
    baseline: str | None = None
    reference: _PathList = []
    metric: NameList = []
    tokenized: bool = False
    document: str | None = None
    scale: Literal["auto", "linear", "log"] = "auto"
    language: str | None = None
    bleu_tokenizer: str | None = None
    gain: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    label: TextMapping = {}
    unit: TextMapping = {}
    ignore: NameList = []
    source: Annotated[Path, AfterValidator(resolve_path)] | None = None
    device: Device = "cpu"

    @property
    def scorers(self) -> list[str]:
        """The items of `metric` that score each sentence alone."""
        return [
            n if ":" in n else BERTSCORE for n in self.metric if ":" in n or n.lower() == BERTSCORE
        ]

    @property
    def key_columns(self) -> list[str]:
        names = self.system, self.group, self.seed, self.step, self.segment, self.document
        return [name for name in names if name]

    @property
    def scored_metrics(self) -> list[str]:
        """The metrics that drm computes from the translations."""
        defaults = [name for name, metric in METRICS.items() if not metric.is_exploratory]
        names = [get_scorer_name(name) if ":" in name else name.lower() for name in self.metric]
        return (names or defaults) if self.reference else []

    @property
    def numeric_columns(self) -> list[str]:
        return self.intrinsic + ([] if self.reference else self.extrinsic)

    @property
    def extrinsic_metrics(self) -> list[str]:
        return self.scored_metrics or self.extrinsic

    def match_metrics(self, texts: Mapping[str, str]) -> dict[str, str]:
        """Return `texts` with each key spelt as the analysed metric that it names."""
        metrics = {normalise_heading(n): n for n in self.numeric_columns + self.scored_metrics}
        for name in texts:
            if normalise_heading(name) not in metrics:
                raise InputError(
                    f"--label and --unit take one of the analysed metrics {[*metrics.values()]}, "
                    f"not {name!r}."
                )
        return {metrics[normalise_heading(name)]: text for name, text in texts.items()}


def _check_reference_options(options: TableOptions) -> None:
    if not options.reference:
        if any(getattr(options, name) for name in _REFERENCE_OPTIONS.split()):
            raise InputError(
                "--metric, --source, --tokenized, --language and --bleu-tokenizer apply only with "
                "--reference."
            )
        return
    if len(options.extrinsic) > 1 or options.segment or options.document:
        raise InputError(
            "With --reference, --extrinsic is one column of paths to translations, and their "
            "lines are the segments, so omit --segment and --document."
        )
    names = [*METRICS, BERTSCORE]
    for name in options.scored_metrics:
        if name not in (*names, *map(get_scorer_name, check_scorers(options.scorers))):
            raise InputError(f"--metric is one of {names} or module:function, not {name!r}.")
        if name in options.intrinsic:
            raise InputError(f"{name!r} is both a column and a --metric. Rename the column.")


def create_options(**values: Any) -> TableOptions:
    if names := sorted(values.keys() - TableOptions.model_fields.keys()):
        raise InputError(describe_unknown_parameter(names[0], TableOptions.model_fields))
    try:
        options = TableOptions(**values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        is_list = TableOptions.model_fields[name].annotation == list[str]
        kind = _EXPECTED_VALUES.get(name, "a name or a list of names" if is_list else "a name")
        raise InputError(f"`{name}` is {kind}, not {values[name]!r}.") from None
    if not options.extrinsic:
        raise InputError("Name an `extrinsic` column.")
    if options.scale == "log" and not options.intrinsic:
        raise InputError("--scale applies only with --intrinsic.")
    used = [*map(normalise_heading, options.intrinsic + options.extrinsic)]
    # The step may be a predictor, and one column may name both the systems and their runs.
    keys = options.system, options.seed, options.segment, options.document
    used += {*map(normalise_heading, filter(None, keys))}
    for name in used:
        if used.count(name) > 1:
            raise InputError(f"The column {name!r} has two roles. Name different columns.")
    _check_reference_options(options)
    return options
