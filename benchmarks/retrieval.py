"""Search: mean average precision, term detection, and speed against bm25s."""

import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np

import cesura
from benchmarks import harness
from benchmarks.harness import best_times, table, work
from benchmarks.retrieval_sets import (
    COLLECTIONS,
    Collection,
    bm25s_tokens,
    constructed_documents,
    thousand_hours,
)
from benchmarks.retrieval_terms import dstc2, earnings
from cesura.formats.documents import read_documents
from cesura.runtime.threads import job_count

MODELS = {
    "Unigram": {"ranking": "kl"},
    "LDA": {"ranking": "lda"},
    "PLSA": {"ranking": "plsa"},
    **{name.upper(): {"ranking": "kl", "feedback": name} for name in ("rm", "rm+nr", "trm", "trm+nr")},
}
COLUMNS = [(name, "test") for name in COLLECTIONS] + [("CACM", "all")]
SEARCHES = {
    "Words": [
        "capital punishment",
        "recycling plastic bottles in the neighborhood",
        "people think",
        "Gorbachov",
    ],
    "Quoted": ['"social security"', '"Gorbachov"', '"you know"', '"the"'],
    "Both": ['"credit card" interest rates', '"a lot of" money for schools'],
}


def _map(collection, index, split, **options):
    run = cesura.search(index, queries=collection.queries(split), **options)
    return collection.precisions(run, split)


def defaults():
    systems = {
        "Words only": (False, {}),
        "Sub-words, `--no-proximity`": (True, {"proximity": False}),
        "Default": (True, {}),
        "`--expand`": (True, {"expand": True}),
    }
    columns = []
    for name, split in COLUMNS:
        collection = Collection(name)
        indexes = {subwords: collection.index(subwords) for subwords in (False, True)}
        peer = collection.precisions(collection.bm25s_run(split), split)
        own = {
            key: _map(collection, indexes[sub], split, **options) for key, (sub, options) in systems.items()
        }
        gain = own["Default"] - peer
        margin = f"{gain.mean():+.3f} ± {1.96 * gain.std(ddof=1) / len(gain) ** 0.5:.3f}"
        columns.append([*(f"{each.mean():.3f}" for each in (peer, *own.values())), margin])
    names = ["bm25s, with stems", *systems, "Default less bm25s, with 95% interval"]
    table("MAP", ["", *map(", ".join, COLUMNS)], list(zip(names, *columns, strict=True)))


def models():
    columns = []
    for name, split in COLUMNS:
        collection = Collection(name)
        index = collection.index(subwords=False)
        columns.append([f"{_map(collection, index, split, **each).mean():.3f}" for each in MODELS.values()])
    table("MAP on words alone", ["Model", *map(", ".join, COLUMNS)], list(zip(MODELS, *columns, strict=True)))


def _fresh(name):
    shutil.rmtree(work(name), ignore_errors=True)
    return work(name)


def indexing():
    import bm25s

    path, peer = constructed_documents(), Path(__file__).with_name("bm25s_peer.py")
    commands = {
        "bm25s, whole process": lambda: harness.process(sys.executable, peer, path, _fresh("bm25s")),
        "`index --no-subwords`": lambda: harness.cesura(
            "index", path, "-o", _fresh("words"), "--no-subwords"
        ),
        "`index`": lambda: harness.cesura("index", path, "-o", _fresh("subwords")),
    }
    rows = []
    for name, command in commands.items():
        run = min((command() for _ in range(2)), key=lambda run: run.wall)
        rows.append([name, f"{run.wall:.2f}", f"{run.cpu:.2f}", f"{run.megabytes:.0f}"])
    texts = read_documents(path, None)[1]
    calls = {
        "bm25s, texts in memory, not saved": lambda: bm25s.BM25().index(
            bm25s_tokens(texts), show_progress=False
        ),
        "`cesura.index(subwords=False)`, file to folder": lambda: cesura.index(
            path, _fresh("words"), subwords=False
        ),
    }
    rows += ([name, *(f"{each:.2f}" for each in best_times(call, 2)), ""] for name, call in calls.items())
    table("Indexing 50,000 documents", ["", "Seconds", "CPU seconds", "Peak MB"], rows)


def queries():
    import bm25s

    path, asked = constructed_documents(), Collection("Spoken-SQuAD, 23%").queries("all")
    asked = {name: text.replace('"', "") for name, text in asked.items()}  # bm25s has no phrases.
    peer = bm25s.BM25(backend="numba")
    peer.index(bm25s_tokens(read_documents(path, None)[1]), show_progress=False)
    for name in ("words", "subwords"):
        cesura.index(path, work(name), subwords=name == "subwords")
    searches = {
        "bm25s, Numba": lambda limit: peer.retrieve(
            bm25s_tokens(list(asked.values())), k=limit, n_threads=job_count(), show_progress=False
        ),
        "Words only": partial(cesura.search, cesura.Index(work("words")), queries=asked),
        "Default": partial(cesura.search, cesura.Index(work("subwords")), queries=asked),
    }
    rows = []
    for name, search in searches.items():
        times = [
            best_times(partial(search, limit=limit), 1 if name == "Default" else 3) for limit in (10, 1000)
        ]
        rows.append([name, *(f"{len(asked) / each:,.0f}" for each in np.ravel(times))])
    header = ["", "Top 10, a second", "a CPU second", "Top 1,000, a second", "a CPU second"]
    table(f"{len(asked):,} queries on 50,000 documents, from their text", header, rows)


def latency():
    folder = thousand_hours()
    index, rows = cesura.Index(folder), []
    searches = [(name, texts, {}) for name, texts in SEARCHES.items()]
    for name, texts, options in [*searches, ("Words, `--expand`", SEARCHES["Words"], {"expand": True})]:
        times = np.array(
            [best_times(partial(cesura.search, index, text, limit=10, **options)) for text in texts]
        )
        rows.append([name, *(f"{1000 * each:.0f}" for each in (np.median(times[:, 0]), *times.max(axis=0)))])
    run = harness.cesura("search", folder, SEARCHES["Words"][0])
    rows.append(["The whole command", "", f"{1000 * run.wall:.0f}", f"{1000 * run.cpu:.0f}"])
    size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    hours, words = index.recordings["duration"].sum() / 3600, index.recordings["words"].sum()
    title = f"Ten hits in {hours:,.0f} hours: {words:,} words, {size:,.0f} MB"
    table(title, ["Query", "Median ms", "Slowest ms", "Slowest, CPU ms"], rows)


PARTS = {
    "defaults": defaults,
    "models": models,
    "earnings": earnings,
    "dstc2": dstc2,
    "indexing": indexing,
    "queries": queries,
    "latency": latency,
}
