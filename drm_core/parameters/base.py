"""The parameters that both studies have, and how all are checked before any work starts."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from drm_core.io.languages import get_base_language, parse_language_tag
from drm_core.io.text import read_text
from drm_core.nlp.corpus.reading import infer_languages
from drm_core.nlp.metrics.tokenisers import BleuTokenizer
from drm_core.parameters.migration import migrate_values
from drm_core.parameters.text import StudyLoader, parse_value
from drm_core.utils.directories import get_bundled_directory, resolve_cache_directory
from drm_core.utils.errors import InputError


def reject_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("YAML reads yes, no, on and off as true or false; quote the value")
    return value


def resolve_path(path: str | Path) -> Path:
    return Path(path).expanduser().absolute()


def wrap_in_list(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str | Path) else value


def _resolve_model(model: str) -> str:
    return str(resolve_path(model)) if resolve_path(model).is_dir() else model


def _resolve_file(path: Path) -> Path:
    if not resolve_path(path).is_file():
        raise ValueError(f"there is no file {resolve_path(path)}")
    return resolve_path(path)


def _check_exists(path: Path) -> Path:
    if not resolve_path(path).exists():
        raise ValueError(f"there is no file or directory {resolve_path(path)}")
    return resolve_path(path)


def _parse_column(column: int | str) -> int | str:
    return int(column) if isinstance(column, str) and column.strip().isdecimal() else column


def _check_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError("expected an encoding such as utf-8 or cp1254") from None
    return name


File = Annotated[Path, AfterValidator(_resolve_file)]
FileOrDirectory = Annotated[Path, AfterValidator(_check_exists)]
Directory = Annotated[Path, AfterValidator(resolve_path)]
Model = Annotated[str, AfterValidator(_resolve_model)]  # a name or a directory
IMPORT_PATH = r"^[\w.]+:[\w.]+$"
ImportName = Annotated[str, Field(pattern=IMPORT_PATH)]
Device = Annotated[str, Field(pattern=r"^(cpu|mps|cuda(:\d+)?)$")]
Language = Annotated[str, BeforeValidator(reject_bool), AfterValidator(parse_language_tag)]
Column = Annotated[int | str, BeforeValidator(reject_bool), AfterValidator(_parse_column)]
Natural = Annotated[int, BeforeValidator(reject_bool), Field(ge=0)]
Count = Annotated[int, BeforeValidator(reject_bool), Field(ge=1)]


class Parameters(BaseModel):
    """A field's docstring is its entry in the manual, and its title starts a section there."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    source: File | None = Field(None, title="The parallel text")
    """A text file with one sentence on each line; or [a table, TMX file or OPUS
    zip](data.md#parallel-text) with both languages."""
    target: File | None = None
    """The translation of `source`, line by line."""
    source_lang: Language | None = None
    """Source language tag, such as `en`, `tur` or `pt-BR`. Default: inferred from the `source`
    file's name or content."""
    target_lang: Language | None = None
    """Target language tag. Default: inferred from the `target` file name, or from `source` if that
    has both languages."""
    columns: Annotated[list[Column], Field(min_length=2, max_length=2)] | None = None
    """The source and target columns of a table of text, by heading or by number from 1, such as
    `[3, 4]`. Needed if there are more than two and no header identifies them."""
    check_corpus: bool = True
    """Refuse text that is in the wrong language, has no spaces between words, or is shifted against
    its translation. `false` skips [these checks](data.md#corpus-checks)."""
    encoding: Annotated[str, AfterValidator(_check_encoding)] = "utf-8"
    """The encoding of parallel text, segments and treebanks. TMX declares its own, and
    other files are UTF-8."""
    tokenized: bool = False
    """Keep your whitespace-separated tokens. They are still normalised and lower-cased."""
    bleu_tokenizer: BleuTokenizer | None = None
    """The [sacrebleu tokeniser](metrics.md#tokenisers) for the column `sacrebleu` and for
    quality-estimation labels. Default: `zh`, `ja-mecab` or `ko-mecab` for those target languages,
    and otherwise `13a`."""

    seed: Natural = Field(1, title="Running")
    """The seed of every random choice: splits, samples, alignment, tuning and resampling."""
    split_seed: Natural | None = None
    """The seed of the splits and of a synthetic corpus; by default `seed`. Fix it to vary `seed` on
    one test set."""
    jobs: Count | None = None
    """The number of local worker processes; by default one for each core.
    It never changes a result."""
    scheduler: str | None = None
    """The address of a Dask scheduler; see [clusters](clusters.md)."""
    cache_dir: Directory | None = None
    """Where stage results and downloaded corpora are kept; see [the cache](usage.md#the-cache)."""
    format_version: Literal[3] = 3
    """The format of the parameters. Those of [an earlier format](outputs.md#format-versions) are
    upgraded."""

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, and fill in the languages."""
        return validate_values(cls, values)._resolve_defaults()

    @property
    def data_seed(self) -> int:
        return self.seed if self.split_seed is None else self.split_seed

    @property
    def cache_directory(self) -> Path:
        return resolve_cache_directory(self.cache_dir)

    @property
    def download_directory(self) -> Path:
        return self.cache_directory / "downloads"

    @property
    def language_tags(self) -> tuple[str, str]:
        """The source and target tags, with any script and region: `pt-BR`."""
        assert self.source_lang and self.target_lang, "use from_values"
        return self.source_lang, self.target_lang

    @property
    def languages(self) -> tuple[str, str]:
        """The source and target language codes, without script and region: `pt`."""
        source, target = map(get_base_language, self.language_tags)
        return source, target

    def _resolve_defaults(self) -> Self:
        raise NotImplementedError

    def _infer_languages(self, bundled_pair: tuple[str, str] | None) -> Self:
        """From the parameters, else from the user's files, else from the bundled data."""
        if self.target and not self.source:
            raise InputError("Parameters: `target` needs `source`.")
        paths = [path for path in (self.source, self.target) if path]
        declared = self.source_lang, self.target_lang
        inferred = infer_languages(paths, declared, self.encoding, self.columns)
        languages = {}
        for index, side in enumerate(("source", "target")):
            default = bundled_pair[index] if bundled_pair else None
            languages[f"{side}_lang"] = inferred[index] or default
            if not languages[f"{side}_lang"]:
                file: Any = getattr(self, side) or self.source
                other = "" if self.target else ", or give the other side's file as `target`"
                raise InputError(
                    f"{file.name} does not tell its language, as corpus.en and corpus.tr would, "
                    f"or corpus.en-tr.tsv alone. Set `{side}_lang`{other}."
                )
        return self.model_copy(update=languages)


