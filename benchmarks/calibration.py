"""Refit the weights, the gate and the margin of the recommendation from simulated tables: about five minutes.

`python -m benchmarks.calibration` prints them, for core/recommendation/policy.py. The weights also heed the labelled
tables of the reference folder, if there is one.
"""

from dataclasses import dataclass, fields
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from benchmarks import labelled, simulated
from screeline.core.metrics.agreement import cross
from screeline.core.recommendation.policy import Weights
from screeline.core.recommendation.score import rate
from screeline.model.assessment.sample import draw_sample
from screeline.model.assessment.survey import survey_of
from screeline.model.clusterers.view_rule import ViewRule
from screeline.model.points import Coordinates
from screeline.schemas.spec import Spec
from tests.model.assessed import clusterings_of, filled_of

# For each kind: how it is made, how many tables, and how much they count together.
KINDS = {
    "lifelike": (simulated.lifelike, 300, 4.0),
    "shapes": (simulated.shapes, 80, 1.5),
    "crowded": (simulated.crowded, 60, 1.0),
    "4 apart": (partial(simulated.planted, 4), 100, 1.0),
    "5 apart": (partial(simulated.planted, 5), 100, 1.0),
    "9 apart": (partial(simulated.planted, 9), 30, 0.5),
    "rare": (simulated.rare, 30, 0.5),
    "many": (simulated.many, 16, 0.4),
}
REFERENCE = {"real": 3.0, "synthetic": 3.0}
COUNTS = {kind: count for kind, (_, _, count) in KINDS.items()} | REFERENCE
NULL_TABLES = 540
FALSE_ALARMS = 0.015  # the share of null tables that may pass the gate
WRONG_K = 0.3  # the ARI that a wrong K costs where K was planted
SHRINKAGE = 2e-4  # without it the weights grow without bound; it sets the scale of the score
CHANGED_ROWS, COVERED = 0.02, 0.95  # the margin covers this share of what changing these rows does to a lead
SPEC = Spec()


@dataclass(frozen=True)
class Trial:
    """Every candidate for one table."""

    measures: list
    ari: np.ndarray
    right_k: np.ndarray


def trial_of(x, truth):
    """Measure the textbook's clusterings and the search's, as a run would."""
    points = Coordinates(filled_of(x[:, np.nanstd(x, axis=0) > 0]))
    rows, survey = draw_sample(points, SPEC).judged, survey_of(points, SPEC)
    textbook = clusterings_of(points.filled.values, range(2, 1 + min(10, len(np.unique(x, axis=0)))))
    labelings = [one.labels[rows] for one in textbook] + [one.labels for _, one in survey.candidates]
    ks = np.array([one.k for one in textbook] + [one.k for _, one in survey.candidates])
    known = truth[rows] >= 0
    ari = cross(np.array(labelings)[:, known], truth[rows][known]).ari()
    return Trial(survey.landscape.measure(labelings, ks.tolist()), ari, ks == truth.max() + 1)


def labelled_trials():
    return {
        kind: [trial_of(*make(np.random.default_rng([1, place, number]))) for number in range(count)]
        for place, (kind, (make, count, _)) in enumerate(KINDS.items())
    } | {kind: [trial_of(*table) for table in labelled.reference(kind)] for kind in REFERENCE}


def null_trials():
    tables = (simulated.null(number, np.random.default_rng([2, number])) for number in range(NULL_TABLES))
    return [trial_of(x, np.zeros(len(x), int)) for x in tables]


def fit_weights(trials):
    """Those that give the highest mean ARI when a usable candidate is drawn with odds of exp(score)."""
    tables = []
    for kind, some in trials.items():
        for trial in some:
            ratings = rate(trial.measures)
            if usable := [index for index, rating in enumerate(ratings) if rating.flaw is None]:
                gains = trial.ari - WRONG_K * ~trial.right_k * kind.endswith("apart")
                tables.append((np.array([ratings[i].terms for i in usable]), gains[usable], COUNTS[kind] / len(some)))
    spreads, total = np.vstack([terms for terms, _, _ in tables]).std(axis=0), sum(share for _, _, share in tables)

    def loss(weights):
        value, slope = SHRINKAGE * weights @ weights, 2 * SHRINKAGE * weights
        for terms, gains, share in tables:
            odds = softmax(terms @ (weights / spreads))
            value -= share / total * odds @ gains
            slope -= share / total * (odds * (gains - odds @ gains)) @ terms / spreads
        return value, slope

    found = minimize(loss, np.zeros(len(spreads)), jac=True, method="L-BFGS-B").x / spreads
    return Weights(**{field.name: round(float(value), 1) for field, value in zip(fields(Weights), found, strict=True)})


def fit_gate(nulls):
    """The separation that only a few null tables reach with any clustering."""
    highest = [max((one.separation for one in rate(trial.measures) if not one.flaw), default=0) for trial in nulls]
    return round(float(np.quantile(highest, 1 - FALSE_ALARMS)), 1)


def fit_margin(count=100):
    """How far last week's best clustering falls behind this week's, when only a few rows have been replaced."""
    leads = []
    for number in range(count):
        x, _ = simulated.lifelike(np.random.default_rng([3, number]))
        changed = max(1, round(CHANGED_ROWS * len(x)))
        before, after = (Coordinates(filled_of(rows)) for rows in (x[:-changed], x[changed:]))
        leads.append(_lead(before, after))
    return round(float(np.quantile(leads, COVERED)), 1)


def _lead(before, after):
    survey = survey_of(before, SPEC)
    scores = [rating.score for rating in survey.rate([], [])[1]]
    best = survey.candidates[np.argmax(scores)][1]
    carried = ViewRule.of(survey.landscape.layout, best).assign(after)[draw_sample(after, SPEC).judged]
    (own,), others = survey_of(after, SPEC).rate([carried], [best.k])
    return max(rating.score for rating in others) - own.score


if __name__ == "__main__":
    if not list(labelled.reference("real")):
        print("There is no reference folder, so the weights come from simulations alone; see SCREELINE_REFERENCE_DATA.")
    print("weights:", fit_weights(labelled_trials()))
    print("gate:", fit_gate(null_trials()))
    print("margin, with the weights now in the policy:", fit_margin())
