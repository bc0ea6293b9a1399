"""A synthetic table of training runs, for trying the analysis."""

import numpy as np
import pandas as pd

from drm_core.utils.seeds import create_rng

EXAMPLE = "example"  # as the name of a table
BLEU_PER_LOSS = -8.0  # the true slope


def generate_example() -> pd.DataFrame:
    """Eight model sizes, three seeds each, and five checkpoints of every run."""
    rng, shape = create_rng(1, "example table"), (8, 3, 5)
    size, seed, checkpoint = np.indices(shape)
    loss = 2.5 - 0.06 * size + 0.5 / (checkpoint + 1) + rng.normal(0, 0.02, (8, 3, 1))
    loss += rng.normal(0, 0.01, shape)
    bleu = 44 + BLEU_PER_LOSS * loss + rng.normal(0, 0.3, (8, 3, 1)) + rng.normal(0, 0.2, shape)
    accuracy = 88 - 12 * loss + rng.normal(0, 0.7, (8, 3, 1)) + rng.normal(0, 0.3, shape)
    columns = {
        "system": np.strings.add("layers-", (size + 2).astype(str)),
        "seed": seed + 1,
        "step": 10_000 * (checkpoint + 1),
        "val_loss": loss.round(3),
        "accuracy": accuracy.round(2),
        "bleu": bleu.round(2),
    }
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})
