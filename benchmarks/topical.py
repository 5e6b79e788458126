"""The cache, trigger, topic and relevance models: cuts, speed, rescoring, and the topic models' peers.

Trained models are kept in the work folder and reused; delete one to train it again.
"""

import json
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import cesura
from benchmarks import harness
from benchmarks.harness import best_cpu_time, best_time, data, table, work
from cesura.corpus.vocabulary import Vocabulary
from cesura.lm.protocol import Model
from cesura.lm.topical.passages import Training
from cesura.lm.topical.topics import Inferred
from cesura.metrics.perplexity import cut
from cesura.metrics.word_errors import bootstrap_p_value
from cesura.runtime.threads import jobs
from cesura.tasks.hypotheses import read_hypotheses
from cesura.topics.counts import Counts
from cesura.topics.latent import Topics, fit_topics

KINDS = {"cache": "cache", "triggers": "triggers", "plsa": "topics", "lda": "topics"}
KINDS |= dict.fromkeys(["rm", "prm", "trm", "tprm"], "relevance")
FORMS = {"default": [], "alone": ["--no-cache"], "linear": ["--no-cache", "--linear"]}
RESCORING = {  # training text, held-out text, dev lists and test lists
    "dstc2": (["nbest/dstc2/train.jsonl"], "nbest/dstc2/dev.jsonl", "dev", "test"),
    "librispeech": (
        ["librispeech/train-clean-5", "librispeech/dev-clean"],
        "librispeech/dev-other",
        "dev-other",
        "test-other",
    ),
}
PEER_TOPICS = 64


@cache
def switchboard(split: str) -> Path:
    if not (path := work(f"topical-switchboard-{split}")).exists():
        cesura.import_corpus(data(f"switchboard/{split}"), path)
    return path


def trained(name: str, method: str, *arguments: object) -> Path:
    if not (path := work(f"topical-{name}-{method}.cesura")).exists():
        choice = [] if KINDS[method] == method else ["--method", method]
        run = harness.cesura("train", KINDS[method], *choice, *arguments, "-o", path)
        path.with_suffix(".json").write_text(json.dumps(asdict(run)))
    return path


def on_switchboard(method: str, form: str = "default") -> Path:
    options = [option for option in FORMS[form] if (method, option) != ("cache", "--no-cache")]
    splits = switchboard("train"), "--dev", switchboard("dev")
    return trained(f"switchboard-{form}", method, *splits, "--vocab-size", 5000, *options)


