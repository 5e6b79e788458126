"""Searching with a phrase model: each word ends by one exit for each place that it may have in a phrase."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cesura.corpus.vocabulary import UNKNOWN, Vocabulary
from cesura.decode.network import NO_ENTRY, Network, unigram_model
from cesura.decode.search import Search, Settings
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.trie import ABSENT
from cesura.lm.phrases.model import PhraseModel


def phrase_search(
    model: PhraseModel, network_for: Callable[[NgramModel], Network], settings: Settings
) -> Search:
    """A path scores its words' likeliest segmentation. `network_for` builds the tree of an n-gram's words."""
    tokens, (marked, entries) = model.tokens, model.book.unfolded
    size = len(model.vocabulary)
    labels = [size + index for index, label in enumerate(tokens.labels) if label not in model.vocabulary.ids]
    members = np.append(np.arange(size), np.array(labels, int))
    vocabulary = Vocabulary([*model.vocabulary.words, *(tokens.labels[member - size] for member in labels)])
    # The tree looks ahead by the words' own unigrams, since some words are seen only inside phrases.
    unigrams = marked.trie.logprobs[tokens.of[members]] + tokens.shares[members]
    unigrams[UNKNOWN + 1 : size] = model.trigram.trie.logprobs[UNKNOWN + 1 : size]
    network = network_for(unigram_model(vocabulary, unigrams))

    scored = network.exits["entry"] != NO_ENTRY
    member = members[network.exits["entry"]]
    ways = np.where(scored[:, None], entries[tokens.of[member]], ABSENT)
    kept = ways != ABSENT
    kept[:, 0] = True
    origins = np.nonzero(kept)[0]
    exits, states = network.exits[origins], network.states.copy()
    exits["entry"] = np.where(scored[origins], ways[kept], NO_ENTRY)
    exits["language"] += (scored * tokens.shares[member])[origins]
    for edge in ("first_exit", "end_exit"):
        states[edge] = np.searchsorted(origins, states[edge])
    return Search(replace(network, states=states, exits=exits), marked, settings)
