"""The numbers that decide which clustering a run publishes, and when a series changes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Holding:
    """Shares of the WCSS are relative to the best that this run can reach."""

    vanished: float = 0.15  # a cluster that has shrunk to this part of its share has gone
    slack: float = 0.01  # carried centroids stay put until they cost this much WCSS
    tighter: float = 0.02  # a fresh fit with this much less WCSS is clearly better
    standard_errors: float = 2.0  # and unless the rows have drifted, its lead must be this far beyond chance
    same_clusters: float = 0.9  # a fresh fit that agrees on this share of the rows has the same clusters
    least_clarity: float = 0.25  # of what a clustering needs to be recommended; under this, it no longer holds
    margins: float = 2.5  # of the recommendation's margin, by which a fresh clustering's score must lead
    most_moved: float = 0.09  # of the rows, in one run, as centroids follow a drift
    least_new_group: float = 0.03  # of the rows
    novel: float = 0.7  # of a new group's rows lie where there were none
    rows_to_settle: int = 50_000
    most_steps: int = 50


@dataclass(frozen=True)
class Usability:
    """What makes one cut into segments more usable than another."""

    price_of_a_segment: float = 0.03  # the share of the variance that one more segment must explain
    stable: float = 0.75  # Hennig's bound on the Jaccard similarity of a cluster with its refits
    rare_flag: float = 0.2  # a two-valued column whose rarer value has less than this share
    ruled: float = 0.8  # a segment and a rare flag with this Jaccard similarity are one thing


HOLDING = Holding()
USABILITY = Usability()
