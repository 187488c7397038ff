"""The assessment: whether it finds what was planted, how it does on labelled tables, and its time."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn import metrics
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.decomposition import PCA

import screeline
from benchmarks import labelled, simulated
from benchmarks.baseline import KS, cluster_nulls, refit_clusters, resample_components
from benchmarks.data import islp, r_table, standardised
from benchmarks.harness import Case, at_its_best
from screeline.core.recommendation.refits import subset_size
from screeline.model.assessment.tables import assessment_tables
from screeline.model.clusterers.kmeans import REFIT_STARTS
from screeline.schemas.spec import Spec
from screeline.schemas.tables.assessment import Clusterings
from screeline.tasks.assessment import assess
from screeline.tasks.components import fit_pca
from tests.core.recommendation.planted import with_gaps
from tests.model.assessed import clusterings_of, filled_of

STAGES = ["pca", "kmeans", "hierarchy", "stability"]
FEW_REFITS = {"subsets": 2, "nulls": 5, "bootstraps": 20}  # the recommendation depends on none of these


def cases(quick: bool) -> Iterator[Case]:
    count = 10 if quick else 70
    trials_of = {"no clusters": (finds_none, 36 if quick else 240, 0.95)}
    for nearest, share in ((9, 0.95), (5, 0.9), (4, 0.75)):
        trials_of[f"planted K, {nearest} apart"] = partial(finds_k, nearest, 0), count, share
    trials_of["planted K, 9 apart, 20% gaps"] = partial(finds_k, 9, 0.2), count, 0.9
    for name, (trial, number, share) in trials_of.items():
        yield Case(name, partial(trials, trial, number), {}, partial(mostly_right, share), None, 1, False)
    sources = {
        "real reference tables": labelled.reference("real"),
        "synthetic reference tables": labelled.reference("synthetic"),
        "held-out real tables": labelled.held_out(),
        "simulated shapes": (simulated.shapes(np.random.default_rng([2028, number])) for number in range(20)),
    }
    for name, source in sources.items():
        if tables := list(source):
            peers = {"K-means by silhouette": by_silhouette, "HDBSCAN": by_density}
            peers = {peer: partial(agreements, cluster, tables) for peer, cluster in peers.items()}
            yield Case(f"mean ARI, {name}", partial(our_agreements, tables), peers, agrees_more, None, 1, False)
    penguins = r_table("palmerpenguins", "penguins").drop(columns="year")
    for name, table in (("penguins", standardised(penguins)), ("Boston", standardised(islp("Boston")))):
        filled = filled_of(table)
        clusterings = clusterings_of(filled.values)
        peers = at_its_best("scikit-learn and SciPy", partial(peer_assessment, filled.values, clusterings))
        yield Case(f"assessment, {name}", partial(our_assessment, filled, clusterings), peers, same_figures, 10, 2)


def trials(trial, count):
    return Counter(bool(trial(number, np.random.default_rng([2027, number]))) for number in range(count))


def mostly_right(share, outcomes, _):
    return outcomes[True] >= share * outcomes.total(), f"{outcomes[True]} of {outcomes.total()} right"


def recommended_k(x):
    run = screeline.analyze(x, stages=STAGES, stability=FEW_REFITS)
    return run.table("clusterings").filter("recommended")["k"].to_list()


def finds_none(number, rng):
    return not recommended_k(simulated.null(number, rng))


def finds_k(nearest, gaps, _, rng):
    x, labels = simulated.planted(nearest, rng)
    return recommended_k(with_gaps(x, gaps, rng)) == [labels.max() + 1]


def by_silhouette(x):
    labelings = [KMeans(k, n_init=20, random_state=0).fit_predict(x) for k in KS]
    return max(labelings, key=partial(metrics.silhouette_score, x))


def by_density(x):
    """The smallest cluster holds 2% of the rows, and noise joins the nearest row that has a cluster."""
    labels = HDBSCAN(max(5, len(x) // 50), copy=True).fit_predict(x)
    if (known := labels >= 0).any():
        return labels[known][metrics.pairwise_distances_argmin(x, x[known])]
    return labels


def agreement(labels, found):
    return metrics.adjusted_rand_score(labels[labels >= 0], found[labels >= 0])


def agreements(cluster, tables):
    return np.mean([agreement(labels, cluster(standardised(x))) for x, labels in tables])


def our_agreements(tables):
    """For each table, the ARI of the best candidate, and that of the recommendation: 0 where there is none."""
    found = []
    for x, labels in tables:
        run = screeline.analyze(x, stages=STAGES)
        best = run.table("clusterings").filter(preference=1).row(0, named=True)
        ari = agreement(
            labels, run.table("assignments").filter(method=best["method"], k=best["k"])["cluster"].to_numpy()
        )
        found.append((ari, ari * best["recommended"]))
    return found


def agrees_more(ours, peers):
    best, recommended = np.mean(ours, axis=0)
    theirs = ", ".join(f"{name} {mean:.3f}" for name, mean in peers.items())
    return best > max(peers.values()), f"{len(ours)} tables: best {best:.3f}, recommended {recommended:.3f}; {theirs}"


def our_assessment(filled, clusterings):
    spec = Spec.of({"hierarchy": {"exact": True}})  # so that the trees are refitted too, as the peer's are
    points = fit_pca.fn(filled, spec).value
    table = assessment_tables(assess.fn(points, clusterings, spec).value, points)[Clusterings]
    return table["silhouette"].to_numpy(), table["stability"].to_numpy()


def peer_assessment(x, clusterings):
    """As many refits, on as many rows, with as many starts. It leaves out the search and the scores."""
    rng, settings, labelings = np.random.default_rng(0), Spec().stability, [found.labels for found in clusterings]
    resample_components(x, rng, settings.bootstraps, settings.nulls)
    cluster_nulls(PCA().fit_transform(x), rng, settings.nulls)
    for labels in labelings:
        metrics.calinski_harabasz_score(x, labels)
        metrics.davies_bouldin_score(x, labels)
    stability = refit_clusters(x, labelings, rng, settings.subsets, subset_size(*x.shape, settings.rows), REFIT_STARTS)
    return np.array([metrics.silhouette_score(x, labels) for labels in labelings]), stability


def same_figures(ours, peers):
    silhouettes, stability = peers["scikit-learn and SciPy"]
    apart = np.abs(ours[1] - stability).mean()
    return np.allclose(ours[0], silhouettes) and apart < 0.1, f"equal silhouettes; stability differs by {apart:.2f}"
