"""The stage that measures every clustering, and recommends at most one."""

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.metrics.agreement import cross
from screeline.core.metrics.indices import cluster_means, cluster_spreads, indices, offsets_of
from screeline.core.metrics.silhouette import silhouettes
from screeline.core.pca.decomposition import Source
from screeline.core.recommendation.choice import Evidence, counted, preference
from screeline.core.recommendation.discrete import restated
from screeline.core.recommendation.refits import Recipe, Stability, stability, subset_size
from screeline.core.recommendation.separation import Valley
from screeline.core.recommendation.views import null_comparison, valleys
from screeline.core.runtime.threads import blocks, map_threads
from screeline.model.imputer import Filled
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.assessment import Clusterings, Clusters, MethodAgreement, RowStability
from screeline.schemas.tables.base import Content, Table
from screeline.tasks.components import Components, fitted_space
from screeline.tasks.description import cluster_keys
from screeline.tasks.matrix import Clustering
from screeline.tasks.panel import Panel, draw_panel, views_of
from screeline.tasks.reasons import Finding, reason
from screeline.tasks.stage import Outcome, stage


@dataclass(frozen=True)
class _Tests:
    """What resampling found, on the rows that were judged."""

    valleys: list[Valley | None]
    null_z: Floats
    stability: Stability


@stage("assess")
def assess(
    filled: Filled, components: Components | None, clusterings: list[Clustering], spec: Spec
) -> Outcome[Clustering | None]:
    """Find each clustering's indices, test it against nulls and refits, and return the one to recommend."""
    if not clusterings:
        return Outcome(None)
    n, panel, resample = len(filled.values), draw_panel(filled, spec), "stability" in spec.stages
    measured, places = panel.measured, panel.places
    measured_labels = np.array([clustering.labels[measured] for clustering in clusterings], np.int32)
    judged, labelings = panel.judged, np.ascontiguousarray(measured_labels[:, places])
    offsets = offsets_of([clustering.k for clustering in clusterings])

    widths, figures = _measure(filled, components, clusterings, measured, measured_labels)
    restates = _restated(filled, judged, labelings)
    tests = _test(filled, components, clusterings, judged, labelings, restates, spec) if resample else None
    sizes = map_threads(lambda clustering: np.bincount(clustering.labels, minlength=clustering.k), clusterings)
    findings = []
    for index, clustering in enumerate(clusterings):
        evidence = Evidence(np.bincount(labelings[index], minlength=clustering.k), widths[index].mean())
        valley = tests.valleys[index] if tests else None
        if tests:
            jaccards = tests.stability.jaccard[offsets[index] : offsets[index + 1]][counted(evidence.sizes)]
            evidence = replace(
                evidence,
                null_z=tests.null_z[index],
                separation=valley.z if valley else np.nan,
                stability=tests.stability.ari[index],
                weakest_jaccard=np.fmin.reduce(jaccards, initial=np.nan),
            )
        column = filled.matrix.transform.sources[int(restates[index][0])] if restates[index].size else None
        findings.append(Finding(clustering, sizes[index], replace(evidence, restates=bool(column)), valley, column))
    order = preference([finding.evidence for finding in findings])
    best = order[0]
    chosen = findings[best] if findings[best].evidence.passes else None

    sampled = (panel.drawn if resample else len(measured)) < n
    stayed = np.full(len(measured), np.nan)
    if tests:
        stayed[places] = tests.stability.rows[best]
    tables: dict[type[Table], Content] = {
        Clusterings: _clusterings_table(findings, figures, order, chosen, sampled, resample),
        Clusters: Clusters.build(
            **cluster_keys(clusterings),
            size=np.concatenate(sizes),
            share=np.concatenate(sizes) / n,
            silhouette=_cluster_averages(widths, measured_labels, offsets),
            jaccard=tests and tests.stability.jaccard,
        ),
        RowStability: RowStability.build(
            method=clusterings[best].method,
            k=clusterings[best].k,
            id=filled.matrix.ids.gather(measured),
            cluster=clusterings[best].cluster_numbers[measured_labels[best]],
            silhouette=widths[best],
            stability=stayed,
        ),
        MethodAgreement: _agreement_table(clusterings),
    }
    return Outcome(chosen.clustering if chosen else None, tables, _sampling_notices(n, panel, resample))


