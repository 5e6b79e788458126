"""One bad file is named, the finished work is kept, and an earlier output stays whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import cesura
from cesura.tasks.pitch import write_pitch

SAMPLE = Path(cesura.__file__).parent / "bundled" / "sample"


@pytest.fixture
def recordings(tmp_path):
    """The middle one has a sound header, so it fails only when it is decoded."""
    samples, rate = soundfile.read(SAMPLE.with_suffix(".mp3"), frames=60_000)
    for name in "abc":
        soundfile.write(tmp_path / f"{name}.flac", samples[:, 0], rate)
        (tmp_path / f"{name}.txt").write_text("hello there")
    content = (tmp_path / "b.flac").read_bytes()
    (tmp_path / "b.flac").write_bytes(content[: len(content) // 2])
    return tmp_path


def test_align(recordings, tmp_path_factory):
    output = tmp_path_factory.mktemp("out") / "words.ctm"
    output.write_text("earlier")
    with pytest.raises(
        cesura.UnfinishedError, match=r"b\.flac.*2 of the 3 files.*words\.partial\.ctm"
    ) as caught:
        cesura.align(recordings, output)
    assert output.read_text() == "earlier"
    assert cesura.read(output.with_name("words.partial.ctm")).conversations == ["a", "c"]
    assert caught.value.finished.conversations == ["a", "c"]


def test_pitch(recordings):
    (recordings / "d.wav").write_bytes(b"no header")
    with pytest.raises(cesura.UnfinishedError, match=r"b\.flac.*2 of the 4"):
        write_pitch([recordings], recordings / "f0")
    assert sorted(path.name for path in (recordings / "f0").iterdir()) == ["a.csv", "c.csv"]


def test_transcribe(tmp_path):
    np.save(tmp_path / "a.npy", 6.0 * np.eye(4)[[0, 2, 3, 0]])
    shutil.copy(tmp_path / "a.npy", tmp_path / "c.npy")
    (tmp_path / "b.npy").write_bytes(b"broken")
    (tmp_path / "vocab.json").write_text(json.dumps({"<pad>": 0, "|": 1, "A": 2, "B": 3}))
    with pytest.raises(cesura.UnfinishedError, match=r"b\.npy"):
        cesura.transcribe(tmp_path, tmp_path / "words.ctm", labels=tmp_path / "vocab.json")
    assert not (tmp_path / "words.ctm").exists()
    assert cesura.read(tmp_path / "words.partial.ctm").conversations == ["a", "c"]


def test_a_lone_bad_file_writes_nothing(recordings):
    with pytest.raises(cesura.CesuraError, match=r"b\.flac") as caught:
        cesura.align(recordings / "b.txt", recordings / "words.ctm")
    assert not isinstance(caught.value, cesura.UnfinishedError)
    assert not list(recordings.glob("*.ctm"))


def test_an_aligned_corpus_does_not_replace_its_transcript(recordings):
    with pytest.raises(cesura.CesuraError, match=r"a\.txt"):
        cesura.export(cesura.align(recordings / "a.txt"), recordings / "a.txt")


def test_scores_do_not_replace_their_corpus(tmp_path):
    words = shutil.copy(SAMPLE.with_suffix(".csv"), tmp_path)
    with pytest.raises(cesura.CesuraError, match=r"sample\.csv"):
        cesura.evaluate(cesura.train("ngram", words), words, per_word=words)
