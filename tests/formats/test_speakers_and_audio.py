import numpy as np
import polars as pl
import pytest
import soundfile
from transcripts import csv, put, utterances

from cesura import CesuraError, read
from cesura.corpus.speakers import elect, speakers_by_turn
from cesura.formats.assembly import recordings
from cesura.tasks.corpora import import_corpus

RATE = 8000
TALK = [("Ann", 0.2, 0.5, "a"), ("Ann", 0.5, 0.9, "b"), ("Bo", 1.0, 1.4, "c"), ("Ann", 1.5, 1.9, "d")]
CTM = "".join(f"call 1 {start} {end - start:.1f} {text}\n" for _, start, end, text in TALK)
RTTM = "".join(
    f"SPEAKER call 1 {start} {end - start:.1f} <NA> <NA> {who} <NA> <NA>\n" for who, start, end, _ in TALK
)


def record(path, gains=None, seconds=2):
    """Noise during each word, at its speaker's gain in each channel."""
    gains = gains or {"Ann": [1], "Bo": [1]}
    samples = np.zeros((2 * RATE, len(gains["Ann"])))
    noise = np.random.default_rng(0).normal(0, 0.1, (2 * RATE, 1))
    for speaker, start, end, _ in TALK:
        span = slice(int(start * RATE), int(end * RATE))
        samples[span] = noise[span] * gains[speaker]
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples[: int(seconds * RATE)], RATE)
    return path


def microphones(corpus):
    return {
        speaker: (path.rpartition("/")[2], channel)
        for speaker, path, channel in corpus.audio["speaker", "path", "channel"].rows()
    }


APART, ALIKE = {"Ann": [0.1, 1], "Bo": [1, 0.1]}, {"Ann": [1, 0.8], "Bo": [0.8, 1]}


@pytest.mark.parametrize(
    ("gains", "channels"), [(APART, (1, 0)), (ALIKE, (None, None)), (None, (None, None))]
)
def test_named_speakers_get_their_louder_channel(tmp_path, gains, channels):
    record(tmp_path / "CALL.WAV", gains)
    corpus = read(put(tmp_path / "call.csv", csv(TALK)))
    assert microphones(corpus) == {"Ann": ("CALL.WAV", channels[0]), "Bo": ("CALL.WAV", channels[1])}


def test_channels_give_speakers_only_if_they_differ(tmp_path):
    record(tmp_path / "call.wav", APART)
    corpus = read(put(tmp_path / "call.ctm", CTM))
    assert corpus.tokens["speaker"].to_list() == list("BBAB")
    assert utterances(corpus) == ["a b", "c", "d"]
    assert microphones(corpus) == {"A": ("call.wav", 0), "B": ("call.wav", 1)}
    record(tmp_path / "call.wav", ALIKE)
    assert microphones(read(tmp_path / "call.ctm")) == {None: ("call.wav", None)}


@pytest.mark.parametrize(("ann", "bo"), [(0, 1), (1, 2), ("L", "R")])
def test_stated_channels_are_believed(tmp_path, ann, bo):
    record(tmp_path / "call.wav", APART)
    corpus = read(
        put(tmp_path / "call.csv", f"speaker,channel,start,end,word\nAnn,{ann},0,1,a\nBo,{bo},1,2,b\n")
    )
    assert corpus.audio["channel"].to_list() == [0, 1]


