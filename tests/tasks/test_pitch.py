import numpy as np
import polars as pl
import pytest
import soundfile
from commands import printed
from signals import voice

import cesura
from cesura.tasks.pitch import write_pitch


def test_the_command_writes_a_track_for_each_recording_and_channel(tmp_path):
    (tmp_path / "in").mkdir()
    soundfile.write(tmp_path / "in/one.take.flac", np.r_[voice(150, rate=22050), np.zeros(22050)], 22050)
    soundfile.write(tmp_path / "in/call.WAV", np.column_stack([voice(120), voice(210)]), 8000)
    assert printed(tmp_path, "pitch", "in", "in/call.WAV", "-o", "out") == "files  4\n"
    tables = {path.name: pl.read_csv(path) for path in (tmp_path / "out").iterdir()}
    assert tables.keys() == {"one.take.csv", "call.csv", "call.ch1.csv", "call.ch2.csv"}
    for name, f0 in ("one.take.csv", 150), ("call.ch1.csv", 120), ("call.ch2.csv", 210):
        assert tables[name]["f0"].mean() == pytest.approx(f0, rel=0.005)
    lines = (tmp_path / "out/one.take.csv").read_text().splitlines()
    assert (lines[0], lines[-1], len(lines)) == ("time,f0", "1.995,", 201)
    assert tables["one.take.csv"].equals(cesura.pitch(tmp_path / "in/one.take.flac"))


def test_a_causal_row_is_stamped_with_the_last_moment_heard(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.r_[np.zeros(4000), voice(200)], 8000)
    assert 0.5 < cesura.pitch(tmp_path / "a.wav", causal=True).drop_nulls()["time"][0] <= 0.53


def test_nothing_of_the_users_is_lost(tmp_path):
    wav, flac, track = tmp_path / "a.wav", tmp_path / "a.flac", tmp_path / "a.csv"
    for path in wav, flac:
        soundfile.write(path, voice(150), 8000)
    with pytest.raises(cesura.CesuraError, match="both be written"):
        write_pitch([wav, flac], tmp_path)
    write_pitch([wav], tmp_path)
    earlier = track.read_text()
    flac.write_bytes(flac.read_bytes()[:-500])
    with pytest.raises(cesura.CesuraError, match=r"a\.flac: is cut off"):
        write_pitch([flac], tmp_path)
    assert track.read_text() == earlier
    track.write_text("word,start,end\nhello,0,1\n")
    with pytest.raises(cesura.CesuraError, match="not a pitch track"):
        write_pitch([wav], tmp_path)
