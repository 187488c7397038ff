import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from screeline.model.description.labels import label_tables
from screeline.model.description.profiles import profiles
from tests.model.assessed import filled_of, frames_of, labelled

LABELS = np.arange(60, dtype=np.int32) % 3
RENUMBERED = labelled("ward", LABELS, numbers=np.array([7, 2, 5], np.int32))


def test_profiles_are_in_the_users_units_even_for_a_logged_column():
    x = np.exp(np.random.default_rng(0).normal(size=(60, 3)))
    x[LABELS == 0, 1] *= 20
    tables = frames_of(profiles(filled_of(x, logged=[1]), [RENUMBERED], None)[0])
    profile, mean = tables["cluster_profiles"].filter(cluster=7), x[LABELS == 0].mean(axis=0)
    assert profile["mean"].to_numpy() == pytest.approx(mean)
    assert profile["effect"].to_numpy() == pytest.approx((mean - x.mean(axis=0)) / x.std(axis=0))
    top = tables["cluster_features"].filter(cluster=7, feature_rank=1).row(0, named=True)
    assert (top["feature"], top["overall_mean"]) == ("x1", pytest.approx(x[:, 1].mean()))


def test_labels_are_crossed_over_the_rows_that_have_them():
    rng = np.random.default_rng(0)
    values = np.where(rng.random(60) < 0.7, LABELS, 3).astype(str)
    labels = {"kind": pl.Series(values).scatter(range(6), None), "empty": pl.Series([None] * 60, dtype=pl.String)}
    tables = frames_of(label_tables([RENUMBERED], labels))
    ari, nmi = tables["label_agreement"].select("ari", "nmi").row(0)
    assert ari == pytest.approx(metrics.adjusted_rand_score(values[6:], LABELS[6:]))
    assert nmi == pytest.approx(metrics.normalized_mutual_info_score(values[6:], LABELS[6:]))
    count = ((values == "1") & (LABELS == 1))[6:].sum()
    assert tables["cluster_labels"].filter(cluster=2, value="1").select("n_rows", "share").row(0) == (count, count / 18)


def test_a_very_wide_table_keeps_the_profile_of_the_recommended_clustering():
    filled = filled_of(np.random.default_rng(0).normal(size=(20, 60_000)))
    clusterings = [labelled(method, np.arange(20, dtype=np.int32) % 10) for method in ("kmeans", "ward")]
    tables, notices = profiles(filled, clusterings, clusterings[1])
    assert frames_of(tables)["cluster_profiles"]["method"].unique().to_list() == ["ward"]
    assert [notice.code for notice in notices] == ["profiles_trimmed"]
