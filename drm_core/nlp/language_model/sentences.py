"""The probabilities of whole sentences."""

import numpy as np

from drm_core.nlp.language_model.model import (
    LanguageModel,
    map_unknown,
    predict_word,
    shorten_context,
)
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import kernel
from drm_core.utils.vocabulary import BEGIN, END


@kernel
def compute_log_probabilities(model: LanguageModel, sentences: Ragged) -> Array:
    """Return each sentence's natural log probability, including the end marker."""
    words, starts = sentences
    totals = np.zeros(len(starts) - 1)
    for row in range(len(totals)):
        node = BEGIN
        for index in range(starts[row], starts[row + 1] + 1):
            word = map_unknown(model, words[index]) if index < starts[row + 1] else END
            log_prob, node = predict_word(model, shorten_context(model, node), word)
            totals[row] += log_prob
    return totals
