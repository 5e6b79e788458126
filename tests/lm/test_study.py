"""`sweep`, selection, `dimensions` and `compare`."""

import base64
import io
import json
import re

import numpy as np
import polars as pl
import pytest
import soundfile
from commands import printed
from planted import paused_dialogue, pitched_call, write_words

import cesura
from cesura import CesuraError, Layout
from cesura.audio.excerpt import mp3_excerpt
from cesura.corpus.build import build_corpus
from cesura.lm.study.grid import candidates
from cesura.lm.study.peaks import peaks
from cesura.lm.study.rules import select_by_rules
from cesura.prosody.layout import Window

TRAIN, DEV, TEST = paused_dialogue(0), paused_dialogue(1, 3), paused_dialogue(2)


def cut(layout, corpus):
    model = cesura.train("ratios", TRAIN, dev=DEV, layout=layout, look_ahead=True)
    return cesura.evaluate(model, corpus)


def window_of(row):
    return Window(*(row[field] for field in Window._fields))


def offline_page(path):
    page = path.read_text(encoding="utf-8")
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    return page


@pytest.fixture(scope="module")
def swept():
    with cesura.jobs(1):
        return cesura.sweep(TRAIN, dev=DEV, features=["activity", "pause"])


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    return pitched_call(folder, 0, 200), pitched_call(folder, 1, 80)


def test_word_times_alone_give_more_candidates_than_the_thesis_had():
    assert len(set(candidates(["activity", "word_rate"]))) > 7104


@pytest.mark.parametrize("row", [0, 3, 40, 400, -1, -1500])
def test_a_sweeps_figure_is_that_of_training_on_the_window_alone(swept, row):
    row = swept.table.row(row, named=True)
    result = cut(Layout((window_of(row),)), DEV)
    assert result["cut"] == pytest.approx(row["cut"], abs=1e-3)
    assert result["helped"] == pytest.approx(row["helped"], abs=0.3)
    assert result["look_ahead"] == row["look_ahead"]


def test_finds_the_interlocutors_pitch_400_ms_earlier(calls):
    found = cesura.sweep(calls[0], dev=calls[1], features=["height"])
    best = window_of(found.table.sort("cut").row(-1, named=True))
    assert best[:3] == ("height", "interlocutor", "past")
    assert 300 <= best.near <= 400 <= best.far <= 500
    assert found.table.filter(pl.col("near") > 600)["cut"].max() < found.table["cut"].max() / 3


def test_greedy_selection_does_not_repeat_what_it_has(swept):
    layout = swept.select()
    best_alone = Layout(tuple(map(window_of, swept.table.head(len(layout)).to_dicts())))
    assert 1 < len(layout) < 8
    assert not layout.looks_ahead
    assert cut(layout, TEST)["cut"] > cut(best_alone, TEST)["cut"] + 1
    assert len(set(swept.select(6, look_ahead=True).windows)) == 6


def test_rules_are_fine_at_the_peak_and_double_beyond_it():
    def worth(window):
        centre, width = (window.near + window.far) / 2, window.far - window.near
        return (0.12 * (centre < 1200) + np.exp(-(((centre - 350) / 150) ** 2))) * (1 + 0.1 * (width == 100))

    windows = [w for w in candidates(["volume"]) if w[1:3] == ("interlocutor", "past")]
    chosen = select_by_rules({window: worth(window) for window in windows}, None)
    fine, coarse = [(200, 300), (300, 400), (400, 500)], [(500, 700), (700, 1100)]
    assert sorted(window[3:] for window in chosen) == [(0, 200), *fine, *coarse]
    assert select_by_rules(dict.fromkeys(windows, 0.05), None) == []


def test_sweep_page(swept, tmp_path):
    swept.report(tmp_path / "page.html")
    page = offline_page(tmp_path / "page.html")
    assert "S-ratios of “so”" in page
    assert page.count("<img") == 4


def test_sweep_says_what_it_lacks():
    for options, message in [
        ({"features": ["volume"]}, "volume needs audio"),
        ({"features": ["loudness"]}, "no feature 'loudness'"),
        ({"words": ["zebra"]}, "too rare"),
    ]:
        with pytest.raises(CesuraError, match=message):
            cesura.sweep(TRAIN, dev=DEV, **options)


