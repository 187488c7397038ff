"""The rows on which clusterings are measured and tested."""

from dataclasses import dataclass

from screeline.core.arrays import Indices
from screeline.core.recommendation.views import View
from screeline.core.runtime.seeds import generator, sample
from screeline.model.points import Points, Space
from screeline.schemas.spec import Spec

_EXACT_ROWS = 10_000  # silhouettes compare every pair of rows
_SAMPLED_ROWS = 4_000


@dataclass(frozen=True)
class Sample:
    """Every row of a small table; seeded samples of a large one."""

    measured: Indices  # the rows that get silhouettes
    places: Indices  # the positions among those of the rows that are judged
    aside: int  # rows that would be judged, but lie far from all others or have only one observed cell

    @property
    def judged(self) -> Indices:
        """The rows on which valleys, nulls and refits are found."""
        return self.measured[self.places]

    @property
    def size(self) -> int:
        """The size of the sample that is judged, rows set aside included."""
        return len(self.places) + self.aside


def draw_sample(points: Points, spec: Spec) -> Sample:
    """The same rows for the same table and spec."""

    def draw() -> Sample:
        n, rng, settings = len(points.ids), generator(spec.seed, "panel"), spec.stability
        exact = n <= _EXACT_ROWS and points.all_pairs_are_cheap
        measured = sample(rng, n, n if exact else max(_SAMPLED_ROWS, settings.rows))
        places = sample(rng, len(measured), points.rows_to_judge(settings.rows, settings.asked("rows")))
        aside = points.misleading(measured[places])
        return Sample(measured, places[~aside], int(aside.sum()))

    return points.once((Sample, spec.stability, spec.seed), draw)


def views_of(points: Points, rows: Indices, seed: int) -> list[View]:
    """The rows in a few coordinates; no view if they are all alike."""
    x = points.values(Space(), rows)
    return [] if (x == x[0]).all() else points.views(rows, seed)
