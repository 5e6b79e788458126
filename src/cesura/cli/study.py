"""`sweep`, `dimensions` and `compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cesura.cli import options, ratios
from cesura.cli.app import CorpusReader, Result, aligned_lines, command
from cesura.runtime.errors import CesuraError

Page = Annotated[Path | None, options.output_option("-o", "--output", help="The HTML page to write.")]
_SHOWN = 10


def _show_sweep(result: dict[str, Any]) -> str:
    lines = [f"{result['candidates']:,} windows against word perplexity {result['word_perplexity']:.2f}"]
    for key, title in (("best_causal", "causal"), ("best_look_ahead", "looking ahead")):
        if result[key]:
            lines.append(f"Each feature's best cut, {title}:")
        lines += [f"{cut:7.2f}%  {window}" for window, cut in result[key].items()]
    if result["selected"]:
        lines.append(f"Selected {len(result['selected'])} windows")
    return "\n".join(lines)


@command("sweep", show=_show_sweep)
def sweep(
    corpus: options.CorpusPaths,
    output: options.OutputFile,
    read: CorpusReader,
    dev: options.DevPaths = None,
    vocab_size: options.VocabSize = None,
    order: options.Order = 3,
    feature: Annotated[list[str] | None, typer.Option(help="Only this feature. May be repeated.")] = None,
    report: Annotated[Path | None, options.output_option(help="Also write a page of plots.")] = None,
    word: Annotated[
        list[str] | None, typer.Option(help="Plot this word's S-ratios. May be repeated.")
    ] = None,
    select: Annotated[Path | None, options.output_option(help="Also write a layout for `train`.")] = None,
    size: Annotated[int | None, typer.Option(min=1, max=2000, help="Select this many windows.")] = None,
    rules: Annotated[
        bool, typer.Option("--rules", help="Select by the thesis's rules, not greedily.")
    ] = False,
    look_ahead: Annotated[bool, typer.Option("--look-ahead", help="Select future windows too.")] = False,
    exponent: ratios.Exponent = None,
    bins: ratios.Bins = None,
    min_count: ratios.MinCount = None,
    pseudocount: ratios.Pseudocount = None,
    marginal: ratios.Marginal = False,
) -> Result:
    """Score thousands of feature windows, each alone, and select among them."""
    from cesura.formats.tables import table_suffix, write_table
    from cesura.tasks.sweep import sweep

    table_suffix(output)
    if select is None and (size or rules):
        raise CesuraError("--size and --rules steer a selection; add --select FILE.toml")
    found = sweep(
        read(corpus),
        dev=read(dev),
        vocab_size=vocab_size,
        order=order,
        features=feature,
        words=word,
        exponent=exponent,
        bins=bins,
        min_count=min_count,
        pseudocount=pseudocount,
        marginal=marginal,
    )
    write_table(found.table, output)
    if report is not None:
        found.report(report)
    if select is None:
        return found.summary() | {"selected": None}
    layout = found.select(size, rules=rules, look_ahead=look_ahead)
    layout.save(select)
    return found.summary() | {"selected": layout.names}


def _show_dimensions(result: dict[str, Any]) -> str:
    lines = [f"component  variance  cut ({'looks ahead' if result['look_ahead'] else 'causal'})"]
    for each in result["components"][:_SHOWN]:
        high, low = (" ".join(each[f"{pole}_words"][:4]) for pole in ("high", "low"))
        lines.append(
            f"{each['component']:9}  {each['variance']:7.1f}%  {each['cut']:.2f}%  high: {high}; low: {low}"
        )
    return "\n".join(lines)


@command("dimensions", show=_show_dimensions)
def dimensions(
    corpus: options.CorpusPaths,
    read: CorpusReader,
    output: Page = None,
    dev: options.DevPaths = None,
    vocab_size: options.VocabSize = None,
    layout: options.LayoutName = None,
    look_ahead: options.LookAhead = False,
    top: Annotated[int | None, typer.Option(min=1, help="Only so many, those that cut most.")] = None,
    moments: Annotated[int, typer.Option(min=0, max=100, help="Moments at each end of a component.")] = 3,
) -> Result:
    """Principal components to read and listen to."""
    from cesura.tasks.dimensions import dimensions

    return dimensions(
        read(corpus),
        output,
        dev=read(dev),
        vocab_size=vocab_size,
        layout=layout,
        look_ahead=look_ahead,
        top=top,
        moments=moments,
    )


def _show_comparison(result: dict[str, Any]) -> str:
    low, high = result["cut_interval"]
    lines = {}
    for place, model in zip(("baseline", "model"), result["models"], strict=True):
        hears = "looks ahead" if model["look_ahead"] else "causal"
        lines[place] = f"word perplexity {model['word_perplexity']:.2f} ({model['name']}, {hears})"
    lines["fall"] = f"{result['cut']:.2f}% (95% interval {low:.2f} to {high:.2f}, over {result['resampled']})"
    lines |= {"paired p": f"{result['p_value']:.2g}", "words helped": f"{result['helped']:.1f}%"}
    for key in ("helped", "hurt"):
        lines[f"most {key}"] = " ".join(row["word"] for row in result[f"words_{key}"][:_SHOWN]) or "none"
    return aligned_lines(lines)


@command("compare", show=_show_comparison)
def compare(
    first: Annotated[str, typer.Argument(metavar="BASELINE", help="The model to beat.")],
    second: options.ModelName,
    corpus: options.CorpusPaths,
    read: CorpusReader,
    output: Page = None,
    top: Annotated[int, typer.Option(min=1, max=1000, help="How many words and moments to list.")] = 15,
) -> Result:
    """Where one model beats another, with a paired test."""
    from cesura.tasks.compare import compare

    return compare(first, second, read(corpus), output, top=top)
