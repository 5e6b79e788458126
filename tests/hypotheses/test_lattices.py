import numpy as np
import pytest

from cesura import CesuraError
from cesura.formats.alternatives.slf import write_slf
from cesura.hypotheses.hypothesis import spoken_form
from cesura.hypotheses.lattice import NO_WORD, Lattice
from cesura.hypotheses.paths import best_paths

WORDS = ("a", "A,", "b", "'em", "[noise]")


def random_lattice(seed):
    random = np.random.default_rng(seed)
    arcs = [(target - back, target) for target in range(1, 7) for back in (1, 1, 2) if back <= target]
    labels, (acoustic, language) = random.integers(-1, 5, len(arcs)), random.normal(size=(2, len(arcs)))
    return Lattice(np.arange(7) / 10, *np.array(arcs).T, labels, WORDS, acoustic, language, 2.0, -0.5)


def all_paths(lattice, node=0):
    if node == len(lattice.times) - 1:
        yield []
    for arc in np.flatnonzero(lattice.sources == node):
        yield from ([arc, *rest] for rest in all_paths(lattice, lattice.targets[arc]))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [1, 7, 1000])
def test_the_list_is_that_of_all_paths_with_equal_words_merged(seed, count):
    lattice, best = random_lattice(seed), {}
    for path in all_paths(lattice):
        forms = (spoken_form(WORDS[label]) for label in lattice.labels[path] if label != NO_WORD)
        key = tuple(filter(None, forms))
        best[key] = max(best.get(key, -np.inf), lattice.scores[path].sum())
    found = best_paths(lattice, count)
    assert [each.score for each in found] == pytest.approx(sorted(best.values(), reverse=True)[:count])
    assert all(
        best[tuple(map(spoken_form, each.text.split()))] == pytest.approx(each.score) for each in found
    )


@pytest.mark.parametrize(
    ("sources", "targets", "message"), [([0, 1, 1], [1, 1, 2], "cycle"), ([0, 0, 0], [1, 2, 2], "no path")]
)
def test_an_unsound_lattice_is_refused(sources, targets, message):
    with pytest.raises(CesuraError, match=message):
        Lattice(np.zeros(3), np.array(sources), np.array(targets), np.zeros(3, int), WORDS, *np.zeros((2, 3)))


def test_slf_holds_every_arc(tmp_path):
    lattice = random_lattice(0)
    write_slf(lattice, "my call", tmp_path / "a.slf")
    lines = [dict(field.split("=") for field in line.split()) for line in (tmp_path / "a.slf").open()]
    arcs, written = [line for line in lines if "J" in line], ["a", "A,", "b", r"\'em", "[noise]", "!NULL"]
    assert {"UTTERANCE": r"my\040call"} in lines
    assert {"N": "7", "L": str(len(arcs))} in lines
    assert [arc["W"] for arc in arcs] == [written[label] for label in lattice.labels]
    columns = np.c_[lattice.sources, lattice.targets, lattice.acoustic, lattice.language]
    assert np.allclose([[float(arc[key]) for key in "SEal"] for arc in arcs], columns, atol=1e-4)
