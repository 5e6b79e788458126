import json
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest
from commands import printed

import cesura
from cesura.formats.display.readable import shown_tokens
from cesura.metrics.rouge import rouge, rouge_tokens
from cesura.retrieval.analyser import Analyser
from cesura.retrieval.summaries import salience
from cesura.retrieval.summaries.divergence import Divergence, Weights
from cesura.retrieval.summaries.sentences import sentences_of
from cesura.tasks.views import word_views

CHAT = [
    "Yeah.",
    "Okay, I think so.",
    "Can you see me from where you are?",
    "Oh right, I guess that is it then.",
]
MEETING = [
    "Um, so the budget for the the harbour bridge is, you know, two million pounds.",
    *CHAT,
    "The council wants the harbour bridge to open before the spring festival.",
    "Steel cables for the bridge will come from the mill in Leeds.",
    *CHAT,
    "The library roof leaks whenever the autumn storms arrive.",
    "Slate tiles for the library roof would cost nine thousand.",
    *CHAT,
    "The harbour bridge budget needs the approval of the council.",
]


def write(folder, sentences, name="meeting"):
    rows, time = [], 0.0
    for number, sentence in enumerate(sentences):
        for word in sentence.split():
            rows.append((name, "AB"[number % 2], time, time + 0.25, word))
            time += 0.25
        time += 0.5
    path = folder / f"{name}.csv"
    pl.DataFrame(rows, ["conversation", "speaker", "start", "end", "word"], orient="row").write_csv(path)
    return path


def sentences_in(path):
    corpus = cesura.read(path)
    return sentences_of(shown_tokens(corpus, word_views(corpus), clean=True), Analyser("en"))


@pytest.mark.parametrize("method", ["salience", "kl"])
def test_it_picks_the_subject_within_the_budget_with_speakers_and_times(tmp_path, method):
    path = write(tmp_path, MEETING)
    words = cesura.read(path).words
    for budget in (12, 25, 40):
        summary = cesura.summarize(path, budget, method=method)
        text = " ".join(summary["text"])
        assert budget - 11 < len(text.split()) <= budget
        assert "bridge" in text
        assert "see me" not in text
        assert summary["start"].is_sorted()
        for speaker, start, end, sentence in summary.select("speaker", "start", "end", "text").rows():
            said = words.filter(pl.col("start") >= start, pl.col("end") <= end, speaker=speaker)["word"]
            remaining = iter(said)
            assert all(word.strip(".,?").lower() in remaining for word in sentence.split())


@pytest.mark.parametrize(
    ("said", "quoted"),
    [
        ("Um, so the the price is, you know, far too hi- high.", "The price is, far too high."),
        ("Okay, we could, we could paint the fence, uh.", "We could paint the fence."),
        ("Do you know the code is five five five 2 2 today?", None),
        ("So many boats had had engines fitted in Bora Bora.", None),
        ("Well water is not very very safe here.", None),
        ("No, I mean the green door.", None),
        ("iPhones cost more than tablets.", None),
    ],
)
def test_cleaning_takes_out_disfluencies_and_leaves_the_meaning(tmp_path, said, quoted):
    assert cesura.summarize(write(tmp_path, [said]))["text"].to_list() == [quoted or said]


def test_the_transcripts_own_labels_decide(tmp_path):
    (tmp_path / "marked.txt").write_text("[ we sold, + we bought ] {F uh } the old flour mill / yeah /\n")
    texts = cesura.summarize(tmp_path / "marked.txt")["text"].to_list()
    assert texts == ["We bought the old flour mill."]


def test_bare_words_get_sentences_from_the_events_model(tmp_path):
    bare = [sentence.lower().replace(",", "").strip(".?") for sentence in MEETING]
    summary = cesura.summarize(write(tmp_path, bare), 40)
    assert summary.height > 1
    assert all(text[0].isupper() and text[-1] in ".?" for text in summary["text"])
    assert "bridge" in " ".join(summary["text"])


def test_a_query_turns_the_summary_and_leaves_out_other_recordings(tmp_path):
    paths = [write(tmp_path, MEETING), write(tmp_path, MEETING[:7], "other")]
    summary = cesura.summarize(paths, 20, query="Roofs")
    assert set(summary["conversation"]) == {"meeting"}
    assert summary["text"].str.contains("roof").to_list() == [True, True]
    for query, fault in ("zebras", "never mentions"), ("the", "common words"):
        with pytest.raises(cesura.CesuraError, match=fault):
            cesura.summarize(paths, query=query)


def test_each_recording_is_summarised_as_it_would_be_alone(tmp_path):
    paths = [write(tmp_path, MEETING), write(tmp_path, MEETING[7:], "other")]
    assert cesura.summarize(paths, 25).equals(pl.concat(cesura.summarize(path, 25) for path in paths))


def test_what_is_said_again_and_again_is_quoted_once(tmp_path):
    summary = cesura.summarize(write(tmp_path, MEETING * 3), 1000)
    assert summary["text"].is_unique().all()


