"""All that a run directory is made from."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from drm_core.reporting.answer import Verdict
from drm_core.reporting.tables import Columns

if TYPE_CHECKING:
    from drm_core.reporting.figure_style import Chart

KAZEMI = (
    "Kazemi, Toral, Way, Monadjemi and Nematbakhsh (2017)",
    "Investigating the Relationship between Classification Quality and SMT Performance in "
    "Discriminative Reordering Models",
)
KALJAHI = (
    "Kaljahi, Foster, Rubino, Roturier and Hollowood (2013)",
    "Parser Accuracy in Quality Estimation of Machine Translation: A Tree Kernel Approach",
)
_EMPTY: Mapping[str, Any] = MappingProxyType({})


class Report(NamedTuple):
    """Its strings are plain text, never markup."""

    title: str  # the question
    answer: str = ""  # one or two sentences
    verdict: Verdict = "undecided"
    setting: str = ""  # what was measured, on how much data
    data_name: str = ""
    headline_figure: Chart | None = None
    terms: Mapping[str, str] = _EMPTY  # definitions, shown before the findings
    findings: Sequence[str] = ()
    methods: str = ""  # cites references.bib as [@key]
    paper: tuple[str, str] | None = None  # its authors and title
    tables: Mapping[str, pd.DataFrame] = _EMPTY
    columns: Columns = _EMPTY  # formats for the tables that no notebook shows
    provenance: Mapping[str, pd.DataFrame] = _EMPTY
    notebooks: Sequence[str] = ()
    # The study's attributes that the notebooks read, by name, for `save_results`.
    results: Mapping[str, Any] = _EMPTY
