"""Arguments that several commands share, so that each is spelled and explained once."""

from pathlib import Path
from typing import Annotated, get_args

import typer

from cesura.runtime.files import check_writable


def _writable(path: Path | None) -> Path | None:
    if path is not None:
        check_writable(path)
    return path


def is_output(annotation: object) -> bool:
    return any(getattr(option, "callback", None) is _writable for option in get_args(annotation))


def output_option(*names: str, help: str) -> typer.models.OptionInfo:
    return typer.Option(*names, callback=_writable, help=help)


CorpusPaths = Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Transcript files or folders.")]
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A model file, an ARPA file, or 'en'.")]
OutputFile = Annotated[Path, output_option("-o", "--output", help="The file to write.")]
OutputFolder = Annotated[Path, typer.Option("-o", "--output", help="The folder to write.")]
DevPaths = Annotated[list[Path] | None, typer.Option("--dev", help="A held-out corpus. May be repeated.")]
VocabSize = Annotated[int | None, typer.Option(min=1, help="Keep this many of the most frequent words.")]
Order = Annotated[int, typer.Option(min=1, help="The order of the n-gram.")]
Base = Annotated[str | None, typer.Option(help="The model to build on. [default: a new n-gram]")]
LayoutName = Annotated[str | None, typer.Option("--layout", help="A layout file, or a built-in name.")]
LookAhead = Annotated[bool, typer.Option("--look-ahead", help="Also use the prosody after each word's end.")]
NoProsody = Annotated[bool, typer.Option("--no-prosody", help="Use times only to order the words.")]
Encoding = Annotated[str | None, typer.Option(help="The text encoding, such as cp1251.")]
Seed = Annotated[int, typer.Option(min=0, help="The seed of every random choice.")]
