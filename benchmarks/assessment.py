"""The assessment: whether it finds what was planted, how it does on labelled tables, and its time."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn import datasets, metrics
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

import screeline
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
from tests.core.recommendation.planted import SHAPES, with_clusters, with_gaps, with_rank, without_clusters
from tests.model.assessed import clusterings_of, filled_of

STAGES = ["pca", "kmeans", "hierarchy", "stability"]


def bundled(name):
    x, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    return pd.DataFrame(x).assign(label=labels)


# Name: the table, its label, and the numeric columns that are not measurements.
LABELLED = {
    "penguins": (partial(r_table, "palmerpenguins", "penguins"), "species", ["year"]),
    **{name: (partial(bundled, name), "label", []) for name in ("wine", "iris", "breast_cancer", "digits")},
    "crabs": (partial(r_table, "MASS", "crabs"), "sp", ["index"]),
    "glass": (partial(r_table, "MASS", "fgl"), "type", []),
    "biopsy": (partial(r_table, "MASS", "biopsy"), "class", ["ID"]),
    "olive oils": (partial(r_table, "dslabs", "olive"), "area", []),
    "athletes": (partial(r_table, "DAAG", "ais"), "sex", []),
    "pottery": (partial(r_table, "carData", "Pottery"), "Site", []),
    "diabetes": (partial(r_table, "heplots", "Diabetes"), "group", []),
    "possums": (partial(r_table, "DAAG", "possum"), "Pop", ["case", "site"]),
}
# Of the rules, only that for overlapping clusters was set after these had been seen.
HELD_OUT = {
    "Auto": (partial(islp, "Auto"), "origin", ["year"]),
    "College": (partial(islp, "College"), "Private", []),
    "Khan": (lambda: islp("Khan_xtrain").copy().assign(label=islp("Khan_ytrain").iloc[:, -1]), "label", []),
    "bodies": (partial(r_table, "openintro", "bdims"), "sex", []),
    "mtcars": (partial(r_table, "datasets", "mtcars"), "cyl", []),
    "Cars93": (partial(r_table, "MASS", "Cars93"), "Type", []),
    "cooking oils": (partial(r_table, "modeldata", "oils"), "class", []),
    "blue jays": (partial(r_table, "Stat2Data", "BlueJays"), "KnownSex", ["Sex"]),
    "Pima": (partial(r_table, "MASS", "Pima.tr"), "type", []),
    "urine": (partial(r_table, "boot", "urine"), "r", []),
    "cats": (partial(r_table, "MASS", "cats"), "Sex", []),
}


def cases(quick: bool) -> Iterator[Case]:
    count = 10 if quick else 70
    for gaps in (0, 0.2):
        for name, trial in (("no clusters", finds_none), ("planted K", finds_k), ("planted rank", finds_rank)):
            yield Case(
                f"{name}, {gaps:.0%} gaps", partial(trials, trial, count, gaps), {}, mostly_right, None, 1, False
            )
    for name, sources in (("labelled tables", LABELLED), ("held-out labelled tables", HELD_OUT)):
        tables = {key: labelled(*source) for key, source in sources.items()}
        peers = {"scikit-learn, K by silhouette": partial(agreements, by_silhouette, tables)}
        yield Case(f"mean ARI, {name}", partial(agreements, best_candidate, tables), peers, agrees_more, None, 1, False)
    for name, table in (("penguins", labelled(*LABELLED["penguins"])[0]), ("Boston", standardised(islp("Boston")))):
        filled = filled_of(table)
        clusterings = clusterings_of(filled.values)
        peers = at_its_best("scikit-learn and SciPy", partial(peer_assessment, filled.values, clusterings))
        yield Case(f"assessment, {name}", partial(our_assessment, filled, clusterings), peers, same_figures, 10, 2)


def trials(trial, count, gaps):
    return Counter(bool(trial(number, gaps, np.random.default_rng([2027, number]))) for number in range(count))


def mostly_right(outcomes, _):
    return outcomes[True] >= 0.9 * outcomes.total(), f"{outcomes[True]} of {outcomes.total()} right"


def recommended_k(x):
    return screeline.analyze(x, stages=STAGES).table("clusterings").filter("recommended")["k"].to_list()


def finds_none(number, gaps, rng):
    rows, columns = rng.choice([50, 150, 500, 2000]), rng.choice([2, 3, 5, 10, 30, 200])
    return not recommended_k(with_gaps(without_clusters(SHAPES[number % 5], rows, columns, rng), gaps, rng))


def finds_k(number, gaps, rng):
    k, rows, columns = 2 + number % 7, rng.choice([200, 500, 2000]), rng.choice([2, 3, 5, 10, 30, 200])
    x, _ = with_clusters(k, rows, columns, rng, unequal=rng.random() < 0.5, outliers=rng.choice([0, 4]))
    return recommended_k(with_gaps(x, gaps, rng)) == [k]


def finds_rank(number, gaps, rng):
    rank, rows, columns = number % 6, rng.choice([60, 200, 1000]), rng.choice([15, 30, 200])
    x = with_gaps(with_rank(rank, rows, columns, rng, first=rng.choice([1, 5])), gaps, rng)
    return screeline.analyze(x, stages=["pca"]).table("pca_variance")["retained"].sum() == rank


def labelled(load, label, dropped):
    table = load().drop(columns=dropped)
    x = table.drop(columns=label).select_dtypes("number").dropna()
    return standardised(x.loc[:, x.std() > 0]), table[label][x.index].astype(str).to_numpy()


def best_candidate(x):
    run = screeline.analyze(x, stages=STAGES)
    best = run.table("clusterings").filter(preference=1).row(0, named=True)
    return run.table("assignments").filter(method=best["method"], k=best["k"])["cluster"].to_numpy()


def by_silhouette(x):
    labelings = [KMeans(k, n_init=20, random_state=0).fit_predict(x) for k in KS]
    return max(labelings, key=partial(metrics.silhouette_score, x))


def agreements(cluster, tables):
    return {name: metrics.adjusted_rand_score(labels, cluster(x)) for name, (x, labels) in tables.items()}


def agrees_more(ours, peers):
    (theirs,) = peers.values()
    mean, their_mean = np.mean(list(ours.values())), np.mean(list(theirs.values()))
    wins, losses = (sum(sign * (ours[name] - theirs[name]) > 0.01 for name in ours) for sign in (1, -1))
    return mean > their_mean, f"{mean:.3f} against {their_mean:.3f}; higher on {wins}, lower on {losses} of {len(ours)}"


def our_assessment(filled, clusterings):
    spec = Spec()
    points = fit_pca.fn(filled, spec).value
    table = assessment_tables(assess.fn(points, clusterings, spec).value, points)[Clusterings]
    return table["silhouette"].to_numpy(), table["stability"].to_numpy()


def peer_assessment(x, clusterings):
    """As many refits, on as many rows, with as many starts. It leaves out the valleys and builds no tables."""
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
