"""Hidden events: the bundled model on AMI and Earnings-21, EM, the language model, and speed."""

import time
from functools import cache

import numpy as np
import polars as pl

import cesura
from benchmarks import harness
from benchmarks.earnings import reference_words, sentence_ends
from benchmarks.harness import data, table, work
from cesura.corpus.build import build_corpus
from cesura.lm.events.detector import logit
from cesura.lm.events.labels import gold
from cesura.metrics.detection import Detection, best_threshold
from cesura.tasks.events import event_scores

_METHODS = {
    "words": "words alone: the hidden-event n-gram",
    "tree": "prosody alone: CART",
    "boosted": "prosody alone: boosted trees",
    "paper": "the paper's combination: n-gram and CART",
    "hidden": "n-gram and boosted trees",
    "tagger": "the tagger",
    "combined": "the default: tagger, n-gram and boosted trees",
}


@cache
def _ami(split):
    return cesura.read(data("ami") / f"{split}.txt")


def _bare(corpus, columns=("speaker", "start", "end")):
    """The words alone, with no punctuation, case or segments; and the labels, in their new order."""
    words = corpus.words.select("conversation", *columns, text="word").with_row_index("row")
    # The confidence carries each word's row through the sorting.
    bare = build_corpus(words.with_columns(confidence=pl.col("row").cast(pl.Float32)))
    labels = gold(corpus, cesura.load("en-events").events)
    return bare, labels[bare.words["confidence"].cast(pl.UInt32)]


def _counts(said, wanted):
    known = wanted.is_not_null().to_numpy()
    return Detection.of(np.asarray(said, bool)[known], wanted.drop_nulls().to_numpy())


def _cells(counts):
    return [f"{counts.summary()[key] or 0:.1f}" for key in ("precision", "recall", "f1")]


def _pauses(corpus):
    gap = pl.col("start").shift(-1).over("conversation", "speaker") - pl.col("end")
    return corpus.words.select(gap.round(3).fill_null(1e3)).to_series().to_numpy()


def ami():
    model, (corpus, labels) = cesura.load("en-events"), _bare(_ami("test"))
    pauses, wanted = _pauses(corpus), labels["sentence"]
    by_pause = _counts(pauses >= best_threshold(pauses, wanted.to_numpy()), wanted)
    rows = [["the best pause threshold, chosen on test", *_cells(by_pause), "", "", ""]]
    hearing = model.hear(corpus)
    for method, title in _METHODS.items():
        found = {name: hearing.streams.by_position(p) for name, p in hearing.posteriors(method).items()}
        counts = {
            name: _counts(model.decisions(corpus, name, found[name], method), labels[name])
            for name in labels.columns
            if name in found
        }
        rows.append([f"`{method}`, {title}", *_cells(counts["sentence"]), *_cells(counts["reparandum"])])
    viterbi = _counts(np.array(model.likeliest_events(corpus)) == "sentence", wanted)
    rows.insert(-2, ["the same, by Viterbi", *_cells(viterbi), "", "", ""])
    header = ["AMI test", "Sentence P", "R", "F1", "Reparandum P", "R", "F1"]
    table("Methods", header, rows)
    rows = [[name, f"{each.wanted:,}", *_cells(each)] for name, each in counts.items()]
    table("The default, by event", ["AMI test", "Count", "P", "R", "F1"], rows)


def inputs():
    rows = []
    for title, columns in {
        "speakers and times": ("speaker", "start", "end"),
        "speakers, no times": ("speaker",),
        "times, no speakers: overlapping words interleave": ("start", "end"),
        "neither": (),
    }.items():
        corpus, labels = _bare(_ami("test"), columns)
        words = cesura.annotate(corpus)
        pairs = ("sentence_end", "sentence"), ("disfluent", "reparandum")
        rows.append([title, *(_cells(_counts(words[said], labels[name]))[2] for said, name in pairs)])
    table("`annotate` with less to go on", ["AMI test", "Sentence F1", "Reparandum F1"], rows)


def _earnings_split(names, alignment):
    """Pauses, the default's posteriors and decisions, the true ends, and how many the references hold."""
    parts, total = [], 0
    for name in names:
        corpus, reference = _call(name), data("earnings21") / "references" / f"{name}.nlp"
        if alignment is not None:
            ends, count = sentence_ends(corpus.words["word"].to_list(), reference, **alignment)
            words = _annotated_call(name)
        else:
            corpus, ends = reference_words(corpus, reference)
            words, count = cesura.annotate(corpus), ends.sum()
        parts.append(words.select("p_sentence_end", "sentence_end", pause=_pauses(corpus), wanted=ends))
        total += count
    return pl.concat(parts), int(total)


@cache
def _call(name):
    return cesura.read(data("earnings21") / "ctm" / f"{name}.ctm")


@cache
def _annotated_call(name):
    return cesura.annotate(_call(name))


def earnings():
    names, rows = sorted(path.stem for path in (data("earnings21") / "ctm").glob("*.ctm")), []
    for title, alignment in (
        ("as recognised, aligned by letter, numerals spelled out", {"spoken": True}),
        ("as recognised, aligned by letter", {}),
        ("as recognised, aligned by word", {"by_letter": False}),
        ("the references' words on the recogniser's times", None),
    ):
        (dev, _), (test, total) = (_earnings_split(part, alignment) for part in (names[:4], names[4:]))
        wanted, pauses = test["wanted"].to_numpy(), test["pause"].to_numpy()
        tuned = best_threshold(dev["p_sentence_end"].to_numpy().round(2), dev["wanted"].to_numpy())
        rivals = (
            pauses >= best_threshold(pauses, wanted),
            test["sentence_end"] == 1,
            test["p_sentence_end"] >= tuned,
        )
        counts = (Detection.of(np.asarray(said), wanted) for said in rivals)
        rows.append([title, *(f"{Detection(each.right, each.found, total).f1:.1f}" for each in counts)])
    header = ["Sentence F1, 8 test calls", "Best pause threshold", "`annotate`", "Threshold tuned on dev"]
    table("Earnings-21", header, rows)


