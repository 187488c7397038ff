"""Labelled tables of the kinds that the rule must handle. Each takes a generator, and gives rows and their labels.

A label of −1 marks a row that belongs to no group.
"""

import numpy as np

from tests.core.recommendation.planted import SHAPES, with_clusters, with_gaps, without_clusters

ROWS, COLUMNS = (200, 500, 2000), (2, 3, 5, 10, 30, 200)


def null(number, rng):
    """No clusters. Every shape comes in turn, first whole and then with 20% gaps."""
    x = without_clusters(SHAPES[number % len(SHAPES)], rng.choice([50, 150, 500, 2000]), rng.choice(COLUMNS), rng)
    return with_gaps(x, 0.2 * (number // len(SHAPES) % 2), rng)


def planted(nearest, rng):
    """2 to 8 round clusters; half of the tables have unequal sizes, and half have outliers."""
    k, unequal, outliers = rng.integers(2, 9), rng.random() < 0.5, rng.choice([0, 4])
    return with_clusters(
        k, rng.choice(ROWS), rng.choice(COLUMNS), rng, unequal=unequal, outliers=outliers, nearest=nearest
    )


def many(rng):
    """11 to 30 round clusters."""
    k, columns = rng.integers(11, 31), rng.choice([2, 2, 3, 8])
    least, centres = 0.6 / k ** (1 / columns), rng.random((1, columns))
    for point in rng.random((3000, columns)):
        if len(centres) < k and np.linalg.norm(centres - point, axis=1).min() > least:
            centres = np.vstack([centres, point])
    labels = rng.integers(len(centres), size=1200)
    return rng.uniform(3.5, 6) / least * centres[labels] + rng.normal(size=(1200, columns)), labels


def lifelike(rng):
    """Groups as measurements show them: overlapping, unequal, correlated and skewed, among columns of noise."""
    k = rng.choice([2, 2, 2, 2, 3, 3, 3, 4, 5, 6, 8, 10])
    rows, columns = max(rng.choice([60, 120, 200, 400, 900]), 18 * k), rng.choice([3, 4, 6, 9, 14, 25, 60, 300])
    labels = rng.choice(k, rows, p=rng.dirichlet(np.full(k, 5.0)))
    rank = min(columns, rng.integers(1, 6))
    loadings = rng.normal(size=(rank, columns)) * rng.uniform(0.3, 1.2) / np.arange(1, rank + 1)[:, None] ** 0.7
    if rng.random() < 0.5:  # size, which moves every column one way
        loadings[0] = np.abs(loadings[0]) + 0.5
    x = _within_groups(labels, loadings, rng) + _group_means(k, loadings, rng)[labels]
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    skewed = rng.random(columns) < rng.choice([0, 0.3, 0.9])
    x[:, skewed] = np.exp(x[:, skewed] * rng.uniform(0.3, 1.1, skewed.sum()))
    rounded = rng.random(columns) < rng.choice([0, 0, 0.3])
    x[:, rounded] = np.round(1.3 * x[:, rounded])
    return x, labels


def _within_groups(labels, loadings, rng):
    rows, (rank, columns) = len(labels), loadings.shape
    factors, x = rng.normal(size=(rows, rank)), rng.normal(size=(rows, columns))
    if rng.random() < 0.4:
        factors[:, 0] = rng.uniform(-1.7, 1.7, rows) if rng.random() < 0.5 else (rng.gamma(3, size=rows) - 3) / 1.73
    unlike = rng.uniform(0, 0.7) * loadings.std()
    for group in np.unique(labels):
        own, tilted = labels == group, loadings + unlike * rng.normal(size=loadings.shape)
        x[own] = (x[own] + factors[own] @ tilted) * np.exp(0.25 * rng.normal())
    return x / np.sqrt(rng.chisquare(8, (rows, 1)) / 8) if rng.random() < 0.5 else x


def _group_means(k, loadings, rng):
    """The typical group lies 2.5 to 6.5 deviations from its nearest, and further among many columns."""
    rank, columns = loadings.shape
    means = rng.normal(size=(k, columns)) * (rng.random(columns) < rng.uniform(0.4, 1.2))
    means += rng.normal(size=(k, rank)) @ loadings * rng.uniform(0, 1.5)
    means[:, 0] += 0.3 * rng.normal(size=k)
    lines = means[:, None] - means
    squares = (lines @ np.linalg.inv(np.eye(columns) + loadings.T @ loadings) * lines).sum(axis=2)
    nearest = np.sqrt(np.sort(squares, axis=1)[:, 1])
    return means * rng.uniform(2.5, 6.5) * max(1, (columns / 25) ** 0.3) / np.median(nearest)


def shapes(rng):
    """Rings, moons, spirals, bars or an assortment, in two columns; some among scattered rows."""
    rows, kind = rng.choice([300, 600, 1000]), rng.integers(5)
    k = rng.integers(3, 8) if kind == 4 else rng.integers(2, 4)
    labels = rng.choice(k, rows, p=rng.dirichlet(np.full(k, 5.0 if kind == 4 else 100.0)))
    along, noise = rng.random(rows), rng.normal(size=rows) + 1j * rng.normal(size=rows)
    match kind:
        case 0:
            z = np.exp(2j * np.pi * along) * (labels + rng.choice([0, 0.6])) + noise * rng.uniform(0.04, 0.13)
        case 1:
            z = np.exp(1j * np.pi * along * (-1) ** labels) + 1.2 * labels + 0.4j * (labels % 2)
            z += noise * rng.uniform(0.04, 0.12)
        case 2:
            turn = (0.15 + np.sqrt(along)) * rng.uniform(4, 8)
            z = turn * np.exp(1j * (turn + 2 * np.pi * labels / k)) + noise * rng.uniform(0.05, 0.16)
        case 3:
            z = (along * rng.uniform(3, 8) + 1j * labels + noise * rng.uniform(0.07, 0.2)) * np.exp(3j * rng.random())
        case _:
            cells = rng.permutation(9)[:k]
            forms = np.array([_form(along, noise, rng) for _ in cells])
            z = forms[labels, np.arange(rows)] + 2.3 * (cells // 3 + 1j * (cells % 3))[labels]
    x = np.column_stack([z.real, z.imag])
    scattered = rows // 15 * (rng.random() < 0.3)
    x[:scattered], labels[:scattered] = rng.uniform(x.min(axis=0), x.max(axis=0), (scattered, 2)), -1
    return x, labels


def _form(along, noise, rng):
    """An ellipse, a box or an arc, turned at random."""
    ellipse = 0.4 * (noise.real + 1j * rng.uniform(0.4, 1) * noise.imag)
    box = (2 * along - 1) * rng.uniform(0.3, 0.9) + 1j * rng.uniform(-1, 1, len(along)) * rng.uniform(0.3, 0.9)
    arc = 0.9 * np.exp(1j * along * rng.uniform(2, 5)) + 0.07 * noise
    return (ellipse, box, arc)[rng.integers(3)] * np.exp(6j * rng.random())


def crowded(rng):
    """Solid shapes of unlike sizes and densities, nearly touching, and often among scattered rows."""
    rows, k = rng.choice([400, 1000, 2000]), rng.integers(2, 8)
    seeds = rng.random(k) + 1j * rng.random(k)
    z = rng.random(12 * rows) + 1j * rng.random(12 * rows)
    bent = z + rng.uniform(0, 0.2) * (np.sin(rng.uniform(4, 9) * z.imag) + 1j * np.sin(rng.uniform(4, 9) * z.real))
    reaches = np.abs(bent[:, None] - seeds)
    labels, (nearest, next_nearest) = reaches.argmin(axis=1), np.sort(reaches, axis=1)[:, :2].T
    inside = (next_nearest - nearest > rng.uniform(1.5, 3.5) / np.sqrt(rows)) & (nearest < rng.uniform(0.25, 0.5))
    density = rng.uniform(0.5, 1, k) / np.bincount(labels, inside, k).clip(rows / k) ** 0.7
    odds = np.where(inside, density[labels], density.min() * rng.choice([0, 0.05, 0.12]))
    drawn = rng.choice(len(z), rows, p=odds / odds.sum())
    x = np.column_stack([z.real, z.imag])[drawn] + 0.005 * rng.normal(size=(rows, 2))
    return x, np.where(inside, labels, -1)[drawn]


def rare(rng):
    """One group of 3% to 15% of the rows, beside one or two large ones."""
    x, labels = with_clusters(rng.integers(2, 4), 1200, rng.choice(COLUMNS[:5]), rng, nearest=rng.uniform(4.5, 7))
    kept = (labels > 0) | (rng.random(len(x)) < rng.uniform(0.04, 0.15) * labels.max())
    return x[kept], labels[kept]
