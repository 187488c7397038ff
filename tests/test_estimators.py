import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import screeline
from screeline.errors import InputError, SpecError
from screeline.estimators import Components, Imputer, Segmenter
from tests.core.recommendation.planted import with_clusters, with_gaps, with_rank

pytestmark = pytest.mark.filterwarnings("ignore:The table has no clear clusters")


@pytest.fixture(scope="module")
def penguins(data):
    return pd.read_csv(data / "penguins.csv")


def scores_of(run, name="pca_scores"):
    table = run.table(name)
    return table["score"].to_numpy().reshape(table["component"].max(), -1).T


@pytest.mark.parametrize("estimator", [Imputer(), Components(), Segmenter(settings={"stability.subsets": 3})], ids=repr)
def test_scikit_learns_checks_pass(estimator):
    estimator_checks.check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("kind", [Imputer, Components])
@pytest.mark.parametrize(
    "check",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_dataframe_column_names_consistency",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
def test_scikit_learns_checks_on_names_and_frames_pass(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind())


@pytest.mark.parametrize("frame", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_fills_and_scores_equal_those_of_analyze_and_apply(frame):
    rng = np.random.default_rng(0)
    x = with_gaps(np.exp(0.2 * with_rank(2, 160, 6, rng)), 0.15, rng)
    fitted, new = frame(x[:120]), frame(x[120:])
    run = screeline.analyze(fitted, stages=["pca"], log="all", seed=3)
    imputer, components = (kind(log="all", random_state=3).fit(fitted) for kind in (Imputer, Components))
    assert imputer.transform(fitted) == pytest.approx(run.completed().to_numpy(), rel=1e-12)
    assert components.transform(fitted) == pytest.approx(scores_of(run), abs=1e-12)
    assert components.explained_variance_ratio_.tolist() == run.table("pca_variance")["pve"].to_list()
    assert imputer.transform(new) == pytest.approx(run.apply(new).table("completed").to_numpy(), rel=1e-12)


def test_rotated_and_retained_scores_equal_those_of_analyze():
    x = with_rank(3, 200, 15, np.random.default_rng(0))
    run = screeline.analyze(x, stages=["pca"], pca={"rotation": "promax"})
    rotated = Components(rotation="promax").set_output(transform="polars").fit_transform(x)
    assert rotated.columns == ["rc1", "rc2", "rc3"]
    assert rotated.to_numpy() == pytest.approx(scores_of(run, "pca_rotated_scores"))
    assert Components("retained").fit_transform(x) == pytest.approx(scores_of(run)[:, :3])


def test_a_frame_with_text_comes_back_with_its_index_its_observed_cells_and_no_gaps(penguins):
    table = penguins.set_axis([7] * len(penguins))
    for imputer in (Imputer(), Imputer(categorical="all")):
        filled = pickle.loads(pickle.dumps(clone(imputer).fit(table))).transform(table)
        assert not filled.isna().any(axis=None)
        pd.testing.assert_frame_equal(filled.mask(table.isna().to_numpy()), table, check_dtype=False)
    run = screeline.analyze(penguins, stages=[], input={"categorical": "all"})
    assert filled["sex"].tolist() == run.completed()["sex"].to_list()


def test_set_output_keeps_numbers_as_numbers_from_one_kind_of_frame_to_the_other(penguins):
    as_pandas = Imputer().set_output(transform="pandas").fit_transform(pl.from_pandas(penguins))
    as_polars = Imputer().set_output(transform="polars").fit_transform(penguins)
    assert as_pandas["body_mass_g"].dtype == np.float64
    assert as_polars.equals(pl.from_pandas(as_pandas))


def test_new_rows_may_have_an_unseen_category_an_empty_column_or_nothing_at_all(penguins):
    new = pl.from_pandas(penguins[:4]).with_columns(island=pl.lit("Elsewhere"), sex=None)
    for table in (new, new[3]):
        assert np.isfinite(Components(categorical="all").fit(penguins).transform(table)).all()
        assert Imputer().fit(penguins).transform(table).null_count().sum_horizontal().item() == 0


@pytest.mark.parametrize("n_clusters", [None, 4, "4-6"])
def test_segments_are_the_published_clusters_less_one(penguins, n_clusters):
    run = screeline.analyze(penguins, stages=["kmeans", "hierarchy", "stability"], segments={"k": n_clusters})
    expected = (run.table("observations")["cluster"].fill_null(0) - 1).to_list()
    segmenter = pickle.loads(pickle.dumps(Segmenter(n_clusters).fit(penguins)))
    assert segmenter.published_
    assert segmenter.labels_.tolist() == segmenter.predict(penguins).tolist() == expected


def test_with_no_clear_clusters_the_best_candidate_comes_with_a_warning():
    x = np.random.default_rng(0).normal(size=(150, 3))
    with pytest.warns(UserWarning, match="no clear clusters"):
        segmenter = Segmenter().fit(x)
    assert not segmenter.published_
    assert len(set(segmenter.labels_)) == segmenter.n_clusters_


def test_a_pipeline_is_cross_validated_and_tuned():
    rng = np.random.default_rng(0)
    x, y = with_clusters(3, 150, 6, rng)
    pipeline = make_pipeline(Imputer(), Components(2), LogisticRegression())
    assert cross_val_score(pipeline, with_gaps(x, 0.1, rng), y, cv=3).min() > 0.9
    search = GridSearchCV(pipeline, {"components__n_components": np.arange(1, 3)}, cv=2, error_score="raise")
    assert search.fit(x, y).best_score_ > 0.9


@pytest.mark.parametrize(
    ("estimator", "error", "message"),
    [
        (Components(9), SpecError, "has only 3"),
        (Imputer("guess"), SpecError, "impute.method"),
        (Imputer(settings={"input": {"exclude": ["1"]}}), SpecError, "ColumnTransformer"),
        (Segmenter(settings={"stages": ["pca"]}), InputError, "nothing to cluster"),
    ],
)
def test_a_bad_parameter_is_refused_with_its_cause(estimator, error, message):
    with pytest.raises(error, match=message):
        estimator.fit(np.random.default_rng(0).normal(size=(30, 3)))


def test_without_scikit_learn_the_error_names_the_extra():
    script = "import sys; sys.modules['sklearn'] = None; import screeline.estimators"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "screeline[sklearn]" in done.stderr
