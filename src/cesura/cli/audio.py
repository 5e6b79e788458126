"""`pitch` and `features`."""

from pathlib import Path
from typing import Annotated

import typer

from cesura.cli.app import CorpusReader, Result, command
from cesura.cli.options import CorpusPaths, LayoutName, OutputFile, OutputFolder


@command("pitch", spreads=True)
def pitch(
    audio: Annotated[list[Path], typer.Argument(metavar="AUDIO...", help="Recordings, or folders of them.")],
    output: OutputFolder,
    causal: Annotated[bool, typer.Option("--causal", help="Hear nothing after each frame's time.")] = False,
) -> Result:
    """Track the pitch of recordings.

    Writes STEM.csv with time,f0 every 10 ms, and f0 empty when unvoiced. With several channels, that is
    their mix, and STEM.ch1.csv and so on hold each channel.
    """
    from cesura.tasks.pitch import write_pitch

    return {"files": len(write_pitch(audio, output, causal=causal))}


@command("features", spreads=True)
def features(
    corpus: CorpusPaths, output: OutputFile, read: CorpusReader, layout: LayoutName = None
) -> Result:
    """Write a row of prosody for each word.

    Durations, pauses and rate come from word times, and pitch and energy from audio where there is some.
    --layout adds a model's window features. The name's ending picks .csv, .tsv, .json, .jsonl or .parquet.
    """
    from cesura.tasks.features import features

    table = features(corpus, output, layout=layout, **read.options)
    return {"words": table.height, "columns": table.width}
