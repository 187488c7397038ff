"""Kernels that condition Gaussian models on the observed cells of each row.

With the precision matrix P at hand, a row with m gaps needs only the Cholesky factor of an m × m block of it.
"""

import math

from screeline.core.arrays import Floats, Indices
from screeline.core.completion.cholesky import factorise, solve_back
from screeline.core.runtime.jit import inlined, kernel, routine

_NEGLIGIBLE_SHARE = 1e-3


@inlined
def _find_gaps(
    row: Floats,  # p
    gaps: Indices,  # out: p + 1, of which the first entries become the columns of the gaps
) -> int:
    count = 0
    for column in range(len(row)):
        gaps[count] = column
        count += math.isnan(row[column])
    return count


@routine
def _invert(
    factor: Floats,  # at least size × size
    root: Floats,  # out: at least size × size
    size: int,
) -> None:
    """Write L⁻ᵀ, a square root of A⁻¹, to the upper triangle of `root`."""
    for a in range(size):
        root[a, a] = factor[a, a]
        for b in range(a):
            total = 0.0
            for c in range(a - b):
                total += factor[a, b + c] * root[b, b + c]
            root[b, a] = -total * factor[a, a]


@routine
def _factorise_gaps(
    precision: Floats,  # p × p
    gaps: Indices,  # at least count
    count: int,
    factor: Floats,  # out: at least count × count
    right: Floats,  # in and out: at least count
) -> float:
    for a in range(count):
        for b in range(a + 1):
            factor[a, b] = precision[gaps[a], gaps[b]]
    return factorise(factor, right, count)


@routine
def _add_moments(
    moments: Floats,  # added to: (p + 1) × (p + 1)
    row: Floats,  # p + 1
    share: float,
    gaps: Indices,  # at least count
    count: int,
    root: Floats,  # at least count × count: of the covariance of the gaps
) -> None:
    """Add a completed row's expected outer product to the lower triangle."""
    for a in range(len(row)):
        value = share * row[a]
        for b in range(a + 1):
            moments[a, b] += value * row[b]
    for a in range(count):
        for b in range(a + 1):
            total = 0.0
            for c in range(count - a):
                total += root[a, a + c] * root[b, a + c]
            moments[gaps[a], gaps[b]] += share * total


@kernel
def condition_mixtures(
    x: Floats,  # n × p
    slopes: Floats,  # n × K × p: P (x − mean), with 0 for each gap of x
    means: Floats,  # K × p
    precisions: Floats,  # K × p × p
    constants: Floats,  # K: log weight + log |P| / 2
    starts: Indices,  # mixture i has the components from starts[i] to starts[i + 1]
    freedom: float,  # of the components' t tails; 0 for Gaussian ones
    shares: Floats,  # out: n × K responsibilities
    log_likelihood: Floats,  # added to: one for each mixture
    moments: Floats,  # added to: K × (p + 1) × (p + 1), those of (x, 1). If it is empty, the next two are instead
    first: Floats,  # added to: n × p, each gap's mean under each mixture
    second: Floats,  # added to: n × p, its mean square
    gaps: Indices,  # workspace: p + 1
    row: Floats,  # workspace: p + 1
    factors: Floats,  # workspace: (K + 1) × m × m, for the most gaps m of any row
    steps: Floats,  # workspace: K × m
    distances: Floats,  # workspace: K
) -> None:
    """The E step of several mixtures at once."""
    width, root = x.shape[1], factors[len(factors) - 1]
    row[width] = 1.0
    for i in range(len(x)):
        count = _find_gaps(x[i], gaps)
        for j in range(width):
            row[j] = 0.0 if math.isnan(x[i, j]) else x[i, j]
        for member in range(len(starts) - 1):
            start, size = starts[member], starts[member + 1] - starts[member]
            best = -math.inf
            for slot in range(size):
                k, distance = start + slot, 0.0
                for j in range(width):
                    distance += (row[j] - means[k, j]) * slopes[i, k, j]
                for a in range(count):
                    steps[slot, a] = -slopes[i, k, gaps[a]]
                score = constants[k] + _factorise_gaps(precisions[k], gaps, count, factors[slot], steps[slot])
                for a in range(count):
                    distance -= steps[slot, a] * steps[slot, a]
                distances[slot] = distance = max(distance, 0.0)
                if freedom > 0:
                    distance = (freedom + width - count) * math.log(1 + distance / freedom)
                shares[i, k] = score - distance / 2
                best = max(best, shares[i, k])
            total = kept = 0.0
            for k in range(start, start + size):
                odds = math.exp(max(shares[i, k] - best, -50.0))
                shares[i, k] = odds if odds > _NEGLIGIBLE_SHARE else 0.0
                total, kept = total + odds, kept + shares[i, k]
            log_likelihood[member] += best + math.log(total)
            for slot in range(size):
                k = start + slot
                shares[i, k] = share = shares[i, k] / kept
                if share == 0:
                    continue
                solve_back(factors[slot], steps[slot], count)
                _invert(factors[slot], root, count)
                spread = (freedom + distances[slot]) / (freedom + width - count) if freedom > 0 else 1.0
                if len(moments):
                    for a in range(count):
                        row[gaps[a]] = steps[slot, a]
                    _add_moments(moments[k], row, share, gaps, count, root)
                    for a in range(count):
                        row[gaps[a]] = 0.0
                    continue
                for a in range(count):
                    variance = 0.0
                    for c in range(count - a):
                        variance += root[a, a + c] * root[a, a + c]
                    first[i, gaps[a]] += share * steps[slot, a]
                    second[i, gaps[a]] += share * (steps[slot, a] * steps[slot, a] + spread * variance)


