"""One pass of Baum-Welch: share the frames among the states, then fit each state to its share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cesura.acoustic.estimate import fit_mixture
from cesura.acoustic.examples import Example
from cesura.acoustic.gaussians import Mixtures, observations
from cesura.acoustic.graph import Costs, GraphMaker
from cesura.acoustic.model import BACKGROUND, SILENCES, AcousticModel
from cesura.acoustic.posteriors import posteriors
from cesura.acoustic.tying import contexts
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.threads import parallel_map

_MOST_FRAMES = 30_000  # for one state; more add little
_STAY_LIMITS = (0.2, 0.95)


@dataclass(frozen=True)
class Shares:
    """A row for each frame and state with a posterior worth keeping."""

    frames: Ints
    keys: Ints  # states, or contexts
    weights: Floats
    stays: Floats
    fit: float  # nats a frame, against the background state

    def grouped(self, count: int) -> Iterator[Ints]:
        """The rows of each key up to `count`, thinned evenly where there are very many."""
        order = np.argsort(self.keys.astype(np.min_scalar_type(count)), kind="stable")
        for rows in np.split(order, np.cumsum(np.bincount(self.keys, minlength=count))[:-1]):
            yield rows[:: len(rows) // _MOST_FRAMES + 1]


def share_frames(
    model: AcousticModel,
    cepstra: Floats,
    examples: Sequence[Example],
    beam: float,
    *,
    by_context: bool = False,
) -> Shares:
    costs = Costs()
    maker = GraphMaker(model, costs)

    def share(example: Example) -> tuple[np.ndarray, ...] | None:
        graph, observed = maker.graph(example.words, example.windows), observations(cepstra, example.frames)
        for width in (beam, 4 * beam, np.inf):
            if found := posteriors(graph, model.mixtures, observed, costs, width):
                shares, keys = found.shares, contexts(graph) if by_context else graph.state
                totals = np.array([[found.score, example.length]])
                frames = shares["frame"] + example.first
                return frames, keys[shares["node"]], shares["weight"], shares["stays"], totals
        return None

    found = [columns for columns in parallel_map(share, examples) if columns]
    if not found:
        raise CesuraError("no recording is long enough for its words; check that they belong together")
    frames, keys, weights, stays, totals = map(np.concatenate, zip(*found, strict=True))
    return Shares(frames, keys, weights, stays, float(totals[:, 0].sum() / totals[:, 1].sum()))


def refit(
    model: AcousticModel, cepstra: Floats, shares: Shares, gaussians: int, floor: Floats
) -> AcousticModel:
    """Silence is more varied than any phone, and gets twice the Gaussians."""
    silences = set(model.states(SILENCES))

    def fit(item: tuple[int, Ints]) -> Mixtures:
        state, rows = item
        if state == BACKGROUND:
            return model.mixtures[state]
        observed = observations(cepstra, shares.frames[rows])
        size = gaussians * (2 if state in silences else 1)
        return fit_mixture(model.mixtures[state], observed, shares.weights[rows], size, floor)

    count = len(model.mixtures)
    mixtures = Mixtures.stack(list(parallel_map(fit, enumerate(shares.grouped(count)))))
    stays, visits = (np.bincount(shares.keys, column, count) for column in (shares.stays, shares.weights))
    stay = ((stays + model.stay) / (visits + 1)).clip(*_STAY_LIMITS).astype(np.float32)
    stay[BACKGROUND] = model.stay[BACKGROUND]
    return replace(model, mixtures=mixtures, stay=stay)
