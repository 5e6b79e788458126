import re
import shutil
import subprocess

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from cesura.metrics.edit_paths import align_long
from cesura.metrics.word_errors import LEVENSHTEIN, align_ids, paired_p_value, word_errors


def test_counts_for_each_pair():
    pairs = [("a b c", "a x c d"), ("", "uh"), ("a b", ""), ("a b", "b c"), ("", "")]
    found = word_errors(*([text.split() for text in side] for side in zip(*pairs, strict=True)))
    assert found.counts.tolist() == [[2, 1, 0, 1], [0, 0, 0, 1], [0, 0, 2, 0], [1, 0, 1, 1], [0, 0, 0, 0]]
    assert (found.errors, found.words, found.rate) == (7, 7, 100)
    assert word_errors([[]], [["uh"]]).rate is None
    assert word_errors(["kitten"], ["sitting"]).errors == 3


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sctk")
def test_counts_equal_sclites(tmp_path):
    random = np.random.default_rng(0)
    sides = [[random.choice(list("abcd"), random.integers(1, 12)).tolist() for _ in range(900)] for _ in "rh"]
    for name, side in zip("rh", sides, strict=True):
        (tmp_path / name).write_text(
            "".join(f"{' '.join(words)} (s_{n:03})\n" for n, words in enumerate(side))
        )
    command = ["sctk", "sclite", "-r", "r", "trn", "-h", "h", "trn", "-i", "spu_id", "-o", "pra", "stdout"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    theirs = [list(map(int, line.split())) for line in re.findall(r"#I\) ([\d ]+)", report)]
    assert word_errors(*sides).counts.tolist() == theirs


def test_a_steady_gain_is_significant_and_an_even_trade_is_not():
    said = ["a"] * 40
    first, traded, better = (word_errors(said, list(text)) for text in ("ab" * 20, "ba" * 20, "a" * 40))
    assert paired_p_value(first, better) < 0.001
    assert paired_p_value(first, traded) > 0.5


@pytest.mark.parametrize("gains", [(6, 2), (2, 1)])
def test_the_banded_aligner_counts_as_the_full_table_does(gains):
    random = np.random.default_rng(0)
    for turn in range(300):
        said, heard = (random.integers(0, 2 + turn % 30, random.integers(1, 250), np.int32) for _ in "rh")
        if turn % 2:  # A near copy, with a stretch missing.
            heard = np.delete(np.where(random.random(len(said)) < 0.2, 0, said), slice(20, 20 + turn // 2))
        bounds = [np.array([0, len(side)]) for side in (said, heard)]
        costs = (gains[0] - gains[1], gains[0] // 2)
        full = align_ids(said, bounds[0], heard, bounds[1], costs).counts[0]
        assert np.bincount(align_long(said, heard, gains), minlength=4).tolist() == full.tolist()


def test_long_texts_among_short_ones_have_their_edit_distance():
    random = np.random.default_rng(1)
    said = [random.integers(0, 9, size, np.int32) for size in (5, 3000, 0, 70_000, 4)]
    heard = [np.delete(each, slice(100, 900))[::-1][:2500] for each in said[:3]] + [said[2], said[3]]
    sides = [(np.concatenate(side), np.cumsum([0, *map(len, side)])) for side in (said, heard)]
    distances = [
        Levenshtein.distance(one.tolist(), two.tolist()) for one, two in zip(said, heard, strict=True)
    ]
    assert align_ids(*sides[0], *sides[1], LEVENSHTEIN).per_pair.tolist() == distances
