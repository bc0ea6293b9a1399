"""The manual's page of parameters, made from the settings themselves."""

import json

from pydantic import BaseModel

from drm_core.parameters.base import Parameters
from drm_core.studies.components.settings import ComponentSettings
from drm_core.studies.reordering.settings import Settings
from drm_core.studies.user_experiment.settings import ExperimentSettings
from drm_core.systems.quality_estimation.settings import QualitySettings

_INTRODUCTION = """# Parameters

`drm parameters` prints this page.

A study file is YAML with one of these names on each line, and `-p NAME VALUE` overrides one; see
[setting parameters](usage.md#setting-parameters). A study that sets any parameter of the last
section is a quality-estimation study, and one that sets `components` is a component study, which
takes the reordering study's parameters too. One that sets `evaluate` or `command` is your own
experiment, and takes only that section's. Any other is a reordering study."""
_SECTIONS: dict[str, type[BaseModel]] = {
    "Every study of translation": Parameters,
    "The reordering study": Settings,
    "The component study": ComponentSettings,
    "Your own experiment": ExperimentSettings,
    "The quality-estimation study": QualitySettings,
}


def format_parameters_page() -> str:
    lines = [_INTRODUCTION]
    for heading, model in _SECTIONS.items():
        lines.append(f"\n## {heading}")
        inherited = next((base for base in model.__mro__[1:] if base in _SECTIONS.values()), None)
        for name, field in model.model_fields.items():
            if name in getattr(inherited, "model_fields", ()):
                continue
            if field.title:
                lines.append(
                    f"\n### {field.title}\n\n| Name | Default | Meaning |\n| --- | --- | --- |"
                )
            value = field.get_default(call_default_factory=True)
            default = "none" if value is None else f"`{json.dumps(value).strip('"')}`"
            lines.append(f"| `{name}` | {default} | {' '.join(str(field.description).split())} |")
    return "\n".join(lines)
