"""Summaries on AMI (fitting, ablations on dev, the test figures, queries, speed), and the browser."""

import sys
import time
from dataclasses import replace

import numpy as np

import cesura
from benchmarks import browser, harness
from benchmarks.ami_summaries import meetings, share_inside
from benchmarks.harness import data, table
from benchmarks.summary_peers import SUMY, sumy
from cesura.metrics.rouge import rouge, rouge_tokens
from cesura.retrieval.analyser import analyser_for
from cesura.retrieval.summaries import salience
from cesura.retrieval.summaries.choose import KL, choose
from cesura.retrieval.summaries.divergence import Weights, query_focus
from cesura.retrieval.summaries.sentences import classified
from cesura.runtime import ragged

WORDS = 350
_MOST_MENTIONS = 40
_HEADER = ["ROUGE-1", "ROUGE-2", "Other series: ROUGE-1", "ROUGE-2", "In the annotators' extract, %"]


def _logistic(parts):
    """Each part has features and targets, which may be shares."""
    from sklearn.linear_model import LogisticRegression

    features = np.vstack([np.column_stack(list(features.values())) for features, _ in parts])
    targets = np.concatenate([targets for _, targets in parts]) >= 0.5
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky").fit(features, targets)
    return dict(zip(parts[0][0], model.coef_[0].round(2).tolist(), strict=True))


def _by_mention(features, ids, in_abstract):
    """A row for the first mention of each item, for its second, and so on."""
    counts = np.minimum(np.bincount(ids), _MOST_MENTIONS)
    items = ragged.owners_of(counts)
    mention = ragged.runs(np.ones_like(counts), counts)
    rows = {name: values[items] for name, values in features.items()} | {"mention": np.log(mention)}
    return rows, in_abstract[items] >= mention


def _abstract_counts(meeting, pairs):
    """How often the abstract has each of the meeting's terms, and each of its pairs."""
    sentences, analyser = meeting.sentences, analyser_for("en")
    size = len(sentences.terms) + 1
    numbers = {
        key: id for id, key in enumerate(zip(sentences.terms, sentences.classes.tolist(), strict=True))
    }
    words = [word.strip(".,;:()\"'?").lower() for word in meeting.abstract.split()]
    ids = np.array([numbers.get(key, size - 1) for word in words for key in classified(word, analyser)])
    written, wanted = np.sort(ids[:-1] * size + ids[1:]), pairs.first * size + pairs.second
    return np.bincount(ids, minlength=size), written.searchsorted(wanted, "right") - written.searchsorted(
        wanted
    )


def fit():
    """Prints `salience.FITTED`, from the train split."""
    train, terms, pairs, picks, kept = meetings("train"), [], [], [], []
    for meeting in train:
        sentences = meeting.sentences
        focus, own_pairs = np.ones(len(sentences)), salience.pairs_of(sentences)
        features, counts = salience.term_features(sentences, focus), _abstract_counts(meeting, own_pairs)
        terms.append(_by_mention(features, sentences.ids, counts[0]))
        kept.append((sentences, own_pairs, focus, features, counts[1]))
        if meeting.extract:
            long = sentences.sizes >= 6
            features = {name: values[long] for name, values in salience.sentence_features(sentences).items()}
            picks.append((features, share_inside(sentences.table, meeting.extract)[long]))
    fitted = _logistic(terms)
    for sentences, own_pairs, focus, features, counts in kept:
        odds = salience.log_odds(features, fitted)
        features = salience.pair_features(sentences, own_pairs, focus, features, odds)
        pairs.append(_by_mention(features, own_pairs.ids, counts))
    print(f"Coefficients(terms={fitted}, pairs={_logistic(pairs)}, sentences={_logistic(picks)})")


def _scores(split, pick):
    """A row for each meeting. The other series' references are those of the same stage, a to d."""
    rows = []
    for meeting in meetings(split):
        chosen = pick(meeting)
        tokens = rouge_tokens(" ".join(chosen["text"]))
        others = [m for m in meetings(split) if m is not meeting and m.name[-1] == meeting.name[-1]]
        own = [rouge(tokens, meeting.reference, order) for order in (1, 2)]
        other = [np.mean([rouge(tokens, m.reference, order) for m in others]) for order in (1, 2)]
        sizes = chosen["text"].str.count_matches(r"\S+").to_numpy()
        picked = (
            np.average(share_inside(chosen, meeting.extract), weights=sizes) if meeting.extract else np.nan
        )
        rows.append([*own, *other, 100 * picked])
    return np.array(rows)


def _row(name, scores):
    return [name, *(f"{value:.1f}" for value in np.nanmean(scores, axis=0))]


def _choosing(**options):
    return lambda meeting: choose(meeting.sentences, WORDS, **options)


def _longest(meeting):
    table = meeting.sentences.table.sort("size", descending=True, maintain_order=True)
    return table.filter(table["size"].cum_sum() <= WORDS)


