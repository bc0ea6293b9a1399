"""The parameters of the translation pipeline."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from drm_core.experiment.scorers import ScorerNames, ScorerSettings
from drm_core.io.limits import MAX_NBEST, MAX_POP_LIMIT, MAX_TOKENS
from drm_core.nlp.corpus.splitting import SPLITS
from drm_core.parameters.base import (
    Count,
    Device,
    Directory,
    File,
    Model,
    Natural,
    Parameters,
    wrap_in_list,
)


def _check_decoder(name: str) -> str:
    from drm_core.nlp.translation.model_builders import MODEL_BUILDERS  # slow to import

    if name not in MODEL_BUILDERS:
        raise ValueError(f"expected one of {', '.join(MODEL_BUILDERS)}")
    return name


AUTO = "auto"
Aligner = Literal["ibm1", "fast_align", "hmm", "ibm4", "eflomal"]
Symmetrisation = Literal[
    "intersect", "grow-diag", "grow-diag-final-and", "grow-diag-final", "union"
]
ParserName = Literal["stanza", "spacy"]
Length = Annotated[Count, Field(le=MAX_TOKENS)]
PopLimit = Annotated[Count, Field(le=MAX_POP_LIMIT)]
_TARGETS = {"demo": "xx", "comtrans": "de", "tep": "fa", "news-commentary": "ar", "setimes": "tr"}
_TARGETS |= {"tatoeba-tr": "tr", "tatoeba-ar": "ar", "bible-fa": "fa"}
CorpusName = Literal[
    "demo", "comtrans", "tatoeba-tr", "tatoeba-ar", "bible-fa", "tep", "news-commentary", "setimes"
]


class TranslationSettings(ScorerSettings, Parameters):
    metrics: ScorerNames | None = None
    """[Further metrics](metrics.md#neural-and-your-own-metrics): a list of `bertscore` and of
    functions as `module:function`. Each becomes a column beside `bleu`."""

    corpus: CorpusName | None = Field(None, title="Corpus")
    """A bundled corpus: `demo`, `comtrans`, `tatoeba-tr`, `tatoeba-ar`, `bible-fa`, `tep`,
    `news-commentary` or `setimes`. `source` takes its place."""
    max_length: Length = 80
    """Pairs of the corpus with more tokens on a side are dropped and counted. At most 200."""
    lm_text: File | None = None
    """More target-language text for the language model. Lines that equal a tuning or test
    reference are left out and counted."""
    include_text: bool | None = None
    """Quote sentences of the corpus in the report, the executed notebooks and the figures. By
    default only a bundled corpus is quoted. `translations/` always has the text."""

    tune_size: Count | None = Field(None, title="Tuning and test sets")
    """Tuning pairs drawn at random; by default 2,000, but no more than a tenth of the corpus."""
    test_size: Count | Literal["paper"] | None = None
    """Test pairs drawn at random. By default about 160,000 source tokens, but no more than a fifth
    of the corpus. `paper` draws the paper's 1,000, but no more than a tenth of the corpus."""
    held_out_min_length: Length = 1
    """The fewest source tokens in a tuning or test sentence that is drawn from the corpus."""
    held_out_max_length: Length = MAX_TOKENS
    """The most source tokens in a tuning or test sentence that is drawn from the corpus."""
    tune_source: File | None = None
    """Your own tuning set instead of `tune_size`, in any form that `source` takes."""
    tune_target: File | None = None
    """The translation of `tune_source`."""
    test_source: File | None = None
    """Your own test set instead of `test_size`. In your own sets, a pair with an empty side is
    dropped and counted, and a sentence of over 200 tokens is an error."""
    test_target: File | None = None
    """The translation of `test_source`."""
    extra_references: Annotated[list[File], BeforeValidator(wrap_in_list)] | None = None
    """A file, or a list of files, of further references for scoring. They go line by line with
    `test_target`, or with `target` if the test set is drawn. An empty line is no reference."""

    parser: ParserName = Field("stanza", title="Trees and synsets")
    """The dependency parser: `stanza`, or `spacy`, which is about ten times faster."""
    parser_model: Model | None = None
    """A Stanza model directory, or a spaCy package or directory. By default drm downloads
    the parser's model for the source language, once."""
    device: Device = "cpu"
    """The PyTorch device for neural models: `cpu`, `cuda`, `cuda:1` or `mps`. Each worker loads
    its own copy of a model, so lower `jobs` if GPU memory is short."""
    trees: File | None = None
    """CoNLL-U in place of the parser: a tree for each non-empty line of `source`, over exactly its
    tokens."""
    tune_trees: File | None = None
    """CoNLL-U trees for `tune_source`. Required with `trees`, so that all relations come from one
    parser."""
    test_trees: File | None = None
    """CoNLL-U trees for `test_source`. Required with `trees`."""
    wordnet: Directory | None = None
    """A WordNet 3.0 directory; by default NLTK's, downloaded on first use. A source other than
    English uses one only if you name it."""

    aligner: Aligner = Field("eflomal", title="Word alignment")
    """The word aligner: `eflomal`; `ibm4`, GIZA++'s model, which is slower; or the simpler `hmm`,
    `fast_align` and `ibm1`."""
    symmetrisation: Symmetrisation = "grow-diag-final-and"
    """How the aligner's two directions are combined. From the fewest links to the most:
    `intersect`, `grow-diag`, `grow-diag-final-and`, `grow-diag-final` and `union`."""
    alignment: File | None = None
    """A Pharaoh file (`0-0 1-2`, source first) in place of the aligner, with a line for each line
    of `source`. The text must be the tokenised text that was aligned."""
    tune_alignment: File | None = None
    """A Pharaoh file for your own tuning set. It only labels pairs, to compare classifiers."""
    test_alignment: File | None = None
    """A Pharaoh file for your own test set, where it only labels pairs. Without it the aligner is
    trained for that."""

    fold_prepositions: bool = Field(True, title="Pairs and reordering features")
    """Fold a preposition into its object's relation."""
    keep_punctuation: bool = False
    """Let punctuation take part in pairs."""
    coherence: bool = True
    """Use the coherence feature of Eq. 3."""
    log_probabilities: bool = False
    """Sum log probabilities in Eq. 4."""

    decoder: Annotated[str, AfterValidator(_check_decoder)] = Field(
        "hiero", title="Decoding and tuning"
    )
    """The translation model: `hiero`, the paper's hierarchical phrase-based one, or `phrase`, a
    phrase-based one with Moses's standard features."""
    rules_per_source: Annotated[Count, Field(le=100_000)] | None = 100
    """Rules kept for each source side, from which the decoder picks its 20. At most 100,000;
    `null` keeps all."""
    lm_order: Annotated[Count, Field(le=9)] = 5
    """Order of the language model."""
    pop_limit: PopLimit | Literal["auto"] = "auto"
    """The width of the search. `auto` [chooses it on the tuning set](method.md#the-search-width),
    so that a ten times wider search adds an estimated 0.15 BLEU or less."""
    tuning_pop_limit: PopLimit | None = None
    """The width of the search while tuning; by default `pop_limit`."""
    nbest_size: Annotated[Count, Field(le=MAX_NBEST)] = 100
    """Distinct translations of a sentence in each tuning round."""
    shared_rounds: Annotated[Natural, Field(le=100)] = 2
    """Tuning rounds without reordering features, from which all systems and runs start. 0 tunes
    each afresh. At most 100."""
    system_rounds: Annotated[Count, Field(le=100)] = 3
    """Further tuning rounds of each system, which decode with its classifier. At most 100."""
    tuning_runs: Annotated[Count, Field(le=100)] = 3
    """[Replicates](method.md#replicates) of each system. Each redraws the classifier's training
    sample and the tuning sentences, and tunes again. At most 100."""
    shared_search: bool = False
    """Let each Hiero system's tuning rounds and runs [share a search](method.md#shared-searches),
    which is faster, but lowers every BLEU by up to about 0.1."""

    @property
    def shares_search(self) -> bool:
        # Without initial rounds, the first search would have the untuned weights.
        return self.shared_search and self.decoder == "hiero" and self.shared_rounds > 0

    @property
    def quotes_text(self) -> bool:
        """The default stays unresolved, so that it also protects data given to a stored run."""
        is_public = not (any(map(self.get_files, SPLITS)) or self.lm_text)
        return is_public if self.include_text is None else self.include_text

    @property
    def has_parser(self) -> bool:
        return not (self.trees or self.corpus == "demo")

    def get_max_length(self, split: str) -> int:
        """Return the most tokens in a sentence that is kept from the files of `split`."""
        return self.max_length if split == "train" else MAX_TOKENS

    def get_files(self, split: str) -> list[Path]:
        """The user's one or two files for "train", "tune" or "test", if any."""
        return [path for side in ("source", "target") if (path := self.get_file(split, side))]

    def get_file(self, split: str, kind: str) -> Path | None:
        return getattr(self, kind if split == "train" else f"{split}_{kind}", None)

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if not self.source and not self.corpus:
            raise ValueError("give `source` and `target`, or a bundled `corpus`")
        for split in ("tune", "test"):
            source = self.get_file(split, "source")
            for kind in ("target", "trees", "alignment"):
                if self.get_file(split, kind) and not source:
                    raise ValueError(f"`{split}_{kind}` needs `{split}_source`")
            if source and getattr(self, f"{split}_size"):
                raise ValueError(f"give either `{split}_size` or `{split}_source`, not both")
            if source and bool(self.trees) != bool(self.get_file(split, "trees")):
                raise ValueError(
                    f"with your own {split} set, give both `trees` and `{split}_trees` or neither: "
                    "a classifier must meet one parser's relations throughout"
                )
        if self.held_out_min_length > self.held_out_max_length:
            raise ValueError("`held_out_min_length` exceeds `held_out_max_length`")
        return self

    def _resolve_defaults(self) -> Self:
        """The user's files take the place of a bundled corpus."""
        corpus = None if self.source else self.corpus
        resolved = self._infer_languages(("en", _TARGETS[corpus]) if corpus else None)
        return resolved.model_copy(update={"corpus": corpus})
