import numpy as np
import pytest
import soundfile

import cesura
from cesura.decode.sweep import calmest_point

RATE = 8000
GLIDES = {"high": (1800, 2600), "low": (700, 300), "[noise]": (1100, 1300)}


def write_corpus(folder, count, seed, tokens=tuple(GLIDES)):
    random, time = np.random.default_rng(seed), np.arange(2400) / RATE
    folder.mkdir()
    for number in range(count):
        said, sounds = random.choice(tokens, 6), [np.zeros(1600)]
        for token in said:
            sounds += [
                np.sin(2 * np.pi * np.cumsum(np.linspace(*GLIDES[token], len(time))) / RATE),
                np.zeros(1200),
            ]
        wave = np.concatenate(sounds)
        soundfile.write(folder / f"{number}.wav", 0.3 * wave + random.normal(0, 0.003, len(wave)), RATE)
        (folder / f"{number}.txt").write_text(" ".join(said))
    return folder


def test_three_systems_are_trained_tuned_and_plotted(tmp_path):
    train, test = write_corpus(tmp_path / "train", 16, 0), write_corpus(tmp_path / "test", 3, 1)
    result = cesura.background(train, test, tmp_path / "page.html", whole_words=["high", "low"])
    assert result["events"] == ["[noise]"]
    assert result["words"] == sum(
        word != "[noise]" for path in test.glob("*.txt") for word in path.read_text().split()
    )
    assert [result["systems"][name]["accuracy"] for name in ("loop", "model")] == [100, 100]
    assert all(point["cpu"] > 0 for point in result["systems"]["silence"]["sweep"])
    assert "data:image/svg+xml" in (tmp_path / "page.html").read_text()


def test_a_corpus_with_no_labels_is_refused(tmp_path):
    plain = write_corpus(tmp_path / "plain", 2, 0, ("high", "low"))
    with pytest.raises(cesura.CesuraError, match="labels no events"):
        cesura.background(plain, plain)


def test_tuning_prefers_a_broad_valley_to_a_lucky_point():
    rows, columns = np.indices((7, 8))
    errors = 100 + 2 * (abs(rows - 2) + abs(columns - 5))
    errors[5, 1] = 95
    assert calmest_point(errors, rows + columns) == (2, 5)
    assert calmest_point(np.zeros_like(errors), abs(rows - 4) + abs(columns - 3)) == (4, 3)
