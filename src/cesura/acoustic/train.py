"""From a flat start to mixtures of context-dependent states. Early passes hear only part of the corpus."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from cesura.acoustic.estimate import fit_mixture, from_moments
from cesura.acoustic.examples import Example
from cesura.acoustic.gaussians import FEATURES, Mixtures, observations
from cesura.acoustic.graph import Costs, GraphMaker
from cesura.acoustic.lexicon import Lexicon
from cesura.acoustic.model import BACKGROUND, SILENCES, UNKNOWN, AcousticModel, Tree, own_unit
from cesura.acoustic.passes import Shares, refit, share_frames
from cesura.acoustic.tying import tie_states
from cesura.runtime.arrays import Floats
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log

_PHONE_STATES, _EVENT_STATES, _WORD_STATES = 3, (3, 6), (8, 10)
_FRAMES_A_STATE = 4  # of an event's or a word's mean duration
_EXAMPLES_A_STATE = 5
_MINUTE = 6000
# (minutes heard, Gaussians, beam) for each pass
_FLAT_START = [(10, 1, 60.0)] * 2 + [(10, 1, 100.0)] * 4 + [(20, 1, 100.0)] * 2 + [(20, 2, 100.0)] * 2
_MONOPHONES = [(40, 4, 80.0), (40, 4, 80.0), (80, 8, 80.0), (80, 8, 80.0)]
_BEAM = 80.0
_MOST_STATES, _FRAMES_A_TIED_STATE = 1400, 1500
_BACKGROUND_FRAMES, _BACKGROUND_GAUSSIANS = 100_000, 256
_VARIANCE_FLOOR = 0.02  # of the variance of all frames


@dataclass(frozen=True)
class Recipe:
    whole_words: Collection[str] = ()
    events: Sequence[str] = ()
    states: int | None = None  # None: as many as the frames can train
    gaussians: int = 16


def fit_acoustic(cepstra: Floats, examples: list[Example], lexicon: Lexicon, recipe: Recipe) -> AcousticModel:
    counts = Counter(word for example in examples for word in example.words)
    sizes = dict.fromkeys(map(own_unit, recipe.whole_words), _WORD_STATES)
    sizes |= dict.fromkeys(map(own_unit, recipe.events), _EVENT_STATES)
    readings = (
        lexicon.readings(text, lambda w: own_unit(w) if own_unit(w) in sizes else None) for text in counts
    )
    said = {unit for ways in readings for parts in ways for part in parts for unit in part}
    if not said:
        raise CesuraError(
            "the lexicon can say no word of the corpus; give one for its language, or --letters"
        )
    phones = sorted(said - sizes.keys())
    sizes = {unit: limits for unit, limits in sizes.items() if unit in said}
    lengths = dict.fromkeys([*SILENCES, *phones], _PHONE_STATES) | {unit: sizes[unit][0] for unit in sizes}

    with threadpool_limits(1):  # The products are small, and the passes have threads of their own.
        model, floor = _flat_model(cepstra, lengths, lexicon)
        maker = GraphMaker(model, Costs())
        shortest = {word: maker.shortest(word) for word in counts}
        usable = [each for each in examples if sum(shortest[word] for word in each.words) <= each.length]
        if left_out := len(examples) - len(usable):
            log.warning("Left out %d stretches that are too short for their words", left_out)
        shuffled = [usable[index] for index in np.random.default_rng(0).permutation(len(usable))]
        # A flat start finds its way best in short examples, but the very shortest are untypical.
        typical = np.median([example.length for example in examples])
        short_first = sorted(shuffled, key=lambda example: example.length > typical)

        def run(model: AcousticModel, heard: list[Example], gaussians: int, beam: float) -> AcousticModel:
            shares = share_frames(model, cepstra, heard, beam)
            minutes = sum(example.length for example in heard) / _MINUTE
            log.info("%d states, %.0f minutes: fit %.2f a frame", len(model.mixtures), minutes, shares.fit)
            return refit(model, cepstra, shares, min(gaussians, recipe.gaussians), floor)

        for minutes, gaussians, beam in _FLAT_START:
            model = run(model, _first(short_first, minutes), gaussians, beam)
        if sizes:
            model = _resized(model, share_frames(model, cepstra, shuffled, _BEAM), sizes)
        for minutes, gaussians, beam in _MONOPHONES:
            model = run(model, _first(shuffled, minutes), gaussians, beam)
        trainable = min(len(cepstra) // _FRAMES_A_TIED_STATE, _MOST_STATES)
        states = trainable if recipe.states is None else recipe.states
        if phones and states > len(model.mixtures):
            shares = share_frames(model, cepstra, _first(shuffled, 600), _BEAM, by_context=True)
            model, shares = _tied(model, phones, cepstra, shares, states, floor)
            model = refit(model, cepstra, shares, min(8, recipe.gaussians), floor)
        for heard in (_first(shuffled, 1200), shuffled, shuffled):
            model = run(model, heard, recipe.gaussians, _BEAM)
    events = tuple(event for event in recipe.events if own_unit(event) in model.units)
    return AcousticModel.from_record(replace(model, events=events).to_record())  # rounded as its file will be


def _first(examples: list[Example], minutes: float) -> list[Example]:
    ends = np.cumsum([example.length for example in examples])
    return examples[: np.searchsorted(ends, minutes * _MINUTE) + 1]


def _flat_model(cepstra: Floats, lengths: dict[str, int], lexicon: Lexicon) -> tuple[AcousticModel, Floats]:
    """Every state starts as the Gaussian of all frames, and the silences as those of the quietest."""
    observed = observations(cepstra, np.arange(0, len(cepstra), len(cepstra) // _BACKGROUND_FRAMES + 1))
    floor = _VARIANCE_FLOOR * observed[:, :FEATURES].var(axis=0) + 1e-5
    loudness = observed[:, 0]

    def gaussian(lowest: float, highest: float) -> Mixtures:
        low, high = np.quantile(loudness, [lowest, highest], method="nearest")
        chosen = observed[(loudness >= low) & (loudness <= high)]
        return from_moments(chosen.sum(axis=0, keepdims=True), floor)

    anything = gaussian(0, 1)
    starts = {SILENCES[0]: gaussian(0, 0.15), SILENCES[1]: gaussian(0.1, 0.3)}
    size = min(_BACKGROUND_GAUSSIANS, len(observed) // 300)
    states = [fit_mixture(anything, observed, np.ones(len(observed), np.float32), size, floor)]
    units: dict[str, list[Tree]] = {UNKNOWN: [BACKGROUND] * _PHONE_STATES}
    for unit, length in lengths.items():
        units[unit] = list(range(len(states), len(states) + length))
        states += [starts.get(unit, anything)] * length
    stay = np.full(len(states), 0.65, np.float32)
    return AcousticModel(units, Mixtures.stack(states), stay, lexicon), floor


def _resized(model: AcousticModel, shares: Shares, sizes: dict[str, tuple[int, int]]) -> AcousticModel:
    """Give each event and whole word the states that its duration and count call for."""
    parents, units = list(range(len(model.mixtures))), dict(model.units)
    frames = np.bincount(shares.keys, shares.weights, len(parents))
    stays = np.bincount(shares.keys, shares.stays, len(parents))
    for unit, (fewest, most) in sizes.items():
        old = model.states([unit])
        examples = max((frames - stays)[old].mean(), 1)
        duration = frames[old].sum() / examples
        length = int(np.clip(min(duration / _FRAMES_A_STATE, examples / _EXAMPLES_A_STATE), fewest, most))
        longest = np.argsort(-frames[old])[: length - fewest]
        units[unit] = []
        for place, state in enumerate(old):
            units[unit].append(state)
            if place in longest:
                units[unit].append(len(parents))
                parents.append(state)
    return _with_states(model, units, parents)


def _tied(
    model: AcousticModel, phones: list[str], cepstra: Floats, shares: Shares, states: int, floor: Floats
) -> tuple[AcousticModel, Shares]:
    seen, numbers = np.unique(shares.keys, return_inverse=True)
    groups = replace(shares, keys=numbers).grouped(len(seen))
    moments = np.array(
        [shares.weights[rows] @ observations(cepstra, shares.frames[rows]) for rows in groups], float
    )
    units, parents, tied = tie_states(model, phones, seen, moments, states, floor)
    return _with_states(model, units, parents), replace(shares, keys=tied[numbers])


def _with_states(model: AcousticModel, units: dict[str, list[Tree]], parents: list[int]) -> AcousticModel:
    mixtures = Mixtures.stack([model.mixtures[parent] for parent in parents])
    return replace(model, units=units, mixtures=mixtures, stay=model.stay[parents])
