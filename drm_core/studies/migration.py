"""Upgrading stored parameters, so that an old run repeats whatever today's defaults are."""

from collections.abc import Collection, Mapping
from typing import Any

from drm_core.reporting.run_record import FORMAT_VERSION
from drm_core.utils.errors import InputError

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
# The values of new or changed parameters that give version 1's behaviour.
# Each study takes those that it has.
_VERSION_1_VALUES = {
    "learning_curve": False,
    "shared_weights": False,
    "decoder": "hiero",
    "pop_limit": 400,
    "split": "paper",
}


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
    if version == "1":
        values = {n: value for n, value in _VERSION_1_VALUES.items() if n in valid_names} | values
        if "test_size" in valid_names and not (
            values.get("test_size") or values.get("test_source")
        ):
            values["test_size"] = "paper"
    return values
