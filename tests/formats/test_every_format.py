import gzip
import json

import pytest
from samples import OTHERS, SAID, TIMED
from transcripts import put, timed

from cesura import read

SAVED = {
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.rstrip().encode()),
}


@pytest.mark.parametrize("name", TIMED)
def test_words_times_and_speakers(tmp_path, name):
    corpus = read(put(tmp_path / name, TIMED[name]).parent)
    assert timed(corpus) == SAID
    assert corpus.utterances.height == 2
    assert corpus.repairs == ()


@pytest.mark.parametrize("name", [name for name in TIMED | OTHERS if name != "call.eaf"])
def test_other_ways_of_saving_change_nothing(tmp_path, name):
    content = (TIMED | OTHERS)[name]
    text = content if isinstance(content, str) else json.dumps(content, indent=1, ensure_ascii=False)
    saved = [put(tmp_path / way / name, save(text)) for way, save in SAVED.items()]
    for path in saved:
        assert read(path).tokens["text"].to_list() == [word for *_, word in SAID], path


def words_in(path, *keys):
    value = json.loads(path.read_text())
    for key in keys:
        value = value[key]
    return value


def spoken(path):
    return [(who, round(a, 3), round(b, 3), text) for who, a, b, text in sorted(timed(read(path)), key=onset)]


def onset(word):
    return word[1]


def test_real_results_of_services(data):
    folder = data / "formats"
    for path in folder.glob("assemblyai/*.json"):
        words = words_in(path, "words")
        assert spoken(path) == [(w["speaker"], w["start"] / 1e3, w["end"] / 1e3, w["text"]) for w in words]
    for path in folder.glob("deepgram/*.json"):
        words = words_in(path, "results", "channels", 0, "alternatives", 0, "words")
        assert spoken(path) == [
            (
                str(w["speaker"]) if "speaker" in w else None,
                round(w["start"], 3),
                round(w["end"], 3),
                w.get("punctuated_word", w["word"]),
            )
            for w in words
        ]
    for path in folder.glob("aws-transcribe/0*.json"):
        assert " ".join(text for *_, text in spoken(path)) == words_in(
            path, "results", "transcripts", 0, "transcript"
        )
    path = folder / "aws-transcribe/03-speaker-identification.json"
    labels = [
        item for each in words_in(path, "results", "speaker_labels", "segments") for item in each["items"]
    ]
    assert [word[:3] for word in spoken(path)] == [
        (w["speaker_label"], float(w["start_time"]), float(w["end_time"])) for w in labels
    ]
    path = next(folder.glob("aws-transcribe/12*.json"))
    for who, channel in zip("AB", words_in(path, "results", "channel_labels", "channels"), strict=True):
        starts = [float(item["start_time"]) for item in channel["items"] if "start_time" in item]
        assert [word[1] for word in spoken(path) if word[0] == who] == starts
    path = folder / "google/words-punctuation.json"
    said = " ".join(result["alternatives"][0]["transcript"] for result in words_in(path, "results"))
    assert [text for *_, text in spoken(path)] == said.split()
    assert spoken(path)[0] == (None, 12.9, 13.3, "There")
    assert spoken(folder / "azure") == [(None, 0.76, 1.52, "Hello"), (None, 1.52, 2.08, "world.")]
    assert spoken(folder / "vosk")[::4] == [(None, 0.87, 1.11, "what"), (None, 2.34, 2.61, "one")]


def test_real_files_that_tell_the_same_agree(data):
    folder = data / "formats"
    for one, other in ("kaldi-datadir", "lhotse/supervisions.jsonl.gz"), ("eaf/test.eaf", "eaf/test.eaf.tsv"):
        assert timed(read(folder / one)) == timed(read(folder / other))


@pytest.mark.parametrize(
    ("name", "words", "speakers", "last"),
    [
        ("ctm-stm/lvc_ref.stm", 1788, 4, (300.06, "could")),
        ("ctm-stm/lvc_hypc.ctm", 1724, 2, (299.84, "I")),
        ("eaf/fables_01_03_aesop_64kb.eaf", 226, 1, (97.281, 'Mice"')),
        ("lhotse/ES2011a_sups.jsonl.gz", 2473, 4, (1113.77, "DID")),
        ("lhotse/ami-cuts.json", 8, 2, (4.36, "ABBIE")),
        ("lhotse/cuts.000000.jsonl.gz", 121, 5, (22.380062, "WAR")),
        ("srt-vtt/comments.vtt", 20, 1, (150, "kopp")),
        ("srt-vtt/using_identifiers.vtt", 18, 1, (27.28, "#6")),
        ("srt-vtt/youtube_dl.vtt", 8, 1, (305.069, "telling")),
        ("textgrid/elan-export.TextGrid", 13, 1, (1.117148, "ER0")),
    ],
)
def test_other_real_files(data, name, words, speakers, last):
    found = read(data / "formats" / name).words
    assert (len(found), found["speaker"].n_unique(), found.select("end", "text").row(-1)) == (
        words,
        speakers,
        last,
    )
