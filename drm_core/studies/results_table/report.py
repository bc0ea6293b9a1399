"""What `drm analyse` writes, and how a `ResultsTable` displays itself."""

import base64
from html import escape

import pandas as pd

from drm_core.reporting.effect_tables import TERMS
from drm_core.reporting.page import Report
from drm_core.reporting.provenance import describe_provenance
from drm_core.reporting.text import NO_MATH, format_html_text
from drm_core.studies.results_table.directions import describe_directions
from drm_core.studies.results_table.example import EXAMPLE, generate_example
from drm_core.studies.results_table.findings import describe_findings
from drm_core.studies.results_table.study import ResultsTable
from drm_core.studies.results_table.tables import COLUMNS, compute_system_means
from drm_core.utils.errors import InputError

_TERMS = {
    "Component and system": (
        "The component's score (intrinsic) is the one that you can measure cheaply, such as a "
        "validation loss. The system's score (extrinsic) is the one that you care about."
    ),
    **TERMS,
    "Holm's p": "A p value that is corrected for making several tests at once.",
}
_BASELINE_TERMS = {
    "Baseline": "The system that the others are compared with.",
    **{term: TERMS[term] for term in ("95 % interval", "p", "Power")},
    "Corrected": (
        "Among many comparisons, some look significant by chance. Bonferroni's correction raises "
        "each p and widens each interval, so that the risk of any false finding stays at 5 %."
    ),
}
# effects.csv always has these columns. They are empty where they do not apply.
_EFFECT_HEADINGS = """pair_type intrinsic extrinsic rho slope slope_low slope_high noise_ceiling
    top_slope top_slope_low top_slope_high"""


def _format_question(results: ResultsTable) -> str:
    if not results.options.intrinsic:
        return results.compare_with_baseline().format_question()

    def format_improvement(name: str) -> str:
        direction = "lower" if name in results.lower_is_better else "higher"
        return f"a {direction} {results.wording.get_label(name)}"

    x, y = results.headline
    if {x, y} & results.directions.unknown:
        return f"How does {results.wording.get_label(y)} vary with {results.wording.get_label(x)}?"
    return f"Does {format_improvement(x)} go with {format_improvement(y)}?"


def _format_regressor(results: ResultsTable) -> str:
    name = results.wording.get_label(x := results.headline[0])
    return f"the logarithm of {name}" if results.effects.is_logarithmic(x) else name


def _describe_setting(results: ResultsTable) -> str:
    sentences = [results.describe_size()]
    if results.options.intrinsic:
        y = results.wording.get_label(results.headline[1])
        sentences.append(f"The slope is that of {y} against {_format_regressor(results)}.")
    return " ".join(sentences + describe_directions(results.directions, results.wording))


def _list_noise_sources(results: ResultsTable) -> list[str]:
    scores, wording = results.systems.scores[results.options.extrinsic_metrics[0]], results.wording
    sources = []
    if scores.resampled is not None:
        sources.append(f"a paired bootstrap over the {wording.segments} [@koehn2004]")
    if results.has_steps and results.options.intrinsic:
        sources.append("a jackknife over whole runs")
    elif scores.run_counts.max() > 1:
        sources.append(f"the spread between {wording.runs}")
    return sources


def _describe_relation_methods(results: ResultsTable) -> list[str]:
    (x, y), wording, effects = results.headline, results.wording, results.effects
    sources = _list_noise_sources(results)
    if not results.has_steps:
        sources.append("the scatter of the systems about the line")
    design = f"{len(effects.select_sample(x, y).indices):,} {wording.points}"
    if effects.steps is not None and not effects.is_trend_only(x, y):
        design += ", with an intercept for each step"
    sentences = [
        f"We regressed {wording.get_label(y)} on {_format_regressor(results)}{wording.scope} by "
        f"least squares over {design}, with drm [@drm].",
        f"The slope's 95 % interval comes from {', and from '.join(sources)}.",
    ]
    if len(results.power):
        sentences.append(
            "The smallest detectable gain is that with 80 % power in a two-sided test at the 5 % "
            "level [@card2020]. Win rates come from a logistic fit over pairs [@kocmi2024]."
        )
    if results.analysis:
        thresholds = " and thresholds" if results.analysis.directed else ""
        sentences.append(f"We also report rank correlations{thresholds} [@kazemi2017].")
    return sentences


def _describe_comparison_methods(results: ResultsTable) -> list[str]:
    name = results.wording.get_label(results.options.extrinsic_metrics[0])
    sentences = [f"We compared each system's {name} with the baseline's, with drm [@drm]."]
    if sources := _list_noise_sources(results):
        sentences.append(
            f"The 95 % intervals and two-sided tests come from {', and from '.join(sources)}, "
            "with Bonferroni's correction for the number of comparisons."
        )
    return sentences


def _describe_methods(results: ResultsTable) -> str:
    has_slope = bool(results.options.intrinsic)
    sentences = (_describe_relation_methods if has_slope else _describe_comparison_methods)(results)
    if results.translations:
        listed = "; ".join(
            f"{results.wording.get_label(name)}: {signature}"
            for name, signature in results.translations.signatures.itertuples(index=False)
        )
        sentences.append(f"Translations were scored as by sacreBLEU [@post2018] ({listed}).")
    return " ".join(sentences)


def _build_effect_table(results: ResultsTable) -> pd.DataFrame:
    """Without an intrinsic metric, an effect is a system's difference from the baseline."""
    if results.options.intrinsic:
        table = results.effects.table
    else:
        table = results.compare_with_baseline().differences.rename(columns={"metric": "extrinsic"})
    return table.reindex(columns=[*dict.fromkeys([*_EFFECT_HEADINGS.split(), *table])])


def _collect_tables(results: ResultsTable) -> dict[str, pd.DataFrame]:
    tables = {"effects": _build_effect_table(results)}
    optional = {
        "differences": results.differences,
        "planning": results.plan.table if results.plan else None,
        "significance": results.significance,
        "signatures": results.translations.signatures if results.translations else None,
        "system_means": compute_system_means(results),
        EXAMPLE: None if results.path else generate_example(),
    }
    if results.options.intrinsic:
        tables |= {"power": results.power, "win_rates": results.win_rates}
    if len(results.options.intrinsic) > 1:
        tables["predictors"] = results.effects.predictors
    if results.analysis:
        tables |= results.analysis.collect_tables()
    return {name: t for name, t in (tables | optional).items() if t is not None and len(t)}


def build_report(results: ResultsTable) -> Report:
    if not results.path and results.default_name != EXAMPLE:
        raise InputError("A report must be repeatable, so it needs a file. Save the DataFrame.")
    digests = {k: v for k, v in results.hash_inputs().items() if k not in results.parameters}
    return Report(
        title=_format_question(results),
        setting=_describe_setting(results),
        findings=describe_findings(results),
        parameters=results.parameters,
        notebooks=["analyse" if results.options.intrinsic else "baseline"],
        tables=_collect_tables(results),
        provenance=describe_provenance(results.parameters, digests),
        paper=None,
        answer=results.answer,
        verdict=results.verdict,
        headline_figure=results.figure,
        data_name=results.path.name if results.path else "a synthetic example",
        terms=_TERMS if results.options.intrinsic else _BASELINE_TERMS,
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
