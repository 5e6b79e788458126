import json

import numpy as np
import polars as pl
import pytest
import soundfile
from commands import printed
from transcripts import WORDS, csv, put, timed

import cesura
from cesura import CesuraError, check, export, read
from cesura.corpus.build import build_corpus
from cesura.formats.assembly.recognise import recognise
from cesura.tasks.corpora import import_corpus


@pytest.fixture
def awkward():
    tokens = {
        "conversation": ["007"] * 5 + ["=b"] * 2,
        "speaker": ["Ann, Jr", "Ann, Jr", "Ann, Jr", "-", "-", None, None],
        "channel": [1, 1, 1, 0, 0, None, None],
        "utterance": ["u1", "u1", "u2", "u1", "u1", "u1", "u1"],
        "start": [0, 0.5, 1, 0.25, 2, None, None],
        "end": [0.5, 1, 1, 2, 3, None, None],
        "text": ["=SUM(A1)", '"Äh;"', "[door slams]", "NA um", "<script>x</script>", "'-1", "th-"],
        "confidence": [0.1, None, None, 1, 1, None, None],
        "after_join": [True, True, False, False, False, False, False],
        "prompt": ["Say,\nwhat?"] * 2 + [None] * 5,
    }
    return build_corpus(pl.DataFrame(tokens, strict=False), language="de")


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.json", "a.jsonl", "a.parquet", "folder"])
def test_tables_carry_the_whole_corpus(tmp_path, awkward, name):
    (import_corpus if name == "folder" else export)(awkward, tmp_path / name)
    back = read(tmp_path / name)
    assert back.tokens.rows() == awkward.tokens.rows()
    assert back.utterances.rows() == awkward.utterances.rows()
    assert back.language == "de"


@pytest.mark.parametrize("name", ["call.ctm", "call.TextGrid"])
def test_ctm_and_textgrid_carry_speakers_and_times(tmp_path, name):
    corpus = read(put(tmp_path / "call.csv", csv()))
    export(corpus, tmp_path / name)
    assert read(tmp_path / name).tokens.rows() == corpus.tokens.rows()


def test_text_export_has_the_models_words(tmp_path):
    export(put(tmp_path / "call.csv", csv()), tmp_path / "a.txt")
    assert (tmp_path / "a.txt").read_text() == "hello zoë\nuh null\nbye\n"


def test_an_export_that_cannot_be_made_leaves_earlier_output_whole(tmp_path, awkward):
    for name, message in {
        "a.ctm": "needs times",
        "a.TextGrid": "one conversation",
        "a.xlsx": "use one of",
    }.items():
        with pytest.raises(CesuraError, match=message):
            export(awkward, put(tmp_path / name, "earlier"))
        assert (tmp_path / name).read_text() == "earlier"


def test_export_never_replaces_its_input(tmp_path):
    table = put(tmp_path / "in" / "call.csv", csv())
    import_corpus(table, tmp_path / "corpus")
    for source, target in [
        (table, table),
        (table.parent, table),
        (read(table.parent).select("call"), table),
        (tmp_path / "corpus", tmp_path / "corpus/tokens.parquet"),
    ]:
        with pytest.raises(CesuraError, match="being read"):
            export(source, target)


def test_a_file_for_each_conversation_stays_in_its_folder(tmp_path):
    corpus = build_corpus(pl.DataFrame({"conversation": ["../up", "b"], "text": ["x", "y"]}))
    assert export(corpus, tmp_path / "{conversation}.txt") == [tmp_path / "_._up.txt", tmp_path / "b.txt"]
    assert (tmp_path / "b.txt").read_text() == "y\n"


def test_a_conversation_of_only_noises_gets_its_file(tmp_path):
    corpus = build_corpus(pl.DataFrame({"conversation": ["a", "b", "c"], "text": ["x", "[cough]", "y"]}))
    written = export(corpus, tmp_path / "{conversation}.csv")
    assert [path.stem for path in written] == ["a", "b", "c"]
    assert read(written).tokens.rows() == corpus.tokens.rows()


