"""What the findings and the figures both need to know about a run, each read once."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import polars as pl

from screeline.errors import QueryError
from screeline.model.clusterers.registry import title_of
from screeline.report.names import Names
from screeline.report.screen import Screen
from screeline.store import RunTables, literal

Row = dict[str, Any]

MOST_CLUSTERS = 20  # that are described one by one
CLUSTERINGS = "from clusterings order by preference"
VARIANCE = "from pca_variance order by component"
GRID = "from completion_grid order by method, rank, fraction"
CHANGES = "from changes"
CANDIDATES = "from fill_candidates order by mse, candidate"
EXCESS = "greatest(score_distance / nullif(score_limit, 0), orthogonal_distance / nullif(orthogonal_limit, 0))"
FARTHEST = f"select id from pca_distances, pca_limits where outlier order by {EXCESS} desc, id"
_SEGMENTS = ("natural groups", "convenient cut")


@dataclass(frozen=True)
class Subject:
    """The clustering that is described."""

    method: str
    k: int
    row: Row  # of `clusterings`
    standing: str  # recommended, asked for, natural groups, convenient cut, or best candidate
    numbers: list[int]  # of its clusters, in order. In a series they need not run from 1 to K.

    @property
    def is_published(self) -> bool:
        """Whether it is more than the best of the candidates."""
        return self.standing != "best candidate"

    @property
    def noun(self) -> str:
        """What one of its clusters is called."""
        return "segment" if self.standing in _SEGMENTS else "cluster"

    @property
    def shown(self) -> str:
        """The SQL condition for the clusters that are described one by one."""
        return f"{self.where} and cluster <= {self.numbers[:MOST_CLUSTERS][-1]}"

    @property
    def name(self) -> str:
        """`K-means with K = 3`."""
        return f"{title_of(self.method)} with K = {self.k}"

    @property
    def where(self) -> str:
        """The SQL condition for its rows in a table that is keyed by clustering."""
        return f"method = {literal(self.method)} and k = {self.k}"


class Facts:
    """A run's tables, with the answer to each query remembered. `method` and `k` choose another subject."""

    def __init__(self, tables: RunTables, method: str | None = None, k: int | None = None) -> None:
        self._screen = Screen(tables)
        self._wanted = {key: value for key, value in (("method", method), ("k", k)) if value is not None}
        self._answers: dict[str, pl.DataFrame] = {}
        self.made: dict[object, Any] = {}  # see `figure.shared`
        self.names = Names(
            lambda: self.frame("select feature from features union select feature from fitted_columns order by all")[
                "feature"
            ]
        )

    def detach(self) -> None:
        """Let go of the tables, with their memory and their connection, and keep what has been read."""
        del self._screen.tables

    def attached(self, tables: RunTables) -> Self:
        """The same facts on the same run, whose folder may since have got its final name."""
        self._screen.tables = tables
        return self

    def frame(self, query: str) -> pl.DataFrame:
        """The rows of a query, with stand-ins for what is private."""
        if query not in self._answers:
            self._answers[query] = self._screen.sql(query)
        return self._answers[query]

    def rows(self, query: str) -> list[Row]:
        """The rows of a small query."""
        return self.frame(query).to_dicts()

    @property
    def shows_rows(self) -> bool:
        """Whether single rows may be named. If not, their ids are stand-ins that mean nothing."""
        return self._screen.privacy.rows != "none"

    @property
    def shows_values(self) -> bool:
        """Whether the cells of single rows may be shown."""
        return self._screen.privacy.rows == "values"

    def values(
        self, source_rows: pl.Series, columns: list[str], completed: pl.LazyFrame | None
    ) -> dict[str, pl.Series]:
        """Some rows of the completed table, if they may be shown. See `Screen.values`."""
        return self._screen.values(source_rows, columns, completed)

    @property
    def store_name(self) -> str | None:
        """What to call the store in a command, if the run is in one."""
        return self._screen.store_name

    @cached_property
    def notices(self) -> list[Row]:
        """Each with its code and message."""
        return self.rows("from notices")

    @cached_property
    def publication(self) -> Row:
        """The row of `publication`, or nothing for a run that lacks it."""
        return next(iter(self.rows("from publication")), {})

    @cached_property
    def compared_with(self) -> datetime | None:
        """When the previous run of the series started, in UTC, which its id tells."""
        if not self.run["matched_run_id"]:
            return None
        return datetime.fromisoformat("T".join(self.run["matched_run_id"].split("-")[-3:-1]))

    @cached_property
    def run(self) -> Row:
        """The row of `runs`."""
        return self.rows("from runs")[0]

    @cached_property
    def spec(self) -> Row:
        """The resolved spec."""
        return dict(json.loads(self.run["spec"]))

    @cached_property
    def clusterings(self) -> list[Row]:
        """Best first."""
        return self.rows(CLUSTERINGS)

    @cached_property
    def variance(self) -> list[Row]:
        """One row for each component."""
        return self.rows(VARIANCE)

    @cached_property
    def subject(self) -> Subject | None:
        """The clustering in `observations.cluster`, or else the best candidate."""
        stored = {"method": self.run["cluster_method"], "k": self.run["cluster_k"]}
        wanted = self._wanted or (stored if stored["k"] else {})
        for row in self.clusterings:
            if wanted.items() <= row.items():
                standing = "recommended" if row["recommended"] else "asked for" if wanted else "best candidate"
                if wanted == stored and self.publication.get("basis") in _SEGMENTS:
                    standing = self.publication["basis"]
                numbers = [one["cluster"] for one in self._clusters_of(row["method"], row["k"])]
                return Subject(row["method"], row["k"], row, standing, numbers)
        if not self._wanted:
            return None
        methods = ", ".join(sorted({row["method"] for row in self.clusterings})) or "none"
        ks = ", ".join(map(str, sorted({row["k"] for row in self.clusterings}))) or "none"
        raise QueryError(f"The run has no clustering with {self._wanted}. Its methods: {methods}. Its K: {ks}.")

    @property
    def members_are_stored(self) -> bool:
        """Whether `observations.cluster` will do for the subject, which spares reading `assignments`."""
        subject = self.subject
        return subject is None or (subject.method, subject.k) == (self.run["cluster_method"], self.run["cluster_k"])

    @property
    def members(self) -> str:
        """SQL for a table with the subject's `id` and `cluster`."""
        if self.subject is None or self.members_are_stored:
            return "(select id, cluster from observations where included)"
        return f"(select id, cluster from assignments where {self.subject.where})"

    def _clusters_of(self, method: str, k: int) -> list[Row]:
        return self.rows(f"from clusters where method = {literal(method)} and k = {k} order by cluster")

    def every_cluster(self, subject: Subject) -> list[Row]:
        """The name, size and stability of each cluster."""
        return self._clusters_of(subject.method, subject.k)

    def clusters(self, subject: Subject) -> list[Row]:
        """The same, for those that are described one by one."""
        return self.every_cluster(subject)[:MOST_CLUSTERS]

    def marks(self, subject: Subject) -> list[Row]:
        """The features that most set each cluster apart."""
        return self.rows(f"from cluster_features where {subject.shown} order by cluster, feature_rank")

    def agreements(self, subject: Subject) -> list[Row]:
        """The labels, from the one that agrees best."""
        return self.rows(
            f"from label_agreement where {subject.where} order by strength desc nulls last, ari desc, label"
        )

    @cached_property
    def columns(self) -> list[Row]:
        """The input's columns by role and reason: how many, and the first few names."""
        return self.rows(
            "select role, reason, count(*) as n, list(feature order by place)[:12] as names "
            "from (select *, row_number() over () as place from features) group by all order by min(place)"
        )

    @cached_property
    def outliers(self) -> list[Row]:
        """The farthest few, each with the count of all."""
        return self.rows(
            "select id, count(*) over () as n from pca_distances, pca_limits "
            f"where outlier order by {EXCESS} desc, id limit 8"
        )

    @property
    def fill(self) -> Row | None:
        """The row of `fill_candidates` that made the fills."""
        chosen = [row for row in self.rows(CANDIDATES) if row["chosen"]]
        return next((row for row in chosen if row["candidate"] == "blend"), chosen[0] if chosen else None)