@kernel
def draw_from_components(
    x: Floats,  # in and out: n × p, whose gaps are drawn
    components: Indices,  # n
    means: Floats,  # K × p
    precisions: Floats,  # K × p × p
    noise: Floats,  # a standard normal value for each gap
    gaps: Indices,  # workspace: p + 1
    factor: Floats,  # workspace: p × p
    step: Floats,  # workspace: p
) -> None:
    """Draw each row's gaps jointly from the conditional distribution of the row's component."""
    used = 0
    for i in range(len(x)):
        k, count = components[i], _find_gaps(x[i], gaps)
        for a in range(count):
            x[i, gaps[a]] = means[k, gaps[a]]
        for a in range(count):
            column, slope = gaps[a], 0.0
            for j in range(x.shape[1]):
                slope += precisions[k, column, j] * (means[k, j] - x[i, j])
            step[a] = slope
        _factorise_gaps(precisions[k], gaps, count, factor, step)
        for a in range(count):
            step[a] += noise[used + a]
        used += count
        solve_back(factor, step, count)
        for a in range(count):
            x[i, gaps[a]] += step[a]


@routine
def _pass_on_variance(
    row: Floats,  # p
    loadings: Floats,  # p × r
    root: Floats,  # r × r
    transposed: Floats,  # workspace: r × r
    variances: Floats,  # added to at each gap: p
) -> None:
    for a in range(len(root)):
        for b in range(a + 1):
            transposed[a, b] = root[b, a]
    for j in range(len(row)):
        if math.isnan(row[j]):
            for a in range(len(root)):
                total = 0.0
                for b in range(a + 1):
                    total += transposed[a, b] * loadings[j, b]
                variances[j] += total * total


@kernel
def condition_factors(
    x: Floats,  # n × p, in units in which the noise is standard normal
    loadings: Floats,  # p × r
    complete: Floats,  # r × r: the precision of the scores of a row with no gaps
    scores: Floats,  # n × r. In: x loadings, with 0 for each gap. Out: the scores' conditional means
    roots: Floats,  # n × r × r. In: zeros. Out: square roots of the scores' conditional covariances
    variances: Floats,  # added to: n × p, or empty. The variance that the scores pass on to each gap
    factor: Floats,  # workspace: r × r
) -> None:
    """The E step of a factor model."""
    width, rank = loadings.shape
    for i in range(len(x)):
        count = 0
        for j in range(width):
            count += math.isnan(x[i, j])
        subtract = 2 * count < width  # take the gaps away, or add the observed cells up: whichever are fewer
        for a in range(rank):
            for b in range(a + 1):
                factor[a, b] = complete[a, b] if subtract else 1.0 * (a == b)
        for j in range(width):
            if math.isnan(x[i, j]) == subtract:
                for a in range(rank):
                    value = -loadings[j, a] if subtract else loadings[j, a]
                    for b in range(a + 1):
                        factor[a, b] += value * loadings[j, b]
        factorise(factor, scores[i], rank)
        solve_back(factor, scores[i], rank)
        _invert(factor, roots[i], rank)
        if len(variances):
            _pass_on_variance(x[i], loadings, roots[i], factor, variances[i])
