"""The index as a stored format, and how it is updated."""

import json
import pickle
import shutil
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cesura
from cesura import CesuraError
from cesura.retrieval import update
from cesura.retrieval.manifest import NAME
from cesura.store.records import read_record, write_record
from cesura.tasks import index_batches, index_sources

SAMPLE = Path(cesura.__file__).parent / "bundled/sample.csv"
WORDS = ["budget", "battery", "remote", "control", "the", "of", "colour", "button", "design", "meeting", "uh"]
QUERIES = {"1": "remote control", "2": "batery desine", "3": '"the budget"', "4": 'colour "of the"'}


def recording(path, seed, extra="", size=260, name=None, speaker="A"):
    words = [*np.random.default_rng(seed).choice(WORDS, size), *extra.split()]
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (f"{name or path.stem},{speaker},{row},{row + 0.5},{word}" for row, word in enumerate(words))
    path.write_text("\n".join(["conversation,speaker,start,end,word", *rows]))
    return path


def results(folder):
    index = cesura.Index(folder)
    runs = [
        cesura.search(index, queries=QUERIES, **each).rows()
        for each in ({}, {"ranking": "kl"}, {"expand": True})
    ]
    return runs, [cesura.search(index, text) for text in QUERIES.values()]


def found(folder, query):
    return [hit.recording for hit in cesura.search(folder, query)]


def segments(folder):
    return set(folder.glob("segment-*"))


def test_adding_leaves_the_old_segments_and_ranks_as_one_build(tmp_path, monkeypatch):
    files = [recording(tmp_path / f"r{number}.csv", number % 4) for number in range(5)]  # r0 and r4 tie.
    cesura.index(files, tmp_path / "whole")
    for file in files[:1:-1]:
        before = segments(tmp_path / "parts")
        assert cesura.index(file, tmp_path / "parts")["added"] == 1
        assert before < segments(tmp_path / "parts")
    facts = cesura.index(files, tmp_path / "parts")
    assert (facts["added"], facts["unchanged"], facts["segments"]) == (2, 3, 4)
    expected = results(tmp_path / "whole")
    assert results(tmp_path / "parts") == expected
    monkeypatch.setattr(update, "_MOST_SMALL", 2)
    assert cesura.index(files[0], tmp_path / "parts")["segments"] == 1
    assert results(tmp_path / "parts") == expected


def test_a_changed_recording_is_replaced_and_its_words_leave_the_disk(tmp_path):
    files = [recording(tmp_path / "a.csv", 0, "zanzibar"), recording(tmp_path / "b.csv", 1)]
    cesura.index(files, tmp_path / "index")
    reader = cesura.Index(tmp_path / "index")
    recording(files[0], 2, "timbuktu")
    facts = cesura.index(files, tmp_path / "index")
    assert (facts["replaced"], facts["unchanged"], facts["recordings"]) == (1, 1, 2)
    cesura.index(files, tmp_path / "fresh")
    assert results(tmp_path / "index") == results(tmp_path / "fresh")
    assert not any(b"zanzibar" in path.read_bytes() for path in (tmp_path / "index").iterdir())
    assert reader.is_stale
    assert found(reader, "zanzibar") == ["a"]
    assert cesura.index([], tmp_path / "index", remove=["a", "b"])["recordings"] == 0
    assert results(tmp_path / "index") == ([[]] * 3, [[]] * 4)


def test_a_namesake_in_another_folder_replaces_nothing(tmp_path):
    old, new = recording(tmp_path / "2024/call.csv", 0, "zanzibar"), recording(tmp_path / "2025/call.csv", 1)
    cesura.index(old, tmp_path / "index")
    cesura.index(new, tmp_path / "index")
    recording(new, 1, "timbuktu")
    assert cesura.index([old, new], tmp_path / "index")["replaced"] == 1
    assert [found(tmp_path / "index", word) for word in ("zanzibar", "timbuktu")] == [["call"], ["2025/call"]]


def test_speakers_whose_files_fall_into_two_batches_stay_one_recording(tmp_path, monkeypatch):
    monkeypatch.setattr(index_sources, "_batch_words", lambda words: 1)
    files = [recording(tmp_path / f"{side}.csv", 0, name="call", speaker=side) for side in "AB"]
    cesura.index(files, tmp_path / "index")
    assert cesura.Index(tmp_path / "index").recordings["name", "speakers"].rows() == [("call", 2)]
    assert cesura.index(files, tmp_path / "index")["unchanged"] == 1


