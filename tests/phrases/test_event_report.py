import numpy as np
import polars as pl
import pytest
from commands import printed

import cesura
from cesura.corpus.background import CLASSES, event_stream, event_tags
from cesura.corpus.build import build_corpus

TAGS = {
    "ah": "ah",
    "eh": "eh",
    "er": "er",
    "oh": "Oh,",
    "uh": "uh uhh",
    "um": "um ehm erm mm",
    "fragment": "tr[aveled]- [unintelligible]",
    "hesitation": "[hesitation]",
    "laughter": "[laugh] <laughter> {LG}",
    "lip_smack": "[lipsmack] [lip_smack]",
    "breath": "[inbreath] ++BREATH++",
    "noise": "[vocalized-noise] [lowamp] [cough] [background_noise] [non-speech]",
    "background_speech": "[background_speech] [crosstalk] [side_speech]",
    "echoed_prompt": "[echo]",
    "operator_speech": "[operator_speech]",
}


def corpus_of(lines, **columns):
    return build_corpus(pl.DataFrame({"text": lines, "utterance": range(len(lines))} | columns))


def classes(corpus, tags=None, numbers=()):
    return event_stream(corpus, event_tags(corpus, tags or {}), numbers)["event"].to_list()


def test_each_corpus_s_tags_reach_the_fifteen_classes():
    assert set(TAGS) == set(CLASSES)
    for name, tags in TAGS.items():
        assert classes(corpus_of([f"well {tags}"])) == [None, *[name] * len(tags.split())]


def test_plain_text_bare_tags_digits_and_the_users_own_tags(tmp_path):
    (tmp_path / "a.txt").write_text("the noise <unk> [breath] uh th-\n")
    assert classes(cesura.read(tmp_path / "a.txt")) == [None, None, None, "breath", "uh", "fragment"]
    assert classes(corpus_of(["noise", "sil", "noise", "cough yes"])) == [
        "noise",
        "hesitation",
        "noise",
        "noise",
        None,
    ]
    assert classes(corpus_of(["oh four oh two", "oh no"]), numbers=["four"]) == [None] * 4 + ["oh", None]
    assert classes(corpus_of(["oh [mn] [x]"]), {"[MN]": "lip-smack", "oh": "none", "[x]": "none"}) == [
        None,
        "lip_smack",
    ]
    with pytest.raises(cesura.CesuraError, match="no event class 'sneeze'"):
        classes(corpus_of(["a"]), {"a": "sneeze"})


def test_silences_are_hesitations_and_stray_events_open_the_next_utterance():
    rows = [
        ("[laugh]", 0, 0),
        ("[breath]", 5, 1),
        ("go", 5.6, 2),
        ("up", 6.5, 2),
        ("now", 8.1, 2),
        ("ok", 20, 3),
    ]
    rows.insert(2, ("[cough]", 15, 1))  # Listed early, but heard neither before "go" nor just before "ok".
    table = pl.DataFrame(rows, ["text", "start", "utterance"], orient="row")
    stream = event_stream(build_corpus(table.with_columns(end=pl.col("start") + 0.5)), {})
    assert stream.select("utterance", "word", "position").rows() == [
        (0, "[breath]", None),
        (0, "go", 0),
        (0, "up", 1),
        (0, "[hesitation]", None),
        (0, "now", 2),
        (1, "ok", 3),
    ]


def planted(seed):
    """Eight equally likely words. A breath comes before every "a" and "b"; a laugh comes anywhere."""
    generator = np.random.default_rng(seed)
    words = generator.choice(list("abcdefgh"), (600, 8))
    laughs = np.where(generator.random(words.shape) < 0.1, "[laugh] ", "")
    return corpus_of([" ".join(line) for line in laughs + np.where(words < "c", "[breath] ", "") + words])


def test_the_measures_match_a_planted_source():
    report = cesura.event_report(planted(0), dev=planted(1), test=planted(2))
    breath, laughter, echo = (report["classes"][name] for name in ("breath", "laughter", "echoed_prompt"))
    assert (report["words"], breath["tags"]) == (4800, ["[breath]"])
    assert breath["count"] == pytest.approx(1200, rel=0.06)
    assert (breath["I"], breath["KL"], laughter["I"]) == pytest.approx((2, 0, 0), abs=0.07)
    assert breath["G"] > 0.4
    assert echo == {"count": 0, "tags": [], "I": None, "G": None, "KL": None}
    # Whether a word is "a" or "b" is worth H(1/4) = 0.81 bits, and one token in nine is an end.
    assert report["entropy"]["word_bigram"]["I"] == pytest.approx(0.81 * 8 / 9, abs=0.08)


def test_a_corpus_without_events_gains_nothing_by_them():
    entropy = cesura.event_report(corpus_of(["a car", "a bike", "the car", "the bus"]))["entropy"]
    assert [(row["G"], row["I"]) for row in entropy.values()] == [(0, 0), (0, 0)]


def test_the_command_reports_on_four_lines(tmp_path):
    (tmp_path / "a.txt").write_text("uh a car\na [cough] bike\nthe car\nthe bus\n")
    lines = printed(tmp_path, "event-report", "a.txt", "--tag", "[cough]=breath").splitlines()
    assert [line.split()[:2] for line in lines if line.endswith("[cough]")] == [["breath", "1"]]
