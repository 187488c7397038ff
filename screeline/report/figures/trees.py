"""The stored trees, cut down to what a figure can show."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from screeline.report.facts import Facts
from screeline.report.figures.figure import shared

MERGES = "select * exclude run_id from merges order by axis, method, step"


@dataclass(frozen=True)
class Branch:
    """A node of a tree of rows, which holds the rows from `start` in the order of the leaves."""

    node: int
    start: int
    size: int
    height: float


@shared
def merges(facts: Facts) -> dict[tuple[object, ...], pl.DataFrame]:
    """The fusions of each (axis, linkage)."""
    return facts.frame(MERGES).partition_by("axis", "method", as_dict=True)


def linkages(facts: Facts) -> list[str]:
    """Those with a tree of rows: the subject's own first, then in the order of the spec."""
    own = facts.subject and facts.subject.method
    built = [name for name in facts.spec["hierarchy"]["linkages"] if ("rows", name) in merges(facts)]
    return sorted(built, key=lambda name: name != own)


def leaves_sql(facts: Facts) -> str:
    """The query for how many rows of each cluster are in each leaf."""
    return (
        "select method, leaf_order, node, cluster, count(*) as size, any_value(item) as item\n"
        f"from leaves join {facts.members} on item = id\nwhere axis = 'rows' group by all order by all"
    )


class RowTree:
    """One linkage's tree, with its last fusions undone to leave at most so many branches."""

    def __init__(self, facts: Facts, linkage: str, most: int) -> None:
        fusions = merges(facts)["rows", linkage]
        self._leaves = facts.frame(leaves_sql(facts)).filter(pl.col("method") == linkage)
        self._ends = self._leaves["size"].to_numpy().cumsum()
        count = len(fusions) + 1
        sizes = np.append(np.bincount(self._leaves["node"], self._leaves["size"], count), fusions["size"]).astype(int)
        heights = np.append(np.zeros(count), fusions["height"])
        if most < count:  # equal rows stay together
            most = min(most, max(2, count - int((heights[count:] > 0).argmax())))
        self.top = fusions.tail(most - 1)
        starts = {2 * count - 2: 0}
        for left, right, node in self.top.select("left_node", "right_node", "node").reverse().rows():
            starts[left], starts[right] = starts[node], starts[node] + int(sizes[left])
        self.branches = {node: Branch(node, at, int(sizes[node]), float(heights[node])) for node, at in starts.items()}
        tips = self.branches.keys() - set(self.top["node"])
        self.tips = sorted((self.branches[node] for node in tips), key=lambda branch: branch.start)
        self._clusters = self._leaves["cluster"].fill_null(0).to_numpy()

    def _span(self, branch: Branch) -> slice:
        return slice(*np.searchsorted(self._ends, [branch.start, branch.start + branch.size], side="right"))

    def commonest(self, branch: Branch) -> tuple[int, float]:
        """The subject's cluster that most of a branch's rows are in, and their share."""
        span = self._span(branch)
        counts = np.bincount(self._clusters[span], self._leaves["size"].to_numpy()[span])
        return int(counts.argmax()), float(counts.max() / branch.size)

    def only_id(self, branch: Branch) -> str:
        """The id in a branch of one row."""
        return str(self._leaves["item"][int(self._span(branch).start)])


def elbows(fusions: pl.DataFrame, tips: dict[int, float]) -> pl.DataFrame:
    """The lines of the tree that joins some nodes, given their places: one row for each child, up to its parent.

    A fusion with none of those nodes on one side is passed through.
    """
    placed = {node: (node, place, 0.0) for node, place in tips.items()}
    lines = []
    for left, right, node, step, height in fusions.select("left_node", "right_node", "node", "step", "height").rows():
        children = [placed[child] for child in (left, right) if child in placed]
        if len(children) == 2:
            middle = (children[0][1] + children[1][1]) / 2
            lines += [(child, step, place, low, middle, height) for child, place, low in children]
            placed[node] = (node, middle, height)
        elif children:
            placed[node] = children[0]
    schema = {"node": int, "step": int, "place": float, "low": float, "middle": float, "high": float}
    return pl.DataFrame(lines, schema, orient="row")
