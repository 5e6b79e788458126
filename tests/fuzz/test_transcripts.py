"""A damaged transcript, recording or imported corpus is sound once read, or gets a message that names it."""

import json

import numpy as np
import polars as pl
import pytest
import soundfile
from fuzzing import LONG_RUN, damaged_array, damaged_bytes, damaged_file, damaged_value, fuzz, long_run_only
from samples import KALDI, OTHERS, TIMED
from transcripts import put

import cesura
from cesura.audio.read import audio_info, sample_blocks

SOURCE = {"type": "file", "channels": [0, 1], "source": "x.wav"}
CUT = {"id": "c", "start": 0.1, "supervisions": [json.loads(TIMED["supervisions.jsonl"].splitlines()[0])]}
SAMPLES = TIMED | OTHERS | {"cuts.json": CUT | {"recording": {"id": "r", "sources": [SOURCE]}}}


def opened(path, **options):
    try:
        corpus = cesura.read(path, **options)
    except cesura.CesuraError as error:
        assert str(path.parent) in str(error), error  # noqa: PT017
        raise
    tokens, start, end = corpus.tokens, pl.col("start"), pl.col("end")
    assert tokens.select((start.is_finite() & end.is_finite() & (start >= 0) & (end >= start)).all()).item()
    assert not tokens.select(pl.any_horizontal(pl.col("conversation", "word", "kind").is_null()).any()).item()
    assert tokens["utterance"].is_sorted()
    assert corpus.bounds[-1] == len(corpus) > 0
    return corpus


@pytest.mark.parametrize("name", SAMPLES)
def test_transcripts(tmp_path, name):
    soundfile.write(tmp_path / "x.wav", np.zeros((32000, 2)), 8000)
    fuzz(name, 5, lambda rng: opened(put(tmp_path / name, damaged_file(SAMPLES[name], rng))))


def test_kaldi_folders_and_speakers(tmp_path):
    files = KALDI | {
        "who.rttm": "SPEAKER call 1 0.4 1 <NA> <NA> X <NA>\nSPEAKER call 1 2.4 1 <NA> <NA> Y <NA>\n"
    }
    soundfile.write(put(tmp_path / "audio/x.sph", ""), np.zeros((32000, 2)), 8000, format="NIST")

    def attempt(rng):
        victim = rng.choice(list(files))
        for name, content in files.items():
            put(tmp_path / name, damaged_file(content, rng) if name == victim else content)
        opened(tmp_path / "text", speakers=tmp_path / victim if victim == "who.rttm" else None)

    assert fuzz("kaldi", 12, attempt)


def damaged_column(column, rng):
    if rng.random() < 0.3:
        return column.clone().scatter(rng.randrange(len(column)), None)
    if column.dtype.is_numeric():
        return pl.Series(
            column.name, np.resize(damaged_array(column.fill_null(0).to_numpy(), rng), len(column))
        )
    return (
        column.shuffle(rng.randrange(99))
        if column.dtype != pl.String
        else column.clone().scatter(0, rng.choice(["", "a b", "\n"]))
    )


def test_imported_corpora(tmp_path):
    soundfile.write(tmp_path / "call.wav", np.zeros((32000, 2)), 8000)
    folder = tmp_path / "corpus"
    cesura.import_corpus(put(tmp_path / "call.ctm", TIMED["call.ctm"]), folder)
    originals = {path: path.read_bytes() for path in sorted(folder.iterdir()) if path.stem != "phones"}

    def attempt(rng):
        for path, content in originals.items():
            path.write_bytes(content)
        path = rng.choice(list(originals))
        if path.suffix == ".json":
            put(path, json.dumps(damaged_value(json.loads(originals[path]), rng)))
        elif rng.random() < 0.25:
            put(path, damaged_bytes(originals[path], rng))
        else:
            table = pl.read_parquet(originals[path])
            table.with_columns(damaged_column(rng.choice(table.get_columns()), rng)).write_parquet(path)
        corpus = opened(folder)
        cesura.check(corpus)
        cesura.export(corpus, tmp_path / "out.csv")
        if LONG_RUN:
            cesura.features(corpus)

    assert fuzz("imported", 20, attempt)


def fuzz_audio(source, path, rounds):
    content = source.read_bytes()

    def attempt(rng):
        info = audio_info(put(path, damaged_bytes(content, rng)))
        for count, block in enumerate(sample_blocks(path)):
            assert block.shape[1] == info.channels
            assert count < 1000

    assert fuzz(source.name, rounds, attempt)


@pytest.mark.parametrize("format", ["WAV", "FLAC", "NIST"])
def test_recordings(tmp_path, format):
    soundfile.write(tmp_path / format, np.sin(np.arange(4000)) / 2, 8000, format=format)
    fuzz_audio(tmp_path / format, tmp_path / "a.wav", 20)


def test_shortened_sphere(tmp_path, data):
    fuzz_audio(data / "formats/sphere/123_2ulaw_shn.sph", tmp_path / "a.sph", 10)


@long_run_only
@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.webm", "libopus")])
def test_containers(tmp_path, name, codec):
    av = pytest.importorskip("av")
    with av.open(tmp_path / name, "w", options={"movflags": "faststart"}) as file:
        stream = file.add_stream(codec, rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.sin(np.arange(20000, dtype="f4"))[None] / 2, "fltp", "mono")
        frame.sample_rate = 48000
        file.mux([*stream.encode(frame), *stream.encode()])
    fuzz_audio(tmp_path / name, tmp_path / f"damaged-{name}", 20)
