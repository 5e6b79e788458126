"""`summarize` and `serve`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cesura.cli import options
from cesura.cli.app import CorpusReader, Result, command


@command("summarize", show=lambda result: result["text"], spreads=True)
def summarize(
    corpus: options.CorpusPaths,
    read: CorpusReader,
    words: Annotated[int, typer.Option(min=1, help="The most words for each recording.")] = 200,
    query: Annotated[str | None, typer.Option(help="Summarise what is said about this.")] = None,
    method: Annotated[str, typer.Option(help="salience, or kl for the KL method alone.")] = "salience",
    times: Annotated[
        bool | None,
        typer.Option("--times/--no-times", help="Show times and speakers. [default: on a terminal]"),
    ] = None,
    output: Annotated[
        Path | None,
        options.output_option("-o", "--output", help=".txt, .csv, .tsv or .json. [default: print text]"),
    ] = None,
) -> Result:
    """Pick the sentences that say the most, without their disfluencies, for each recording."""
    from cesura.formats.display.summary_text import summary_text
    from cesura.tasks.summarize import summarize

    summary = summarize(
        corpus, words, query=query, method=method, output=output, times=bool(times), **read.options
    )
    if output:
        return None
    text = summary_text(summary, sys.stdout.isatty() if times is None else times)
    return {"text": text, "sentences": summary.to_dicts()}


@command("serve")
def serve(
    index: Annotated[Path, typer.Argument(metavar="INDEX", help="An index from `cesura index`.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
) -> Result:
    """Search, read and hear an index's recordings in a web browser, on this machine only."""
    from cesura.server.app import serve

    serve(index, port, lambda address: print(f"Open {address} in a browser. Ctrl+C stops.", flush=True))
    return None
