import numpy as np
import pytest
import soundfile
from samples import KALDI, eaf, lines
from transcripts import put, timed, utterances

from cesura import CesuraError, read


def recording(path, channels=1, format=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.zeros((32000, channels)), 8000, format=format)
    return str(path)


def kaldi(folder, **changes):
    for name, content in (KALDI | changes).items():
        if content is not None:
            put(folder / name, content)
    return folder


def heard(corpus):
    return corpus.audio.select("conversation", "speaker", "path", "channel").rows()


def test_kaldis_sides_make_one_call_and_its_parts_are_not_read_again(tmp_path):
    sound = recording(tmp_path / "audio/x.sph", 2, "NIST")
    kaldi(kaldi(tmp_path / "data/train") / "split2/1")
    for source in tmp_path / "data", tmp_path / "data/train/text":
        corpus = read(source)
        assert corpus.utterances.select("name", "start", "end").rows() == [
            ("A-1", 0.5, 1.25),
            ("B-1", 2.5, 3.5),
        ]
        assert (heard(corpus), corpus.repairs) == ([("call", "A", sound, 0), ("call", "B", sound, 1)], ())


def test_a_kaldi_pipe_is_never_run(tmp_path):
    pipes = {"wav.scp": f"A-1 touch {tmp_path}/ran |\nB-1 flac -c -d -s x.flac | sox - -t wav - speed 2 |\n"}
    folder = kaldi(tmp_path / "data", segments=None, reco2file_and_channel=None, **pipes)
    recording(folder / "x.flac")
    corpus = read(folder)
    assert (utterances(corpus), corpus.has_audio) == (["Hello, Zoë", "uh yes."], False)
    assert "never runs: 2" in corpus.repairs[0]
    assert "save each as A-1.wav" in corpus.repairs[0]
    assert not (tmp_path / "ran").exists()
    sounds = [recording(tmp_path / f"decoded/{name}.wav") for name in ("A-1", "B-1")]
    corpus = read(folder, audio=tmp_path / "decoded")
    assert (corpus.audio["path"].to_list(), corpus.repairs) == (sounds, ())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"segments": "A-1 call-A 0.5 1.25\n"}, "text:2: .*segments has too"),
        ({"segments": "A-1 call-A 0.5\n"}, "segments:1: .*times in seconds"),
        ({"utt2spk": "A-1 A\nA-1 B\n"}, "utt2spk:2: .*only once"),
        ({"segments": "A-1 call-A 0 1\nB-1 call-B 50 51\n"}, r"text: has words until .*x\.sph ends"),
    ],
)
def test_kaldi_files_that_disagree_are_named(tmp_path, change, message):
    recording(tmp_path / "audio/x.sph", 2, "NIST")
    with pytest.raises(CesuraError, match=message):
        read(kaldi(tmp_path, **change))


def test_nemo_recordings_with_one_name_stay_apart(tmp_path):
    sounds = [recording(tmp_path / part / "1.wav") for part in ("dev", "train")]
    put(tmp_path / "dev.json", lines([{"audio_filepath": "dev/1.wav", "duration": 2, "pred_text": "a b"}]))
    later = {
        "audio_filepath": sounds[1],
        "offset": 3,
        "duration": 1,
        "text": "d",
        "pred_text": "x",
        "speaker": 7,
    }
    gone = {"audio_filepath": "/moved/2.wav", "text": "e"}
    put(tmp_path / "train.json", lines([later, later | {"offset": 1, "text": "c"}, gone]))
    corpus = read(tmp_path)
    assert timed(corpus) == [
        (None, 0, 1, "a"),
        (None, 1, 2, "b"),
        ("7", 1, 2, "c"),
        ("7", 3, 4, "d"),
        (None, None, None, "e"),
    ]
    assert heard(corpus) == [("dev/1", None, sounds[0], None), ("train/1", "7", sounds[1], None)]
    assert "not found: 1 (the first is /moved/2.wav" in corpus.repairs[0]


def supervision(name, start, **more):
    return {
        "id": name,
        "recording_id": "r",
        "start": start,
        "duration": 1,
        "text": name,
        "speaker": name,
        **more,
    }


