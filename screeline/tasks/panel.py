"""The rows on which clusterings are measured and tested."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Indices
from screeline.core.pca.decomposition import Source
from screeline.core.recommendation.discrete import steps
from screeline.core.recommendation.isolated import isolated_rows
from screeline.core.recommendation.views import View, dissimilarity_view, table_views
from screeline.core.runtime.seeds import generator, sample
from screeline.model.imputer import Filled
from screeline.schemas.spec import Spec
from screeline.tasks.components import Components

_EXACT_ROWS = 10_000  # silhouettes compare every pair of rows
_EXACT_WORK = 3e10
_SAMPLED_ROWS = 4_000
_SCALED_ROWS = 1_000  # of a dissimilarity matrix, whose eigenvectors cost the cube


@dataclass(frozen=True)
class Panel:
    """Every row of a small table; seeded samples of a large one."""

    measured: Indices  # the rows that get silhouettes
    places: Indices  # the positions among those of the rows that are judged
    aside: int  # rows that would be judged, but lie far from all others or have only one observed cell

    @property
    def judged(self) -> Indices:
        """The rows on which valleys, nulls and refits are found."""
        return self.measured[self.places]

    @property
    def drawn(self) -> int:
        """The size of the sample that is judged, rows set aside included."""
        return len(self.places) + self.aside


def draw_panel(filled: Filled, spec: Spec) -> Panel:
    """The same rows for the same table and spec."""
    n, rng, given = len(filled.values), generator(spec.seed, "panel"), filled.matrix.dissimilarity
    exact = n <= _EXACT_ROWS and (given or n * filled.values.size <= _EXACT_WORK)
    measured = sample(rng, n, n if exact else max(_SAMPLED_ROWS, spec.stability.rows))
    most = _SCALED_ROWS if given and not spec.stability.asked("rows") else spec.stability.rows
    places = sample(rng, len(measured), most)
    rows = measured[places]
    aside = isolated_rows(filled.values[np.ix_(rows, rows)] if given else filled.values[rows], given=given)
    if filled.redraw:  # one cell seldom tells clusters apart, so such rows' fills pile up between them
        gaps = np.isnan(filled.matrix.values[rows]).sum(axis=1)
        vague = (gaps > 0) & (gaps == filled.values.shape[1] - 1)
        aside |= vague if vague.mean() < 0.5 else False
    return Panel(measured, places[~aside], int(aside.sum()))


def views_of(filled: Filled, components: Components | None, rows: Indices, seed: int) -> list[View]:
    """The rows in a few coordinates; no view if they are all alike."""
    if (filled.values[rows] == filled.values[rows[0]]).all():
        return []
    if filled.matrix.dissimilarity:
        return [dissimilarity_view(filled.values[np.ix_(rows, rows)])]
    retained = components.retained if components else 0
    step = steps(filled.matrix.values[rows], filled.matrix.transform.groups)
    return table_views(Source(filled.values, filled.redraw), rows, step, retained, seed)
