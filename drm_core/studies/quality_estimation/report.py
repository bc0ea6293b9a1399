"""What `drm run` writes for a quality-estimation study."""

from drm_core.pipeline.tasks import hash_path
from drm_core.reporting.page import KALJAHI, Report
from drm_core.reporting.provenance import describe_provenance
from drm_core.studies.quality_estimation import description, findings
from drm_core.studies.quality_estimation.figures import plot_answer
from drm_core.studies.quality_estimation.study import QualityStudy

# In the page's order, each notebook with its tables. Every second one needs a treebank.
_NOTEBOOK_TABLES = {
    "qe-3-systems": ["qe_systems", "qe_comparisons"],
    "qe-4-accuracy": ["equivalence", "qe_curve", "effects", "correlations"],
    "qe-1-data": ["splits"],
    "qe-2-parsers": ["treebanks", "parsers", "parser_agreement"],
}


def build_report(study: QualityStudy) -> Report:
    notebooks = list(_NOTEBOOK_TABLES)[:: 1 if study.inputs.trained_sides else 2]
    digests = {
        f"{name}: {path.name}": hash_path(path).identity
        for name, path in study.inputs.paths.items()
        if path.is_dir() or name in study.inputs.bundled
    }
    answer = findings.build_answer(study)
    return Report(
        title=findings.format_title(study),
        setting=description.describe_setting(study),
        findings=findings.describe_findings(study),
        parameters=study.parameters,
        notebooks=notebooks,
        tables={
            name: getattr(study, name)
            for notebook in notebooks
            for name in _NOTEBOOK_TABLES[notebook]
        },
        provenance=describe_provenance(study.parameters, digests),
        paper=KALJAHI,
        answer=answer.text,
        verdict=answer.verdict,
        headline_figure=plot_answer(study),
        data_name=description.format_data_name(study),
        terms=description.define_terms(study),
        methods=description.describe_methods(study),
        columns=description.COLUMNS,
    )
