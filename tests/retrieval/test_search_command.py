"""`index` and `search` as users run them, and their files."""

import json
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from commands import printed
from transcripts import put

import cesura
from cesura.formats.documents import holds_documents, read_documents
from cesura.formats.trec import read_queries

SAMPLE = Path(cesura.__file__).parent / "bundled/sample.csv"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("command")
    (folder / "my call.csv").write_text(
        "speaker,start,end,word\nAnn,3661,3662,=Budget\nAnn,3662,3663,\x07talks"
    )
    counts = printed(folder, "index", "my call.csv", SAMPLE, "-o", "index", "--json")
    assert json.loads(counts)["added"] == 2
    return folder / "index"


def test_hits_have_times_and_stay_text(index, tmp_path):
    assert (
        printed(index, "search", ".", '"budget"')
        == "my call  1:01:01.0  Ann  confidence 1.00\n    *=Budget*  talks\n"
    )
    assert json.loads(printed(index, "search", ".", "budget", "talk", "--json"))["hits"][0]["end"] == 3663
    assert printed(index, "search", ".", "zanzibar") == "No hits.\n"
    printed(index, "search", ".", "budget", "-o", tmp_path / "hits.csv")
    assert pl.read_csv(tmp_path / "hits.csv")["text"][0].startswith("'=Budget")


def test_a_run_has_six_fields(index, tmp_path):
    (tmp_path / "q.tsv").write_text("q 1\tbudgets\n2\tzanzibar\n")
    printed(index, "search", ".", "--queries", tmp_path / "q.tsv", "-o", tmp_path / "run")
    line = (tmp_path / "run").read_text().splitlines()[0]
    assert line.split()[:4] + line.split()[5:] == ["q%201", "Q0", "my%20call", "1", "cesura"]
    with pytest.raises(cesura.CesuraError, match="holds the queries"):
        cesura.search(index, queries=tmp_path / "q.tsv", output=tmp_path / "q.tsv")


def test_an_audio_query_is_transcribed(index, monkeypatch):
    calls, heard = [], SimpleNamespace(corpus=cesura.read(index.parent / "my call.csv"))
    monkeypatch.setattr(
        "cesura.tasks.transcribe.transcribe",
        lambda *given, **options: calls.append((given, options)) or heard,
    )
    assert printed(index, "search", ".", "question.wav", "--model", "en-acoustic").startswith("my call")
    assert calls == [((Path("question.wav"),), {"model": "en-acoustic", "language": "en"})]
    assert cesura.search(index, "question.wav") is not None
    assert len(calls) == 1  # A string is never taken for a file.


@pytest.mark.parametrize(
    "text",
    [
        '1\t"a b"\n2\tc, d\n',
        '\ufeffMy queries\r\n\r\nQID\tQuery\r\n1\t"a b"\r\n\t\r\n2\tc, d',
        '1\t"""a b"""\n2\tc, d',
        'text;id\n"""a b""";1\nc, d;2\n;',
    ],
)
def test_queries_as_people_save_them(tmp_path, text):
    (tmp_path / "q").write_text(text, encoding="utf-8", newline="")
    assert read_queries(tmp_path / "q") == {"1": '"a b"', "2": "c, d"}


@pytest.mark.parametrize(
    ("text", "message"), [("", "no queries"), ("1\ta\n2 b", "q:2: expected"), ("1\ta\n1\tb", "q:2: the id")]
)
def test_faulty_queries_are_named(tmp_path, text, message):
    (tmp_path / "q").write_text(text)
    with pytest.raises(cesura.CesuraError, match=message):
        read_queries(tmp_path / "q")


def test_documents_are_told_from_speech(tmp_path):
    path, records = (
        tmp_path / "d.json",
        [{"ID": 1, "Text": 'He said "start": now'}, {"ID": "b", "Text": None}],
    )
    for text in (json.dumps(records, indent=1), "\n\n".join(map(json.dumps, records))):
        path.write_text(text, encoding="utf-16")
        assert holds_documents(path)
        assert read_documents(path, None) == (["1", "b"], ['He said "start": now', ""])
    path.write_text('{"id": 0, "text": "hello", "start": 1.5}')
    assert not holds_documents(path)
    cesura.index(path, tmp_path / "index", format="documents")
    assert cesura.search(tmp_path / "index", "hello")[0].recording == "0"
    path.write_text(json.dumps({"text": "long " * 5000, "id": "last"}))
    assert holds_documents(path)


def test_a_name_that_the_recogniser_misspelt_is_found(data, tmp_path):
    cesura.index(data / "earnings21/ctm/4330115.ctm", tmp_path / "index")
    hit = cesura.search(tmp_path / "index", '"Bobby Griffin"')[0]
    assert [hit.text[begin:end] for begin, end in hit.marks] == ["BOBBY GRIFFEN"]
    assert 0.5 < hit.confidence < 1


def test_a_folders_empty_files_are_passed_over_and_no_file_takes_anothers_words(tmp_path):
    cues = put(tmp_path / "calls/cues/call.srt", "1\n00:00:00,000 --> 00:00:01,000\ngeese\n")
    first = put(tmp_path / "calls/call.csv", "start,end,word\n0,1,ducks\n")
    put(tmp_path / "calls/empty.ctm", "")
    assert cesura.index(tmp_path / "calls", tmp_path / "index")["added"] == 2
    notes = put(tmp_path / "notes.csv", "conversation,word\ncall,swans\n")
    with pytest.raises(cesura.CesuraError, match="rename"):
        cesura.index([first, cues, notes], tmp_path / "other")
    assert cesura.Index(tmp_path / "other").corpus("cues/call").words["word"].to_list() == ["geese"]
