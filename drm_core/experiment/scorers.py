"""The parameters that add per-sentence scorers, such as BERTScore, as further metrics."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from drm_core.parameters.base import IMPORT_PATH, Count, Model, wrap_in_list
from drm_core.pipeline.tasks import HashedArgument, hash_file
from drm_core.utils.errors import InputError

if TYPE_CHECKING:
    from drm_core.nlp.metrics.sentence_scorers import SentenceScorer

BERTSCORE = "bertscore"
DEFAULT_BERTSCORE_MODEL, DEFAULT_BERTSCORE_LAYER = "google-bert/bert-base-multilingual-cased", 9
_HASHED_SUFFIXES = {".json", ".txt", ".model", ".safetensors"}
# The other columns of the tables in which a scorer gets one.
_RESERVED_NAMES = """bleu ter chrf ribes sacrebleu accuracy macro_f1 log_loss system run kind number
    pair_type features fraction bleu_gain gain_low gain_high gain_p component pairs perplexity aer
    f_alpha precision recall attachment seed"""


def get_scorer_name(metric: str) -> str:
    """Return the column of `bertscore`, or of `module:function`."""
    return metric.rpartition(":")[2]


def check_scorers(metrics: list[str]) -> list[str]:
    taken = set(_RESERVED_NAMES.split())
    for metric in metrics:
        if metric != BERTSCORE and not re.fullmatch(IMPORT_PATH, metric):
            raise InputError(f"The metric {metric!r} is neither `bertscore` nor module:function.")
        if (name := get_scorer_name(metric)) in taken:
            raise InputError(f"The metric {metric} would get the column {name!r}, which is taken.")
        taken.add(name)
    return metrics


def hash_encoder(name: str, parameter: str = "encoder") -> HashedArgument:
    from drm_core.nlp.encoders import locate_encoder

    directory = locate_encoder(name, parameter)
    files = sorted(path for path in directory.iterdir() if path.suffix in _HASHED_SUFFIXES)
    digest = hashlib.sha256(" ".join(map(hash_file, files)).encode()).hexdigest()
    return HashedArgument(directory, digest)


class ScorerSettings(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    bertscore_model: Model | None = Field(None, title="Further metrics")
    """BERTScore's encoder, by its Hugging Face name or its directory. Default:
    `google-bert/bert-base-multilingual-cased`."""
    bertscore_layer: Count | None = None
    """The encoder's layer that BERTScore compares. Default: 9."""

    def plan_scorers(self, metrics: Sequence[str], device: str) -> dict[str, SentenceScorer]:
        """Map each of `metrics`' columns to its scorer, with a HashedArgument as its `code`."""
        from drm_core.nlp.metrics.sentence_scorers import SentenceScorer  # slow to import
        from drm_core.pipeline.user_tasks import hash_import_path

        def plan_scorer(metric: str) -> SentenceScorer:
            if metric != BERTSCORE:
                return SentenceScorer._make([hash_import_path(metric), 0, device])
            model = hash_encoder(self.bertscore_model or DEFAULT_BERTSCORE_MODEL, "bertscore_model")
            return SentenceScorer._make(
                [model, self.bertscore_layer or DEFAULT_BERTSCORE_LAYER, device]
            )

        return {get_scorer_name(metric): plan_scorer(metric) for metric in metrics}

    def format_scorer_signatures(self, metrics: Sequence[str]) -> dict[str, str]:
        from drm_core.nlp.encoders import pin_encoder

        def format_signature(metric: str) -> str:
            if metric != BERTSCORE:
                return f"function:{metric}"
            name = self.bertscore_model or DEFAULT_BERTSCORE_MODEL
            model = Path(name).name if Path(name).is_dir() else pin_encoder(name)
            return f"model:{model}|layer:{self.bertscore_layer or DEFAULT_BERTSCORE_LAYER}|idf:no"

        return {get_scorer_name(metric): format_signature(metric) for metric in metrics}


ScorerNames = Annotated[list[str], BeforeValidator(wrap_in_list), AfterValidator(check_scorers)]
