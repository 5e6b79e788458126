"""`transcribe` and `background`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cesura.cli.app import CorpusReader, Result, aligned_lines, command, text_or_lines
from cesura.cli.options import CorpusPaths, DevPaths, Order, output_option
from cesura.runtime.errors import CesuraError


def _number(help: str) -> Any:
    return typer.Option(help=help, show_default=False)


@command("transcribe", show=text_or_lines, spreads=True)
def transcribe(
    audio: Annotated[
        list[Path],
        typer.Argument(metavar="AUDIO...", help="Recordings or .npy CTC scores, or folders of them."),
    ],
    output: Annotated[
        list[Path] | None,
        typer.Option("-o", "--output", help="A file to write. May be repeated. [default: print the text]"),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="hf:NAME or a folder, for Whisper or a CTC model; or an acoustic model, such as en-acoustic."
            " [default: hf:openai/whisper-small]"
        ),
    ] = None,
    lm: Annotated[str | None, typer.Option(help="The search's n-gram, ARPA file or phrase model.")] = None,
    nbest: Annotated[
        int | None, typer.Option(help="Write this many hypotheses to the output ending in .jsonl.")
    ] = None,
    lattices: Annotated[Path | None, typer.Option(help="A folder for HTK lattices.")] = None,
    language: Annotated[
        str | None, typer.Option(help="A code such as de. [default: Whisper detects it]")
    ] = None,
    channels: Annotated[
        str, typer.Option(help="split, mix, or auto: split if each has its own voice.")
    ] = "auto",
    aligner: Annotated[
        str | None, typer.Option(help="The acoustic model that times Whisper's words. [default: en-acoustic]")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(help="The labels of .npy scores, such as vocab.json.")
    ] = None,
    frame_seconds: Annotated[
        float | None, _number("The length of a row of .npy scores. [default: 0.02]")
    ] = None,
    lm_weight: Annotated[float | None, _number("The weight of the n-gram's natural logs.")] = None,
    word_penalty: Annotated[float | None, _number("Added for each word; below 0 gives fewer words.")] = None,
    beam: Annotated[float | None, _number("How far below the best a path may score.")] = None,
    max_active: Annotated[int | None, _number("How many paths may outlive a frame.")] = None,
    lattice_beam: Annotated[float | None, _number("The beam of lattices and N-best lists.")] = None,
    unknown_rate: Annotated[
        float | None, _number("CTC: the share of words outside the n-gram; 0 allows none.")
    ] = None,
    events: Annotated[
        str | None,
        typer.Option(
            help="HMM: leave events to 'silence', 'loop' them, or let the n-gram 'model' them (default)."
        ),
    ] = None,
) -> Result:
    """Turn recordings into timed words.

    Whisper is the default, and needs the extra `neural`. CTC and HMM models go through Cesura's own search,
    with the n-gram of --lm. The output's ending picks its format: .ctm, .csv, .json, .TextGrid or .txt.
    """
    options = dict(locals())
    if nbest is not None and not any(path.suffix.lower() == ".jsonl" for path in output or ()):
        raise CesuraError("--nbest needs somewhere to write its lists; add -o NAME.jsonl")
    from cesura.tasks.transcribe import transcribe

    result = transcribe(**options)
    counts = {"utterances": len(result.nbest), "words": len(result.corpus)}
    return counts if output else counts | {"text": result.text}


def _show_systems(result: dict[str, Any]) -> str:
    return aligned_lines({name: facts | {"sweep": None} for name, facts in result["systems"].items()})


@command("background", show=_show_systems)
def background(
    corpus: CorpusPaths,
    read: CorpusReader,
    test: Annotated[list[Path], typer.Option(help="The corpus to report on. May be repeated.")],
    output: Annotated[Path, output_option("-o", "--output", help="The HTML page to write.")],
    dev: DevPaths = None,
    lexicon: Annotated[Path | None, typer.Option(help="A pronouncing dictionary.")] = None,
    whole_words: Annotated[str, typer.Option(help="Words with units of their own, between commas.")] = "",
    order: Order = 3,
) -> Result:
    """Compare three ways to recognise speech with fillers and noises.

    From recordings whose transcripts label such events, trains systems with silence units alone, with event
    units in a loop between words, and with events in the n-gram. Plots word accuracy against CPU time.
    """
    from cesura.tasks.background import background

    words = [word for word in whole_words.split(",") if word]
    return background(
        read(corpus), read(test), output, dev=read(dev), lexicon=lexicon, whole_words=words, order=order
    )
