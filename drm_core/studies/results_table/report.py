"""What `drm analyse` writes, and how a `ResultsTable` displays itself."""

import base64
from html import escape

import numpy as np
import pandas as pd

from drm_core.reporting.effect_tables import TERMS
from drm_core.reporting.labels import get_label
from drm_core.reporting.page import Report
from drm_core.reporting.provenance import describe_provenance
from drm_core.reporting.text import NO_MATH, format_html_text
from drm_core.studies.results_table.example import EXAMPLE, generate_example
from drm_core.studies.results_table.findings import describe_findings
from drm_core.studies.results_table.study import ResultsTable
from drm_core.studies.results_table.tables import COLUMNS
from drm_core.utils.errors import InputError

_TERMS = {
    "Component and system": (
        "The component's score (intrinsic) is the one that you can measure cheaply, such as a "
        "validation loss. The system's score (extrinsic) is the one that you care about."
    ),
    **TERMS,
    "Holm's p": "A p value that is corrected for making several tests at once.",
}


def _format_question(results: ResultsTable) -> str:
    x, y = (
        f"a {'lower' if name in results.lower_is_better else 'higher'} {get_label(name)}"
        for name in results.headline
    )
    return f"Does {x} give {y}?"


def _describe_setting(results: ResultsTable) -> str:
    x, y = map(get_label, results.headline)
    method = f"The answer comes from a straight line fitted to {y} against {x}."
    if np.isfinite(results.power["min_gain_high"].iloc[0]):
        method += " The gain needed is that which four experiments out of five would detect."
    return " ".join([results.describe_size(), method, *results.direction_notes])


def _describe_methods(results: ResultsTable) -> str:
    (x, y), wording = results.headline, results.wording
    sample = results.effects.select_sample(x, y)
    extrinsic = sample.scores[1]
    sources = [f"a paired bootstrap over the {wording.segments} [@koehn2004]"] * (
        extrinsic.resampled is not None
    )
    if results.has_steps:
        sources.append("a jackknife over whole runs")
    else:
        sources += [f"the spread between {wording.runs}"] * bool(extrinsic.run_counts.max() > 1)
        sources.append("the scatter of the systems about the line")
    sentences = [
        f"We regressed {get_label(y)} on {get_label(x)}{wording.scope} by least squares over "
        f"{len(sample.indices):,} {wording.points}, with drm [@drm].",
        f"The slope's 95 % interval comes from {', and from '.join(sources)}.",
        "The smallest detectable gain is that with 80 % power in a two-sided test at the 5 % level "
        "[@card2020]. Win rates come from a logistic fit over pairs [@kocmi2024].",
    ]
    if results.analysis:
        sentences.append("We also report rank correlations and thresholds [@kazemi2017].")
    if results.translations:
        signatures = results.translations.signatures.itertuples(index=False)
        listed = "; ".join(f"{get_label(name)}: {signature}" for name, signature in signatures)
        sentences.append(f"Translations were scored as by sacreBLEU [@post2018] ({listed}).")
    return " ".join(sentences)


def _collect_tables(results: ResultsTable) -> dict[str, pd.DataFrame]:
    effects, analysis = results.effects, results.analysis
    tables = {
        "effects": effects.table,
        "power": results.power,
        "predictors": effects.predictors if len(effects.intrinsic) > 1 else None,
        "win_rates": results.win_rates,
        "differences": results.differences,
        "significance": results.significance,
        "signatures": results.translations.signatures if results.translations else None,
        EXAMPLE: None if results.path else generate_example(),
    }
    if analysis:
        tables |= {"system_means": analysis.points.reset_index()} | analysis.collect_tables()
    return {name: table for name, table in tables.items() if table is not None}


def build_report(results: ResultsTable) -> Report:
    if not results.path and results.default_name != EXAMPLE:
        raise InputError("A report must be repeatable, so it needs a file. Save the DataFrame.")
    digests = {k: v for k, v in results.hash_inputs().items() if k not in results.parameters}
    return Report(
        title=_format_question(results),
        setting=_describe_setting(results),
        findings=describe_findings(results),
        parameters=results.parameters,
        notebooks=["analyse"],
        tables=_collect_tables(results),
        provenance=describe_provenance(results.parameters, digests),
        paper=None,
        answer=results.answer,
        headline_figure=results.figure,
        data_name=results.path.name if results.path else "a synthetic example",
        terms=_TERMS,
        methods=_describe_methods(results),
        columns=COLUMNS,
    )


def format_summary(results: ResultsTable) -> str:
    """Return HTML with the question, the answer, the headline figure and the notes."""
    chart = results.figure
    png = base64.b64encode(chart.render("png")).decode()
    return (
        f'<div class="{NO_MATH}"><p><b>{format_html_text(_format_question(results))}</b></p>'
        f"<p>{format_html_text(results.answer)}</p>"
        f'<img src="data:image/png;base64,{png}" width="{chart.width}" '
        f'alt="{escape(chart.caption)}">'
        f"<p><small>{format_html_text(chart.caption)}</small></p>"
        f"<p><small>{format_html_text(' '.join(results.notes))}</small></p></div>"
    )
