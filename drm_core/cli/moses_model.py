"""Load a Moses model through the cache, so that each file's text is parsed only once."""

from pathlib import Path

from drm_core.io.limits import DEFAULT_POP_LIMITS
from drm_core.nlp.translation.moses.arpa import load_language_model
from drm_core.nlp.translation.moses.config import read_config
from drm_core.nlp.translation.moses.loading import load_phrases, load_rules
from drm_core.nlp.translation.moses.translator import MosesTranslator
from drm_core.pipeline.in_process import compute_in_process
from drm_core.pipeline.store import Store
from drm_core.pipeline.tasks import create_task, hash_path


def load_translator(
    moses_ini: Path, pop_limit: int | None, cache_directory: Path
) -> MosesTranslator:
    config = read_config(moses_ini)
    lm = create_task("model", load_language_model, path=hash_path(config.language_model))
    arguments = {"path": hash_path(config.rule_table), "lm": lm, "score_count": config.score_count}
    if config.is_hierarchical:
        rules = create_task("model", load_rules, **arguments)
    else:
        reordering_path = config.reordering_table and hash_path(config.reordering_table)
        rules = create_task("model", load_phrases, reordering_path=reordering_path, **arguments)
    loaded_lm, loaded_rules = compute_in_process([lm.task, rules.task], Store(cache_directory))
    pop_limit = pop_limit or DEFAULT_POP_LIMITS["hiero" if config.is_hierarchical else "phrase"]
    return MosesTranslator(config, loaded_lm.model, loaded_rules, pop_limit)
