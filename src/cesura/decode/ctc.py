"""The search network for CTC scores: the n-gram's words as a tree, beside a loop that spells any other."""

from math import log

import numpy as np

from cesura.acoustic.ctc import OPENER, Alphabet
from cesura.corpus.vocabulary import MARKERS, UNKNOWN, Vocabulary
from cesura.decode.network import GAP, SPELLED, Builder, Network, PrefixTree, integers, unigram_model
from cesura.decode.search import Settings
from cesura.lm.ngram.model import NgramModel
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.ragged import owners_of, runs

CTC_SETTINGS = Settings(lm_weight=0.3, word_penalty=-1.0, beam=14.0, max_active=300, lattice_beam=10.0)
UNKNOWN_RATE = 0.02
_FEWEST_SPELLED = 0.2  # of the n-gram's unigram probability


def no_language_model() -> NgramModel:
    """Every word is unknown, and costs nothing."""
    return unigram_model(Vocabulary(()), np.zeros(len(MARKERS)))


def ctc_network(alphabet: Alphabet, ngram: NgramModel, unknown_rate: float = UNKNOWN_RATE) -> Network:
    """An unknown word scores `unknown_rate` in place of `<unk>`'s unigram, times each label's share."""
    if not 0 <= unknown_rate <= 1:
        raise CesuraError(f"--unknown-rate must lie from 0 to 1, not {unknown_rate}")
    builder = Builder()
    start, before_word, after_word = fans = builder.fans(3)
    _, _, word_end = gates = builder.gates(fans)
    _add_gaps(builder, alphabet, fans, gates)
    openings = [start, before_word] if alphabet.separator is not None else [start, after_word]

    words = ngram.vocabulary.words
    entries, spellings = _spellings(alphabet, ngram)
    tree = PrefixTree.of(spellings, ngram.trie.logprobs[entries], "")
    sources, targets, columns = _steps(tree, alphabet)
    onward = builder.fans(len(tree.ahead))
    labels = builder.states(columns, onward[targets], ahead=tree.ahead[targets])
    builder.arcs(onward[1:], builder.states(alphabet.blank, onward[1:], ahead=tree.ahead[1:]))
    builder.arcs(onward[sources[sources > 0]], labels[sources > 0])
    for fan in openings:
        builder.arcs(fan, labels[sources == 0])
    steps, ended = _matches(targets, tree.ends)
    builder.exits(labels[steps], entries[ended], entries[ended], word_end)

    letter_scores = _letter_scores(alphabet, columns[np.unique(targets, return_index=True)[1]])
    if unknown_rate or not spellings:
        rate = log(unknown_rate) if spellings else 0.0
        pieces = integers(alphabet.pieces.values())
        (loop,) = builder.fans(1)
        spelled = builder.states(pieces, loop, ahead=rate, spells=True)
        builder.arcs(loop, builder.states(alphabet.blank, loop, ahead=rate))
        opens = np.array([piece.startswith(alphabet.opener) for piece in alphabet.pieces])
        goes_on = ~opens if alphabet.opener else opens
        for fan, chosen in ((loop, goes_on), *((fan, opens) for fan in openings)):
            builder.arcs(fan, spelled[chosen], language=letter_scores[pieces[chosen]])
        may_end = np.array([piece != OPENER for piece in alphabet.pieces])
        correction = rate - ngram.trie.logprobs[UNKNOWN]
        builder.exits(spelled[may_end], SPELLED, UNKNOWN, word_end, language=correction)

    # Unknown words are written in the case of the known ones.
    case = ngram.vocabulary.case if spellings and ngram.vocabulary.case else str
    letters = [case(label.replace(OPENER, "")) for label in alphabet.labels]
    return Network(*builder.arrays(), words, True, letters, letter_scores)


def _add_gaps(builder: Builder, alphabet: Alphabet, fans: Ints, gates: Ints) -> None:
    """Blanks may lie anywhere. Where there is a separator, at least one lies between two words."""
    (start, _, after_word), (_, gap_end, word_end) = fans, gates
    waiting, parted = builder.fans(2)
    blank = builder.states(alphabet.blank, waiting)
    builder.arcs(after_word, blank)
    builder.exits(blank, *GAP, word_end)
    if alphabet.separator is None:
        builder.arcs(start, blank)
        return
    gap = builder.states([alphabet.separator, alphabet.blank], parted)
    builder.arcs([after_word, waiting], gap[0])
    builder.arcs(start, gap)
    builder.arcs(parted, gap)
    builder.exits(gap, *GAP, gap_end)


def _spellings(alphabet: Alphabet, ngram: NgramModel) -> tuple[Ints, list[str]]:
    """The n-gram's words that use only the alphabet's letters, and how the alphabet writes them."""
    letters, words = set("".join(alphabet.pieces)), ngram.vocabulary.words
    written = {entry: alphabet.case(words[entry]) for entry in range(len(MARKERS), len(words))}
    entries = integers(entry for entry, word in written.items() if letters.issuperset(word))
    shares = np.exp(ngram.trie.logprobs[: len(words)])
    if shares[entries].sum() < _FEWEST_SPELLED * shares[len(MARKERS) :].sum():
        example = next(word for word in written.values() if not letters.issuperset(word))
        fault = f"the CTC labels cannot spell most of the n-gram's words, such as {example!r}"
        raise CesuraError(f"{fault}; give an n-gram of the same language and script")
    return entries, [alphabet.opener + written[entry] for entry in entries.tolist()]


def _steps(tree: PrefixTree, alphabet: Alphabet) -> tuple[Ints, Ints, Ints]:
    """Each way in which a label leads from one prefix to another, so every split into pieces is allowed."""
    positions, pieces = tree.positions, alphabet.pieces
    prefixes = list(positions)
    found = []
    for size in sorted(set(map(len, pieces))):
        columns = integers(
            pieces.get(prefix[-size:], -1) if len(prefix) >= size else -1 for prefix in prefixes
        )
        targets = np.flatnonzero(columns >= 0)
        sources = integers(positions[prefixes[target][:-size]] for target in targets.tolist())
        found.append((sources, targets, columns[targets]))
    sources, targets, columns = map(np.concatenate, zip(*found, strict=True))
    return sources, targets, columns


def _matches(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """Every pair of places at which the two arrays hold the same value."""
    order = np.argsort(left, kind="stable")
    low, high = (np.searchsorted(left[order], right, side) for side in ("left", "right"))
    return order[runs(low, high - low)], owners_of(high - low)


def _letter_scores(alphabet: Alphabet, columns: Ints) -> Floats:
    """Each label's add-one share of the tree, where rare words count as much as common ones."""
    if not len(columns):
        return np.zeros(len(alphabet.labels))
    counts = np.bincount(columns, minlength=len(alphabet.labels)) + 1
    return np.log(counts / counts.sum()).astype(np.float32)