def _measure(
    filled: Filled, components: Components | None, clusterings: list[Clustering], rows: Indices, labelings: Labels
) -> tuple[Floats, Floats]:
    """The silhouette widths of the given rows, and the indices of all rows, each in the space that it was fitted in."""
    widths, figures = np.full(labelings.shape, np.nan), np.full((3, len(clusterings)), np.nan)
    for count in dict.fromkeys(clustering.components for clustering in clusterings):
        x = fitted_space(filled, components, count)
        members = [index for index, clustering in enumerate(clusterings) if clustering.components == count]
        part = x if len(rows) == len(x) else x[np.ix_(rows, rows)] if filled.matrix.dissimilarity else x[rows]
        defined = [i for i in members if clusterings[i].k < len(x) and labelings[i].min() < labelings[i].max()]
        for metric in dict.fromkeys(clusterings[index].metric for index in defined):
            alike = [index for index in defined if clusterings[index].metric == metric]
            widths[alike] = silhouettes(part, labelings[alike], metric)
        if not filled.matrix.dissimilarity:
            whole = [clusterings[index].labels for index in members]
            means = cluster_means(x, whole, offsets_of([clusterings[index].k for index in members]))
            figures[:, members] = indices(means, cluster_spreads(x, whole, means))
    return widths, figures


def _restated(filled: Filled, rows: Indices, labelings: Labels) -> list[Indices]:
    """For each labeling, the fitted columns of the input column that it only repeats."""
    if filled.matrix.dissimilarity:
        return [np.empty(0, np.int64)] * len(labelings)
    groups = filled.matrix.transform.groups
    return [np.flatnonzero(groups == group) for group in restated(filled.matrix.values[rows], groups, labelings)]


def _test(
    filled: Filled,
    components: Components | None,
    clusterings: list[Clustering],
    rows: Indices,
    labelings: Labels,
    restates: list[Indices],
    spec: Spec,
) -> _Tests:
    source, settings, given = Source(filled.values, filled.redraw), spec.stability, filled.matrix.dissimilarity
    recipes = [Recipe(c.method, c.k, c.metric, c.components) for c in clusterings]
    size = subset_size(len(rows), 1 if given else filled.values.shape[1], settings.rows)
    refits = stability(source, rows, recipes, labelings, size, settings.subsets, spec.seed)
    views, null_z = views_of(filled, components, rows, spec.seed), np.full(len(recipes), np.nan)
    if views:
        retained = components.retained if components else 0
        null_z = null_comparison(views[0], labelings, retained, settings.nulls, spec.seed)
    return _Tests(valleys(views, labelings, restates), null_z, refits)


def _cluster_averages(widths: Floats, labelings: Labels, offsets: Indices) -> Floats:
    clusters = (labelings + offsets[:-1, None]).ravel()
    counts = np.bincount(clusters, minlength=offsets[-1])
    return np.bincount(clusters, widths.ravel(), offsets[-1]) / np.where(counts, counts, np.nan)


def _clusterings_table(
    findings: list[Finding], figures: Floats, order: list[int], chosen: Finding | None, sampled: bool, resampled: bool
) -> pl.DataFrame:
    clusterings, evidence = [finding.clustering for finding in findings], [finding.evidence for finding in findings]
    return Clusterings.build(
        **{name: [getattr(c, name) for c in clusterings] for name in ("method", "k", "height", "best_starts")},
        **{name: [getattr(e, name) for e in evidence] for name in ("silhouette", "null_z", "separation", "stability")},
        wcss=figures[0],
        calinski_harabasz=figures[1],
        davies_bouldin=figures[2],
        smallest_cluster=[finding.sizes.min() for finding in findings],
        restates=[finding.column for finding in findings],
        approximate=[sampled or clustering.approximate for clustering in clusterings],
        preference=np.argsort(order) + 1,
        recommended=[finding is chosen for finding in findings],
        reason=[reason(finding, chosen, resampled) for finding in findings],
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


def _sampling_notices(n: int, panel: Panel, resampled: bool) -> list[Notice]:
    measured = panel.measured
    parts = [f"Silhouettes use a sample of {len(measured):,} of the {n:,} rows."] if len(measured) < n else []
    if resampled and panel.drawn < n:
        parts.append(f"Clusterings are tested on a sample of {panel.drawn:,} rows; stability.rows sets how many.")
    return [Notice("assessment_sampled", " ".join(parts))] if parts else []