def validate_values[Values: BaseModel](model: type[Values], values: Mapping[str, Any]) -> Values:
    """Read text values, upgrade old ones, and raise one InputError that lists every error."""
    annotations = {name: field.annotation for name, field in model.model_fields.items()}
    parsed = {
        name: parse_value(name, value, annotations.get(name)) for name, value in values.items()
    }
    try:
        return model.model_validate(migrate_values(parsed, model.model_fields))
    except ValidationError as error:
        raise InputError(
            "\n".join(_describe_error(each, model) for each in error.errors())
        ) from None


def _describe_error(error: Mapping[str, Any], model: type[BaseModel]) -> str:
    message = error["msg"].removeprefix("Value error, ")
    if not error["loc"]:
        return f"Parameters: {message}."
    name = str(error["loc"][0])
    if error["type"] == "missing" and len(error["loc"]) == 1:
        return f"Parameter `{name}` is missing."
    if error["type"] in ("extra_forbidden", "invalid_key"):
        if len(error["loc"]) > 1:
            return f"Parameter `{name}` has an unknown key `{error['loc'][-1]}`."
        return describe_unknown_parameter(name, model.model_fields)
    return f"Parameter `{name}` cannot be {error['input']!r}: {message[0].lower()}{message[1:]}."


def describe_unknown_parameter(name: object, valid_names: Iterable[str]) -> str:
    nearest = get_close_matches(str(name).lower(), valid_names, n=1, cutoff=0)[0]
    return f"There is no parameter `{name}`. Did you mean `{nearest}`?"


def read_study(study: str | Path) -> dict[str, Any]:
    """Return the values in a YAML file, or those of a bundled study."""
    studies = {path.stem: path for path in sorted(get_bundled_directory("params").glob("*.yml"))}
    file = resolve_path(study)
    path = file if file.is_file() else studies.get(str(study))
    if path is None:
        raise InputError(f"{study} is neither a file nor a bundled study ({', '.join(studies)}).")
    try:
        text = read_text(path)
        values = yaml.load(text, StudyLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold one `name: value` on each line.")
    names = set()
    for key, _ in yaml.compose(text, yaml.SafeLoader).value:  # PyYAML keeps the last of two values
        if key.value in names:
            raise InputError(f"{path}, line {key.start_mark.line + 1}: `{key.value}` is set twice.")
        names.add(key.value)
    return values


def migrate_arguments(values: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Return `values` as the arguments of a study that validates them with `model` itself."""
    fields = model.model_fields
    arguments = migrate_values({n: parse_value(n, value) for n, value in values.items()}, fields)
    if unknown_names := [name for name in arguments if name not in fields]:
        raise InputError(describe_unknown_parameter(unknown_names[0], fields))
    return {name: None for name, field in fields.items() if field.is_required()} | arguments
