"""Input past the limits, full disks, killed runs, and one bad transcript among many."""

import gzip
import lzma
import tracemalloc
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
from planted import paused_dialogue
from samples import SAID, TIMED, eaf
from transcripts import csv, put, timed

import cesura
from cesura import CesuraError
from cesura.runtime import text

LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
ONE_WORD = eaf(('TIER_ID="words"', [(0, 1, "WORD")]))


def with_entity(declarations, name):
    head, body = ONE_WORD.replace("WORD", f"&{name};").split("\n", 1)
    return f"{head}<!DOCTYPE ANNOTATION_DOCUMENT [{declarations}]>{body}"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"a":' * 100_000, "nested too deeply"),
        ("a.json", '{"id":"c","type":"","tracks":[{"cut":' * 5000, "nested too deeply"),
        ("a.json", '[{"word": "a\\u0000"}]', "NUL"),
        ("a.eaf", "<a>" * 300 + "</a>" * 300, "depth"),
        ("a.eaf", with_entity('<!ENTITY e0 "ha">' + LAUGHS, "e9"), "[Ee]ntity"),
        ("a.eaf", with_entity('<!ENTITY own SYSTEM "private.txt">', "own"), "never loaded"),
        ("a.srt", "1\n9999:00:00,000 --> 9999:00:01,000\nhi\n", "limit of 1,000 hours"),
        ("a.ctm", "a 1 0 1 " + "[/" * 100_000, "limit of 10,000 characters"),
    ],
    ids=lambda value: value[:12],
)
def test_input_past_a_limit_is_refused(tmp_path, name, content, message):
    put(tmp_path / "private.txt", "secret")
    with pytest.raises(CesuraError, match=f"{name}.*{message}"):
        cesura.read(put(tmp_path / name, content))


@pytest.mark.parametrize(
    ("name", "call", "pack"),
    [
        ("a.ctm.gz", cesura.read, gzip.compress),
        ("a.json.xz", cesura.read, lzma.compress),
        ("a.arpa.gz", cesura.load, gzip.compress),
    ],
)
def test_a_compression_bomb_is_stopped_early(tmp_path, name, call, pack):
    bomb = put(
        tmp_path / name, pack(b"\\data\\\n\\1-grams:\n" * ("arpa" in name)) + pack(b"-1 a\n" * 400_000) * 2000
    )
    tracemalloc.start()
    try:
        with pytest.raises(CesuraError, match=f"{name}: unpacks to over 200 times"):
            call(bomb)
        assert tracemalloc.get_traced_memory()[1] < 200e6  # of 4 GB
    finally:
        tracemalloc.stop()


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.ctm").open("wb") as file:
        file.truncate(text.LARGEST_FILE_BYTES + 1)
    pl.select(word=pl.repeat(1, 20_000_000, dtype=pl.Int8)).write_parquet(
        tmp_path / "a.parquet", row_group_size=10**7
    )
    for name, message in ("a.ctm", "limit of 2 GB"), ("a.parquet", "200 times"):
        with pytest.raises(CesuraError, match=f"{name}: .*{message}"):
            cesura.read(tmp_path / name)


@contextmanager
def full_disk():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (64, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


TALK = paused_dialogue(0, 1, 200)
WRITERS = {
    **dict.fromkeys(
        ("a.csv", "a.json", "a.jsonl", "a.parquet", "a.ctm", "a.TextGrid", "a.txt"),
        lambda path: cesura.export(TALK, path),
    ),
    **dict.fromkeys(
        ("a.cesura", "a.arpa", "a.arpa.gz"), lambda path: cesura.save(cesura.train("ngram", TALK), path)
    ),
    "imported": lambda path: cesura.import_corpus(TALK, path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_earlier_output_whole(tmp_path, name):
    WRITERS[name](tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(CesuraError, match=f"{name}.*could not be written"), full_disk():
        WRITERS[name](tmp_path / name)
    assert contents(tmp_path) == before


def test_an_import_stopped_at_any_step_holds_one_whole_corpus(tmp_path, monkeypatch):
    old, replace = cesura.read(put(tmp_path / "a.csv", csv(SAID))), Path.replace
    held = []
    for steps in range(11):
        cesura.import_corpus(old, tmp_path / "corpus")
        left = iter(range(steps))

        def failing(path, target, left=left):
            if next(left, None) is None:
                raise KeyboardInterrupt
            return replace(path, target)

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(Path, "replace", failing)
            cesura.import_corpus(TALK, tmp_path / "corpus")
        held.append(timed(cesura.read(tmp_path / "corpus")))
    assert held == [SAID] * 5 + [timed(TALK)] * 6


def test_bad_transcripts_are_all_named_and_the_rest_kept_apart(tmp_path, caplog):
    calls = [put(tmp_path / f"calls/{n:02}.json", TIMED["aws.json"]) for n in range(12)]
    cesura.import_corpus(calls, tmp_path / "corpus")
    cesura.export(calls, tmp_path / "all.csv")
    before = contents(tmp_path)
    put(calls[2], "")
    put(calls[5], calls[5].read_text()[:-9])
    soundfile.write(calls[9].with_suffix(".wav"), np.zeros(800), 8000)
    with pytest.raises(CesuraError, match=r"02\.json: is empty"):
        cesura.read(calls)
    with pytest.raises(
        CesuraError, match=r"09\.wav ends .*Bad files: 3; the others are in .*corpus\.partial"
    ):
        cesura.import_corpus(calls, tmp_path / "corpus")
    assert "02.json: is empty" in caplog.text
    assert "05.json:1: is cut short" in caplog.text
    with pytest.raises(CesuraError, match=r"all\.partial\.csv"):
        cesura.export(iter(calls), tmp_path / "all.csv")
    for name in "corpus.partial", "all.partial.csv":
        assert cesura.read(tmp_path / name).conversations == [
            f"{n:02}" for n in range(12) if n not in (2, 5, 9)
        ]
    assert all(path.read_bytes() == content for path, content in before.items() if path not in calls)
