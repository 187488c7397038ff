"""What a table's rows show, whichever clusterings were asked for. Every clustering is rated against it."""

from collections.abc import Sequence
from dataclasses import dataclass

from screeline.core.arrays import Labels
from screeline.core.recommendation.landscape import MOST_CLUSTERS, Landscape, Measures
from screeline.core.recommendation.score import Rating, rate
from screeline.core.recommendation.search import ALWAYS_SOUGHT, FAMILIES, Candidate, Family, possible, promising
from screeline.core.runtime.threads import map_threads, one_blas_thread
from screeline.model.assessment.sample import draw_sample
from screeline.model.points import Points, Space
from screeline.schemas.spec import Spec


@dataclass(frozen=True, eq=False)
class Survey:
    """The judged rows, and the candidates that a search of them finds."""

    landscape: Landscape
    candidates: list[tuple[Family, Candidate]]
    measures: list[Measures]  # of the candidates

    @one_blas_thread()
    def rate(self, labelings: Sequence[Labels], ks: Sequence[int]) -> tuple[list[Rating | None], list[Rating]]:
        """The ratings of some labelings of the judged rows, and beside them those of the candidates.

        A labeling with one cluster, or with too many, has none.
        """
        rated = [index for index, k in enumerate(ks) if 1 < k <= MOST_CLUSTERS]
        measures = self.landscape.measure([labelings[index] for index in rated], [ks[index] for index in rated])
        ratings = rate(measures + self.measures)
        own = dict(zip(rated, ratings, strict=False))
        return [own.get(index) for index in range(len(ks))], ratings[len(rated) :]


def survey_of(points: Points, spec: Spec) -> Survey | None:
    """Made once for a run; None if the judged rows are all alike."""

    @one_blas_thread()
    def make() -> Survey | None:
        drawn = draw_sample(points, spec)
        x = points.values(Space(), drawn.judged)
        if (x == x[0]).all():
            return None
        landscape = Landscape.of(points.cells(drawn.judged, drawn.keys, spec.seed), spec.seed)
        layout = landscape.layout
        map_threads(lambda part: getattr(layout, part), ("spectrum", "ward"))
        ks = possible(layout, sorted({*ALWAYS_SOUGHT, *promising(layout), *spec.kmeans.k, *spec.hierarchy.k}))
        found = map_threads(lambda family: family(layout, ks) if ks else [], FAMILIES)
        candidates = [(family, one) for family, some in zip(FAMILIES, found, strict=True) for one in some]
        measures = landscape.measure([one.labels for _, one in candidates], [one.k for _, one in candidates])
        return Survey(landscape, candidates, measures)

    return points.once((Survey, spec.stability, spec.seed, spec.kmeans.k, spec.hierarchy.k), make)
