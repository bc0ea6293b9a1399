"""Upgrading stored parameters, so that an old run keeps its splits whatever the defaults are."""

import sys
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from drm_core.utils.errors import InputError

FORMAT_VERSION = 3
# A params.yml of version 1 has no `format_version`, but lists every parameter of its study.
_VERSION_1_REORDERING = """source target source_lang target_lang encoding tokenized seed corpus
    max_length lm_text include_text tune_size test_size held_out_min_length held_out_max_length
    tune_source tune_target test_source test_target extra_references parser parser_model trees
    tune_trees test_trees aligner alignment tune_alignment test_alignment fold_prepositions
    keep_punctuation coherence log_probabilities ladder rich_classifier estimator
    feature_function probabilities custom_pair_type rules_per_source lm_order pop_limit
    tuning_pop_limit nbest_size shared_rounds system_rounds tuning_runs"""
_VERSION_1_QUALITY = """source target source_lang target_lang encoding tokenized seed corpus
    segments source_treebank target_treebank label split_by cycles f1_gap equivalence_margin"""
# For each version, the values of later parameters that give its behaviour. A study takes its own.
_VERSION_VALUES: dict[int, dict[str, Any]] = {
    1: {"learning_curve": False, "decoder": "hiero", "pop_limit": 400, "split": "paper"},
    2: {"scale": "linear"},
}
_TUNING_NOTICE = (
    "These parameters are from an earlier release. The splits stay the same, but the scores will "
    "change: each system is now tuned for itself, on a training sample and tuning sentences that "
    "each run redraws. `shared_weights` and the `-shared` systems no longer exist."
)
_FOLDS_NOTICE = (
    "These parameters are from an earlier release. The folds stay the same, but the scores will "
    "change: each fold's systems now train on all the other folds."
)


def migrate_values(values: Mapping[str, Any], valid_names: Collection[str]) -> dict[str, Any]:
    """Return `values` in the current format, for a study whose parameters are `valid_names`."""
    values = dict(values)
    is_complete = any(
        values.keys() >= set(names.split()) for names in (_VERSION_1_REORDERING, _VERSION_1_QUALITY)
    )
    version = str(values.pop("format_version", None) or (1 if is_complete else FORMAT_VERSION))
    if version not in map(str, range(1, FORMAT_VERSION + 1)):
        raise InputError(
            f"`format_version` is {version}, but this release reads versions 1 to "
            f"{FORMAT_VERSION}. Upgrade drm."
        )
    for stored in range(int(version), FORMAT_VERSION):
        values = {n: v for n, v in _VERSION_VALUES[stored].items() if n in valid_names} | values
    if "tuning_runs" in valid_names:
        _migrate_reordering(values, int(version))
    if version == "2" and "folds" in valid_names and values.get("split") != "paper":
        _print_once(_FOLDS_NOTICE)
    return values


def _migrate_reordering(values: dict[str, Any], version: int) -> None:
    if version == 1 and not (values.get("test_size") or values.get("test_source")):
        values["test_size"] = "paper"
    is_outdated = values.pop("shared_weights", None) is not None or version < 3
    if systems := values.get("systems"):
        names = systems.split(",") if isinstance(systems, str) else systems
        is_outdated |= isinstance(names, list) and _remove_shared_copies(values, names)
    if is_outdated:
        _print_once(_TUNING_NOTICE)


def _remove_shared_copies(values: dict[str, Any], names: list[Any]) -> bool:
    """Replace each system `NAME-shared` by `NAME`, and return whether there was one."""
    names = [str(name).strip() for name in names]
    own = values.get("classifiers") or ()
    values["systems"] = [name if name in own else name.removesuffix("-shared") for name in names]
    return values["systems"] != names


@cache
def _print_once(notice: str) -> None:
    print(notice, file=sys.stderr)