@pytest.mark.parametrize(
    ("name", "content", "recording"),
    [
        ("call.csv", csv(TALK[:1]), "call_Ann.flac"),
        ("call.wav.json", [{"word": "a", "start": 0, "end": 1}], "call.wav"),
        ("all.ctm", CTM, "call.wav"),
        ("sw2001B-ms98-a-word.text", "sw2001B-ms98-a-0001 0 1 a\n", "sw2001B.wav"),
        ("sw2001B-ms98-a-word.text", "sw2001B-ms98-a-0001 0 1 a\n", "sw02001.wav"),
        ("M.csv", "speaker,channel,start,end,word\nC,2,0,1,a\n", "M.Headset-2.wav"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_recordings_are_found_by_name(tmp_path, name, content, recording):
    path = record(tmp_path / "audio" / "deep" / recording)
    record(tmp_path / "audio" / "other.wav")
    assert read(put(tmp_path / name, content), audio=tmp_path / "audio").audio["path"].to_list() == [
        str(path)
    ]


def test_namesakes_keep_their_own_recordings(tmp_path):
    for day in ("mon", "tue"):
        put(tmp_path / "text" / day / "call.csv", csv(TALK[:1]))
        record(tmp_path / "audio" / day / "call.wav")
    audio = read(tmp_path / "text", audio=tmp_path / "audio").audio
    assert audio["conversation", "path"].rows() == [
        (f"{day}/call", f"{tmp_path}/audio/{day}/call.wav") for day in ("mon", "tue")
    ]
    with pytest.raises(CesuraError, match=r"could be .*mon.* or .*tue"):
        read(put(tmp_path / "call.csv", csv(TALK)), audio=tmp_path / "audio")


def test_mismatched_audio_names_both_files(tmp_path):
    transcript = put(tmp_path / "call.csv", csv(TALK))
    record(tmp_path / "audio" / "another.wav")
    with pytest.raises(CesuraError, match=r"audio: holds no recording .*call\.csv"):
        read(transcript, audio=tmp_path / "audio")
    record(tmp_path / "call.wav", seconds=1)
    with pytest.raises(
        CesuraError, match=r"call\.csv: has words until 1\.90 s, but .*call\.wav ends at 1\.00"
    ):
        read(transcript)


def test_a_missing_recording_is_reported(tmp_path):
    record(tmp_path / "call_Ann.wav")
    assert "recording missing: 1" in read(put(tmp_path / "call.csv", csv(TALK))).repairs[0]


def test_a_recording_that_cannot_be_read_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "AUDIO_SUFFIXES", (".wav",))  # as without the extra `video`
    monkeypatch.setattr(recordings, "UNREAD_SUFFIXES", (".m4a",))
    put(tmp_path / "call.m4a", "sound")
    assert "call.m4a" in read(put(tmp_path / "call.csv", csv(TALK))).repairs[0]


def test_an_imported_corpus_follows_moved_audio_and_takes_new_speakers(tmp_path):
    record(tmp_path / "old" / "call.wav")
    import_corpus(put(tmp_path / "call.ctm", CTM), tmp_path / "corpus", audio=tmp_path / "old")
    (tmp_path / "old").rename(tmp_path / "new")
    corpus = read(tmp_path / "corpus", audio=tmp_path / "new", speakers=put(tmp_path / "a.rttm", RTTM))
    assert corpus.audio["speaker", "path"].rows() == [
        (who, f"{tmp_path}/new/call.wav") for who in ("Ann", "Bo")
    ]
    assert utterances(corpus) == ["a b", "c", "d"]


def test_rttm_gives_speakers_or_says_why_not(tmp_path):
    transcript = put(tmp_path / "call.ctm", CTM)
    corpus = read(transcript, speakers=put(tmp_path / "a.rttm", RTTM.replace("call", "waveform")))
    assert corpus.tokens["speaker"].to_list() == [row[0] for row in TALK]
    faults = {
        "is about 'other'": RTTM.replace("call", "other"),
        "far from its turns": RTTM.replace("call 1 ", "call 1 10"),
        ":5: expected": RTTM + "SPEAKER call 1 2.0",
        "no SPEAKER lines": "",
    }
    for message, text in faults.items():
        with pytest.raises(CesuraError, match=rf"a\.rttm.*{message}"):
            read(transcript, speakers=put(tmp_path / "a.rttm", text))


def test_turns_match_brute_force():
    random = np.random.default_rng(0)
    since = random.integers(0, 3000, 40)
    until, names = since + random.integers(1, 200, 40), random.choice(list("ABC"), 40)
    starts = random.integers(0, 3000, 300)
    turns = pl.DataFrame({"speaker": names, "start": since / 100, "end": until / 100})
    for start, found in zip(starts, speakers_by_turn(starts / 100, starts / 100 + 0.3, turns), strict=True):
        frames = np.arange(start, start + 30)[:, None]
        cover = {
            name: ((since <= frames) & (frames < until) & (names == name)).any(axis=1).sum() for name in "ABC"
        }
        distance = np.maximum(since - start - 30, start - until)
        assert cover[found] == max(cover.values())
        assert cover[found] or distance[names == found].min() == distance.min()


def test_later_speech_cannot_overturn_a_clear_choice_of_channel():
    assert elect(np.array([0, 1] + [1] * 10 + [0] * 500)) == 1


def test_real_calls_have_a_speaker_on_each_channel(data):
    assert microphones(read(data / "calls/spokenwoz/SNG1640.json")) == {
        "A": ("SNG1640.flac", 0),
        "B": ("SNG1640.flac", 1),
    }
