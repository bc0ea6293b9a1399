"""The interface that every study implements. `execution.run_study` calls it in order."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import BaseModel

from drm_core.pipeline.runner import Runner
from drm_core.reporting.provenance import MACHINE_PARAMETERS, hash_parameter_files
from drm_core.studies.stored_runs import load_with_overrides

if TYPE_CHECKING:
    from drm_core.reporting.report import Report


class BaseStudy(ABC):
    kind: ClassVar[str]
    """The type of study, as run directories record it and messages name it."""
    parameter_model: ClassVar[type[BaseModel]]
    """It has a field for each parameter."""
    parameters: dict[str, Any]
    """Every resolved parameter as a JSON value, with absolute paths. `from_values` accepts it."""
    default_name: str
    """The directory under outputs/, if no study file gives a name."""
    origin: str | Path | None = None
    """The bundled study's name or the study file's path, if it was loaded from one."""
    runner: Runner | None = None
    """None if the study has no cached stages."""
    _is_checked = False

    @classmethod
    def load(cls, study: str | Path | None = None, **parameters: Any) -> Self:
        """Load a bundled study or a YAML file. `parameters` override it, or stand alone."""
        return load_with_overrides(cls.from_values, study, parameters)

    @classmethod
    @abstractmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Validate parameter values of any format version."""

    def hash_inputs(self) -> dict[str, str]:
        """Map each input's parameter name to its SHA-256. A run directory is tied to these."""
        return hash_parameter_files(self.parameters)

    def list_input_paths(self) -> list[Path]:
        """Return the files and directories that the study reads, which a run must not replace."""
        values = [
            item
            for name, value in self.parameters.items()
            if name not in MACHINE_PARAMETERS
            for item in (
                value.values()
                if isinstance(value, dict)
                else value
                if isinstance(value, list)
                else [value]
            )
        ]
        paths = [Path(value) for value in [self.origin, *values] if isinstance(value, str | Path)]
        return [path for path in paths if path.is_absolute()]

    def check_inputs(self) -> None:
        """Raise InputError for any fault that can be found before the long work. It runs once."""
        if not self._is_checked:
            self._check_inputs()
            self._is_checked = True

    def _check_inputs(self) -> None:  # noqa: B027
        pass

    def compute(self) -> None:  # noqa: B027
        """Run every stage whose result is not cached."""

    def list_loaders(self) -> list[Callable[[], object]]:
        """Return a function for each corpus or model that a run may have to download."""
        return []

    def describe_plan(self) -> str:
        """Return the text of `--dry-run`. It must not train or write anything."""
        return "\n".join(f"Reads {name}: {self.parameters[name]}" for name in self.hash_inputs())

    @abstractmethod
    def build_report(self) -> Report:
        """Return the findings, the tables and the names of the notebooks."""

    def build_files(self) -> dict[str, str]:
        """Map the relative path of each further file in the run directory to its text."""
        return {}
