"""A group of rows that the previous run had nothing like."""

from collections.abc import Iterator, Sequence

import numpy as np

from screeline.core.arrays import Labels, Mask
from screeline.model.clusterers import Clustering
from screeline.model.history.pairing import novel_rows
from screeline.model.history.policy import HOLDING
from screeline.model.points import Coordinates
from screeline.model.stored import StoredRun


def new_groups(points: Coordinates, held: Labels, fresh: Sequence[Clustering], earlier: StoredRun) -> Iterator[Mask]:
    """The members of each: a cluster of some fresh clustering that is nearly all novel rows, the largest first.

    One that would swallow a cluster of the held labels is no new group, but that cluster on the move.
    """
    rows, novel = novel_rows(points.filled.values, points.filled.matrix.transform, earlier)
    taken = np.zeros(len(held), bool)
    while HOLDING.least_new_group * len(rows) <= novel.sum() < len(rows) / 2:
        best, members = 0.0, taken
        for clustering in fresh:
            labels = clustering.labels[rows]
            counts, sizes = (
                np.bincount(labels[novel], minlength=clustering.k),
                np.bincount(labels, minlength=clustering.k),
            )
            merits = np.where(counts >= HOLDING.novel * sizes, 2 * counts - sizes, 0)
            if merits.max() > best:
                best, members = merits.max(), clustering.labels == merits.argmax()
        members = members & ~taken
        if members.mean() < HOLDING.least_new_group:
            return
        novel &= ~members[rows]
        left = np.bincount(held[~(members | taken)], minlength=held.max() + 1)
        if (left > HOLDING.vanished * np.bincount(held)).all():
            taken = taken | members
            yield members
