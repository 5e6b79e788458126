"""Index a file of documents with bm25s, as its README does: `python bm25s_peer.py DOCUMENTS FOLDER`."""

import json
import sys
from pathlib import Path

import bm25s
from Stemmer import Stemmer

if __name__ == "__main__":
    with Path(sys.argv[1]).open() as file:
        texts = [json.loads(line)["text"] for line in file]
    peer = bm25s.BM25()
    tokens = bm25s.tokenize(texts, stopwords="en", stemmer=Stemmer("english"), show_progress=False)
    peer.index(tokens, show_progress=False)
    peer.save(sys.argv[2], show_progress=False)
