from collections import Counter

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.special import softmax

import cesura
from cesura.decode.expand import rescore_lattice
from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.consensus import Consensus
from cesura.hypotheses.hypothesis import spoken_form
from cesura.hypotheses.lattice import Lattice
from cesura.hypotheses.nbest import NBestLists
from cesura.hypotheses.oracle import oracle_errors
from cesura.hypotheses.paths import best_paths
from cesura.hypotheses.posteriors import arc_posteriors, word_posteriors

WORDS = ("a", "A,", "b", "c", "[noise]")


def walk(lattice, node=0):
    if node == len(lattice.times) - 1:
        yield []
    for arc in np.flatnonzero(lattice.sources == node):
        yield from ([arc, *rest] for rest in walk(lattice, lattice.targets[arc]))


def said(lattice, path):
    return [form for label in lattice.labels[path] if (form := spoken_form([*lattice.words, ""][label]))]


@pytest.fixture(params=range(4))
def case(request):
    """A lattice, all its paths, and their posteriors."""
    random = np.random.default_rng(request.param)
    arcs = [(target - back, target) for target in range(1, 7) for back in (1, 1, 2) if back <= target]
    labels, scores = random.integers(-1, 5, len(arcs)), random.normal(size=(2, len(arcs)))
    lattice = Lattice(np.arange(7) / 10, *np.array(arcs).T, labels, WORDS, *scores, 2.0, -0.5)
    paths = list(walk(lattice))
    return lattice, paths, softmax([lattice.scores[path].sum() / 2 for path in paths])


def alternatives(lattice, count):
    return Alternatives.of_lattices(NBestLists.of([{"id": "u"}], []).utterances, [lattice], count)


def test_posteriors_of_arcs_and_of_words_at_positions(case):
    lattice, paths, shares = case
    arcs, words = np.zeros(len(lattice.labels)), Counter()
    for path, share in zip(paths, shares, strict=True):
        arcs[path] += share
        words.update(dict.fromkeys(enumerate(said(lattice, path)), share))
    assert arc_posteriors(lattice) == pytest.approx(arcs)
    table = word_posteriors(alternatives(lattice, 1), floor=1e-12)
    assert {row[:2]: row[2] for row in table["position", "word", "posterior"].rows()} == pytest.approx(words)


def test_the_table_of_paths_holds_the_best_paths(case):
    table, paths = alternatives(case[0], 20).hypotheses, best_paths(case[0], 20)
    assert table.equals(NBestLists.of([], [paths]).hypotheses)


def test_pruning_keeps_just_the_arcs_of_good_paths(case):
    lattice, paths, shares = case
    good = {
        arc for path, share in zip(paths, shares, strict=True) if share >= shares.max() / np.e for arc in path
    }
    assert sorted(lattice.pruned(1.0).acoustic) == sorted(lattice.acoustic[list(good)])


@pytest.mark.parametrize("reference", ["", "a b", "c c z a b a c b"])
def test_the_oracle_is_the_closest_path(case, reference):
    lattice, paths, _ = case
    least = min(Levenshtein.distance(said(lattice, path), reference.split()) for path in paths)
    assert oracle_errors(lattice, reference) == least


def test_consensus_bounds_and_lowers_the_expected_errors(case):
    lattice, paths, shares = case
    plain, improved = Consensus.of(lattice, improve=False), Consensus.of(lattice)
    guess = list(map(spoken_form, improved.best()[0].tokens))
    expected = shares @ [Levenshtein.distance(said(lattice, path), guess) for path in paths]
    assert expected <= improved.risk + 1e-9 <= plain.risk + 2e-9
    assert [*map(spoken_form, plain.best()[0].tokens)] == said(lattice, paths[shares.argmax()])
    slots = improved.slots()
    assert [np.exp([score for _, score in rivals]).sum() for *_, rivals in slots] == pytest.approx(
        [1] * len(slots)
    )
    assert [spoken_form(rivals[0][0]) for *_, rivals in slots if rivals[0][0]] == guess
    assert np.all(np.diff([time for start, end, _ in slots for time in (start, end)]) >= 0)


@pytest.mark.parametrize("share", [1.0, 0.25])
def test_rescoring_gives_every_path_its_own_ngram_score(case, tmp_path, share):
    (tmp_path / "text.txt").write_text("A B A\nB A A B\nA A\nB\n")
    ngram, (lattice, paths, _) = cesura.train("ngram", tmp_path / "text.txt"), case
    new = ngram.score_sentences([" ".join(said(lattice, path)) for path in paths])
    wanted = [
        share * score + (1 - share) * lattice.language[path].sum()
        for score, path in zip(new, paths, strict=True)
    ]
    found = rescore_lattice(lattice, ngram, share)
    by_sound = sorted(zip((lattice.acoustic[path].sum() for path in paths), wanted, strict=True))
    got = sorted((found.acoustic[path].sum(), found.language[path].sum()) for path in walk(found))
    assert np.allclose(got, by_sound, atol=1e-5)
