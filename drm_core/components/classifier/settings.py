"""The parameters that select the classifiers, and the one place that interprets them."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from drm_core.nlp.reordering.catalogue import BASELINE, FEATURE_SETS, RICH, TABLE_4
from drm_core.nlp.reordering.controls import LADDER
from drm_core.nlp.reordering.curve import CURVE, CURVE_CONSTANT, CURVE_ORACLE
from drm_core.parameters.base import IMPORT_PATH, File, ImportName, Model
from drm_core.utils.errors import InputError

CUSTOM, EXTERNAL, NEURAL = "custom", "external", "neural"
# The names in `systems` that stand for several.
GROUPS = {"paper": list(TABLE_4), "curve": [*CURVE, CURVE_CONSTANT, CURVE_ORACLE]}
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

    estimator: ImportName | None = None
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


def _split_names(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


class ClassifierSelection(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    systems: Annotated[list[str], BeforeValidator(_split_names)] | None = Field(
        None, title="Systems"
    )
    """Compute only these systems and the baseline. `paper` stands for the paper's 18 systems, and
    `curve` for the learning curve with its two controls. By default all are computed."""
    learning_curve: bool = True
    """Add the [learning curve](method.md#the-learning-curve): ten classifiers from weak to
    strong, two controls, and the system `rich`. The report's answer comes from it."""
    ladder: bool = False
    """Add [five controls](classifiers.md), from constant probabilities to an oracle."""
    rich_classifier: bool = False
    """Add the system `rich`, the strongest built-in classifier, when `learning_curve` is false."""
    classifiers: Classifiers | None = None
    """[Your own classifiers](classifiers.md): a mapping from each name to its `estimator`,
    `parameters`, `features`, `pair_type` and `fraction`. Each adds a system of that name."""
    encoder: Model | None = None
    """A pretrained text encoder, by its Hugging Face name (`NAME` or `NAME@REVISION`) or its
    directory. Adds the system `neural`."""
    estimator: ImportName | None = None
    """The import path, as `module:name`, of a scikit-learn classifier. Adds the system `custom`."""
    feature_function: ImportName | None = None
    """The import path, as `module:name`, of a function that makes `custom`'s features."""
    probabilities: File | None = None
    """A table of an outside model's probabilities. Adds the system `external`."""
    custom_pair_type: Literal["hd", "dd"] = "hd"
    """The pair type that `custom` and `external` classify: `hd` or `dd`."""

    def list_estimators(self) -> dict[str, ClassifierSettings]:
        """Return `classifiers`, and `custom` if `estimator` or `feature_function` is given."""
        classifiers = dict(self.classifiers or {})
        implied = {
            CUSTOM: self.estimator or self.feature_function,
            EXTERNAL: self.probabilities,
            NEURAL: self.encoder,
        }
        for name in classifiers:
            if name in (*GROUPS, *GROUPS["curve"]):
                raise InputError(f"`classifiers` names {name!r}, a reserved name. Choose another.")
            if implied.get(name.lower()):
                raise InputError(f"`classifiers` names {name!r}, which another parameter adds too.")
        if implied[CUSTOM]:
            classifiers[CUSTOM] = ClassifierSettings(
                estimator=self.estimator,
                features=self.feature_function or "both",
                pair_type=self.custom_pair_type,
            )
        return classifiers

    def list_coded_classifiers(self) -> list[str]:
        """Return the names of the classifiers whose fitting imports a module that they name."""
        estimators = self.list_estimators().items()
        return [name for name, each in estimators if each.estimator or ":" in each.features]

    def select_systems(self, available: Sequence[str]) -> set[str]:
        """Return the names of `available` that `systems` selects, or else the other parameters."""
        if self.systems is None:
            excluded = set() if self.ladder else set(LADDER) - TABLE_4.keys()
            if not self.learning_curve:
                excluded |= {*GROUPS["curve"]} if self.rich_classifier else {*GROUPS["curve"], RICH}
            return set(available) - excluded
        names = {member for name in self.systems for member in GROUPS.get(name, [name])}
        choices = [*GROUPS, *available]
        if unknown := sorted(names - set(choices)):
            nearest = get_close_matches(unknown[0], choices, n=1, cutoff=0)[0]
            raise InputError(
                f"`systems` names {unknown[0]!r}, which is not a system of this study. "
                f"Did you mean {nearest!r}? The names are: {', '.join(choices)}."
            )
        return names
