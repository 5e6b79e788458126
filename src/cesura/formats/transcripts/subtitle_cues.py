"""The lines of text in SRT and WebVTT cues, each said once."""

from pathlib import Path

import polars as pl

from cesura.formats.parsing.line_tables import read_lines, refuse_lines

_CLOCK = r"(?:\d+:)?\d+:\d\d?(?:[.,]\d+)?"
_TIMES = rf"^({_CLOCK}) ?[-\u2013\u2014]+> ?({_CLOCK})(?: |$)"
_LIKE_TIMES = r"^\d+:\d\d:\d\d[.,:]\d|\d[:.,]\d+ ?-->|--> ?\d+:|^\d\d:\d\d[:.]\d*$"
_STYLING = r"(?i)<rt>.*?</rt>|</?(?:[biuc]|lang|ruby|font|span)(?:[. ][^<>]*)?>|\{\\[^{}]*\}|[\u200e\u200f]"
_HIGHLIGHT = r'<u>([^<>]*)</u>|<font color="#00ff00">([^<>]*)</font>'
_MOST_ROLLING_LINES = 3
_ROLLING_GAP_SECONDS = 0.1
_SHARE_REPEATING = 1 / 3

_text, _cue, _line = pl.col("text"), pl.col("cue"), pl.col("line")


def cue_lines(paths: list[Path], encoding: str | None) -> pl.DataFrame:
    """Each line's `text`, its `cue` with `start` and `end`, and its file's `language`.

    Blank lines do not end a cue, since YouTube puts them inside one and other tools leave them out between.
    """
    content = pl.col("content")
    lines = read_lines(paths, encoding)
    lines = lines.hstack(
        lines["content"].str.extract_groups(_TIMES).struct.rename_fields(["start", "end"]).struct.unnest()
    )
    lines = lines.with_columns(
        times=pl.col("start").is_not_null(), opens=pl.col("file").ne_missing(pl.col("file").shift())
    )
    times, opens = pl.col("times"), pl.col("opens")
    lines = lines.with_columns(
        seconds_of(pl.col("start")).forward_fill().alias("start"),
        seconds_of(pl.col("end")).forward_fill().alias("end"),
        cue=times.cum_sum(),
        web=pl.when(opens).then(content.str.starts_with("WEBVTT")).forward_fill(),
        header=pl.when(times | opens).then(~times).forward_fill(),
        apart=opens | (_line.cast(pl.Int64).diff() != 1),
        digits=content.str.contains(r"^\ufeff?\d+$"),
    )
    web, header, apart, digits = (pl.col(name) for name in ("web", "header", "apart", "digits"))
    aside = (
        web
        & pl.when(apart | times).then(content.str.contains("^(NOTE|STYLE|REGION|WEBVTT)( |$)")).forward_fill()
    )
    numbered = pl.when(header).then(digits).when(opens).then(False).forward_fill()
    before_times, touching = times.shift(-1, fill_value=False), ~apart.shift(-1, fill_value=True)
    name = before_times & ((touching & apart & (web | digits)) | (digits & numbered & (touching | ~web)))
    language = (
        pl.when(header & web).then(content.str.extract(r"^Language: (\S+)$")).forward_fill().over("file")
    )
    lines = lines.with_columns(
        aside=aside, name=name, language=language if lines["web"].any() else pl.lit(None, pl.String)
    )
    stray_number = digits & apart & numbered & opens.shift(-1, fill_value=True) & ~times.shift()
    faulty = (~times & ~pl.col("aside") & content.str.contains(_LIKE_TIMES)) | (stray_number & ~header)
    refuse_lines(lines, faulty, "a whole cue, with times such as 00:01:02,500 --> 00:01:04,000")
    lines = lines.filter(~(times | header | pl.col("aside") | pl.col("name")))
    return lines.select(
        "file", "line", "language", "cue", "start", "end", "apart", passage="cue", text=content
    )


def seconds_of(clock: pl.Expr) -> pl.Expr:
    parts = clock.str.replace(",", ".", literal=True).str.splitn(":", 3).struct
    first, second, third = (parts[place].cast(pl.Float64, strict=False) for place in range(3))
    return (first * 3600 + second * 60 + third).fill_null(first * 60 + second)


def without_repeats(lines: pl.DataFrame) -> pl.DataFrame:
    """The lines with no styling, and without the text that is shown again as captions roll or light up."""
    if lines["text"].str.contains(r"[<{\u200e\u200f]").any():
        plain = _text.str.replace_all("(?i)<br ?/?>", " ").str.replace_all(_STYLING, "").str.strip_chars()
        lines = lines.with_columns(plain, styled=_text)
        if lines["styled"].str.contains(_HIGHLIGHT).any():
            lines = _highlighted_words(lines)
    return _unrolled(lines.filter(_text != ""))


def _highlighted_words(lines: pl.DataFrame) -> pl.DataFrame:
    """Whisper's `--highlight_words` shows a passage once for each of its words, with that word underlined."""
    word = pl.coalesce(pl.col("styled").str.extract_groups(_HIGHLIGHT).struct.unnest())
    groups = lines.with_columns(word=word).group_by("file", "cue", maintain_order=True)
    cues = groups.agg(_text.str.join(" "), lit=pl.col("word").count() == 1).with_columns(run=_text.rle_id())
    again = pl.col("lit") & (pl.len().over("run") > 1)
    cues = cues.filter(again.mean().over("file") > _SHARE_REPEATING).select("cue", "run")
    lines = lines.join(cues, on="cue", how="left", maintain_order="left").with_columns(word=word)
    lit, word = pl.col("run").is_not_null(), pl.col("word")
    label = _text.str.extract(r"^(\[[^\[\]]+\]: )").fill_null("")
    return lines.filter(~lit | word.is_not_null()).with_columns(
        text=pl.when(lit).then(label + word).otherwise(_text), passage=pl.coalesce("run", "passage")
    )


def _unrolled(lines: pl.DataFrame) -> pl.DataFrame:
    """In rolling captions, a cue opens with the last lines of the cue before it."""
    row, opens = pl.int_range(pl.len()), _cue.diff().ne_missing(0)
    bare = (
        _text.str.replace_all(r"<[^<>]*>", "")
        if lines["text"].str.contains("<", literal=True).any()
        else _text
    )
    lines = lines.with_columns(bare=bare, place=row - pl.when(opens).then(row).forward_fill())
    bare, place, count = pl.col("bare"), pl.col("place"), pl.col("count")
    follows = (pl.col("start") - pl.col("end").shift()).abs() <= _ROLLING_GAP_SECONDS
    lines = lines.with_columns(
        count=pl.when(opens.shift(-1, fill_value=True)).then(place + 1).backward_fill(),
        follows=(place == 0) & follows & ~pl.col("apart"),
    )
    overlaps = [
        pl.when(
            pl.col("follows"),
            (count > size) | (size == 1),
            *((bare == bare.shift(size)).shift(-ahead) for ahead in range(size)),
        ).then(size)
        for size in range(_MOST_ROLLING_LINES, 0, -1)
    ]
    lines = lines.with_columns(shown=pl.when(place == 0).then(pl.coalesce(*overlaps, 0)))
    shown = pl.col("shown")
    if not (lines["shown"] > 0).any():
        return lines
    rolling = (((shown > 0).mean() > _SHARE_REPEATING) & ((shown > 0) & (count > shown)).any()).over("file")
    return lines.filter(~(rolling & (place < shown.forward_fill())))