def test_the_transcript_comes_back_as_it_was(tmp_path):
    corpus = cesura.read(SAMPLE)
    (tmp_path / "d.jsonl").write_text(
        '{"_id": 7, "title": "Hi.", "contents": "One, two - three!"}\n{"id":"e","text":""}'
    )
    cesura.index(
        [tmp_path / "d.jsonl", recording(tmp_path / "a.csv", 0, "[noise] th-"), SAMPLE], tmp_path / "index"
    )
    index = cesura.Index(tmp_path / "index")
    for original in (corpus, cesura.read(tmp_path / "a.csv")):
        kept = index.corpus(original.conversations[0])
        for table in ("tokens", "utterances", "audio"):
            assert_frame_equal(getattr(kept, table), getattr(original, table))
    assert corpus.has_audio
    assert index.corpus("7").words["word", "utterance"].rows() == [
        ("hi", 0),
        *((w, 1) for w in ("one", "two", "-", "three")),
    ]
    assert len(index.corpus("e")) == 0


def test_a_clause_without_spaces_is_found_at_its_moment(tmp_path):
    (tmp_path / "a.csv").write_text("start,end,text\n10,22,我们明天在北京大学开会吧\n", encoding="utf-8")
    cesura.index(tmp_path / "a.csv", tmp_path / "index")
    (hit,) = cesura.search(tmp_path / "index", "北京")
    assert (hit.start, hit.end, hit.text) == (15, 17, "我们明天在北京大学开会吧")


@pytest.mark.parametrize("step", ["write_record", "Manifest.write"])
def test_an_interrupted_run_leaves_the_old_index(tmp_path, monkeypatch, step):
    file, folder = recording(tmp_path / "a.csv", 0, "zanzibar"), tmp_path / "index"
    cesura.index(file, folder)
    before = {path: path.read_bytes() for path in folder.iterdir()}

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(
        f"cesura.retrieval.segment.{step}" if step.islower() else f"cesura.retrieval.manifest.{step}",
        interrupt,
    )
    for target in (folder, tmp_path / "new"):
        with pytest.raises(KeyboardInterrupt):
            cesura.index(recording(file, 1), target)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert not (tmp_path / "new").exists()


def test_runs_at_once_both_count(tmp_path):
    files = [recording(tmp_path / f"r{number}.csv", number) for number in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda file: cesura.index(file, tmp_path / "index"), files))
    assert cesura.Index(tmp_path / "index").recordings["name"].to_list() == ["r0", "r1", "r2"]


def test_other_files_are_never_destroyed(tmp_path):
    file = recording(tmp_path / "a.csv", 0)
    for target in (tmp_path, file):
        with pytest.raises(CesuraError, match="is not an index"):
            cesura.index(file, target)
    assert list(tmp_path.iterdir()) == [file]
    cesura.index(tmp_path, tmp_path / "index")
    (tmp_path / "index/notes.txt").write_text("mine")
    assert cesura.index(tmp_path, tmp_path / "index")["recordings"] == 1
    assert (tmp_path / "index/notes.txt").read_text() == "mine"
    with pytest.raises(CesuraError, match="is part of the index"):
        cesura.search(tmp_path / "index", "budget", output=tmp_path / "index" / NAME)
    for setting, message in (({"language": "de"}, "language 'en'"), ({"subwords": False}, "with sub-words")):
        with pytest.raises(CesuraError, match=message):
            cesura.index(file, tmp_path / "index", **setting)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bad.csv", "word,start,end\nhello,soon,1"),
        ("bad.jsonl", '{"id": "x", "text": "one"}\n{"id": "y", "te'),
        ("bad.jsonl", '{"id": "x", "text": "one"}\n{"id": "x", "text": "two"}'),
        ("bad.jsonl", '{"id": "x_1", "hyps": [{"text": "one", "sco'),
    ],
)
def test_a_bad_file_is_named_and_the_rest_are_indexed(tmp_path, name, content):
    for stem in ("a", "c"):
        recording(tmp_path / f"in/{stem}.csv", 0, size=20)
    (tmp_path / "in" / name).write_text(content)
    with pytest.raises(CesuraError, match=name):
        cesura.index(tmp_path / "in", tmp_path / "index")
    assert cesura.Index(tmp_path / "index").recordings["name"].to_list() == ["a", "c"]


