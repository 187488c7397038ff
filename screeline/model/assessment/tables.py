"""An assessment as tables and notices."""

from itertools import permutations

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.metrics.agreement import cross
from screeline.core.metrics.indices import offsets_of
from screeline.core.runtime.threads import blocks, map_threads
from screeline.model.assessment.judging import Assessment
from screeline.model.assessment.reasons import reason
from screeline.model.clusterers import Clustering
from screeline.model.clusterers.base import cluster_keys
from screeline.model.points import Points
from screeline.schemas.notice import Notice
from screeline.schemas.tables.assessment import Clusterings, Clusters, MethodAgreement, RowStability
from screeline.schemas.tables.base import Tables

CLEAR_ELSEWHERE = "clear_at_another_k"  # the code of a notice


def assessment_tables(assessment: Assessment, points: Points) -> Tables:
    """`clusterings`, `clusters`, `row_stability` and `method_agreement`."""
    clusterings = assessment.clusterings
    n, refits, measured = len(points.ids), assessment.refits, assessment.sample.measured
    labelings = np.array([one.labels[measured] for one in clusterings])
    sizes, best = np.concatenate([one.sizes for one in assessment.judged]), assessment.order[0]
    stayed = np.full(len(measured), np.nan)
    if refits:
        stayed[assessment.sample.places] = refits.rows[best]
    return {
        Clusterings: _clusterings_table(assessment, len(measured) < n or bool(refits and assessment.sample.partial)),
        Clusters: Clusters.build(
            **cluster_keys(clusterings),
            name=[name for one in clusterings for name in one.names] or None,
            size=sizes,
            share=sizes / n,
            silhouette=_cluster_averages(assessment.widths, labelings, offsets_of([one.k for one in clusterings])),
            jaccard=refits and refits.jaccard,
        ),
        RowStability: RowStability.build(
            method=clusterings[best].method,
            k=clusterings[best].k,
            id=points.ids.gather(measured),
            cluster=clusterings[best].cluster_numbers[labelings[best]],
            silhouette=assessment.widths[best],
            stability=stayed,
        ),
        MethodAgreement: _agreement_table(clusterings),
    }


def assessment_notices(assessment: Assessment, points: Points) -> list[Notice]:
    """Says which figures come from samples, and whether the spec ruled out every clear clustering."""
    n, drawn = len(points.ids), assessment.sample
    parts = [f"Silhouettes use a sample of {len(drawn.measured):,} of the {n:,} rows."] * (len(drawn.measured) < n)
    if assessment.refits and drawn.partial:
        size = len(drawn.judged) + drawn.aside
        parts.append(f"Clusterings are tested on a sample of {size:,} rows; stability.rows sets how many.")
    notices = [Notice("assessment_sampled", " ".join(parts))] if parts else []
    if assessment.missed and not assessment.recommended:
        message = (
            f"None of the clusterings asked for is clear, but one with K = {assessment.missed} is. "
            "Run with the default stages and values of K to get it."
        )
        notices.append(Notice(CLEAR_ELSEWHERE, message))
    return notices


def _cluster_averages(widths: Floats, labelings: Labels, offsets: Indices) -> Floats:
    clusters = (labelings + offsets[:-1, None]).ravel()
    counts = np.bincount(clusters, minlength=offsets[-1])
    return np.bincount(clusters, widths.ravel(), offsets[-1]) / np.where(counts, counts, np.nan)


def _clusterings_table(assessment: Assessment, sampled: bool) -> pl.DataFrame:
    judged, recommended = assessment.judged, assessment.recommended
    clusterings, refits = assessment.clusterings, assessment.refits
    return Clusterings.build(
        **{name: [getattr(c, name) for c in clusterings] for name in ("method", "k", "height", "best_starts")},
        **{name: [getattr(one, name) for one in judged] for name in ("silhouette", "null_z", "score")},
        separation=[one.rating.separation if one.rating else np.nan for one in judged],
        stability=refits and refits.ari,
        clear=refits and [one.clear for one in judged],
        wcss=assessment.indices[0],
        calinski_harabasz=assessment.indices[1],
        davies_bouldin=assessment.indices[2],
        smallest_cluster=[one.sizes.min() for one in judged],
        restates=[one.column for one in judged],
        approximate=[sampled or clustering.approximate for clustering in clusterings],
        preference=np.argsort(assessment.order) + 1,
        recommended=[one is recommended for one in judged],
        reason=[(one is recommended and assessment.kept) or reason(one, recommended, bool(refits)) for one in judged],
    )


def _agreement_table(clusterings: list[Clustering]) -> pl.DataFrame:
    by_k: dict[int, list[int]] = {}
    for index, clustering in enumerate(clusterings):
        by_k.setdefault(clustering.k, []).append(index)
    pairs = [pair for members in by_k.values() for pair in permutations(members, 2)]
    if not pairs:
        return MethodAgreement.empty()
    once = [(a, b) for a, b in pairs if a < b]

    def agree(part: slice) -> Floats:
        first, second = (np.array([clusterings[pair[side]].labels for pair in once[part]]) for side in (0, 1))
        return cross(first, second).ari()

    jobs = blocks(len(once), max(1, 200_000 // len(clusterings[0].labels)))
    ari = dict(zip(once, np.concatenate(map_threads(agree, jobs)), strict=True))
    return MethodAgreement.build(
        method=[clusterings[a].method for a, _ in pairs],
        k=[clusterings[a].k for a, _ in pairs],
        other_method=[clusterings[b].method for _, b in pairs],
        ari=[ari[min(pair), max(pair)] for pair in pairs],
    )