def test_import_replaces_only_its_own_files(tmp_path, awkward):
    notes = put(tmp_path / "mine" / "notes.txt", "keep")
    with pytest.raises(CesuraError, match="not an imported corpus"):
        import_corpus(awkward, notes.parent)
    import_corpus(awkward, tmp_path / "corpus")
    notes = notes.rename(tmp_path / "corpus" / "notes.txt")
    import_corpus(put(tmp_path / "call.csv", csv()), tmp_path / "corpus")
    assert timed(read(tmp_path / "corpus")) == WORDS
    assert notes.read_text() == "keep"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cesura-corpus.json", {"format_version": 2}, "upgrade Cesura"),
        ("cesura-corpus.json", "{", "damaged"),
        ("tokens.parquet", "", "cut short"),
    ],
)
def test_a_damaged_or_newer_import_is_refused(tmp_path, awkward, name, content, message):
    import_corpus(awkward, tmp_path)
    put(tmp_path / name, content)
    with pytest.raises(CesuraError, match=f"{name}.*{message}"):
        read(tmp_path)


def test_a_folder_gives_each_recordings_best_transcript(tmp_path):
    put(tmp_path / "a.json", {"segments": [{"start": 0, "end": 1, "text": "json"}]})
    put(tmp_path / "deep" / "source_b.ctm", "b 1 0 1 ctm\n")
    others = {
        "a.txt": "x",
        "a.tsv": csv(),
        "a.srt": "1",
        "README.txt": "x",
        "._b.ctm": "x",
        "notes.txt": "x",
        "config.json": {"size": 1},
    }
    for name, content in others.items():
        put(tmp_path / name, content)
    corpus = read([tmp_path, tmp_path / "deep" / ".." / "a.json"])
    assert corpus.words["word"].to_list() == ["json", "ctm"]
    assert "passed over, to be read only if named: 2" in corpus.repairs[0]


def test_cesuras_own_tables_in_a_folder_are_not_read_again(tmp_path):
    corpus = read(put(tmp_path / "call.csv", csv()))
    for _ in range(2):
        cesura.features(tmp_path, tmp_path / "words.csv")
        cesura.summarize(tmp_path, output=tmp_path / "summaries.jsonl")
    put(tmp_path / "hits.csv", "query,recording,score,confidence,start,end,text\n1,call,1,,0,1,bye\n")
    assert read(tmp_path).tokens.equals(corpus.tokens)
    put(tmp_path / "mine.csv", "conversation,speaker,start,end,text\nother,A,0,1,hello there\n")
    assert read(tmp_path).conversations == ["call", "other"]
    with pytest.raises(CesuraError, match="being read"):
        export(tmp_path, tmp_path / "mine.csv")


def test_a_mix_of_languages_is_not_taken_for_english(tmp_path):
    for name, language in {"a": "en-GB", "b": "English", "c": "ca"}.items():
        put(tmp_path / f"{name}.json", {"language": language, "segments": [{"text": "em dic"}]})
    assert read([tmp_path / "a.json", tmp_path / "b.json"]).language == "en"
    mixed = read(tmp_path)
    assert mixed.language == "mul"
    assert f"ca in {tmp_path / 'c.json'}" in mixed.repairs[0]
    assert read(tmp_path, language="ca").language == "ca"


def test_a_corpus_neither_ignores_options_nor_selects_nothing(tmp_path, awkward):
    english = read(awkward, language="en")
    assert (english.language, english.words.filter(kind="filler")["word"].to_list()) == ("en", ["um"])
    with pytest.raises(CesuraError, match="give those options to `read`"):
        cesura.features(awkward, audio=tmp_path)
    with pytest.raises(CesuraError, match="no conversation 'nope'"):
        awkward.select(["007", "nope"])


def test_a_recording_is_found_however_its_accents_are_stored(tmp_path):
    soundfile.write(tmp_path / "Zoe\u0301.wav", np.zeros(8000), 8000)
    assert read(put(tmp_path / "Zo\u00e9.csv", csv(WORDS[:1]))).has_audio


