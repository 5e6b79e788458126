"""`index` and `search`."""

import os
import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from cesura.cli.app import CorpusReader, Result, aligned_lines, command
from cesura.cli.options import Encoding, OutputFolder, output_option
from cesura.formats.parsing.file_names import is_recording
from cesura.runtime.errors import CesuraError

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # A transcript must not steer the terminal.


@command("index", spreads=True)
def index(
    read: CorpusReader,
    output: OutputFolder,
    corpus: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="CORPUS...", help="Transcripts, JSON Lines documents, N-best lists or lattices."
        ),
    ] = None,
    subwords: Annotated[
        bool | None,
        typer.Option(
            help="Also index runs of letters, to find misheard words. [default: yes]", show_default=False
        ),
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option(help="A recording to take out. May be repeated.")
    ] = None,
) -> Result:
    """Make a search index, or add to one.

    A recording that the index has already is replaced if it has changed. The index changes only when the run
    ends, so an interrupted one leaves it as it was.
    """
    from cesura.tasks.index import index

    return index(corpus or [], output, subwords=subwords, remove=remove or (), **read.options)


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def _show(result: dict[str, Any]) -> str:
    if not isinstance(result.get("hits"), list):
        return aligned_lines(result)
    lines = []
    for hit in result["hits"]:
        text = hit["text"]
        for begin, end in reversed(hit["marks"]):
            text = f"{text[:begin]}*{text[begin:end]}*{text[end:]}"
        place = hit["utterance"] if hit["start"] is None else _clock(hit["start"])
        merit = (
            f"score {hit['score']:.2f}"
            if hit["confidence"] is None
            else f"confidence {hit['confidence']:.2f}"
        )
        lines += ["  ".join(filter(None, (hit["recording"], place, hit["speaker"], merit))), f"    {text}"]
    return "\n".join(_CONTROLS.sub(" ", line) for line in lines) or "No hits."


def _query(words: list[str]) -> str | Path:
    """One argument that names a file, ending and all, stands for what the file says."""
    text = " ".join(words)
    named = len(words) == 1 and re.fullmatch(r".{1,250}\.\w{1,9}", text)
    is_file = named and (os.path.isfile(text) or is_recording(text))  # noqa: PTH113
    return Path(text) if is_file else text


@command("search", show=_show)
def search(
    index: Annotated[Path, typer.Argument(metavar="INDEX", help="A folder that `index` wrote.")],
    query: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUERY...", help="Words, '\"a phrase\"', or a file of text or audio."),
    ] = None,
    queries: Annotated[
        Path | None, typer.Option(help="A file with an id, a tab and a query on each line.")
    ] = None,
    like: Annotated[str | None, typer.Option(help="An indexed recording, to use as the query.")] = None,
    output: Annotated[
        Path | None,
        output_option("-o", "--output", help="A TREC run; or the hits, as .csv, .jsonl or .parquet."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Hits for a query. [default: 10 passages; else 1,000]")
    ] = None,
    ranking: Annotated[str, typer.Option(help="bm25 or kl; or plsa or lda, to match concepts.")] = "bm25",
    expand: Annotated[bool, typer.Option("--expand", help="Add words from the best passages.")] = False,
    feedback: Annotated[str | None, typer.Option(help="How to expand: rm, rm+nr, trm or trm+nr.")] = None,
    proximity: Annotated[
        bool | None,
        typer.Option(help="Favour terms that stand together. [default: with sub-words]", show_default=False),
    ] = None,
    min_confidence: Annotated[
        float, typer.Option(help="List a quoted term's occurrences from here up.")
    ] = 0.1,
    model: Annotated[
        str | None, typer.Option(help="The recogniser of an audio query, as in transcribe.")
    ] = None,
    encoding: Encoding = None,
) -> Result:
    """Find passages, or where a quoted word or phrase was said."""
    options: dict[str, Any] = dict(locals()) | {"query": _query(query) if query else None}
    if queries is not None and output is None:
        raise CesuraError("--queries needs somewhere to write its run; add -o RUN, or -o /dev/stdout")
    from cesura.runtime.files import is_stream
    from cesura.tasks.search import search

    found = search(**options)
    if output and is_stream(output):
        return None
    if queries is not None:
        return {"queries_with_hits": found["query"].n_unique(), "hits": found.height}
    return {"hits": len(found) if output else list(map(asdict, found))}
