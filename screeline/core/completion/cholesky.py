"""Solving small positive definite systems inside a kernel.

Factors are lower triangular and keep the reciprocals of their diagonals, so that later steps need not divide.
"""

import math

from screeline.core.arrays import Floats
from screeline.core.runtime.jit import inlined, routine


@inlined
def factorise(
    factor: Floats,  # in and out: at least size × size, lower triangle
    right: Floats,  # in and out: at least size
    size: int,
) -> float:
    """Turn A into L and `right` into L⁻¹ right, in place, where A = L Lᵀ. Returns −log |L|."""
    product, logarithm = 1.0, 0.0
    for a in range(size):
        pivot, solved = factor[a, a], right[a]
        for b in range(a):
            entry = factor[a, b]
            for c in range(b):
                entry -= factor[a, c] * factor[b, c]
            entry *= factor[b, b]
            factor[a, b] = entry
            pivot -= entry * entry
            solved -= entry * right[b]
        factor[a, a] = 1.0 / math.sqrt(max(pivot, 1e-12))
        right[a] = solved * factor[a, a]
        product *= factor[a, a]
        if a % 16 == 15:  # one logarithm serves many pivots, but their product must not overflow
            product, logarithm = 1.0, logarithm + math.log(product)
    return logarithm + math.log(product)


@routine
def solve_back(
    factor: Floats,  # at least size × size
    right: Floats,  # in and out: at least size
    size: int,
) -> None:
    """Turn `right` into L⁻ᵀ right."""
    for a in range(size - 1, -1, -1):
        solved = right[a] * factor[a, a]
        right[a] = solved
        for b in range(a):
            right[b] -= factor[a, b] * solved
