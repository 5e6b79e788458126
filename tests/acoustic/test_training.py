"""Training on a constructed language, in which each letter is a tone and the true times are known."""

import numpy as np
import pytest
import soundfile
from commands import printed

import cesura
from cesura import CesuraError
from cesura.acoustic.model import leaves

RATE = 8000
TONES = {"а": 400, "б": 800, "в": 1300, "г": 1900, "д": 2700}  # noqa: RUF001
WORDS = ["аб", "вга", "дбв", "гад", "бдг", "вад"]  # noqa: RUF001


def utterance(rng):
    """Samples, tokens, and their times. The second letter bends towards the tone before it."""
    parts, tokens, spans = [np.zeros(1600)], [], []
    for token in rng.choice([*WORDS, "[hiss]"], 6):
        start = sum(map(len, parts))
        if token == "[hiss]":
            parts.append(0.1 * rng.standard_normal(2400))
        else:
            for before, letter in zip(token[0] + token, token, strict=False):
                hertz = TONES[letter] + 0.1 * (TONES[before] - TONES[letter])
                parts.append(0.2 * np.sin(2 * np.pi * hertz * np.arange(rng.integers(500, 1100)) / RATE))
        tokens.append(token)
        spans.append((start / RATE, sum(map(len, parts)) / RATE))
        parts.append(np.zeros(rng.choice([0, 800, 1600])))
    samples = np.concatenate([*parts, np.zeros(1600)])
    return samples + 0.003 * rng.standard_normal(len(samples)), tokens, spans


def write_set(folder, count, seed):
    rng, spans = np.random.default_rng(seed), []
    for number in range(count):
        samples, tokens, own = utterance(rng)
        soundfile.write(folder / f"{number:02}.wav", samples, RATE)
        (folder / f"{number:02}.lab").write_text(" ".join(tokens))
        spans += own
    return folder, np.array(spans)


@pytest.fixture(scope="module")
def heard(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("train"), 60, 0)[0]


@pytest.fixture(scope="module")
def unheard(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("test"), 6, 1)


@pytest.fixture(scope="module")
def model(heard):
    return cesura.train("acoustic", heard, language="ru", gaussians=2, states=40, whole_words=WORDS[1:2])


def test_a_flat_start_learns_the_true_times(model, unheard):
    folder, spans = unheard
    aligned = cesura.align(folder, model=model, language="ru")
    errors = np.abs(aligned.tokens["start", "end"].to_numpy() - spans)
    assert np.median(errors) <= 0.03
    assert (errors < 0.08).mean() > 0.9
    assert set(aligned.phones["phone"]) == {*TONES, "=hiss", "=" + WORDS[1]}


def test_units_of_events_whole_words_and_contexts(model):
    assert model.events == ("[hiss]",)
    assert 3 < len(model.states(*model.pronunciations("<hiss>"))) <= 6
    assert 8 <= len(model.states(*model.pronunciations(WORDS[1]))) <= 10
    assert any(len(leaves(tree)) > 1 for trees in model.units.values() for tree in trees)
    assert len(model.mixtures) <= 40


def test_a_saved_model_aligns_the_same_on_one_thread(model, unheard, tmp_path):
    cesura.save(model, tmp_path / "m.cesura")
    assert cesura.info(cesura.load(tmp_path / "m.cesura")) == cesura.info(model)
    with cesura.jobs(1):
        again = cesura.align(unheard[0], model=tmp_path / "m.cesura", language="ru")
    assert again.tokens.equals(cesura.align(unheard[0], model=model, language="ru").tokens)


def test_the_command_with_a_lexicon_and_no_labels(unheard, tmp_path, caplog):
    lines = [f"{word} {' '.join(f'p{TONES[letter]}' for letter in word)}" for word in WORDS[1:]]
    (tmp_path / "words.dict").write_text("\n".join(lines))
    facts = printed(
        tmp_path, "train", "acoustic", unheard[0], "--lexicon", "words.dict", "--no-events", "-o", "m.cesura"
    )
    assert f"No pronunciation for 1 words, such as {WORDS[0]!r}" in caplog.text
    assert facts.split()[:2] == ["kind", "acoustic"]
    model = cesura.load(tmp_path / "m.cesura")
    assert model.events == ()
    assert model.pronunciations(WORDS[2]) == [("p2700", "p800", "p1300")]


def test_what_cannot_be_trained_says_why(tmp_path, unheard):
    (tmp_path / "a.txt").write_text("слово " * 200)
    with pytest.raises(CesuraError, match="no recordings"):
        cesura.train("acoustic", tmp_path)
    for seconds, message in ((1, "long enough"), (121, r"a\.wav: goes on for over 120 s")):
        soundfile.write(tmp_path / "a.wav", np.zeros(seconds * RATE), RATE)
        with pytest.raises(CesuraError, match=message):
            cesura.train("acoustic", tmp_path, language="ru")
    with pytest.raises(CesuraError, match="--letters"):
        cesura.train("acoustic", unheard[0])


def test_each_kind_of_model_refuses_the_other_kind_of_work(model, unheard, tmp_path):
    (tmp_path / "a.txt").write_text("a b\nb a\n")
    cesura.save(cesura.train("ngram", tmp_path / "a.txt"), tmp_path / "lm.cesura")
    with pytest.raises(CesuraError, match=r"lm\.cesura: is not an acoustic model"):
        cesura.align(unheard[0], model=tmp_path / "lm.cesura")
    for acoustic in ("en-acoustic", model):
        with pytest.raises(CesuraError, match="is an acoustic model"):
            cesura.evaluate(acoustic, tmp_path / "a.txt")
    with pytest.raises(CesuraError, match="ARPA"):
        cesura.save(model, tmp_path / "m.arpa")
