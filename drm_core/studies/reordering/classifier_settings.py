"""The parameter `classifiers`: the user's own classifiers, by name."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, model_validator

from drm_core.nlp.reordering.catalogue import BASELINE, FEATURE_SETS, RICH, TABLE_4
from drm_core.nlp.reordering.controls import LADDER
from drm_core.utils.errors import InputError

CUSTOM, EXTERNAL, NEURAL = "custom", "external", "neural"
IMPORT_PATH = r"^[\w.]+:[\w.]+$"
# A system's name is part of its file names in translations/, beside `reference` and `source`.
_RESERVED_NAMES = {BASELINE, RICH, *TABLE_4, *LADDER, "reference", "source"}


def check_system_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise InputError(f"{name!r} is not a name of at most 64 letters, digits and hyphens.")
    if name.lower() in _RESERVED_NAMES:
        raise InputError(f"The name {name!r} is taken.")
    return name


def _check_features(features: str) -> str:
    if features not in FEATURE_SETS and not re.fullmatch(IMPORT_PATH, features):
        raise ValueError(
            f"{features!r} is neither one of {', '.join(FEATURE_SETS)} nor an import path "
            "(module:function)"
        )
    return features


class ClassifierSettings(BaseModel):
    model_config = ConfigDict(frozen=True)

    estimator: Annotated[str, Field(pattern=IMPORT_PATH)] | None = None
    """Import path of an estimator, or of a class or function that makes one. Default: maxEnt."""
    parameters: dict[str, JsonValue] = {}
    """The estimator's hyperparameters."""
    features: Annotated[str, AfterValidator(_check_features)] = "both"
    """A built-in feature set, or the import path of a feature function."""
    pair_type: Literal["hd", "dd", "hd+dd"] = "hd"
    fraction: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The fraction of the training sentences to fit on."""

    @model_validator(mode="before")
    @classmethod
    def _expand_short_forms(cls, value: Any) -> Any:
        """`name: module:Class` gives only the estimator, and `pair_type: both` means `hd+dd`."""
        if isinstance(value, str):
            return {"estimator": value}
        for key in value.keys() - cls.model_fields.keys() if isinstance(value, dict) else ():
            raise InputError(f"{key!r} is not one of the keys {', '.join(cls.model_fields)}.")
        if isinstance(value, dict) and value.get("pair_type") in ("both", ["hd", "dd"]):
            return value | {"pair_type": "hd+dd"}
        return value

    @property
    def pair_types(self) -> list[str]:
        return self.pair_type.split("+")


def _check_distinct(classifiers: dict[str, ClassifierSettings]) -> dict[str, ClassifierSettings]:
    if len({name.lower() for name in classifiers}) < len(classifiers):
        raise ValueError("two names differ only in case, so their files could collide")
    return classifiers


Classifiers = Annotated[
    dict[Annotated[str, AfterValidator(check_system_name)], ClassifierSettings],
    AfterValidator(_check_distinct),
]
