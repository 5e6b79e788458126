"""The search network for an HMM acoustic model, with Rose and Riccardi's three ways to treat events."""

from math import log

import numpy as np

from cesura.acoustic.model import SILENCES, AcousticModel
from cesura.corpus.vocabulary import MARKERS, UNKNOWN
from cesura.decode.network import GAP, NO_ENTRY, Builder, Network, PrefixTree, integers
from cesura.decode.search import Settings
from cesura.lm.ngram.model import NgramModel
from cesura.runtime.errors import CesuraError

HMM_SETTINGS = Settings(lm_weight=16.0, word_penalty=-10.0, beam=180.0, max_active=4_000, lattice_beam=60.0)
# Events are left to the silence units; or loop freely between words; or are placed by the n-gram if it can.
EVENT_MODES = ("silence", "loop", "model")
_LOOP_SCORE = log(0.1)  # the language score of entering the loop, which the events in it share
_SILENCE_SCORE = -5.0
_FEWEST_SAID = 0.2  # of the n-gram's unigram probability


def hmm_network(model: AcousticModel, ngram: NgramModel, events: str = "model") -> Network:
    """Each pronunciation of each word of the n-gram is a path of states, and paths share their beginnings."""
    if events not in EVENT_MODES:
        raise CesuraError(f"--events must be one of {', '.join(EVENT_MODES)}, not {events!r}")
    words = list(ngram.vocabulary.words)
    event_units = {units: event for event in model.events for units in model.pronunciations(event)}
    said = [
        (entry, units)
        for entry in range(len(MARKERS), len(words))
        for units in model.pronunciations(words[entry])
    ]
    _check_coverage(ngram, {entry for entry, _ in said})
    said = [(entry, units) for entry, units in said if events == "model" or units not in event_units]
    placed = {units for _, units in said}
    looping = {
        units: event for units, event in event_units.items() if events != "silence" and units not in placed
    }

    # A row for each path: its units, word, n-gram entry, acoustic and language scores, and look-ahead.
    unigrams, share = ngram.trie.logprobs, _LOOP_SCORE - log(len(looping) or 1)
    rows: list[tuple] = [((unit,), *GAP, _SILENCE_SCORE, 0.0, 0.0) for unit in SILENCES]
    rows += [(units, entry, entry, 0.0, 0.0, unigrams[entry]) for entry, units in said]
    rows += [(units, word, NO_ENTRY, 0.0, share, share) for word, units in enumerate(looping, len(words))]
    pronunciations, labels, entries, acoustic, language, ahead = zip(*rows, strict=True)
    paths = [tuple(model.states(units)) for units in pronunciations]
    tree = PrefixTree.of(paths, np.array(ahead), ())

    builder = Builder()
    fans = builder.fans(len(tree.ahead))
    gate = builder.gates(fans[:1])
    prefixes = list(tree.positions)[1:]
    columns = integers(prefix[-1] for prefix in prefixes)
    parents = integers(tree.positions[prefix[:-1]] for prefix in prefixes)
    leaving = np.append(0, model.log_leave[columns])
    states = builder.states(columns, fans[1:], model.log_stay[columns], tree.ahead[1:])
    builder.arcs(parents, states, leaving[parents])
    builder.exits(tree.ends, labels, entries, gate, leaving[tree.ends] + acoustic, language)
    return Network(*builder.arrays(), [*words, *looping.values()], collapses=False)


def _check_coverage(ngram: NgramModel, entries: set[int]) -> None:
    words, shares = ngram.vocabulary.words, np.exp(ngram.trie.logprobs[: len(ngram.vocabulary)])
    if shares[list(entries)].sum() <= _FEWEST_SAID * shares[len(MARKERS) :].sum():
        unsaid = (words[entry] for entry in range(len(MARKERS), len(words)) if entry not in entries)
        example = next(unsaid, words[UNKNOWN])
        fault = f"the acoustic model cannot say most of the n-gram's words, such as {example!r}"
        raise CesuraError(
            f"{fault}; give an n-gram of its language, or train it with a lexicon that has them"
        )
