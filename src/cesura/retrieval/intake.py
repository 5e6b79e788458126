"""Documents, corpora and rival transcripts as the contents of an index."""

from __future__ import annotations

from hashlib import sha256
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from cesura.corpus.build import as_rows, conform, settle
from cesura.corpus.lexicon import LINE_END, Lexicon, Tokens
from cesura.corpus.table import AUDIO, UTTERANCES, WORD_KINDS, Corpus
from cesura.retrieval.contents import PARTS, Contents
from cesura.retrieval.passages import (
    DOCUMENT_TOKENS,
    SPEECH_TOKENS,
    breaks_of,
    cut,
    spaced_out,
    with_clauses_split,
)
from cesura.retrieval.postings import ONCE
from cesura.retrieval.table import Table
from cesura.runtime.arrays import Ints
from cesura.runtime.ragged import bounds_of
from cesura.runtime.threads import spans

if TYPE_CHECKING:
    from cesura.hypotheses.alternatives import Alternatives

_DOCUMENTS_A_BLOCK = 256  # small blocks reuse their memory
_UNHEARD = "[unknown]"  # stands for an utterance whose best path has no words


def document_digests(names: list[str], texts: list[str]) -> Ints:
    hashes = (
        sha256(f"{name}\0{text}".encode()).digest()[:8] for name, text in zip(names, texts, strict=True)
    )
    return np.frombuffer(b"".join(hashes), np.int64) & np.iinfo(np.int64).max


def of_documents(names: list[str], texts: list[str], digests: Ints) -> Contents:
    """A token is whatever stands between spaces."""
    lexicon, blocks = Lexicon(), []
    for span in spans(len(texts), _DOCUMENTS_A_BLOCK):
        lines = "\n".join([text.replace("\n", " ") for text in texts[span]]).replace("\0", " ")
        blocks.append(lexicon.add(Tokens.split(spaced_out(lines).encode())))
    ids = np.concatenate(blocks)
    ends = np.flatnonzero(ids == LINE_END)
    bounds = np.append(0, ends - np.arange(len(ends)))
    counts, sizes = cut(bounds, DOCUMENT_TOKENS)
    strings = bytes(lexicon.spellings).decode().split("\n") if len(lexicon) else []
    recordings = pl.DataFrame(
        {"name": names, "digest": digests, "words": np.diff(bounds), "passages": counts}
    ).with_columns(tokens="words", speakers=0, is_document=True)
    tokens = Table.of_codes(PARTS["tokens"], "word", ids[ids != LINE_END], strings)
    return Contents.of(recordings, {"tokens": tokens, "passages": pl.DataFrame({"size": sizes})})


def of_corpus(corpus: Corpus, rivals: pl.DataFrame | None = None) -> Contents:
    """`rivals` has the columns of that part and `conversation`; its utterances and rows are the corpus's."""
    tokens, kind = with_clauses_split(corpus.tokens) if rivals is None else corpus.tokens, pl.col("kind")
    recordings = tokens.group_by(name="conversation", maintain_order=True).agg(
        tokens=pl.len(),
        words=kind.is_in(WORD_KINDS).sum(),
        duration=pl.col("end").max(),
        speakers=pl.col("speaker").drop_nulls().n_unique(),
    )
    bounds = bounds_of(recordings["tokens"].to_numpy())
    counts, sizes = cut(bounds, SPEECH_TOKENS, breaks_of(tokens))
    parts = {"tokens": tokens, "utterances": corpus.utterances, "audio": corpus.audio}
    parts |= {} if rivals is None else {"rivals": rivals}
    names, digests = recordings["name"], recordings["name"].hash().to_numpy(writable=True)
    owners = {}
    for part, table in parts.items():
        owner = table["conversation"].cast(pl.Enum(names), strict=False).to_physical().alias("conversation")
        table = table.with_columns(owner).drop_nulls("conversation")
        parts[part] = table if owner.is_sorted() else table.sort("conversation", maintain_order=True)
        owners[part] = parts[part]["conversation"].to_numpy()
        recordings = recordings.with_columns(pl.Series(part, np.bincount(owners[part], minlength=len(names))))
    first_utterances = np.searchsorted(corpus.utterances["conversation"].rle_id(), np.arange(len(names)))
    for part, table in parts.items():
        firsts = {"utterance": first_utterances, "row": bounds}
        own = [table[name] - firsts[name][owners[part]] for name in firsts if name in table.columns]
        parts[part] = table = table.with_columns(own).drop("conversation")
        places = np.arange(table.height) - np.searchsorted(owners[part], np.arange(len(names)))[owners[part]]
        np.add.at(digests, owners[part], table.with_columns(place=places).hash_rows().to_numpy())
    word = pl.when(kind.is_in(["word", "filler"])).then("word").otherwise(pl.lit(""))
    parts["tokens"] = parts["tokens"].with_columns(
        word=word, text=pl.when(pl.col("text") != word).then("text")
    )
    recordings = recordings.with_columns(digest=digests >> np.uint64(1), passages=counts, is_document=False)
    return Contents.of(recordings, {**parts, "passages": pl.DataFrame({"size": sizes})})


def of_alternatives(alternatives: Alternatives, language: str, audio: pl.DataFrame | None) -> Contents:
    """The best path is the transcript. Each recording's utterances must be adjacent, and named for it."""
    from cesura.hypotheses.posteriors import word_posteriors

    utterances, text = alternatives.utterances, pl.col("text")
    best = alternatives.hypotheses[alternatives.bounds[:-1]].select(
        "utterance", text.str.extract_all(r"\S+"), "starts", "ends"
    )
    silent = pl.Series(alternatives.words.sizes[alternatives.bounds[:-1]] == 0)
    best = best.with_columns(text=pl.when(silent).then([_UNHEARD]).otherwise(text))
    untimed = pl.lit(None, pl.Float64).repeat_by(text.list.len())
    rows = (
        best.hstack(utterances.select("conversation", "speaker", "channel", earliest="start", latest="end"))
        .with_columns(pl.when(~silent).then(pl.col("starts", "ends")).fill_null(untimed))
        .explode("text", "starts", "ends")
        .rename({"starts": "start", "ends": "end"})
    )
    timing = pl.when(pl.col("start").is_null()).then(pl.lit("none")).otherwise(pl.lit("given"))
    tokens = settle(as_rows(rows), language, []).with_columns(pl.col("timing").fill_null(timing))
    bounds = np.searchsorted(tokens["utterance"].to_numpy(), np.arange(utterances.height + 1))
    rivals = word_posteriors(alternatives, floor=0.5 / ONCE)
    owners, positions = rivals["utterance"].to_numpy(), rivals["position"].to_numpy()
    rivals = rivals.with_columns(
        conversation=utterances["conversation"].gather(owners),
        row=np.minimum(bounds[owners] + positions, bounds[owners + 1] - 1),
    )
    times = tokens.group_by("utterance", maintain_order=True).agg(pl.col("start").min(), pl.col("end").max())
    utterances = conform(
        utterances.with_columns(*times["start", "end"], name="id", after_join=False), UTTERANCES
    )
    tokens = tokens.select("conversation", *PARTS["tokens"])
    return of_corpus(Corpus(tokens, utterances, audio=conform(audio, AUDIO), language=language), rivals)
