"""`wer` and `lattice`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cesura.cli.app import Result, aligned_lines, command
from cesura.cli.options import Encoding, output_option

_COLUMNS = {
    "wer": "WER", "errors": "errors", "words": "words", "substitutions": "sub", "deletions": "del",
    "insertions": "ins", "utterances": "utterances", "cer": "CER",
}  # fmt: skip


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _show_errors(result: dict[str, Any]) -> str:
    systems = {"first": result, "second": result["second"]} if "second" in result else {"all": result}
    keys = [key for key in _COLUMNS if key in result]
    rows = [["", *map(_COLUMNS.__getitem__, keys)]]
    for name, system in systems.items():
        speakers = {f"  {speaker}": own for speaker, own in system.get("speakers", {}).items()}
        for label, own in ({name: system} | speakers).items():
            rows.append([label, *(_cell(own.get(key)) for key in keys)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    lines.append(f"paired by {result['paired_by']}")
    if result.get("difference") is not None:
        ends = result["difference_interval"]
        interval = f" (95% interval {ends[0]:+.2f} to {ends[1]:+.2f})" if ends else ""
        lines.append(f"second less first: {result['difference']:+.2f}{interval}, p = {result['p_value']:.2g}")
    return "\n".join(lines)


@command("wer", show=_show_errors)
def wer(
    reference: Annotated[Path, typer.Argument(metavar="REF", help="What was said.")],
    hypothesis: Annotated[Path, typer.Argument(metavar="HYP", help="What a system wrote.")],
    other: Annotated[
        Path | None, typer.Argument(metavar="[HYP2]", help="A second system, to compare.")
    ] = None,
    cer: Annotated[bool, typer.Option("--cer", help="Also give the character error rate.")] = False,
    by_speaker: Annotated[bool, typer.Option("--by-speaker", help="Also give each speaker's.")] = False,
    html: Annotated[Path | None, output_option(help="Write a page of the alignments.")] = None,
    whole: Annotated[bool, typer.Option("--whole", help="Align whole recordings, not lines.")] = False,
    exact: Annotated[bool, typer.Option("--exact", help="Score punctuation and noises too.")] = False,
    optional: Annotated[bool, typer.Option("--optional", help="A (word) may be left out.")] = False,
    fragments: Annotated[bool, typer.Option("--fragments", help="Let th- match the.")] = False,
    format: Annotated[str | None, typer.Option(help="Of text files: lines, kaldi, trn, stm or ctm.")] = None,
    encoding: Encoding = None,
) -> Result:
    """Count word errors as sclite does, and test whether two systems differ."""
    options = dict(locals())
    from cesura.tasks.wer import wer

    return wer(**options)


def _show_decoding(result: dict[str, Any]) -> str:
    if "texts" not in result:
        return aligned_lines(result)
    return "\n".join(f"{'_'.join(name.split())} {text}".rstrip() for name, text in result["texts"].items())


@command("lattice", show=_show_decoding, spreads=True)
def lattice(
    source: Annotated[
        list[Path], typer.Argument(metavar="HYPS...", help="Lattices, confusion networks or N-best lists.")
    ],
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "-o",
            "--output",
            help="Chosen words (.txt, .trn, .ctm), N-best lists (.jsonl), confusion networks (.cnet.jsonl), "
            "word posteriors (.csv) or lattices (.slf, .lat). May be repeated.",
        ),
    ] = None,
    lattices: Annotated[Path | None, typer.Option(help="A folder to write SLF files in.")] = None,
    mbr: Annotated[
        bool, typer.Option("--mbr", help="Choose the words with the fewest expected errors.")
    ] = False,
    beam: Annotated[float | None, typer.Option(min=0, help="Prune paths this far below the best.")] = None,
    lm: Annotated[str | None, typer.Option(help="An n-gram to rescore the lattices with.")] = None,
    lm_share: Annotated[float, typer.Option(min=0, max=1, help="Its share of the language score.")] = 1.0,
    lm_weight: Annotated[float | None, typer.Option(help="[default: the lattice's own]")] = None,
    word_penalty: Annotated[float | None, typer.Option(help="[default: the lattice's own]")] = None,
    scale: Annotated[
        float | None, typer.Option(help="Of scores, for posteriors. [default: 1 / lm weight]")
    ] = None,
    nbest: Annotated[
        int | None, typer.Option(min=1, help="The length of lists. [default: 10 from lattices]")
    ] = None,
    ref: Annotated[Path | None, typer.Option(help="References, for the error rate and the oracle's.")] = None,
    words: Annotated[Path | None, typer.Option(help="Kaldi's words.txt.")] = None,
    frame_seconds: Annotated[float, typer.Option(min=0, help="Kaldi's; 0.03 for chain models.")] = 0.01,
    encoding: Encoding = None,
) -> Result:
    """Prune, rescore, decode and convert lattices, confusion networks and N-best lists.

    With no output and no references, it prints each utterance's id and words.
    """
    options: dict[str, Any] = locals() | {"output": output or ()}
    from cesura.tasks.lattices import lattice

    decoding = lattice(**options)
    summary = decoding.summary
    return summary if output or lattices or "wer" in summary else summary | {"texts": decoding.texts}
