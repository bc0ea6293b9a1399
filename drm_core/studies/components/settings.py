"""The parameters of the component study."""

from typing import Annotated, Any, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from drm_core.components.classifier.settings import check_system_name
from drm_core.parameters.base import File, FileOrDirectory, wrap_in_list
from drm_core.studies.reordering.settings import Settings
from drm_core.systems.translation.settings import Aligner, ParserName, Symmetrisation

_GOLD_PARAMETERS = "gold_source", "gold_target", "gold_alignment"
_COMPONENT_PARAMETERS = {
    "aligner": [*_GOLD_PARAMETERS, "alignments"],
    "parser": ["treebank", "parsers", "parser_trees"],
}
_BUILT_IN_NAMES = [*get_args(Aligner), *get_args(Symmetrisation), *get_args(ParserName)]


def _expand_components(value: Any) -> list[str]:
    from drm_core.components.registry import COMPONENTS  # slow to import

    names = wrap_in_list(value)
    if not (isinstance(names, list) and names and all(n in (*COMPONENTS, "all") for n in names)):
        raise ValueError(f"expected `all`, or a list of {', '.join(COMPONENTS)}")
    return [name for name in COMPONENTS if name in names or "all" in names]


def _check_variant_names(files: dict[str, Any]) -> dict[str, Any]:
    taken = {*_BUILT_IN_NAMES, "random", "given"}
    for name in files:
        if check_system_name(name).lower() in taken or name.lower().startswith("pcfg-"):
            raise ValueError(f"the name {name!r} is taken")
        taken.add(name.lower())
    return files


NamedFiles = Annotated[dict[str, File], AfterValidator(_check_variant_names)]


class ComponentSettings(Settings):
    components: Annotated[list[str], BeforeValidator(_expand_components)] = Field(
        ["all"], title="Components", validate_default=True
    )
    """Run the [component study](components.md) on `all`, or on a list of `data`, `aligner`,
    `language_model`, `parser` and `classifier`."""
    precision: Annotated[float, Field(ge=0)] | None = None
    """The width of an interval, in BLEU, for which each component's [test set is
    sized](components.md#the-size-of-the-test-set). By default each component has its own. 0 uses
    the whole test set."""
    gold_source: File | None = None
    """Tokenised source sentences that have gold word alignments."""
    gold_target: File | None = None
    """The tokenised translation of `gold_source`."""
    gold_alignment: File | None = None
    """Their links, counted from 0 with the source first: `0-1` is sure, and `0?1` or `0p1` is
    possible."""
    alignments: NamedFiles | None = None
    """Your own aligners: a mapping from each name to a file in the form of `alignment`."""
    treebank: FileOrDirectory | None = None
    """Bracketed English or French trees, to train parsers on and to score them: a directory with
    train, dev and test files, or one file. For English, the default is NLTK's sample of the Penn
    Treebank."""
    parsers: Annotated[list[ParserName], BeforeValidator(wrap_in_list)] | None = None
    """The ready-made parsers to compare, of `spacy` and `stanza`; by default `parser`."""
    parser_trees: NamedFiles | None = None
    """Your own parsers: a mapping from each name to a file in the form of `trees`."""

    @model_validator(mode="after")
    def _check_component_inputs(self) -> Self:
        if len({getattr(self, name) is None for name in _GOLD_PARAMETERS}) > 1:
            raise ValueError(f"give all of `{'`, `'.join(_GOLD_PARAMETERS)}`, or none")
        for component, names in _COMPONENT_PARAMETERS.items():
            given = [name for name in names if getattr(self, name)]
            if given and component not in self.components:
                raise ValueError(f"`{given[0]}` needs `{component}` among `components`")
        if self.parser_trees and (self.tune_source or self.test_source):
            raise ValueError("`parser_trees` has no trees for `tune_source` or `test_source`")
        if self.systems is not None:
            raise ValueError("`systems` does not apply to the component study; omit it")
        return self
