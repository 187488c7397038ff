"""What the reader settles holds through a whole run: its store, its repeat, and new rows."""

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy.stats import truncnorm

import screeline
from screeline.cli.flags import parse
from screeline.model.censoring import _truncated
from screeline.schemas.spec import Spec

QUICK = {"stages": ["pca", "kmeans"], "kmeans.k": 2}


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    rng, n = np.random.default_rng(0), 60
    mood = rng.integers(0, 2, n)
    table = pl.DataFrame(
        {
            "ssn": [f"SECRET{at}" for at in range(n)],
            "q": np.where(np.arange(n) % 15 == 0, 99, 1 + 2 * mood + rng.integers(0, 3, n)),
            "said": np.array(["Disagree", "Neutral", "Agree"])[mood + rng.integers(0, 2, n)],
            "member": np.array(["no", "yes"])[mood],
            "lap": [f"0:{30 + 10 * each}:{rng.integers(10, 60)}" for each in mood],
            "lead": [f"{value:.2f}" if value > 1 else "<1" for value in rng.lognormal(mood, 0.5)],
            "month": rng.integers(1, 13, n),
        }
    )
    folder = tmp_path_factory.mktemp("survey")
    table.write_csv(folder / "survey.csv")
    return (
        table,
        folder,
        screeline.analyze(folder / "survey.csv", out=folder / "store", **QUICK, **{"input.exclude": "ssn"}),
    )


def test_a_few_of_a_runs_own_rows_are_placed_as_the_run_placed_them(survey):
    table, _, run = survey
    placed = run.apply(table.head(2)).table()
    assert placed["cluster"].to_list() == run.table("observations")["cluster"].head(2).to_list()
    features = ["q", "said", "member", "lap", "lead"]
    np.testing.assert_allclose(placed[features].to_numpy(), run.completed().head(2)[features].to_numpy())


def test_an_excluded_column_is_nowhere_in_the_store_and_the_run_repeats(survey):
    _, folder, run = survey
    for file in (folder / "store").rglob("*.parquet"):
        assert "SECRET" not in pl.read_parquet(file).write_csv() + str(pl.read_parquet_metadata(file))
    assert not any(b"SECRET" in file.read_bytes() for file in (folder / "store").rglob("*") if file.is_file())
    assert run.rerun().identical


@pytest.mark.parametrize("settings", [{}, {"log": ["lead"], "impute.method": "hard"}])
def test_a_fill_keeps_to_its_limit(misread, settings):
    written = pl.read_csv(misread("below_detection_limit"), infer_schema=False)
    cells = screeline.analyze(misread("below_detection_limit"), stages=["pca"], **settings).table("imputed_cells")
    limits = [float(written.filter(sample=row)[name].item()[1:]) for row, name in cells.select("id", "feature").rows()]
    assert len(cells) == 51
    assert ((cells["value"] > 0) & (cells["value"] < pl.Series(limits))).all()


def test_a_database_is_analysed_while_the_caller_has_it_open(data, tmp_path):
    with duckdb.connect(tmp_path / "open.duckdb") as database:
        database.execute("create table arrests as from read_csv(?)", [str(data / "usarrests.csv")])
        run = screeline.analyze(tmp_path / "open.duckdb", stages=["pca"])
        database.execute("delete from arrests")
    assert run.table("runs")["n_rows"].item() == 50


def test_a_fill_within_limits_is_the_mean_of_a_truncated_normal():
    lowest, highest = np.array([0, -np.inf, 5, 0, 60, -90]), np.array([1.34, 2, np.inf, 9, np.inf, -80])
    exact = truncnorm((lowest - 3) / 1.5, (highest - 3) / 1.5, 3, 1.5)
    mean, sd = _truncated(np.full(6, 3.0), np.full(6, 1.5), lowest, highest)
    np.testing.assert_allclose(mean, exact.mean())
    np.testing.assert_allclose(sd, exact.std(), rtol=1e-3)


def test_a_column_of_hundreds_of_categories_does_not_drown_the_rest():
    rng, n = np.random.default_rng(0), 900
    group = rng.integers(0, 2, n)
    table = pl.DataFrame(rng.normal(4 * group[:, None], size=(n, 3)), schema=["a", "b", "c"])
    table = table.with_columns(town=pl.Series([f"t{at}" for at in rng.zipf(1.3, n) % 200]))
    run = screeline.analyze(table, **QUICK, **{"input.categorical": "all"})
    assert run.table("pca_variance")["pve"][0] > 0.6
    assert abs(np.corrcoef(run.table("observations")["cluster"], group)[0, 1]) > 0.98


@pytest.mark.parametrize(
    ("flags", "key", "value"),
    [
        (["--input.header", "2"], "header", 2),
        (["--input.header"], "header", True),
        (["--input.missing", "{q1: [99]}"], "missing", {"q1": ("99",)}),
        (["--input.missing", "99", "-9"], "missing", ("99", "-9")),
        (["--input.missing", "[]"], "missing", ()),
        (["--input.ordinal", "{q1: [No, Maybe]}"], "ordinal", {"q1": ("no", "Maybe")}),
        (["--input.categorical", "all"], "categorical", ("all",)),
        (["--input.dissimilarity", "false"], "dissimilarity", False),
    ],
)
def test_each_form_of_a_key_is_a_flag_and_survives_the_store(flags, key, value):
    spec = Spec.of(parse(["table.csv", *flags])[1])
    assert getattr(spec.input, key) == value
    assert Spec.of(spec.requested()) == spec
