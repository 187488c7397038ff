"""Tables and settings for the tests of the report."""

import numpy as np
import polars as pl

AWKWARD_NAMES = ["</script><b>", "Sepal.Length", "w[kg]", "it's", "constructor", 'a\\"b', "<!--{{ x }}"]
QUICK = {"grid": {"repeats": 2}, "stages": ["grid", "pca", "kmeans", "hierarchy", "stability"]}


def blobs(rows, names, clusters, gaps=0.0):
    """Well separated clusters, and the cluster of each row."""
    rng = np.random.default_rng(0)
    truth = np.arange(rows) % clusters
    values = 6 * rng.normal(size=(clusters, len(names)))[truth] + rng.normal(size=(rows, len(names)))
    values[rng.random(values.shape) < gaps] = np.nan
    return pl.DataFrame(values, schema=list(names), nan_to_null=True), truth
