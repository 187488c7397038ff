"""Random draws keyed by stage and cell, so that no draw depends on which others were made."""

from zlib import crc32

import numpy as np

from screeline.core.arrays import Indices, as_count


def generator(seed: int, stage: str, *cell: int) -> np.random.Generator:
    """The generator of one cell of one stage, such as `generator(seed, "grid", repeat)`."""
    key = (crc32(stage.encode()), *map(int, cell))
    return np.random.default_rng(np.random.SeedSequence(as_count("seed", seed, least=0), spawn_key=key))


def sample(rng: np.random.Generator, count: int, most: int) -> Indices:
    """At most `most` of the positions below `count`, in order: all of them if they are few enough."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))
