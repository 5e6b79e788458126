"""The retrieval collections, with their splits, and a larger constructed one."""

import json
from functools import cache

import numpy as np
import polars as pl

import cesura
from benchmarks.harness import data, work
from cesura.formats.documents import read_documents
from cesura.formats.trec import read_queries
from cesura.metrics.ranking import average_precisions

COLLECTIONS = {
    "Spoken-SQuAD, 23%": "spoken-squad/documents-wer23.jsonl",
    "Spoken-SQuAD, 44%": "spoken-squad/documents-wer44.jsonl",
    "CACM": "cacm/documents.jsonl",
}


def bm25s_tokens(texts):
    import bm25s
    from Stemmer import Stemmer

    return bm25s.tokenize(texts, stopwords="en", stemmer=Stemmer("english"), show_progress=False)


class Collection:
    def __init__(self, name):
        self.path = data(f"retrieval/{COLLECTIONS[name]}")
        self.names, self.texts = read_documents(self.path, None)
        rows = [line.split() for line in self.path.with_name("qrels").read_text().splitlines()]
        table = pl.DataFrame([(row[0], row[2]) for row in rows], ["query", "recording"], orient="row")
        number = pl.col("recording").str.extract(r"(\d+)")
        if name == "CACM":  # Its judgements leave out the zeros that pad an id.
            table = table.with_columns(recording="CACM-" + number.str.zfill(4))
        dev = pl.col("query").cast(int) % 2 == 1 if name == "CACM" else number.cast(int) % 4 == 0
        self.relevant = {"dev": table.filter(dev), "test": table.filter(~dev), "all": table}

    def queries(self, split):
        judged = set(self.relevant[split]["query"])
        every = read_queries(self.path.with_name("queries.tsv"))
        return {name: text for name, text in every.items() if name in judged}

    def index(self, subwords=True):
        folder = work(f"index-{self.path.parent.name}-{self.path.stem}-{'subwords' if subwords else 'words'}")
        cesura.index(self.path, folder, subwords=subwords)
        return cesura.Index(folder)

    def precisions(self, run, split):
        return average_precisions(run, self.relevant[split])["ap"].to_numpy()

    def bm25s_run(self, split):
        import bm25s

        peer, queries = bm25s.BM25(), self.queries(split)
        peer.index(bm25s_tokens(self.texts), show_progress=False)
        found, _ = peer.retrieve(bm25s_tokens(list(queries.values())), k=1000, show_progress=False)
        ranks = np.tile(np.arange(1, 1001), len(queries))
        names = pl.Series(self.names).gather(found.ravel())
        return pl.DataFrame({"query": np.repeat(list(queries), 1000), "recording": names, "rank": ranks})


@cache
def sentences():
    """Real sentences from all three collections, as one array."""
    texts = (text for name in COLLECTIONS for text in Collection(name).texts)
    found = [each for text in texts for each in text.split(". ") if 5 <= each.count(" ") <= 60]
    return np.array(found, object)


def constructed_documents(count=50_000):
    """A file of documents, each of five sentences drawn at random: about 110 words."""
    path = work(f"documents-{count}.jsonl")
    if not path.exists():
        drawn = np.random.default_rng(0).choice(sentences(), (count, 5))
        lines = (json.dumps({"id": f"d{row}", "text": ". ".join(own)}) for row, own in enumerate(drawn))
        path.write_text("\n".join(lines))
    return path


def thousand_hours():
    """An index of Switchboard's transcripts, repeated under new names until they last that long."""
    folder = work("index-1000-hours")
    if not (folder / "cesura-index.json").exists():
        corpus = cesura.read([data("switchboard/train"), data("switchboard/extra")])
        hours = corpus.tokens.group_by("conversation").agg(pl.col("end").max())["end"].sum() / 3600
        draft = work("index-1000-hours-unfinished")
        for copy in range(int(np.ceil(1000 / hours))):
            name = pl.col("conversation") + f"-{copy}"
            cesura.index(
                cesura.Corpus(corpus.tokens.with_columns(name), corpus.utterances.with_columns(name)), draft
            )
        draft.rename(folder)
    return folder
