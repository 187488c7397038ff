"""The stage that fits K-means again where a few remote rows have taken clusters for themselves."""

import numpy as np

from screeline.core.kmeans import distinct_rows, kmeans, nearest
from screeline.core.labels import by_size
from screeline.core.recommendation.choice import CLEAR_VALLEY, FAINT_VALLEY, counted
from screeline.core.recommendation.views import MOST_CLUSTERS, valleys
from screeline.model.imputer import Filled
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.tasks.components import Components, fitted_space
from screeline.tasks.matrix import Clustering
from screeline.tasks.panel import draw_panel, views_of
from screeline.tasks.stage import Outcome, stage

_MOST_STARTS = 10


@stage("trim")
def trim(
    filled: Filled, components: Components | None, clusterings: list[Clustering], spec: Spec
) -> Outcome[list[Clustering]]:
    """Find further clusterings, of the method `trimmed`: usually none, and only ones with valleys between clusters.

    With outliers, K-means at the right K may merge two real clusters to give the outliers one, so that no clustering
    is right. `trimmed` fits the centroids without the rows that are set aside, and then gives every row its nearest.
    """
    plain = sorted((c for c in clusterings if c.method == "kmeans" and 1 < c.k <= MOST_CLUSTERS), key=lambda c: -c.k)
    if not (plain and spec.stability.trim and "stability" in spec.stages):
        return Outcome([])
    panel = draw_panel(filled, spec)
    x, rows = fitted_space(filled, components, plain[0].components), panel.judged
    labelings = {c.k: c.labels[rows] for c in plain}
    most = distinct_rows(x[rows], plain[0].k)
    spoiled = [k for k, labels in labelings.items() if counted(np.bincount(labels)).sum() < k <= most]
    if not (panel.aside and spoiled):
        return Outcome([])
    fits = {fit.k: fit for fit in kmeans(x[rows], spoiled, min(spec.kmeans.starts, _MOST_STARTS), spec.seed)}
    labelings |= {k: fit.labels for k, fit in fits.items() if counted(np.bincount(fit.labels)).all()}
    views, nothing = views_of(filled, components, rows, spec.seed), np.empty(0, np.int64)
    found, sampled = [], panel.drawn < len(x)
    for (k, labels), valley in zip(
        labelings.items(), valleys(views, np.array(list(labelings.values())), [nothing] * len(labelings)), strict=True
    ):
        if valley is None or valley.z < FAINT_VALLEY or counted(np.bincount(labels)).sum() < k:
            continue
        if k in fits:
            whole = by_size(nearest(x, fits[k].centroids)[0], k)
            best_starts = fits[k].starts.at_best
            found.append(Clustering("trimmed", k, whole, "euclidean", plain[0].components, None, best_starts, sampled))
        if valley.z >= CLEAR_VALLEY:  # anything coarser would not be preferred
            break
    message = (
        "Some rows lie far from all others or have one observed cell, and K-means gives them clusters of their own. "
        'The method "trimmed" fits K-means without them; stability.trim turns it off.'
    )
    return Outcome(found[::-1], notices=[Notice("outliers_trimmed", message)] if found else [])