def test_check_counts_the_rest_and_names_what_it_passed_over(tmp_path):
    for name, content in {"a.csv": csv(), "b.json": '{"word": "cut', "c.ctm": ""}.items():
        put(tmp_path / name, content)
    with pytest.raises(CesuraError, match=r"b\.json.*starting at '.*hold 5 words") as caught:
        check(tmp_path)
    assert "c.ctm" in caught.value.finished["repairs"][0]


def test_training_on_ids_gets_a_warning(tmp_path, caplog):
    cesura.train("ngram", put(tmp_path / "plain.txt", "a b\nc d\ne f\n"))
    assert "--format kaldi" not in caplog.text
    cesura.train("ngram", put(tmp_path / "refs.txt", "u_1 a b\nu_2 c d\nu_3 e f\n"))
    assert "--format kaldi" in caplog.text


def test_files_never_share_a_conversation_by_accident(tmp_path):
    namesakes = [put(tmp_path / folder / "a.txt", "x") for folder in "pq"]
    assert read(namesakes).conversations == ["p/a", "q/a"]
    with pytest.raises(CesuraError, match=r"one\.ctm: .*'a'.*two\.ctm"):
        read([put(tmp_path / name, "a 1 0 1 x\n") for name in ("one.ctm", "two.ctm")])
    with pytest.raises(CesuraError, match=r"a\.txt: .*'a'.*one\.ctm"):
        read([namesakes[0], tmp_path / "one.ctm"])
    sides = [put(tmp_path / f"{side}.ctm", f"a {side} 0 1 x\n") for side in "AB"]
    assert check(sides)["speakers"] == 2


@pytest.mark.parametrize(
    ("content", "format"),
    [
        ("x A 0.5 0.2 hello 0.9\nx A 0.7 0.2 there 1\n", "ctm"),
        ("sw2005A-ms98-a-0001 0.0 1.0 okay\n", "isip"),
        ('[{"word": "a"}]', "json"),
        ("start;end;word\n", "csv"),
        ("1\n00:00:01,000 --> 00:00:02,000\nhi\n", "subtitles"),
        ("x 1 ann 0.5 1.5 <o,f0,female> hi\n", "stm"),
        ('<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT>', "elan"),
        ("we had 2.5 3 litres\nand that was all\n", "text"),
        ("[noise] start, the word, end\n", "text"),
        ("start\ntext\n", "text"),
    ],
)
def test_content_outranks_a_plain_name(tmp_path, content, format):
    assert recognise(put(tmp_path / "a.txt", content)) == format


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "[Script Info]\nTitle: hi\n", "subtitles"),
        ("a.dat", bytes(range(256)), "not text"),
        ("a.wav", "RIFF", "is a recording"),
        ("wav.scp", "x touch ran |\n", "never runs"),
        ("a.txt", "", "is empty"),
        ("a.txt", " \n\n", "holds no words"),
        ("a.ctm", ";; nothing\n", "holds no words"),
        ("a.ctm", "x 1 0 1 <sil>\n", "holds no words"),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_what_is_not_a_transcript_is_never_read_as_words(tmp_path, name, content, message):
    with pytest.raises(CesuraError, match=f"{name}: .*{message}"):
        read(put(tmp_path / name, content))


def test_the_commands(tmp_path, run):
    put(tmp_path / "call.csv", csv([*WORDS, ("Bo", -0.1, 0.2, "[cough]")]))
    assert "negative times" in printed(tmp_path, "import", "call.csv", "-o", "corpus")
    counts = json.loads(printed(tmp_path, "check", "corpus", "--json"))
    assert (counts["words"], counts["speakers"], counts["other_tokens"]) == (5, 2, {"noise": 1})
    lines = run("export", "-", "-o", "/dev/stdout", stdin="a b\n").stdout.splitlines()
    assert lines[0].startswith("conversation,speaker,start,end,word,")
    assert len(lines) == 3
    assert "gone.ctm: no such file" in run("check", "gone.ctm", status=1).stderr