def ceiling():
    """What labels from the same recogniser and kind of call would add. Each dev call is held out in turn."""
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
    from sklearn.preprocessing import OneHotEncoder, scale

    names = sorted(path.stem for path in (data("earnings21") / "ctm").glob("*.ctm"))[:4]
    dev, total = _earnings_split(names, {"spoken": True})
    words = pl.concat(_annotated_call(name) for name in names)
    wanted, pauses, logs = dev["wanted"].to_numpy(), dev["pause"].to_numpy(), dev["pause"].clip(0, 5) / 0.1
    lengths = (words["end"] - words["start"] + 0.02).log()
    numbers = [logit(dev["p_sentence_end"].to_numpy()), pauses.clip(0, 0.8), lengths, np.roll(lengths, -1)]
    numbers += [np.roll(logs.log1p(), shift) for shift in (-1, 0, 1)]
    around = np.column_stack([np.roll(words["word"].to_numpy(), shift) for shift in (0, -1, -2)])
    cues = sparse.hstack([scale(np.column_stack(numbers)), 0.7 * OneHotEncoder().fit_transform(around)])
    folds = LeaveOneGroupOut().split(wanted, groups=words["conversation"])
    taught = cross_val_predict(
        LogisticRegression(max_iter=300), cues.tocsr(), wanted, cv=folds, method="decision_function"
    )
    rivals = pauses, dev["p_sentence_end"].to_numpy(), taught
    counts = (Detection.of(scores >= best_threshold(scores, wanted), wanted) for scores in rivals)
    header = ["Pauses", "`annotate`", "With a classifier trained on the other calls"]
    cells = [f"{Detection(each.right, each.found, total).f1:.1f}" for each in counts]
    table("Sentence F1 on the dev calls, each at its best threshold", header, [cells])


def em():
    """A few meetings keep their labels, and more lose theirs."""
    train, dev, test = _ami("train"), _ami("dev"), _ami("test")
    whole = train.words.filter(pl.col("event").is_not_null())["conversation"].unique(maintain_order=True)
    few, others = train.select(whole[:4]), train.select(whole[4:])
    dev, rows = dev.select(dev.conversations[:6]), []
    for title, corpus, unlabelled in (
        ("4 labelled meetings", few, None),
        ("and 24 unlabelled, by EM", few, others),
        ("all 28 labelled", train.select(whole), None),
    ):
        model = cesura.train("events", corpus, dev=dev, unlabelled=unlabelled, epochs=0, no_disguise=True)
        rows.append(
            [title, *(f"{event_scores(model, test, m)['sentence']['f1']:.1f}" for m in ("words", "hidden"))]
        )
    table("EM", ["Sentence F1 on AMI test", "`words`", "`hidden`"], rows)


def language():
    train, dev, test = _ami("train"), _ami("dev"), _ami("test")
    model = cesura.train("events", train, dev=dev, vocab_size=5_000, epochs=0, no_disguise=True)
    deaf, rows = model.without_prosody(), []
    for title, each in {
        "Kneser-Ney trigram": deaf.reference,
        "events summed out, words alone (causal)": deaf,
        "the two, mixed on dev (causal)": cesura.mix([deaf, deaf.reference], dev=dev),
        "events summed out, with prosody (hears the word)": model,
    }.items():
        rows.append([title, f"{np.exp(-each.score(test).given_a_word.mean()):.2f}"])
    table("As a language model", ["AMI test, 5,000 words", "Word perplexity"], rows)


def _cpu(call):
    began = time.process_time()
    call()
    return time.process_time() - began


def speed():
    model, call = cesura.load("en-events"), _call("4341191").words.select("start", "end", word="text")
    hour, path = call.filter(pl.col("end") < 3600), work("events-hour.csv")
    hour.write_csv(path)
    runs = [harness.cesura("annotate", path, "-o", work("events-hour.srt")) for _ in range(3)]
    best, rows = min(runs, key=lambda run: run.wall), []
    cells = [f"{hour.height:,}", f"{best.wall:.2f}", f"{best.cpu:.2f}", f"{best.megabytes:.0f}"]
    table("An hour to SRT, as a whole process", ["Words", "Wall s", "CPU s", "MB"], [cells])

    def repeated(size):
        shift = pl.int_range(pl.len()) // call.height * (call["end"].max() + 1)
        words = pl.concat([call] * (size // call.height + 1))[:size]
        return build_corpus(words.select(pl.col("start", "end") + shift, text="word"))

    with cesura.jobs(1):
        cesura.annotate(repeated(1_000), model=model)
        for size in 10_000, 100_000, 1_000_000:
            corpus = repeated(size)
            hearing = model.hear(corpus)
            calls = (
                lambda hearing=hearing: hearing.posteriors("words"),
                lambda hearing=hearing: hearing.posteriors("paper"),
                lambda corpus=corpus: cesura.annotate(corpus, model=model),
            )
            rows.append([f"{size:,}", *(f"{round(size / _cpu(each), -3):,.0f}" for each in calls)])
    header = ["Words in one stream", "Forward-backward", "With cues and CART", "All of `annotate`"]
    table("Words a CPU second", header, rows)


PARTS = {
    "ami": ami,
    "inputs": inputs,
    "earnings": earnings,
    "ceiling": ceiling,
    "em": em,
    "language": language,
    "speed": speed,
}
