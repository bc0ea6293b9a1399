"""The parameters of the quality-estimation study."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from drm_core.nlp.estimation.catalogue import SIDES
from drm_core.nlp.estimation.public_data import MLQE_PE_SHA256, TREEBANK_NAMES
from drm_core.parameters.base import Count, Device, File, FileOrDirectory, Parameters
from drm_core.utils.errors import InputError

SYNTHETIC, MLQE_PE = "qe-demo", "mlqe-pe"
_DEFAULT_LANGUAGES = {
    SYNTHETIC: ("en", "xx"),
    MLQE_PE: ("ro", "en"),
    "wmt13-en-fr": ("en", "fr"),
    "wmt13-fr-en": ("fr", "en"),
}
_TREE_PARAMETERS = "treebank", "parser", "trees"  # each follows source_ or target_


class QualitySettings(Parameters):
    corpus: Literal["qe-demo", "mlqe-pe", "wmt13-en-fr", "wmt13-fr-en"] | None = Field(
        None, title="Data"
    )
    """Bundled data, which supplies the inputs that you do not name. `mlqe-pe` has segments and an
    English treebank. `wmt13-en-fr` and `wmt13-fr-en` have segments, two treebanks and parallel
    text. So has the synthetic `qe-demo`, but it supplies nothing beside your own `segments`."""
    segments: FileOrDirectory | None = None
    """A table with the columns `source`, `mt`, and `reference` or `score`, or a table of MLQE-PE
    or WMT as published; or a directory with a train, a dev and a test table. See
    [segments](quality-estimation.md#segments)."""
    score_columns: list[str] = Field(default_factory=list)
    """Numeric columns of `segments`, such as `model_scores` or a neural metric's scores. Each
    becomes a system, and together they are added to the baseline's features."""

    source_treebank: FileOrDirectory | None = Field(None, title="Trees")
    """Bracketed trees to train source-language parsers on: a directory with train, dev and test
    files, or one file."""
    target_treebank: FileOrDirectory | None = None
    """Bracketed trees to train target-language parsers on, in the same forms."""
    source_parser: Literal["spacy", "stanza"] | None = None
    """A ready-made dependency parser for the source sentences, in place of `source_treebank`."""
    target_parser: Literal["spacy", "stanza"] | None = None
    """A ready-made dependency parser for the translations, in place of `target_treebank`."""
    source_parser_model: str | None = None
    """The model of `source_parser`: a spaCy package or directory, or a Stanza directory."""
    target_parser_model: str | None = None
    """The model of `target_parser`: a spaCy package or directory, or a Stanza directory."""
    device: Device = "cpu"
    """The PyTorch device that Stanza parses on: `cpu`, `cuda`, `cuda:1` or `mps`."""
    source_trees: File | None = None
    """CoNLL-U trees in place of `source_treebank`: one for each source sentence, in the order of
    `segments` and over exactly its tokens."""
    target_trees: File | None = None
    """CoNLL-U trees in place of `target_treebank`: one for each non-empty translation."""

    label: str | None = Field(None, title="Experiment")
    """What to predict: `bleu`, `ter`, `chrf` or a column of scores. Default: `bleu` if there is a
    column `reference`, and otherwise the column `score` or `z_mean`."""
    split: Literal["cross-validation", "official", "paper"] = "cross-validation"
    """`cross-validation` tests on every segment, and its intervals allow for other training data.
    `official` keeps the train, dev and test sets of `segments`. `paper` draws one split in the
    paper's proportions, 3,000 : 500 : 1,000."""
    folds: Annotated[Count, Field(ge=5, le=21)] = 9
    """The number of cross-validation folds. Each is predicted from all the others, and the time
    grows with the square of their number."""
    split_by: Literal["document", "segment"] = "document"
    """What is kept whole in splitting and resampling. The paper split by `segment`."""
    cycles: Annotated[Count, Field(le=6)] = 5
    """The number of split-merge cycles in training a parser."""
    f1_gap: Annotated[float, Field(gt=0, lt=100)] = 17.0
    """How far the low-accuracy parser should be below the high one, in F1 on development trees."""
    equivalence_margin: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The largest difference in Pearson's r that counts as none. Fix it before you see results."""

    @classmethod
    def is_meant_by(cls, values: Mapping[str, Any]) -> bool:
        distinctive = (
            cls.model_fields.keys() - Parameters.model_fields.keys() - {"corpus", "device"}
        )
        return str(values.get("corpus")) in _DEFAULT_LANGUAGES or bool(distinctive & values.keys())

    @property
    def is_cross_validated(self) -> bool:
        return self.split == "cross-validation"

    def list_tree_parameters(self, side: str) -> list[str]:
        """Return the names of the parameters that give `side` its trees."""
        return [name for kind in _TREE_PARAMETERS if getattr(self, name := f"{side}_{kind}")]

    def list_bundled_inputs(self) -> list[str]:
        """Return the names of the parameters whose data `corpus` supplies."""
        if not self.corpus:
            return []
        names = [] if self.segments else ["segments"]
        for side, language in zip(SIDES, self.languages, strict=True):
            is_available = self.corpus != MLQE_PE or language in TREEBANK_NAMES
            if is_available and not self.list_tree_parameters(side):
                names.append(f"{side}_treebank")
        if self.corpus != MLQE_PE and not self.source:
            names.append("source")
        return names

    def _resolve_defaults(self) -> Self:
        # Synthetic trees say nothing about real text.
        corpus = None if self.corpus == SYNTHETIC and self.segments else self.corpus
        self._check_inputs(corpus)
        resolved = self._infer_languages(_DEFAULT_LANGUAGES.get(str(corpus)))
        resolved = resolved.model_copy(update={"corpus": corpus})
        if bundled := resolved.list_bundled_inputs():
            resolved._check_corpus_languages(bundled[0])
        has_bundled_trees = any(name.endswith("_treebank") for name in bundled)
        if not (has_bundled_trees or any(map(self.list_tree_parameters, SIDES))):
            raise self._create_no_trees_error()
        return resolved.model_copy(update={"corpus": corpus if bundled else None})

    def _create_no_trees_error(self) -> InputError:
        note = " The synthetic treebanks are not used with your own `segments`."
        return InputError(
            "Parameters: the study needs trees for at least one side. Give `source_treebank`, "
            "`source_parser` or `source_trees`, or the same for `target`."
            + (note if self.corpus == SYNTHETIC else "")
        )

    def _check_inputs(self, corpus: str | None) -> None:
        for side in SIDES:
            if len(names := self.list_tree_parameters(side)) > 1:
                raise InputError(f"Parameters: give `{names[0]}` or `{names[1]}`, not both.")
            if getattr(self, f"{side}_parser_model") and not getattr(self, f"{side}_parser"):
                raise InputError(f"Parameters: `{side}_parser_model` needs `{side}_parser`.")
        if corpus:
            return
        if not self.segments:
            raise InputError("Parameters: give `segments`, or a bundled `corpus`.")
        if not any(map(self.list_tree_parameters, SIDES)):
            raise self._create_no_trees_error()
        if not (self.source or (self.source_lang and self.target_lang)):
            raise InputError("Parameters: give `source_lang` and `target_lang`, such as en and fr.")

    def _check_corpus_languages(self, parameter: str) -> None:
        pair = "-".join(self.languages)
        if self.corpus == MLQE_PE and not self.segments and pair not in MLQE_PE_SHA256:
            raise InputError(f"MLQE-PE has {', '.join(MLQE_PE_SHA256)}, but not {pair}.")
        is_wmt = self.corpus not in (MLQE_PE, SYNTHETIC)
        if is_wmt and self.languages != _DEFAULT_LANGUAGES[str(self.corpus)]:
            raise InputError(
                f"Your files or parameters say {' to '.join(self.languages)}, "
                f"but `{parameter}` would come from {self.corpus}."
            )