def test_tiny_budgets_and_transcripts_with_little_in_them(tmp_path):
    (text,) = cesura.summarize(write(tmp_path, MEETING), 3)["text"]
    assert len(text.split()) == 3
    assert text.endswith("…")
    assert cesura.summarize(write(tmp_path, ["Yeah."]))["text"].to_list() == ["Yeah."]
    with pytest.raises(cesura.CesuraError, match="no words"):
        cesura.summarize(write(tmp_path, ["Um, uh."]))
    with pytest.raises(cesura.CesuraError, match="10,000"):
        cesura.summarize(tmp_path / "missing.csv", 10_001)


def test_other_languages_keep_their_words(tmp_path):
    german = write(tmp_path, ["Äh, die die Brücke bauen, kommen um acht Uhr."])
    (text,) = cesura.summarize(german, language="de")["text"]
    assert text == "Die die Brücke bauen, kommen um acht Uhr."
    chinese = ["大桥明年春天开通。", "大桥的预算是两百万。", "好的。", "图书馆的屋顶漏水。"]
    text = "".join(cesura.summarize(write(tmp_path, chinese), 17, language="zh")["text"])
    assert "大桥" in text
    assert len(text.replace("。", "")) <= 17


def test_the_kl_score_is_the_papers(tmp_path):
    sentences = sentences_in(write(tmp_path, MEETING))
    candidates, plain = np.flatnonzero(sentences.sizes > 8), Weights(0.7, relevance=0, non_relevance=0)
    divergence = Divergence(sentences, candidates, np.ones(len(sentences)), plain)
    divergence.take(1)
    counts = sentences.counts.toarray().astype(float)
    models = counts[candidates] + plain.mu / counts.shape[1]

    def kl(counts):
        p, q = counts[counts > 0] / counts.sum(), (models / models.sum(axis=1, keepdims=True))[:, counts > 0]
        return (p * np.log(p / q)).sum(axis=1)

    wanted = 0.7 * kl(counts.sum(axis=0)) - 0.3 * kl(counts[candidates[1]])
    assert np.ptp(divergence.scores() + wanted) < 1e-4 < np.ptp(wanted)


def test_gains_add_up_to_the_same_coverage_in_any_order(tmp_path):
    sentences, totals = sentences_in(write(tmp_path, MEETING)), []
    for order in np.random.default_rng(0).permuted(np.tile(np.arange(len(sentences)), (3, 1)), axis=1):
        coverage, total = salience.Coverage(sentences, np.ones(len(sentences)), salience.FITTED), 0
        first = coverage.gains()
        for sentence in order:
            total += coverage.gains()[sentence]
            coverage.take(sentence)
        assert (coverage.gains() < first).all()
        totals.append(total)
    assert totals == pytest.approx([totals[0]] * 3)


def test_every_feature_has_a_coefficient(tmp_path):
    sentences = sentences_in(write(tmp_path, MEETING))
    assert set(salience.sentence_features(sentences)) == set(salience.FITTED.sentences)
    assert {*salience.term_features(sentences, np.ones(len(sentences))), "mention"} == set(
        salience.FITTED.terms
    )


def test_the_command(tmp_path):
    path = write(tmp_path, ["=SUM(A1) is the formula for the harbour budget.", *MEETING])
    run = partial(printed, tmp_path, "summarize", path)
    summary = cesura.summarize(path)
    assert run().splitlines() == summary["text"].to_list()
    assert run("--times").startswith("[0:00:00] A: =SUM(A1) is")
    assert json.loads(run("--json"))["sentences"] == summary.to_dicts()
    run("-o", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["text"][0].startswith("'=SUM")
    run("-o", "each/{conversation}.txt")
    assert (tmp_path / "each" / f"{path.stem}.txt").read_text() == run()
    for output in (path, tmp_path / "out.pdf"):
        with pytest.raises(cesura.CesuraError):
            run("-o", output)


def test_rouge_agrees_with_a_worked_example():
    summary, reference = rouge_tokens("The cats sat; the cats ran."), rouge_tokens("the cat sat down")
    assert [rouge(summary, reference, order) for order in (1, 2)] == [60, 50]


def test_rouge_agrees_with_rouge_score():
    scorer = pytest.importorskip("rouge_score.rouge_scorer").RougeScorer(
        ["rouge1", "rouge2"], use_stemmer=True
    )
    summary, reference = " ".join(MEETING[:7]), " ".join(MEETING[6:])
    ours = [rouge(rouge_tokens(summary), rouge_tokens(reference), order) for order in (1, 2)]
    assert ours == pytest.approx([100 * each.fmeasure for each in scorer.score(reference, summary).values()])


def test_a_real_meeting_with_and_without_its_times(data):
    corpus = cesura.read(sorted((data / "ami" / "words").glob("ES2011b.*")))
    untimed = replace(
        corpus, tokens=corpus.tokens.with_columns(pl.lit(None, pl.Float64).alias(c) for c in ("start", "end"))
    )
    for each in (corpus, untimed):
        text = " ".join(cesura.summarize(each, 350)["text"])
        assert 340 <= len(text.split()) <= 350
        assert {"speech", "recognit", "locat"} <= set(rouge_tokens(text))
