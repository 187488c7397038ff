"""The weighted neighbour graph, and the lowest eigenpairs of its normalised Laplacian."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.graph.neighbours import Neighbours
from screeline.core.runtime.jit import kernel
from screeline.core.runtime.seeds import generator

_LEAST_WEIGHT = 1e-6  # so that no row is cut off altogether
_SPARE_VECTORS = 7  # the last of a block converge slowly
_ROUNDS = 4
_FIRST_BOUND, _HIGHEST_BOUND = 0.7, 0.999  # on the adjacency's eigenvalues that the filter damps
_MOST_STEPS = 40
_MOST_GROWTH = 12  # the log of what a round may multiply a vector by, which keeps the block independent


@dataclass(frozen=True)
class Graph:
    """Edges from each of n rows to k others. Each counts both ways."""

    ends: Indices  # n × k
    weights: Floats  # n × k
    degrees: Floats  # n


@dataclass(frozen=True)
class Spectrum:
    """The m lowest eigenpairs. K parts that are cheap to cut apart give K eigenvalues near 0."""

    values: Floats  # m, rising
    vectors: Floats  # n × m


def neighbour_graph(neighbours: Neighbours, count: int) -> Graph:
    """Join each row to its `count` nearest, with weights at the local scale (Zelnik-Manor and Perona 2004)."""
    ends, lengths = np.ascontiguousarray(neighbours.rows[:, :count]), neighbours.distances[:, :count]
    scales = lengths[:, -1:] * lengths[ends, -1]
    weights = np.exp(-(lengths**2) / np.maximum(scales, 1e-30 * lengths.max() ** 2 or 1.0)) + _LEAST_WEIGHT
    return Graph(ends, weights, weights.sum(axis=1) + np.bincount(ends.ravel(), weights.ravel(), len(ends)))


def spectrum(graph: Graph, count: int, seed: int) -> Spectrum:
    """Up to `count` eigenpairs, to a few digits, by Chebyshev-filtered subspace iteration.

    Unlike Lanczos's method, a block finds every copy of an eigenvalue, and a graph in K pieces has K copies of 0.
    """
    n, roots = len(graph.ends), np.sqrt(graph.degrees)
    adjacency = graph.weights / (roots[:, None] * roots[graph.ends])
    block = generator(seed, "spectrum").normal(size=(n, min(n, count + _SPARE_VECTORS)))
    bound = _FIRST_BOUND
    for _ in range(_ROUNDS):
        block = np.ascontiguousarray(np.linalg.qr(_filtered(graph.ends, adjacency, block, bound))[0])
        product = np.zeros_like(block)
        _recur(graph.ends, adjacency, 0.0, block, product)
        values, rotation = np.linalg.eigh(block.T @ product)
        block = block @ np.ascontiguousarray(rotation[:, ::-1])
        bound = float(np.clip(values[0], 0, _HIGHEST_BOUND))
    return Spectrum(np.maximum(1 - values[::-1][:count], 0), block[:, :count])


def _filtered(ends: Indices, adjacency: Floats, block: Floats, bound: float) -> Floats:
    """The block times a polynomial in the adjacency that is small from −1 to `bound`, and steep above it."""
    middle, radius = (bound - 1) / 2, (bound + 1) / 2
    steps = min(_MOST_STEPS, int(_MOST_GROWTH / np.arccosh((1 - middle) / radius)))
    weights, shift = 2 * adjacency / radius, -2 * middle / radius
    before, now = block.copy(), np.zeros_like(block)
    _recur(ends, weights / 2, shift / 2, before, now)
    for _ in range(steps):
        _recur(ends, weights, shift, now, before)
        before, now = now, before
    return now


@kernel
def _recur(ends: Indices, weights: Floats, shift: float, now: Floats, before: Floats) -> None:
    """Replace `before` with (W + Wᵀ + shift) @ now − before.

    ends, weights: n × k, the entries of W. now: n × m. before: n × m, written.
    """
    n, width = now.shape
    for i in range(n):
        for j in range(width):
            before[i, j] = shift * now[i, j] - before[i, j]
    for i in range(n):
        for edge in range(ends.shape[1]):
            other, weight = np.uint64(ends[i, edge]), weights[i, edge]
            for j in range(width):
                before[i, j] += weight * now[other, j]
            for j in range(width):
                before[other, j] += weight * now[i, j]