def test_sweep_command(tmp_path):
    words = write_words(TRAIN, tmp_path / "words.csv")
    arguments = ["sweep", words, "--feature", "pause", "-o", "s.csv", "--select", "l.toml", "--rules"]
    selected = json.loads(printed(tmp_path, *arguments, "--json"))["selected"]
    assert pl.read_csv(tmp_path / "s.csv")["window"][0] == "speaker_past_pause"
    assert set(Layout.load(tmp_path / "l.toml").names) == set(selected)
    assert re.search(r"causal:\n.*%  speaker_past_pause\n", printed(tmp_path, *arguments))
    with pytest.raises(CesuraError, match="is part of the corpus"):
        printed(tmp_path, "sweep", words, "-o", words)


def test_dimensions_and_compare_print_their_findings(tmp_path):
    words = write_words(TRAIN, tmp_path / "words.csv")
    _, *components = printed(tmp_path, "dimensions", words, "--top", 2).splitlines()
    assert len(components) == 2
    assert re.search(r"\bso\b", components[0])
    model = cesura.train("ratios", TRAIN, dev=DEV, basis="raw")
    for name, each in (("plain", model.base), ("ratios", model)):
        cesura.save(each, tmp_path / name)
    assert re.search(r"most helped +so ", printed(tmp_path, "compare", "plain", "ratios", words))


def test_dimensions_are_those_of_training(calls, tmp_path):
    windows = [Window("height", "interlocutor", "past", near, near + 100) for near in (320, 350, 900, 2000)]
    options = {"dev": calls[1], "layout": Layout(tuple(windows))}
    found = cesura.dimensions(calls[0], tmp_path / "page.html", moments=1, **options)["components"]
    model = cesura.train("ratios", calls[0], components=1, **options)
    assert model.input_names == [f"component_{found[0]['component']}"]
    assert cesura.evaluate(model, calls[1])["cut"] == pytest.approx(found[0]["cut"], abs=1e-3)
    assert (found[0]["high_words"][0], found[0]["low_words"][0]) == ("up", "down")
    assert sum(each["variance"] for each in found) == pytest.approx(100, abs=0.01)
    clips = re.findall(r'data:audio/mpeg;base64,([^"]*)', offline_page(tmp_path / "page.html"))
    assert len(clips) == 8
    assert soundfile.read(io.BytesIO(base64.b64decode(clips[0])))[0].std() > 0.05


def test_an_excerpt_places_each_clip_on_the_conversations_clock(tmp_path):
    tone = np.sin(np.arange(44100) * 2 * np.pi * 440 / 44100) / 4
    soundfile.write(tmp_path / "clip.flac", np.column_stack([0 * tone, tone]), 44100)
    clips = [(tmp_path / "clip.flac", channel, offset) for channel, offset in ((1, 9.5), (0, 11), (1, 12))]
    samples, rate = soundfile.read(io.BytesIO(mp3_excerpt(clips, 10, 14)))
    loud = [samples[int(second * rate) :][:800].std() > 0.2 for second in (0.3, 0.8, 1.5, 2.5, 3.5)]
    assert loud == [True, False, False, True, False]


def test_peaks_prefer_different_conversations():
    scores = np.zeros(200)
    scores[[10, 11, 60, 150]] = 9, 8, 7, 1
    assert peaks(scores, np.arange(200) // 100, 2) == [10, 150]
    assert peaks(scores, np.arange(200) // 100, 5) == [10, 60, 150]


def test_compare_agrees_with_eval_and_names_the_word(tmp_path):
    model = cesura.train("ratios", TRAIN, dev=DEV)
    hostile = cesura.Corpus(TEST.tokens.with_columns(text=pl.lit("<script>")), TEST.utterances)
    result = cesura.compare(model.reference, model, hostile, tmp_path / "page.html")
    assert result["cut"] == pytest.approx(cesura.evaluate(model, TEST)["cut"])
    assert result["p_value"] < 0.01
    assert result["words_helped"][0]["word"] == result["moments_helped"][0]["word"] == "so"
    assert sum(group["count"] for group in result["groups"]) == len(TEST)
    page = offline_page(tmp_path / "page.html")
    assert "<script>" not in page
    assert "<mark>&lt;script&gt;</mark>" in page
    same = cesura.compare(model, model, TEST)
    assert (same["cut"], same["p_value"], same["moments_hurt"]) == (0, 1, [])


def test_compare_on_plain_text_and_different_vocabularies(tmp_path):
    text = build_corpus(pl.DataFrame({"text": TEST.words["word"][:200]}))
    unigram, bigram = (cesura.train("ratios", TRAIN, no_prosody=True, order=order) for order in (1, 2))
    assert cesura.compare(unigram, bigram, text, tmp_path / "page.html")["words"] == 200
    with pytest.raises(CesuraError, match="different vocabularies"):
        cesura.compare(unigram, cesura.train("ratios", TRAIN, no_prosody=True, vocab_size=5), text)
