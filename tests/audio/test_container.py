import sys

import numpy as np
import pytest
from signals import syllables
from transcripts import put

from cesura import CesuraError, read
from cesura.audio.find import find_recordings
from cesura.audio.read import audio_info, open_sound, sample_blocks

av = pytest.importorskip("av")
RATE = 48000
CALL = np.stack([syllables(3, RATE), syllables(3, RATE, 210)]).astype(np.float32)


def encode(path, codec, *, video=False, gap=0):
    with av.open(path, "w", options={"movflags": "faststart"} if path.suffix == ".m4a" else {}) as file:
        pictures = file.add_stream("mpeg4", rate=2, width=16, height=16) if video else None
        sound = file.add_stream(codec, rate=RATE, layout="stereo") if codec else None
        for second in range(3 if codec else 0):
            frame = av.AudioFrame.from_ndarray(CALL[:, second * RATE :][:, :RATE].copy(), "fltp", "stereo")
            frame.sample_rate, frame.pts = RATE, (second + gap * (second == 2)) * RATE
            file.mux(sound.encode(frame))
        file.mux(sound.encode() if codec else [])
        for frame in [*(av.VideoFrame(16, 16, "yuv420p") for _ in range(8)), None] * video:
            file.mux(pictures.encode(frame))
    return path


def samples(path):
    return np.concatenate(list(sample_blocks(path)))


def error(found, expected):
    return np.linalg.norm(found[: len(expected)] - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.m4a", "aac"), ("a.mov", "alac"), ("a.webm", "libopus"), ("a.mkv", "pcm_s16le")]
)
def test_a_sound_track_is_read_whole_in_time_and_from_any_place(tmp_path, name, codec):
    path = encode(tmp_path / name, codec, video=name in ("a.mov", "a.mkv"))
    info, whole = audio_info(path), samples(path)
    assert (info.rate, info.channels, info.duration) == (RATE, 2, pytest.approx(3, abs=0.03))
    assert len(whole) == round(info.duration * RATE)
    assert error(whole, CALL.T[:-1000]) < 0.15
    with open_sound(path) as sound:
        for first in 2 * RATE, 100:
            sound.seek(first)
            assert error(sound.read(RATE // 2, "float32", always_2d=True), whole[first:][: RATE // 2]) < 0.05
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(CesuraError, match=f"{name}: .*cut off"):
        samples(path)


def test_a_gap_in_the_track_keeps_later_words_in_time(tmp_path):
    whole = samples(encode(tmp_path / "a.mkv", "pcm_s16le", gap=1))
    assert not whole[2 * RATE : 3 * RATE].any()
    assert error(whole[3 * RATE :], CALL.T[2 * RATE :]) < 0.01


def test_a_video_is_found_beside_its_subtitles_and_under_a_wrong_name(tmp_path):
    video = encode(tmp_path / "a.mp4", "aac", video=True)
    subtitles = put(tmp_path / "a.srt", "1\n00:00:00,000 --> 00:00:01,000\nhi\n")
    assert read(subtitles, audio=video).audio["path"].to_list() == [str(video)]
    assert find_recordings([tmp_path]) == [video]
    twin = put(tmp_path / "a.mp3", video.read_bytes())
    assert find_recordings([tmp_path]) == [twin]
    assert audio_info(twin) == audio_info(video)


def test_what_is_not_a_sound_track_is_refused(tmp_path, monkeypatch):
    encode(tmp_path / "other.m4a", "aac")
    refusals = {
        encode(tmp_path / "silent.mp4", None, video=True): "no sound track",
        put(tmp_path / "list.mp4", "ffconcat version 1.0\nfile other.m4a\n"): "not audio",
    }
    for path, message in refusals.items():
        with pytest.raises(CesuraError, match=f"{path.name}: .*{message}"):
            audio_info(path)
    monkeypatch.setitem(sys.modules, "cesura.audio.container", None)
    with pytest.raises(CesuraError, match=r"other\.m4a: .*cesura\[video\]"):
        audio_info(tmp_path / "other.m4a")
