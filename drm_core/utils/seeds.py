"""Random streams that depend on the study's seed and their purpose, and on nothing else."""

import zlib

import numpy as np


def create_rng(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), *numbers])
