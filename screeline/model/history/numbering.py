"""A choice of clustering, with every cluster's final number."""

from dataclasses import replace

from screeline.inputs import Dataset
from screeline.model.clusterers import Clustering
from screeline.model.history.carrying import is_the_same_question
from screeline.model.history.choosing import Choice
from screeline.model.history.matching import aligned, continued, history_tables, matched, paired
from screeline.model.points import Points
from screeline.model.stored import StoredRun
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.history import ClusterEvents, Publication


def in_series(
    choice: Choice, dataset: Dataset, points: Points, earlier: StoredRun, asked: Spec
) -> tuple[Choice, Tables]:
    """Number the clusters after the earlier run's, and say what became of those that it published."""
    pairs = paired(dataset, points, earlier)
    published = continued(choice.published, pairs, earlier) if choice.published else None

    def numbered(found: Clustering) -> Clustering:
        if published and found.k == published.k and earlier.numbers_used:
            return published if found is choice.published else aligned(found, published)
        return matched(found, pairs, earlier)

    choice = replace(choice, assessment=choice.assessment.numbered(list(map(numbered, choice.assessment.clusterings))))
    if earlier.published and not choice.status:
        same = is_the_same_question(earlier, asked)
        reason = "It could not be carried over to these rows." if same else "The spec now asks for other clusters."
        choice = replace(choice, status="replaced" if published else "withdrawn", reason=reason)
    tables = history_tables(dataset, points, choice.published, pairs, earlier)
    if choice.status == "kept" and ClusterEvents in tables:
        choice = replace(choice, status="updated", reason="A group of rows has appeared or vanished.")
    return choice, tables


def with_given_names(choice: Choice, spec: Spec) -> tuple[Choice, list[Notice]]:
    """`segments.names` overrides the names of the published clusters."""
    given, published = spec.segments.names, choice.published
    numbers = [str(number) for number in published.cluster_numbers] if published else []
    notices = []
    if unused := [key for key in given if key not in numbers]:
        there = ", ".join(sorted(numbers, key=int)) or "none"
        message = f"segments.names has {', '.join(unused)}, but the published clusters are: {there}."
        notices.append(Notice("unused_names", message))
    if not (published and given):
        return choice, notices
    names = [
        given.get(number, name) for number, name in zip(numbers, published.names or [""] * published.k, strict=True)
    ]
    clusterings = [replace(one, names=names) if one is published else one for one in choice.assessment.clusterings]
    return replace(choice, assessment=choice.assessment.numbered(clusterings)), notices


def publication_table(choice: Choice, earlier: StoredRun | None) -> Tables:
    """The one row of `publication`."""
    used = [earlier.numbers_used if earlier else 0, *(choice.published.cluster_numbers if choice.published else ())]
    status = choice.status or (choice.published and "first")
    return {
        Publication: Publication.build(basis=choice.basis, status=status, reason=choice.reason, numbers_used=max(used))
    }
