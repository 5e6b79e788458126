import json

import pytest
from samples import SAID, TIMED, TURNS, aws_items, offsets, text_of
from transcripts import put, timed, utterances

from cesura import CesuraError, read
from cesura.formats.services import read_stretches


@pytest.fixture
def opened(tmp_path):
    return lambda document: read(put(tmp_path / "a.json", document))


def google_words(words, **more):
    return [{"word": text, "startTime": f"{a}s", "endTime": f"{b}s", **more} for a, b, text in words]


@pytest.mark.parametrize("earlier_words", [True, False])
def test_googles_summary_of_speakers_is_not_read_twice(opened, earlier_words):
    results = [
        {"transcript": text_of(words), "words": google_words(words) * earlier_words}
        for words in TURNS.values()
    ]
    results.append({"words": google_words(TURNS["A"], speakerTag=1) + google_words(TURNS["B"], speakerTag=2)})
    corpus = opened({"name": "1", "response": {"results": [{"alternatives": [each]} for each in results]}})
    assert timed(corpus) == [("12"[who == "B"], *rest) for who, *rest in SAID]
    assert utterances(corpus) == ["Hello, Zoë", "uh yes."]


def test_googles_second_version_leaves_zeros_out(opened):
    words = [
        {"word": "ja", "end_offset": "0.5s", "speaker_label": "1"},
        {"word": "um", "startOffset": {"nanos": 5e8}, "endOffset": {"seconds": "1"}, "speakerLabel": "1"},
    ]
    inner = {
        "inlineResult": {
            "transcript": {"results": [{"alternatives": [{"words": words}], "languageCode": "de-DE"}, {}]}
        }
    }
    corpus = opened({"results": {"gs://a": inner}})
    assert (timed(corpus), corpus.language) == ([("1", 0, 0.5, "ja"), ("1", 0.5, 1, "um")], "de")
    with pytest.raises(CesuraError, match="a file for each"):
        opened({"results": {"gs://a": inner, "gs://b": inner}})


def test_amazons_alternatives_keep_their_speakers(tmp_path):
    items = list(aws_items(TURNS["A"]))
    best = {
        "transcript": "Hello, Zoë",
        "items": [item | item["alternatives"][0] | {"alternatives": []} for item in items],
    }
    results = {
        "items": items,
        "speaker_labels": {"segments": [{"items": [item | {"speaker_label": "A"} for item in items]}]},
        "segments": [
            {"start_time": "0.5", "end_time": "1.25", "alternatives": [best, {"transcript": "Hello zoo"}]}
        ],
    }
    path = put(tmp_path / "a.json", {"results": results})
    assert timed(read(path)) == SAID[:2]
    assert [each.text for each in read_stretches(path)[0].readings] == ["Hello, Zoë", "Hello zoo"]


def test_azures_fast_and_sdk_results(opened):
    span = {"offsetMilliseconds": 500, "durationMilliseconds": 250}
    fast = {
        "combinedPhrases": [],
        "phrases": [{"speaker": 1, "text": "Hi.", **span, "words": [{"text": "Hi.", **span}]}],
    }
    assert timed(opened(fast)) == [("1", 0.5, 0.75, "Hi.")]
    span = {"Offset": 5_000_000, "Duration": 2_500_000}
    sdk = [
        {"RecognitionStatus": "NoMatch"},
        {**span, "NBest": [{"Display": "Hi.", "Words": [{"Word": "hi", **span}]}]},
    ]
    assert timed(opened(sdk)) == [(None, 0.5, 0.75, "hi")]


def test_speakers_numbered_within_each_channel_stay_apart(opened):
    word = {"word": "hi", "start": 0, "end": 1, "speaker": 0}
    corpus = opened({"results": {"channels": [{"alternatives": [{"words": [word]}]}] * 2}})
    assert corpus.tokens.select("speaker", "channel").rows() == [("A0", 0), ("B0", 1)]
    words = [{"text": "hi", "start": 0, "end": 900, "speaker": number, "channel": number} for number in "12"]
    assert opened({"audio_url": "", "words": words}).tokens["channel"].to_list() == [0, 1]


