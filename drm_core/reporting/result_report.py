"""The report of any result: with an intrinsic metric its slope, and else its differences."""

import base64
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from drm_core.experiment.result import ExperimentResult
from drm_core.reporting import effect_answer
from drm_core.reporting.answer import Answer
from drm_core.reporting.baseline_comparison import BaselineComparison
from drm_core.reporting.columns import TERMS
from drm_core.reporting.planning import create_plan
from drm_core.reporting.relation import select_relation
from drm_core.reporting.report import Report
from drm_core.reporting.result_findings import describe_findings
from drm_core.reporting.result_tables import COLUMNS, compute_system_means
from drm_core.reporting.text import NO_MATH, format_html_text

if TYPE_CHECKING:
    from drm_core.reporting.figure_style import Chart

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


def _compare_with_baseline(result: ExperimentResult) -> BaselineComparison:
    return BaselineComparison(result, result.primary[1])


def format_question(result: ExperimentResult) -> str:
    if not result.intrinsic:
        return _compare_with_baseline(result).format_question()

    def format_improvement(name: str) -> str:
        direction = "lower" if name in result.lower_is_better else "higher"
        return f"a {direction} {result.get_label(name)}"

    x, y = result.primary
    if {x, y} & result.unknown_direction:
        return f"How does {result.get_label(y)} vary with {result.get_label(x)}?"
    verb = "give" if result.design.is_controlled else "go with"
    return f"Does {format_improvement(x)} {verb} {format_improvement(y)}?"


def _list_noise_sources(result: ExperimentResult) -> list[str]:
    scores = result.scores[result.primary[1]]
    sources = []
    if scores.resampled is not None:
        sources.append(f"a paired bootstrap over the {result.terms.segments} [@koehn2004]")
    if result.checkpoints and result.intrinsic:
        sources.append("a jackknife over whole runs")
    elif scores.run_counts.max() > 1:
        sources.append(f"the spread between {result.terms.runs}")
    return sources


def _describe_relation_methods(result: ExperimentResult) -> list[str]:
    (x, y), effects = result.primary, result.effects
    sources = _list_noise_sources(result)
    if not result.checkpoints:
        sources.append("the scatter of the systems about the line")
    design = f"{len(effects.select_sample(x, y).indices):,} {result.terms.points}"
    if effects.steps is not None and not effects.is_trend_only(x, y):
        design += ", with an intercept for each step"
    sentences = [
        f"We regressed {result.get_label(y)} on {select_relation(result).regressor_name}"
        f"{result.terms.scope} by least squares over {design}, with drm [@drm].",
        f"The slope's 95 % interval comes from {', and from '.join(sources)}.",
    ]
    if len(result.power):
        sentences.append(
            "The smallest detectable gain is that with 80 % power in a two-sided test at the 5 % "
            "level [@card2020]. Win rates come from a logistic fit over pairs [@kocmi2024]."
        )
    if result.analysis:
        thresholds = " and thresholds" if result.analysis.directed else ""
        sentences.append(f"We also report rank correlations{thresholds} [@kazemi2017].")
    return sentences


def _describe_comparison_methods(result: ExperimentResult) -> list[str]:
    name = result.get_label(result.primary[1])
    sentences = [f"We compared each system's {name} with the baseline's, with drm [@drm]."]
    if sources := _list_noise_sources(result):
        sentences.append(
            f"The 95 % intervals and two-sided tests come from {', and from '.join(sources)}, "
            "with Bonferroni's correction for the number of comparisons."
        )
    return sentences


def build_answer(result: ExperimentResult) -> Answer:
    if result.intrinsic:
        return effect_answer.build_answer(result)
    return _compare_with_baseline(result).build_answer()


def measure_answer_width(result: ExperimentResult) -> float:
    """Return the width of the answer's slope's interval, or of the widest difference's."""
    if result.intrinsic:
        slope = select_relation(result).line.slope
        return slope.high - slope.low
    assert result.differences is not None
    rows = result.differences[result.differences["metric"] == result.primary[1]]
    return float((rows["corrected_high"] - rows["corrected_low"]).max())


def plot_answer(result: ExperimentResult) -> Chart:
    from drm_core.reporting.effect_figures import plot_effect  # matplotlib is slow to import

    if result.intrinsic:
        return plot_effect(result)
    return _compare_with_baseline(result).plot_differences()


def _collect_tables(result: ExperimentResult) -> dict[str, pd.DataFrame]:
    plan, differences = create_plan(result), result.differences
    tables = {"differences": differences, "planning": plan.table if plan else None}
    tables |= result.rank_tables | {"system_means": compute_system_means(result)}
    if result.intrinsic:
        effects = result.effect_table
        tables |= {"power": result.power, "win_rates": result.win_rates}
    else:  # an effect is then a system's difference from the baseline
        effects = pd.DataFrame(differences).rename(columns={"metric": "extrinsic"})
    if len(result.intrinsic) > 1:
        tables["predictors"] = result.effects.predictors
    columns = [*dict.fromkeys([*_EFFECT_HEADINGS.split(), *effects])]
    tables["effects"] = effects.reindex(columns=columns)
    return {name: table for name, table in tables.items() if table is not None and len(table)}


def build_report(result: ExperimentResult) -> Report:
    """The study adds its data's name, its provenance, and any further sentences and tables."""
    answer, setting = build_answer(result), ""
    describe_methods = _describe_comparison_methods
    if result.intrinsic:
        relation, describe_methods = select_relation(result), _describe_relation_methods
        setting = f"The slope is that of {relation.y_name} against {relation.regressor_name}."
    return Report(
        title=format_question(result),
        answer=answer.text,
        verdict=answer.verdict,
        setting=setting,
        headline_figure=plot_answer(result),
        terms=_TERMS if result.intrinsic else _BASELINE_TERMS,
        findings=describe_findings(result),
        methods=" ".join(describe_methods(result)),
        notebooks=["analyse" if result.intrinsic else "baseline"],
        tables=_collect_tables(result),
        columns=COLUMNS,
        results={"result": result, "answer": answer.text, "significance": None},
    )


def format_summary(result: ExperimentResult, notes: list[str]) -> str:
    """Return HTML with the question, the answer, the headline figure and `notes`."""
    chart = plot_answer(result)
    png = base64.b64encode(chart.render("png")).decode()
    return (
        f'<div class="{NO_MATH}"><p><b>{format_html_text(format_question(result))}</b></p>'
        f"<p>{format_html_text(build_answer(result).text)}</p>"
        f'<img src="data:image/png;base64,{png}" width="{chart.width}" '
        f'alt="{escape(chart.caption)}">'
        f"<p><small>{format_html_text(chart.caption)}</small></p>"
        f"<p><small>{format_html_text(' '.join(notes))}</small></p></div>"
    )
