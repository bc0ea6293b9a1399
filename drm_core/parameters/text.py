"""Parameter values that arrive as text, from `drm run -p` or `papermill -p`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeAliasType, get_args, get_origin

import yaml

from drm_core.utils.errors import InputError

_NONE_WORDS = ("null", "None")


class _TextLoader(yaml.SafeLoader):
    """Resolves only none and plain integers, so that `no`, `1.10` and `2020-01-01` stay text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}


for _tag, _pattern in (("null", "|".join(_NONE_WORDS)), ("int", "0|[1-9][0-9]*")):
    _TextLoader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None
    )


class StudyLoader(yaml.SafeLoader):
    """Reads `1e-3` as a number, as YAML 1.2 does."""


class StudyDumper(yaml.SafeDumper):
    """Quotes the text that StudyLoader would read as a number."""


for _type in (StudyLoader, StudyDumper):
    _type.add_implicit_resolver(
        "tag:yaml.org,2002:float", re.compile(r"[-+]?[0-9]+(\.[0-9]*)?[eE][-+]?[0-9]+$"), None
    )


def parse_value(name: str, value: Any, annotation: Any = None) -> Any:
    """Read `null` and `None` as none, and text as a collection only where `annotation` has one."""
    if not isinstance(value, str):
        return value
    if value in _NONE_WORDS:
        return None
    types = set(walk_types(annotation))
    is_list = bool(types & {list, tuple, Sequence})
    if is_list or types & {dict, Mapping}:
        if value[:1] + value[-1:] in ("[]", "{}"):
            return parse_collection(name, value)
        if is_list and "," in value and Path not in types:  # a file's name may hold a comma
            return parse_collection(name, f"[{value}]")
    return value


def parse_collection(name: str, text: str, loader: type[yaml.SafeLoader] = _TextLoader) -> Any:
    try:
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        raise InputError(
            f"Parameter `{name}` cannot be {text!r}: {getattr(error, 'problem', error)}. "
            "Write a list as [a, b] and a mapping as {name: value}, and quote items that hold "
            "punctuation."
        ) from None


def walk_types(annotation: Any) -> Iterator[type]:
    if isinstance(annotation, TypeAliasType):
        annotation = annotation.__value__
    if isinstance(outer := get_origin(annotation) or annotation, type):
        yield outer
    for argument in get_args(annotation):
        yield from walk_types(argument)