def test_vosk_gives_its_best_final_results(opened):
    word = {"word": "one", "start": 1, "end": 2}
    results = [
        {"partial": "on"},
        {"alternatives": [{"text": "one", "result": [word]}, {"text": "won"}]},
        {"text": ""},
    ]
    assert timed(opened(results)) == [(None, 1, 2, "one")]
    assert timed(opened({"monologues": [{"terms": [word | {"text": "one"}]}], "text": []})) == [
        (None, 1, 2, "one")
    ]


def test_whisper_cpp_joins_pieces_even_of_a_character(opened):
    pieces = [" Zo", "\udcc3", "\udcab", ",", " hi", "[_TT_250]"]
    tokens = [
        {"text": text, "p": 1 - place / 8, **offsets(place, place + 1)} for place, text in enumerate(pieces)
    ]
    whole = {"systeminfo": "", "transcription": [{"text": " Zoë, hi", **offsets(0, 5), "tokens": tokens}]}
    corpus = opened(json.dumps(whole, ensure_ascii=False).encode(errors="surrogateescape"))
    assert timed(corpus) == [(None, 0, 3, "Zoë,"), (None, 4, 5, "hi")]
    assert corpus.tokens["confidence"].to_list() == [0.75, 0.5]
    one_each = [
        {"text": text, **offsets(place, place + 1)} for place, text in enumerate(["", " mid", "day", " sun"])
    ]
    assert timed(opened({"transcription": one_each})) == [(None, 1, 3, "midday"), (None, 3, 4, "sun")]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"audio_url": "", "status": "error", "words": None}, "status is 'error'"),
        ({"results": {"items": [{"start_time": "soon"}]}}, r"Amazon.*items\[0\]\.start_time"),
        ({"recognizedPhrases": []}, "no words"),
    ],
)
def test_a_failed_or_damaged_job_is_explained(opened, document, message):
    with pytest.raises(CesuraError, match=rf"a\.json: .*{message}"):
        opened(document)


def test_files_read_together_keep_their_order_and_their_own_channels(tmp_path):
    names = ["aws.json", "whisperx.json", "words.jsonl", "deepgram.json", "assemblyai.json"]
    paths = [put(tmp_path / name, TIMED[name]) for name in names]
    columns = ("conversation", "speaker", "channel", "start", "text")
    apart = [row for path in paths for row in read(path).tokens.select(columns).rows()]
    assert read(paths).tokens.select(columns).rows() == apart


def test_a_word_timed_before_the_last_keeps_its_place(opened):
    words = [{"word": "a", "start": 2, "end": 3}, {"word": "b", "start": 1, "end": 4}]
    corpus = opened({"segments": [{"text": "c", "start": 0, "end": 1}, {"words": words}]})
    assert timed(corpus) == [(None, 0, 1, "c"), (None, 2, 3, "a"), (None, 2, 4, "b")]


def test_a_null_is_the_same_as_no_key(opened):
    assert utterances(opened({"results": [{"alternatives": [{"transcript": "hi", "words": None}]}]})) == [
        "hi"
    ]


def test_nbest_lists_give_their_references_and_prompts(opened):
    hyps = [{"text": "worse", "score": -2}, {"text": "best", "score": -1}]
    turns = [
        {"id": 1, "conversation": "c", "prompt": "Yes?", "ref": "a b", "hyps": hyps},
        {"id": 2, "hyps": hyps},
    ]
    corpus = opened(turns)
    assert (utterances(corpus), corpus.conversations) == (["a b"], ["c"])
    assert corpus.utterances.select("name", "prompt").rows() == [("1", "Yes?")]
    assert "left out: 1" in corpus.repairs[0]
    assert utterances(opened(turns[1:])) == ["best"]
    assert utterances(opened([{"id": 1, "hyps": ["first", "second"]}])) == ["first"]