def cpu_seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The least processor time of a call, on one thread."""
    with jobs(1), threadpool_limits(1):
        return best_cpu_time(call, repeats)


def cuts(form: str) -> None:
    test, rows = cesura.read(switchboard("test")), []
    cached = cesura.load(on_switchboard("cache", form)).score(test).given_a_word
    for method in KINDS:
        model = cesura.load(on_switchboard(method, form))
        result = cesura.evaluate(model, test)
        further = cut(model.score(test).given_a_word - cached, test.conversation_ids)
        shown = [(result["cut"], *result["cut_interval"]), (further.percent, *further.interval)]
        rows.append(
            [
                method,
                f"{result['word_perplexity']:.1f}",
                *("{:.1f}% ({:.1f} to {:.1f})".format(*each) for each in shown),
            ]
        )
    title = f"Switchboard test, {form}; the trigram has {result['reference_word_perplexity']:.1f}"
    table(title, ["Model", "Word perplexity", "Cut", "Against the cache"], rows)


def speed() -> None:
    test, rows = cesura.read(switchboard("test")), []
    for method in KINDS:
        path = on_switchboard(method)
        score = partial(cesura.load(path).score, test)
        training = json.loads(path.with_suffix(".json").read_text())["cpu"]
        command = min(harness.cesura("eval", path, switchboard("test")).cpu for _ in range(2))
        scoring = f"{1000 * cpu_seconds(score, 5):.0f}", f"{1000 * best_time(score):.0f}"
        rows.append(
            [method, f"{training:.1f}", *scoring, f"{command:.2f}", f"{path.stat().st_size / 1e6:.1f}"]
        )
    header = ["Model", "`train`, CPU s", "`score`, CPU ms", "`score`, wall ms", "`eval`, CPU s", "MB"]
    table(f"Speed on {len(test):,} words of Switchboard test", header, rows)

    rows, model, dev = [], cesura.load(on_switchboard("plsa")), cesura.read(switchboard("dev"))
    for passes in 2, 5, 10, 20:
        with patch.object(Inferred, "passes", passes):
            milliseconds = 1000 * cpu_seconds(partial(model.score, test), 3)
            rows.append([passes, f"{cesura.evaluate(model, dev)['cut']:.1f}%", f"{milliseconds:.0f}"])
    table(
        "PLSA by its passes of EM for each query", ["Passes", "Cut on dev", "`score` on test, CPU ms"], rows
    )


def rescoring(name: str) -> None:
    """Each model is trained on references, weighted on the dev lists, and then rescores the test lists."""
    texts, held_out, dev, test = RESCORING[name]
    train, held_out = cesura.read([data(text) for text in texts]), cesura.read(data(held_out))
    dev, test = (read_hypotheses(data(f"nbest/{name}/{split}.jsonl")) for split in (dev, test))
    size, trigram, rows = test.reference_sizes.sum(), cesura.train("ngram", train), []

    def errors_with(model: Model) -> tuple[np.ndarray, dict[str, float], float]:
        began = time.process_time()
        lists = cesura.rescore(test, [model], tune=dev)
        return lists.errors()[lists.bounds[:-1]], lists.tuning, time.process_time() - began

    plain, tuning, seconds = errors_with(trigram)
    first_pass = 100 * test.errors()[test.bounds[:-1]].sum() / size
    rows.append(["first pass", "", f"{tuning['first_pass_wer']:.2f}", f"{first_pass:.2f}", "", ""])
    rows.append(
        ["trigram", "", f"{tuning['wer']:.2f}", f"{100 * plain.sum() / size:.2f}", "", f"{seconds:.1f}"]
    )
    for method, kind in KINDS.items():
        model = cesura.train(kind, train, dev=held_out, method=method)
        errors, tuning, seconds = errors_with(model)
        figures = tuning["wer"], 100 * errors.sum() / size, bootstrap_p_value(errors - plain)
        dev_cut = f"{cesura.evaluate(model, held_out)['cut']:.1f}%"
        rows.append([method, dev_cut, *(f"{figure:.2f}" for figure in figures), f"{seconds:.1f}"])
    header = ["Model", "Cut on dev", "Dev WER", "Test WER", "p against the trigram", "CPU s"]
    table(f"Rescoring {name}, with {len(train):,} words of training text", header, rows)


@cache
def documents() -> tuple[Counts, Counts]:
    train, test = cesura.read(switchboard("train")), cesura.read(switchboard("test"))
    vocabulary = Vocabulary.most_frequent(train, 5000)
    return Training(train, vocabulary).passages(400).counts, Training(test, vocabulary).passages(400).counts


def completion_perplexity(terms: np.ndarray) -> float:
    """Of half of each test passage, with topics inferred from the other half, in one way for every tool."""
    seen = documents()[1].copy()
    seen.data = np.random.default_rng(0).binomial(seen.data.astype(int), 0.5).astype(np.float32)
    hidden, terms = (
        (documents()[1] - seen).tocoo(),
        np.ascontiguousarray(terms / terms.sum(axis=0), np.float32),
    )
    shares = Topics("plsa", terms, 0.5).fold_in(seen, 40)
    return float(
        np.exp(-np.average(np.log(np.vecdot(shares[hidden.row], terms[hidden.col])), weights=hidden.data))
    )


def fitted(fit: Callable[[], np.ndarray]) -> tuple[float, float]:
    """Held-out perplexity, and processor seconds."""
    results = []
    seconds = cpu_seconds(lambda: results.append(fit()))
    return completion_perplexity(results[0]), seconds


def race(method: str, peers: dict[str, Callable[[], np.ndarray]]) -> None:
    """Each peer against the fewest of our passes that do at least as well."""
    counts, rows = documents()[0], []
    fit_topics(counts[:9], 2, method, passes=2)  # Load the kernels.
    ours = {
        passes: fitted(lambda passes=passes: fit_topics(counts, PEER_TOPICS, method, passes=passes)[0].terms)
        for passes in (10, 20, 30, 50, 100)
    }
    for name, fit in peers.items():
        perplexity, seconds = fitted(fit)
        passes = next((passes for passes, (own, _) in ours.items() if own <= perplexity), max(ours))
        own, own_seconds = ours[passes]
        figures = perplexity, seconds, own, own_seconds, seconds / own_seconds
        rows.append([name, passes, *(f"{figure:.{2 if figure < 3 else 1}f}" for figure in figures)])
    header = [
        "Peer",
        "Our passes",
        "Its perplexity",
        "Its CPU s",
        "Our perplexity",
        "Our CPU s",
        "Times faster",
    ]
    table(f"Fitting {PEER_TOPICS} {method.upper()} topics to {counts.shape[0]:,} passages", header, rows)


def against_tomotopy() -> None:
    import tomotopy

    counts = documents()[0]
    texts = [np.repeat(row.indices, row.data.astype(int)).astype(str).tolist() for row in counts]

    def fit(sweeps: int) -> np.ndarray:
        model = tomotopy.LDAModel(k=PEER_TOPICS, seed=1)
        for text in texts:
            model.add_doc(text)
        model.train(sweeps, workers=1)
        terms = np.full((counts.shape[1], PEER_TOPICS), 1e-7)
        found = [model.get_topic_word_dist(topic) for topic in range(PEER_TOPICS)]
        terms[[int(word) for word in model.used_vocabs]] = np.transpose(found)
        return terms

    race("lda", {f"tomotopy, {sweeps} sweeps": partial(fit, sweeps) for sweeps in (50, 100, 300)})


def against_scikit_learn() -> None:
    from sklearn.decomposition import NMF, LatentDirichletAllocation

    counts = documents()[0]
    lda = LatentDirichletAllocation(PEER_TOPICS, doc_topic_prior=0.5, topic_word_prior=0.03, random_state=0)
    race("lda", {"scikit-learn LDA, 10 passes": lambda: lda.fit(counts).components_.T})

    def plsa() -> np.ndarray:
        """NMF under the KL divergence is PLSA. Its terms get the smoothing that ours have."""
        nmf = NMF(PEER_TOPICS, init="random", solver="mu", beta_loss=1, max_iter=80, random_state=0)
        sizes = nmf.fit_transform(counts).sum(axis=0)
        return nmf.components_.T * sizes + 0.01

    race("plsa", {"scikit-learn NMF, 80 passes": plsa})


PARTS = {form: partial(cuts, form) for form in FORMS} | {
    "speed": speed,
    **{name: partial(rescoring, name) for name in RESCORING},
    "tomotopy": against_tomotopy,
    "scikit-learn": against_scikit_learn,
}
