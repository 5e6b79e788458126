"""A discriminative reranker: a linear model of which hypothesis in a list has the fewest errors."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from cesura.hypotheses.alternatives import Alternatives
from cesura.rescoring.cues import Evidence, deficits
from cesura.rescoring.lists import log_totals, posteriors, spread
from cesura.rescoring.neighbours import MOST_EXAMPLES, RISKS, Examples
from cesura.rescoring.proposals import with_proposals
from cesura.rescoring.weights import RERANKER
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.progress import track
from cesura.runtime.ragged import bounds_of

DENSE = 7 + RISKS
_PENALTY = 5.0
_MARGIN, _STRICTNESS = 4.0, 8.0  # nats for each error beyond a list's fewest
_STEPS = 40
_FEWEST_SIGHTINGS = 3
_FOLDS = 4


@dataclass(frozen=True, eq=False)
class Reranker:
    unit: float  # a typical deficit in the first pass's score
    examples: Examples
    hashes: Ints  # uint64, rising
    weights: Floats  # for the DENSE features, and then for each hash
    proposes: bool

    def extend(self, lists: Alternatives) -> Alternatives:
        return with_proposals(lists, self.examples, self.unit) if self.proposes else lists

    def score(self, lists: Alternatives) -> Floats:
        evidence = Evidence(lists, self.unit)
        scores = _dense(evidence, self.examples.risks(evidence)) @ self.weights[:DENSE]
        known, weights = np.append(self.hashes, np.uint64(2**63)), np.append(self.weights[DENSE:], 0)
        for rows, hashes, values in evidence.cues():
            places = np.searchsorted(known, hashes)
            scores += np.bincount(rows, values * weights[places] * (known[places] == hashes), len(scores))
        return scores


def train_reranker(lists: Alternatives, held_out: Bools, proposes: bool) -> tuple[Reranker, Alternatives]:
    """A reranker trained on all the lists; and the `held_out` ones, scored by rerankers that were not."""
    behind = deficits(lists)
    unit = float(np.median(behind[behind > 0])) if behind.any() else 1.0
    evidence, groups = Evidence(lists, unit), _groups(lists)
    kept = np.unique(np.linspace(0, len(lists) - 1, MOST_EXAMPLES).astype(np.int64))
    examples = Examples.of(evidence, lists.utterances["ref"].to_list(), kept)
    if proposes:
        lists = with_proposals(lists, examples, unit, (groups, groups[kept]))
        evidence = Evidence(lists, unit)
    hashes, features = _features(evidence, examples.risks(evidence, (groups, groups[kept])))
    errors, bounds = lists.errors(), lists.bounds
    excess = errors - spread(np.minimum.reduceat(errors, bounds[:-1]), bounds)

    def fit(chosen: Bools) -> Floats:
        rows, sizes = spread(chosen, bounds), np.diff(bounds)[chosen]
        return _fit(features[rows], excess[rows], bounds_of(sizes))

    folds = np.where(held_out, groups % (1 if held_out.mean() < 1 / _FOLDS else _FOLDS), -1)
    scores, numbers = np.zeros(len(errors)), np.unique(folds[held_out])
    for fold in track(numbers, "Training the reranker", len(numbers)):
        rows = spread(folds == fold, bounds)
        scores[rows] = features[rows] @ fit(folds != fold)
    weights = fit(np.ones(len(lists), bool)).round(4)
    used = weights[DENSE:] != 0
    weights = np.append(weights[:DENSE], weights[DENSE:][used])
    scored = replace(lists, hypotheses=lists.hypotheses.with_columns(**{RERANKER: scores}))
    return Reranker(unit, examples, hashes[used], weights, proposes), scored.take(np.flatnonzero(held_out))


def _groups(lists: Alternatives) -> Ints:
    """Conversations, whose utterances are alike; or stretches of them, if there are too few to hold out."""
    talks = np.unique(lists.utterances["conversation"].to_numpy(), return_inverse=True)[1]
    return talks if talks.max() >= 2 * _FOLDS else np.arange(len(lists)) * 4 * _FOLDS // len(lists)


def _dense(evidence: Evidence, risks: Floats) -> Floats:
    shapes = np.column_stack([evidence.deficits, np.log1p(4 * evidence.deficits), evidence.words.sizes])
    votes = evidence.votes[:, None]
    return np.hstack([shapes, shapes * (votes > 0), np.sqrt(votes), risks])


def _features(evidence: Evidence, risks: Floats) -> tuple[Ints, sparse.csr_array]:
    """The hashes worth a weight, and each hypothesis's features less those of its list's first."""
    rows, hashes, values = map(np.concatenate, zip(*evidence.cues(), strict=True))
    hashes, columns = np.unique(hashes, return_inverse=True)
    cues = sparse.csr_array((values, (rows, columns)), (len(risks), len(hashes)))
    features = sparse.hstack([sparse.csr_array(_dense(evidence, risks)), cues], "csr")
    features = features - features[spread(evidence.bounds[:-1], evidence.bounds)]
    common = np.bincount(features.indices, minlength=features.shape[1]) >= _FEWEST_SIGHTINGS
    common[:DENSE] = True
    return hashes[common[DENSE:]], features[:, common]


def _fit(features: sparse.csr_array, excess: Ints, bounds: Ints) -> Floats:
    """Minimise a soft ramp loss: a list's best should beat each rival by a margin for each extra error."""
    steps = 1 / np.sqrt(0.02 * features.power(2).sum(axis=0) + _PENALTY)  # evens out the curvature

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * steps
        scores = features @ weights
        feared, hoped = scores + _MARGIN * excess, scores - _STRICTNESS * excess
        value = (log_totals(feared, bounds) - log_totals(hoped, bounds)).sum()
        slopes = features.T @ (posteriors(feared, bounds) - posteriors(hoped, bounds))
        return value + _PENALTY / 2 * weights @ weights, (slopes + _PENALTY * weights) * steps

    options = {"maxiter": _STEPS, "maxcor": 4}
    return minimize(loss, np.zeros(len(steps)), method="L-BFGS-B", jac=True, options=options).x * steps
