"""The forest plot of all components, and each component's section of the report."""

from collections.abc import Mapping

from drm_core.reporting.component_findings import (
    ComponentSummary,
    describe_curve,
    rank_components,
    tabulate_variants,
)
from drm_core.reporting.effect_figures import plot_effect
from drm_core.reporting.figure_style import BLUE, GREY, ORANGE, Chart
from drm_core.reporting.forest_figure import create_forest
from drm_core.reporting.tables import Column, Table, show_table
from drm_core.reporting.text import show_heading, show_text

_COLOURS = {"weak": ORANGE, "best available": BLUE, "oracle": GREY}
_AXIS_LABEL = "BLEU minus the reference's"


def plot_ranking(summaries: Mapping[str, ComponentSummary]) -> Chart:
    rows, roles, ends = [], [], []
    for summary in rank_components(summaries):
        variants = dict(zip(_COLOURS, (summary.weak, summary.best, summary.oracle), strict=True))
        for role, variant in variants.items():
            if variant:
                label = f"{summary.result.terms.component}: {variant}"
                rows.append((label, summary.estimate_gain(variant)))
                roles.append(role)
        ends.append(len(rows))
    caption = (
        "Each point is one variant's BLEU minus that of the reference pipeline, and its bar is the "
        "95 % interval. A point at 0 without a bar is the reference itself."
    )
    colours = [_COLOURS[role] for role in roles]
    with create_forest("answer", caption, rows, _AXIS_LABEL, colours) as (chart, axes, positions):
        axes.grid(False, axis="y")
        for end in ends[:-1]:
            axes.axhline(positions[end - 1 : end + 1].mean(), color="0.8", linewidth=0.8)
        for role in dict.fromkeys(roles):
            axes.plot([], [], "o", color=_COLOURS[role], label=role)
    return chart


def _plot_variants(name: str, summary: ComponentSummary) -> Chart:
    result = summary.result
    if result.intrinsic:
        labels = {summary.weak: summary.weak, summary.best: summary.best}
        return plot_effect(result, labels if len(result.names) > 11 else None, name)
    rows = [(variant, summary.estimate_gain(variant)) for variant in result.names[1:]]
    caption = "Each point is a variant's gain over the reference, and its bar is the 95 % interval."
    with create_forest(name, caption, rows, _AXIS_LABEL) as forest:
        return forest.chart


def _show_variants(name: str, summary: ComponentSummary) -> Table:
    result, table = summary.result, tabulate_variants(summary)
    table = table.rename(columns={"intrinsic_score": result.primary[0]})
    columns: dict[str, Column | str] = {
        "bleu_gain": Column(
            "Gain (95 % interval)", signed=True, interval=("gain_low", "gain_high")
        ),
        "cpu_s": Column("CPU s", decimals=1),
    }
    for metric, spec in result.intrinsic.items():
        label = result.get_label(metric).removeprefix("the ")
        decimals = 0 if (table[metric] % 1 == 0).all() else 1 if spec.in_points else 2
        columns[metric] = Column(label[0].upper() + label[1:], decimals)
    caption = (
        f"Each variant's gain in BLEU over the reference, which scores "
        f"{table['reference_bleu'].iloc[0]:.2f} "
        f"on these {table['test_sentences'].iloc[0]:,} test sentences. CPU s is the time of this "
        "component's own stages, on the machine that computed them."
    )
    shown = ["variant", *result.intrinsic, "bleu", "bleu_gain", "gain_low", "gain_high", "cpu_s"]
    return show_table(table[shown], f"component_{name}", caption, columns=columns)


def list_section_outputs(name: str, summary: ComponentSummary) -> list[object]:
    return [
        show_heading(f"The {summary.result.terms.component}"),
        show_text(summary.description),
        _plot_variants(name, summary),
        _show_variants(name, summary),
        show_text(*describe_curve(summary.result)),
    ]