def dev():
    fitted = salience.FITTED
    systems = {
        "KL, plain sentence models": _choosing(method=KL, weights=Weights(relevance=0, non_relevance=0)),
        "KL with relevance models": _choosing(method=KL, weights=Weights(non_relevance=0)),
        "KL with relevance and non-relevance models": _choosing(method=KL),
        "KL with the salience of terms and pairs": _choosing(fitted=replace(fitted, sentence_weight=0)),
        "and of sentences: the default": _choosing(),
    }
    table(
        "Ablations",
        ["AMI dev", *_HEADER],
        [_row(name, _scores("dev", pick)) for name, pick in systems.items()],
    )


def _bare(corpus):
    """As a recogniser that does not punctuate would give it, but with no errors."""
    tokens = corpus.tokens.with_columns(text="word", event=corpus.tokens["event"].clear(corpus.tokens.height))
    tokens = tokens.with_columns(corpus.tokens["disfluent"].clear(tokens.height))
    return replace(corpus, tokens=tokens)


def ami():
    summaries = {meeting.name: cesura.summarize(meeting.corpus, WORDS) for meeting in meetings("test")}
    default = _scores("test", lambda meeting: summaries[meeting.name])
    rows = [
        _row("The longest sentences", _scores("test", _longest)),
        _row("`--method kl`", _scores("test", lambda m: cesura.summarize(m.corpus, WORDS, method=KL))),
        _row("The default", default),
        _row(
            "The default, on bare words", _scores("test", lambda m: cesura.summarize(_bare(m.corpus), WORDS))
        ),
    ]
    table(f"{WORDS} words", ["AMI test", *_HEADER], rows)
    leads = default[:, :2] - default[:, 2:4]
    means = leads[np.random.default_rng(0).integers(len(leads), size=(5000, len(leads)))].mean(axis=1)
    rows = [
        [f"ROUGE-{n + 1}", f"{lead.mean():.1f}", "{:.1f} to {:.1f}".format(*interval), (lead > 0).sum()]
        for n, (lead, interval) in enumerate(
            zip(leads.T, np.percentile(means, [2.5, 97.5], axis=0).T, strict=True)
        )
    ]
    table(
        "Own reference less the other series'",
        ["", "Lead", "95% interval", f"Meetings of {len(leads)}"],
        rows,
    )
    try:
        from rouge_score.rouge_scorer import RougeScorer
    except ImportError:
        print("rouge-score is not installed", file=sys.stderr)
        return
    scorer = RougeScorer(["rouge1", "rouge2"], use_stemmer=True)
    scores = [
        scorer.score(m.abstract, " ".join(summaries[m.name]["text"])).values() for m in meetings("test")
    ]
    peer = np.array([[100 * each.fmeasure for each in pair] for pair in scores])
    table("The same summaries, by rouge-score", ["", *_HEADER[:2]], [_row("The default", peer)])


def peers():
    """Cleaning is done first, and is not timed."""
    rows, _ = [], [meeting.sentences for meeting in meetings("test")]
    for name, pick in (
        {f"sumy, {name}": sumy(name, WORDS) for name in SUMY} | {"Cesura": _choosing()}
    ).items():
        began = time.process_time()
        chosen = {meeting.name: pick(meeting) for meeting in meetings("test")}
        seconds = (time.process_time() - began) / len(chosen)
        scores = _scores("test", lambda meeting, chosen=chosen: chosen[meeting.name])
        rows.append([*_row(name, scores[:, :2]), f"{seconds:.3f}"])
    table("From the same cleaned sentences", ["AMI test", *_HEADER[:2], "CPU seconds a meeting"], rows)


def query_scores(split):
    """With a topic's description as the query: the share of a 100-word summary that lies in the topic."""
    rows = []
    for meeting in meetings(split):
        sentences = meeting.sentences
        general = choose(sentences, 100)
        for description, spans in meeting.topics.items():
            focus = query_focus(sentences, description, analyser_for("en"))
            summaries = general, general if focus is None else choose(sentences, 100, focus)
            rows.append([100 * np.average(share_inside(s, spans), weights=s["size"]) for s in summaries])
    return np.array(rows)


def query():
    scores = query_scores("test")
    table("Queries", ["AMI test", "No query", "`--query`"], [_row(f"{len(scores)} topics", scores)])


def speed():
    by_size = sorted(meetings("test"), key=lambda meeting: len(meeting.corpus))
    bare, rows = harness.work("bare-meeting.ctm"), []
    cesura.export(_bare(by_size[10].corpus), bare)
    for label, meeting in (("Median", by_size[10]), ("Longest", by_size[-1]), ("Median, bare", by_size[10])):
        files = [bare] if "bare" in label else sorted((data("ami") / "words").glob(f"{meeting.name}.*"))
        runs = [harness.cesura("summarize", *files, "--words", WORDS) for _ in range(3)]
        inside = harness.best_time(lambda files=files: cesura.summarize(files, WORDS))
        wall, cpu = (min(getattr(run, key) for run in runs) for key in ("wall", "cpu"))
        rows.append([label, f"{len(meeting.corpus):,}", *(f"{value:.2f}" for value in (wall, cpu, inside))])
    table("Seconds for a meeting", ["AMI test", "Words", "Command", "Its CPU", "Python call"], rows)


PARTS = {
    "fit": fit,
    "dev": dev,
    "ami": ami,
    "peers": peers,
    "query": query,
    "speed": speed,
    "search": browser.search,
    "long": browser.long_recording,
}
