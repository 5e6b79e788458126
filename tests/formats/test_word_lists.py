import json

import polars as pl
import pytest
from transcripts import WORDS, csv, put, timed, utterances

from cesura import CesuraError, read
from cesura.formats.tables import write_table

RECORDS = [dict(zip(("speaker", "start", "end", "word"), row, strict=True)) for row in WORDS]
SAME = {
    "clean.csv": csv(),
    "tabs.csv": csv(separator="\t"),
    "bars.txt": csv(separator="|"),
    "german.csv": csv(separator=";", number=lambda time: str(time).replace(".", ",")),
    "grouped.csv": csv(number=lambda time: f'"{time:,}"'),
    "german grouped.csv": csv(separator=";", number=lambda time: f"{time:,}".translate({44: 46, 46: 44})),
    "clock.csv": csv(number=lambda time: f"0:{time // 60:02.0f}:{time % 60:06.3f}"),
    "named ms.csv": csv(header="speaker,start_ms,end_ms,word", number=lambda time: str(time * 1000)),
    "whole ms.csv": csv(number=lambda time: str(round(time * 1000))),
    "header.CSV": csv(header="Speaker ID, Start Time (s) ,END,Token"),
    "spaced.csv": csv(separator=", "),
    "title.csv": "Words of the call,,,\n\nText\n" + csv(),
    "empty rows.csv": csv().replace("\n", "\n\n,,,\n"),
    "empty columns.csv": "".join(f",{line},,\n" for line in csv().splitlines()),
    "shouted.csv": csv().replace("Ann,0.75", "ANN.,0.75"),
    "joined.csv": csv(WORDS[:2]) + csv(WORDS[2:]),
    "no last newline.csv": csv().rstrip(),
    "sorted by word.csv": csv(sorted(WORDS, key=lambda row: row[3])),
    "excel.csv": csv().replace("\n", "\r\n").encode("utf-8-sig"),
    "windows.csv": csv().encode("cp1252"),
    "unicode.txt": csv(separator="\t").encode("utf-16"),
    "array.json": RECORDS,
    "wrapped.json": {"words": RECORDS},
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "strings.json": [{key.title(): str(value) for key, value in record.items()} for record in RECORDS],
}


@pytest.mark.parametrize("name", SAME)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name):
    assert timed(read(put(tmp_path / name, SAME[name]))) == WORDS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "1,2,hello\n", "no header row"),
        ("a.csv", "start,end,word\n0,1,a\n\n1,soon,b\n", r"a\.csv:4: the end 'soon' is not a time"),
        ("a.csv", "start,end,word\n0,5,1,5,a\n", r"a\.csv:2: has more cells"),
        ("a.csv", "start,end,word\n0,1,a\n1,", r"a\.csv:3: ends in the middle"),
        ("a.csv", 'start,end,word\n0,1,a\n1,2,"b', r"a\.csv:3: has a stray quote"),
        ("a.csv", "start,end,word\n", "holds no words"),
        ("a.csv", "end,word\n1,a\n", "no column of start times"),
        ("a.csv", "start,end,word\n0,1e9,a\n", r"a\.csv:2: .*seconds"),
        ("a.json", json.dumps(RECORDS, indent=1)[:-30], r"a\.json:\d+: is cut short"),
        ("a.json", [{"name": "x"}], "has the columns name"),
        ("a.csv", "start,end,word\n" + "0,4800,a\n" * 10, "last about 4,800 each"),
        ("a.json", [{"word": "\ud800"}], "half of a character"),
        ("a.json", [1, 2], "not a list of objects"),
        ("a.json", [{"word": "a", "start": [1]}], "start"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", {"chunks": []}, "not read as a transcript"),
        ("a.parquet", b"PAR1 and no more", "not Parquet"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_table_is_explained(tmp_path, name, content, message):
    with pytest.raises(CesuraError, match=message):
        read(put(tmp_path / name, content))


def test_rows_of_phrases_are_utterances(tmp_path):
    corpus = read(put(tmp_path / "a.tsv", 'start\tend\ttext\n0\t2000\t"Go on\n2000\t3000\tplease"\n'))
    assert utterances(corpus) == ['"Go on', 'please"']
    assert corpus.tokens.select("end", "timing").rows() == [(1, "estimated"), (2, "estimated"), (3, "given")]
    assert "milliseconds" in corpus.repairs[0]


def test_a_sheet_sorted_by_word_keeps_each_utterance_in_spoken_order(tmp_path):
    corpus = read(put(tmp_path / "a.csv", "word,utterance,start,dur\na,u1,1,1\nb,u2,2,1\nc,u1,0,1\n"))
    assert utterances(corpus) == ["c a", "b"]


def test_written_text_stays_text_in_a_spreadsheet(tmp_path):
    frame = pl.DataFrame({"text": ["=SUM(A1)", "'@x", "-1", "ok"], "value": [-1.5, float("nan"), None, 2]})
    write_table(frame, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "text,value\n'=SUM(A1),-1.5\n''@x,\n'-1,\nok,2.0\n"
    assert read(tmp_path / "a.csv").tokens["text"].equals(frame["text"])
