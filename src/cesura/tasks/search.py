"""`search`: ranked passages, occurrences of quoted terms, and TREC runs."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from cesura.corpus.table import Corpus
from cesura.formats.parsing.file_names import is_recording
from cesura.retrieval.hits import Hit
from cesura.retrieval.index import Index
from cesura.retrieval.manifest import is_own
from cesura.retrieval.queries import QUOTATION_MARKS, quoted
from cesura.retrieval.searcher import Searcher
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, check_writable
from cesura.runtime.progress import log
from cesura.runtime.threads import parallel_map

_PASSAGES, _DEPTH = 10, 1000
_EXPANSION = "rm+nr"
_TABLES = (".csv", ".jsonl", ".parquet")
_COLUMNS = pl.Schema(
    {"query": pl.String(), "recording": pl.String(), "score": pl.Float64(), "confidence": pl.Float64()}
    | {"start": pl.Float64(), "end": pl.Float64(), "speaker": pl.String(), "utterance": pl.String()}
    | {"text": pl.String()}
)


def search(
    index: Index | PathLike,
    query: str | os.PathLike[str] | Corpus | None = None,
    *,
    queries: Mapping[str, str] | PathLike | None = None,
    like: str | None = None,
    output: PathLike | None = None,
    limit: int | None = None,
    ranking: str = "bm25",
    expand: bool = False,
    feedback: str | None = None,
    proximity: bool | None = None,
    min_confidence: float = 0.1,
    model: Any = None,
    encoding: str | None = None,
) -> Any:
    """The best passages for a query, as a list of `Hit`; or, if it is all in quotes, where it was said.

    A `str` is always the query's own text. A `Path` is a transcript, or a recording for `model` to hear.
    `like` names an indexed recording to use as the query. `queries` is a file of `id<TAB>text`, or a dict,
    and gives a table of ranked recordings instead. `output` gets a TREC run, or the hits if it ends in .csv,
    .jsonl or .parquet. `limit` defaults to 10 passages, and to 1,000 occurrences or recordings.
    """
    if sum(each is not None for each in (query, queries, like)) != 1:
        raise CesuraError("give one of a query, --queries FILE and --like NAME")
    if limit is not None and limit < 1:
        raise CesuraError(f"--limit must be at least 1, not {limit}")
    index = index if isinstance(index, Index) else Index(index)
    if output is not None:
        _check_output(Path(output), index, queries if isinstance(query, str | None) else query)
    proximity = index.subwords if proximity is None else proximity
    searcher = Searcher(
        index, ranking, feedback or (_EXPANSION if expand else None), proximity, min_confidence
    )
    if queries is not None:
        return _search_all(searcher, _queries(queries, encoding), output, limit)
    if like is not None:
        text, among = _text_of(index.corpus(like)), index.owners != index.number_of(like)
    else:
        text, among = _query_text(query, index, model, encoding), None
    hits = searcher.hits(text, limit or _usual_limit(text), among)
    if output is not None:
        _write(_hit_table({"1": hits}), output)
    return hits


def _search_all(
    searcher: Searcher, queries: dict[str, str], output: PathLike | None, limit: int | None
) -> pl.DataFrame:
    texts = list(queries.values())
    if output is not None and Path(output).suffix.lower() in _TABLES:
        hits = parallel_map(lambda text: searcher.hits(text, limit or _usual_limit(text)), texts, "Searching")
        table = _hit_table(dict(zip(queries, hits, strict=True)))
    else:
        table = searcher.run(texts, limit or _DEPTH)
        table = table.with_columns(query=pl.Series(list(queries), dtype=pl.String).gather(table["query"]))
    if output is not None:
        _write(table, output)
    return table


def _usual_limit(text: str) -> int:
    return _DEPTH if quoted(text)[1] else _PASSAGES


def _queries(queries: Mapping[str, str] | PathLike, encoding: str | None) -> dict[str, str]:
    if not isinstance(queries, Mapping):
        from cesura.formats.trec import read_queries

        return read_queries(queries, encoding)
    if not queries:
        raise CesuraError("there are no queries; give at least one")
    return {str(name): text for name, text in queries.items()}


def _query_text(query: Any, index: Index, model: Any, encoding: str | None) -> str:
    if isinstance(query, str):
        if not query.strip():
            raise CesuraError("the query is empty; give some words")
        return query
    if isinstance(query, Corpus):
        return _text_of(query)
    if is_recording(Path(query).name):
        from cesura.tasks.transcribe import transcribe

        text = _text_of(transcribe(query, model=model, language=index.language).corpus)
        if not text:
            raise CesuraError("no words were heard in it; record the query again, or type it", query)
        log.info("Heard: %s", text[:500])
        return text
    from cesura.formats.documents import holds_documents, read_documents
    from cesura.tasks.corpora import read

    if Path(query).is_file() and holds_documents(Path(query)):
        return _unquoted(" ".join(read_documents(Path(query), encoding)[1]))
    return _text_of(read(query, language=index.language, encoding=encoding))


def _text_of(corpus: Corpus) -> str:
    return _unquoted(" ".join(corpus.words.filter(kind="word")["word"]))


def _unquoted(text: str) -> str:
    """Quotations in a document are not requests for term detection."""
    return QUOTATION_MARKS.sub(" ", text)


def _check_output(output: Path, index: Index, asked: object) -> None:
    check_writable(output)
    target = output.resolve()
    if target.parent == index.path.resolve() and is_own(target):
        raise CesuraError("is part of the index; write to another name", output)
    if isinstance(asked, str | os.PathLike) and target.is_file() and Path(asked).resolve() == target:
        raise CesuraError("holds the queries; write to another name", output)


def _hit_table(hits: dict[str, list[Hit]]) -> pl.DataFrame:
    return pl.DataFrame([asdict(hit) | {"query": name} for name in hits for hit in hits[name]], _COLUMNS)


def _write(table: pl.DataFrame, output: PathLike) -> None:
    from cesura.formats.tables import write_table
    from cesura.formats.trec import write_run

    if Path(output).suffix.lower() in _TABLES:
        write_table(table, output)
    elif "rank" in table.columns:
        write_run(table, output)
    else:
        best = table.unique("recording", keep="first", maintain_order=True)
        write_run(best.with_row_index("rank", 1), output)
