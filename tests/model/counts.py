"""A seeded table of gene counts."""

import numpy as np


def counts(rng, rows=120, genes=30):
    """Two kinds of sample, under depths that differ much more; and the counts to expect."""
    kinds = np.arange(rows) % 2
    rates = rng.lognormal(5, 0.5, genes) * np.exp(0.3 * kinds[:, None] * rng.normal(size=genes))
    rates *= rng.lognormal(0, 0.8, (rows, 1))
    return rng.poisson(rates).astype(float), kinds, rates
