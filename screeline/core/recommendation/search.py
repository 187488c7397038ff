"""Candidates beyond K-means and the textbook's linkages, sought in a layout of the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from screeline.core.arrays import Floats, Labels
from screeline.core.graph.spectral import spectral_labels
from screeline.core.kmeans import distinct_rows, kmeans, refine
from screeline.core.recommendation.layout import MOST_SOUGHT, Layout
from screeline.core.recommendation.mixture import Mixture, fit_mixtures, whitener
from screeline.core.recommendation.policy import POLICY
from screeline.core.recommendation.score import least_cluster
from screeline.core.recommendation.view import modelled
from screeline.core.tree import cuts
from screeline.core.tree.genie import genie_tree

ALWAYS_SOUGHT = range(2, 11)
_MOST_WHITENED = 6  # clusters; with more, whitened K-means finds only noise
_WHITENED_STARTS = 5
_LEADS = 2  # larger Ks that are followed up, from each kind of sign


@dataclass(frozen=True)
class Candidate:
    """A clustering of the rows of a layout. Rows in the same place are in the same cluster."""

    k: int
    labels: Labels
    mixture: Mixture | None = None  # that gives the labels, from the modelled coordinates


Family: TypeAlias = Callable[[Layout, Sequence[int]], list[Candidate]]  # one or more candidates for each K


def possible(layout: Layout, ks: Sequence[int]) -> list[int]:
    """Those that leave every cluster enough rows."""
    rows = len(layout.coordinates)
    most = min(layout.most, rows // least_cluster(rows), layout.places)
    return [k for k in ks if 1 < k <= most]


def promising(layout: Layout) -> list[int]:
    """The Ks above the usual ones where the graph's spectrum jumps most, or Ward's cuts are tightest for their K."""
    ks = np.array(possible(layout, range(ALWAYS_SOUGHT.stop, MOST_SOUGHT + 1)))
    if not ks.size:
        return []
    x, values = layout.coordinates, layout.spectrum.values + 1e-4
    within = np.array([fit.wcss for fit in refine(x, cuts(layout.ward, ks.tolist()))]) + 1e-12
    variance_ratios = ((x**2).sum() - within) / (ks - 1) / (within / (len(x) - ks))
    signs = (values[ks] / values[ks - 1], variance_ratios)
    return sorted({int(k) for sign in signs for k in ks[np.argsort(-sign, kind="stable")[:_LEADS]]})


def mixtures(layout: Layout, ks: Sequence[int]) -> list[Candidate]:
    """Started from K-means, and for a few clusters also from K-means with every direction counting alike."""
    x: Floats = modelled(layout.coordinates)
    starts = refine(layout.coordinates, cuts(layout.ward, ks))
    whitened = x @ whitener(x, layout.blur)
    if few := [k for k in ks if k <= distinct_rows(whitened, _MOST_WHITENED)]:
        starts += kmeans(whitened, few, _WHITENED_STARTS, layout.seed)
    fits = fit_mixtures(x, layout.blur, [start.labels for start in starts])
    # Some direction always shows a chance gap, so what whitening finds must be worth its parameters.
    kept = fits[: len(ks)] + [fit for fit in fits[len(ks) :] if fit.gain > 0]
    return [Candidate(len(fit.slopes), fit.labels(x), fit) for fit in kept]


def spectral(layout: Layout, ks: Sequence[int]) -> list[Candidate]:
    """Parts of the neighbour graph that few edges join."""
    return _by_place(layout, ks, spectral_labels(layout.spectrum, ks))


def genie(layout: Layout, ks: Sequence[int]) -> list[Candidate]:
    """Cuts of Genie's tree."""
    return _by_place(layout, ks, cuts(genie_tree(layout.coordinates, POLICY.most_gini), ks))


def _by_place(layout: Layout, ks: Sequence[int], labelings: Labels) -> list[Candidate]:
    return [Candidate(k, labels[layout.first_equal]) for k, labels in zip(ks, labelings, strict=True)]


FAMILIES: tuple[Family, ...] = (mixtures, spectral, genie)