def test_lhotses_headsets_go_to_their_speakers(tmp_path):
    sounds = [recording(tmp_path / f"{name}.wav") for name in "xy"]
    sources = [{"type": "file", "channels": [number], "source": path} for number, path in enumerate(sounds)]
    put(tmp_path / "a_recordings.jsonl", lines([{"id": "r", "sources": sources, "sampling_rate": 8000}]))
    put(
        tmp_path / "a_supervisions.jsonl",
        lines([supervision("b", 0, channel=1), supervision("a", 1, channel=[0])]),
    )
    corpus = read(tmp_path)
    assert (heard(corpus), corpus.repairs) == ([("r", "b", sounds[1], None), ("r", "a", sounds[0], None)], ())


@pytest.mark.parametrize("aligned_at", [2.25, 1.25, 0.25])
def test_lhotses_cuts_go_back_on_the_recordings_clock(tmp_path, aligned_at):
    source = {"type": "file", "channels": [0, 1], "source": recording(tmp_path / "x.wav", 2)}
    said = supervision("a", 1, alignment={"word": [["", 0, 0.25], ["a", aligned_at, 0.5, None]]})
    cut = {"id": "c", "start": 1, "supervisions": [said], "recording": {"id": "r", "sources": [source]}}
    corpus = read(put(tmp_path / "cuts.jsonl", lines([cut, cut | {"id": "overlapping"}])))
    assert (timed(corpus), heard(corpus)) == ([("a", 2.25, 2.75, "a")], [("r", "a", source["source"], 0)])
    cut["recording"]["transforms"] = [{"name": "Speed"}]
    assert not read(put(tmp_path / "cuts.jsonl", lines([cut]))).has_audio
    mixed = read(
        put(tmp_path / "cuts.jsonl", {"id": "m", "type": "MixedCut", "tracks": [{"cut": cut, "offset": 9}]})
    )
    assert (timed(mixed), mixed.conversations) == ([("a", 10.25, 10.75, "a")], ["m"])


def test_stm_keeps_what_was_said(tmp_path):
    text = (
        "t 1 inter_segment_gap 0 1 <o,,unknown> x\nt 1 ann 1 2 <o> IGNORE_TIME_SEGMENT_IN_SCORING\n"
        "t 1 ann 2 6 <unk> { a;tag / { b / c } } { @ / d } (uh) {BREATH} (t-2.0-6.0-F0_M-S1)\nt 1 bo 6 7\n"
    )
    corpus = read(put(tmp_path / "a.stm", text))
    assert timed(corpus) == [
        ("ann", n, n + 1, word) for n, word in enumerate(["<unk>", "a", "(uh)", "[BREATH]"], 2)
    ]
    with pytest.raises(CesuraError, match=r"a\.stm:5: expected a recording"):
        read(put(tmp_path / "a.stm", text + "t 1 2 3 words\n"))


def test_elans_speech_is_told_from_its_notes(tmp_path):
    sound = recording(tmp_path / "media/my talk.wav")
    text = eaf(
        ('TIER_ID="ref@Ann" PARTICIPANT="Ann"', [(0, 1000, "001"), (2000, 3000, "002")]),
        ('TIER_ID="tx@Ann" PARENT_REF="ref@Ann"', [("a0.0", "a b"), ("a0.1", "c d")]),
        ('TIER_ID="ft@Ann" PARENT_REF="tx@Ann"', [("a1.0", "a longer translation")]),
        ('TIER_ID="words@Ann" PARENT_REF="ref@Ann"', [(0, "unset", "a"), ("unset", 1000, "b")]),
        ('TIER_ID="Second" PARTICIPANT="Bo"', [(1000, 2000, "e f")]),
        ('TIER_ID="scene"', [(0, 3000, "in the kitchen")]),
        header='<MEDIA_DESCRIPTOR RELATIVE_MEDIA_URL="./media/my%20talk.wav" TIME_ORIGIN="500"/>',
    )
    corpus = read(put(tmp_path / "a.eaf", text))
    speakers = ["Ann", "Ann", "Bo", "Bo", "Ann", "Ann"]
    assert timed(corpus) == [(speakers[n], n / 2 + 0.5, n / 2 + 1, word) for n, word in enumerate("abefcd")]
    assert set(corpus.tokens["timing"]) == {"estimated"}
    assert set(corpus.audio["path"]) == {sound}
    assert "tiers not read as speech: 2" in corpus.repairs[0]
    with pytest.raises(CesuraError, match=r"a\.eaf: is damaged: it refers to 't0'"):
        read(put(tmp_path / "a.eaf", text.replace('ID="t0"', 'ID="gone"')))