def test_batches_and_their_results_can_travel_to_a_cluster(tmp_path):
    recipe = index_batches.Recipe("en", True, {}, np.empty(0, np.int64))
    batch = index_batches.Transcripts([[recording(tmp_path / "a.csv", 0)]])
    build, batch = pickle.loads(pickle.dumps((recipe.build, batch)))
    (segment,) = pickle.loads(pickle.dumps(build(batch))).segments
    assert segment.contents.recordings["name"].to_list() == ["a"]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    rivals = [{"text": "the budget", "score": 0}, {"text": "remote control of the", "score": -1}]
    (folder / "lists.jsonl").write_text(json.dumps({"id": "n_1", "hyps": rivals}))
    cesura.index([recording(folder / "a.csv", 0), folder / "lists.jsonl"], folder / "index")
    return folder / "index"


def test_damage_is_named(mixed, tmp_path):
    folder = shutil.copytree(mixed, tmp_path / "index")
    segment = min(segments(folder))
    content = segment.read_bytes()
    for damaged in (content[:-1], content[:-1] + bytes([content[-1] ^ 1])):
        segment.write_bytes(damaged)
        with pytest.raises(CesuraError, match=f"{segment.name}: is damaged"):
            cesura.Index(folder)
    manifest = (folder / NAME).read_text()
    for text, message in (
        (manifest.replace('"format_version": 1', '"format_version": 2'), "upgrade Cesura"),
        (manifest.replace("segment-", "../segment-"), "is damaged"),
        (manifest[:40], "is damaged"),
    ):
        (folder / NAME).write_text(text)
        with pytest.raises(CesuraError, match=message):
            cesura.search(folder, "budget")


def forge(source, folder, random):
    """A copy with one array spoilt, and a checksum that hides it."""
    shutil.copytree(source, folder, dirs_exist_ok=True)
    manifest = json.loads((folder / NAME).read_text())
    part = manifest["parts"][random.integers(len(manifest["parts"]))]
    records, cells = [read_record(folder / part["file"])], []
    for record in records:
        records += record.parts.values()
        cells += [(record.arrays, name) for name, array in record.arrays.items() if len(array)]
    arrays, name = cells[random.integers(len(cells))]
    array = arrays[name] = arrays[name].copy()
    if random.random() < 0.2:
        arrays[name] = random.choice(
            [lambda: array[:-1], lambda: array.astype(np.float32), lambda: array[None]]
        )()
    else:
        array.view(np.uint8)[random.integers(array.nbytes, size=3)] = random.choice([0, 127, 255], 3)
    write_record(records[0], folder / part["file"])
    content = (folder / part["file"]).read_bytes()
    part.update(size=len(content), crc32=zlib.crc32(content))
    (folder / NAME).write_text(json.dumps(manifest))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_forged_arrays_are_refused_or_harmless(mixed, tmp_path):
    random, refused = np.random.default_rng(0), 0
    for _ in range(30):
        forge(mixed, tmp_path / "index", random)
        try:
            index = cesura.Index(tmp_path / "index")
            for text in (QUERIES["1"], QUERIES["3"]):
                cesura.search(index, text, limit=2)
            assert all(
                isinstance(index.corpus(name).tokens, pl.DataFrame) for name in index.recordings["name"]
            )
        except CesuraError:
            refused += 1
    assert 5 < refused < 30


def test_later_utterances_do_not_replace_a_conversations_earlier_ones(tmp_path):
    for name, word in (
        ("call_1", "zanzibar"),
        ("call_2", "timbuktu"),
        ("call_2", "kathmandu"),
        ("call_1", "lima"),
    ):
        (tmp_path / "lists.jsonl").write_text(json.dumps({"id": name, "hyps": [{"text": word, "score": 0}]}))
        cesura.index(tmp_path / "lists.jsonl", tmp_path / "index")
    words = ("zanzibar", "timbuktu", "kathmandu", "lima")
    assert [found(tmp_path / "index", word) for word in words] == [[], [], ["call_2"], ["call"]]
