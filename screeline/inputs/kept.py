"""The copy of its input that a stored run keeps."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from screeline.errors import StoreError
from screeline.inputs.dataset import assembled
from screeline.inputs.source import Limits, Source, Strays, matrix_of
from screeline.schemas.notice import Notice

_METADATA_KEY = "screeline.source"
_PLAIN = ("name", "sha256", "labels_sha256", "layout", "row_names", "bare", "orders", "excluded")
_LISTS = ("joined", "index_columns", "truths", "dressed")
_ASIDE = "__screeline_{}__"  # the columns after the table's own: the index, and the id as it was given


def keep(source: Source, path: Path) -> None:
    """Write the table as one Parquet file, with all else that `validate` needs in its metadata."""
    facts = {key: getattr(source, key) for key in (*_PLAIN, *_LISTS)} | {
        "others": list(source.others),
        "exact": list(source.exact),
        "places": {name: at for at, name in enumerate(source.columns) if name in source.excluded},
        "index": [name for name, _ in source.index],
        "given": list(source.given),
        "notices": [asdict(notice) for notice in source.notices],
        "strays": {name: asdict(strays) for name, strays in source.strays.items()},
        "limits": {name: vars(limits) for name, limits in source.limits.items()},
    }
    table = assembled(source.columns, source.numeric, source.numbers, source.others | source.exact)
    aside = [*(values for _, values in source.index), *source.given.values()]
    table = table.hstack([column.alias(_ASIDE.format(at)) for at, column in enumerate(aside)])
    with Path(path).open("wb") as file:
        table.write_parquet(file, compression="lz4", statistics=False, metadata={_METADATA_KEY: json.dumps(facts)})


def restore(path: Path) -> Source:
    """Read back what `keep` wrote. A store of format 1 may lack the later facts."""
    try:
        content = Path(path).read_bytes()
        facts = json.loads(pl.read_parquet_metadata(content)[_METADATA_KEY])
        table = pl.read_parquet(content)
    except (OSError, KeyError, pl.exceptions.PolarsError) as error:
        raise StoreError(f"{path}: the run's copy of its input cannot be read: {error}") from None
    columns = {column.name: column for column in table.get_columns()}
    levels, given = facts.get("index", []), facts.get("given", [])
    aside = [columns.pop(_ASIDE.format(at)).alias(name or "") for at, name in enumerate([*levels, *given])]
    names = list(columns)
    for name, at in facts.get("places", {}).items():
        names.insert(at, name)
    others = {name: columns.pop(name).alias("") for name in facts["others"]}
    exact = {name: columns[name] for name in facts.get("exact", ())}
    columns |= {name: column.cast(pl.Float64) for name, column in exact.items()}
    plain: dict[str, Any] = {key: facts[key] for key in _PLAIN if key in facts}
    plain |= {key: tuple(facts.get(key, ())) for key in _LISTS}
    return Source(
        columns=pl.Series(names),
        numbers=matrix_of(list(columns.values()), table.height),
        others=others,
        exact=exact,
        index=tuple(zip(levels, aside, strict=False)),
        given=dict(zip(given, aside[len(levels) :], strict=True)),
        notices=tuple(Notice(**notice) for notice in facts["notices"]),
        strays={name: Strays(**strays) for name, strays in facts["strays"].items()},
        limits={name: Limits(**limits) for name, limits in facts.get("limits", {}).items()},
        **plain,
    )
