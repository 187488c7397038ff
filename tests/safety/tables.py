"""Small tables of people, and ways to look for what they hold."""

import duckdb
import numpy as np
import polars as pl

BARE = {"stages": ["pca"]}
SMALL = {"kmeans": {"k": 2, "starts": 2}, "hierarchy": {"linkages": ["ward"]}, "impute": {"method": "mean"}}
SMALL["stages"] = ["pca", "kmeans", "hierarchy", "report"]


def people(rows=40, seed=0, **columns):
    """Two clear groups. The first row is an outlier, the second has a gap and the last is empty."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 4)) + 8 * (np.arange(rows) % 2)[:, None]
    values[0] = [40, -30, 25, -20]
    values[1, 0] = values[-1] = np.nan
    numbers = pl.DataFrame(values, ["visits", "spend", "age", "score"]).fill_nan(None)
    return pl.concat([pl.DataFrame(columns), numbers], how="horizontal") if columns else numbers


def saved(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    table.write_csv(path)
    return path


def in_duckdb(table, folder):
    """As the table t of shop.duckdb."""
    source = saved(table, folder / "shop.csv")
    with duckdb.connect(folder / "shop.duckdb") as connection:
        connection.execute("create table t as from read_csv(?)", [str(source)])
    return folder / "shop.duckdb"


def files_with(marker, folder):
    """The files that hold it, as bytes or, in Parquet, once unpacked."""
    found = []
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        content = path.read_bytes()
        if path.suffix == ".parquet":
            content += pl.read_parquet(content).write_json().encode()
        if marker.encode() in content:
            found.append(path.name)
    return sorted(found)
