"""SRT and WebVTT as transcripts: who says which words, and when."""

import html
import re
from pathlib import Path

import polars as pl

from cesura.formats.transcripts.subtitle_cues import cue_lines, seconds_of, without_repeats
from cesura.formats.transcripts.transcript import Transcript

_STAMP = r"<((?:\d+:)?\d+:\d\d[.,]\d+)>"
_VOICE = r"<v(?:\.[^\s<>]*)?(?: ([^<>]*))?>|</v>"
_ENTITY = re.compile(r"&#?\w{1,32};")
_TURN = r"^(?:[-\u2010\u2013\u2014] ?|>> ?|&gt;&gt; ?)"
# As Zoom, WhisperX and Deepgram write them: `Ann Lee: `, `[SPEAKER_00]: ` and `[speaker 0]`.
_LABEL = r"^(?:\[([^\[\]]{1,40})\]:|\[((?i:speaker)[ _]?\w+)\]|([\pL\pN][^:\[\]<>?!]{0,60}):(?: |$))"
_NAME = r"^(?:\S+|[\p{Lu}\p{Lo}]\S*(?: (?:[\p{Lu}\p{Lo}\pN(]\S*|v[ao]n|de[nr]?|d[aiu]|l[ae]|iP\w+)){1,4})$"
_SHARE_LABELLED = 0.25
_BREAK = "\n"

_text, _cue = pl.col("text"), pl.col("cue")


def read(paths: list[Path], encoding: str | None) -> Transcript:
    lines = without_repeats(cue_lines(paths, encoding))
    pieces = _with_labels(_pieces(lines))
    pieces = pieces.with_columns(_unescaped(pieces[column]) for column in ("text", "speaker"))
    turn = pl.struct("passage", "speaker", pl.col("opens").cum_sum()).rle_id()
    pieces = pieces.with_columns(
        _text.str.strip_chars().str.replace(r"^\(([^()]+)\)$", "[$1]"), utterance=turn
    )
    kept = ("file", "line", "language", "speaker", "utterance", "start", "end", "timing", "text")
    return Transcript(_timed(pieces.filter(_text != "")).select(kept))


def _pieces(lines: pl.DataFrame) -> pl.DataFrame:
    """Lines cut at each time, voice and `>>`, with the `stamp` and `speaker` that those give."""
    marks = f"{_STAMP}|{_VOICE}|(^| )(>>|&gt;&gt;)"
    stamp, speaker = pl.lit(None, pl.Float64), pl.lit(None, pl.String)
    if lines["text"].str.contains("<|>>|&gt;").any():
        inside_word = rf"([\p{{Latin}}\p{{Cyrillic}}\p{{Greek}}']){_STAMP}([\p{{Ll}}'])"  # as in karaoke
        text = _text.str.replace_all(inside_word, "$1$3").str.replace_all(marks, _BREAK + "$0")
        lines = lines.with_columns(text.str.split(_BREAK)).explode("text").filter(_text != "")
        stamp = seconds_of(_text.str.extract(f"^{_STAMP}"))
        tag = _text.str.extract(_VOICE, 0)
        voice = pl.when(tag.is_not_null()).then(tag.str.extract(_VOICE).fill_null("").str.strip_chars())
        # A voice lasts until its end tag, or the cue's end.
        speaker = voice.fill_null(pl.when(_cue.diff().ne_missing(0)).then(pl.lit(""))).forward_fill()
        speaker = pl.when(speaker != "").then(speaker)
        lines = lines.with_columns(
            _text.str.replace(f"^({_STAMP}|{_VOICE})", ""), stamp=stamp, speaker=speaker
        )
    else:
        lines = lines.with_columns(stamp=stamp, speaker=speaker)
    bare = _text.str.strip_chars_start()
    opens = bare.str.contains(_TURN) & ~bare.str.contains(r"^-\d")
    return lines.with_columns(
        pl.when(opens).then(bare.str.replace(_TURN, "")).otherwise(bare).alias("text"), opens=opens
    )


def _with_labels(pieces: pl.DataFrame) -> pl.DataFrame:
    """Names before a colon are speakers, in a file that has no voices and labels its first or many cues."""
    if not pieces["text"].str.contains(r"[:\]]").any():
        return pieces
    label = pl.coalesce(_text.str.extract_groups(_LABEL).struct.unnest())
    pieces = pieces.with_columns(label=label.str.strip_chars())
    label = pl.col("label")
    named = label.str.contains(_NAME).fill_null(False) | (_text.str.starts_with("[") & label.is_not_null())
    in_use = (named.first() & (named.sum() > 1)) | (
        named.sum() > pl.max_horizontal(_SHARE_LABELLED * _cue.n_unique(), 1)
    )
    in_use |= named.first() & (
        _text.first().str.starts_with("[") | label.first().str.contains(r"(?i)^speaker")
    )
    pieces = pieces.with_columns(
        label=pl.when(named & (in_use & pl.col("speaker").is_null().all()).over("file")).then(label)
    )
    return pieces.with_columns(
        pl.when(label.is_not_null()).then(_text.str.replace(_LABEL, "")).otherwise(_text).alias("text"),
        pl.col("speaker").fill_null(label.forward_fill().over("file")),
    )


def _unescaped(texts: pl.Series) -> pl.Series:
    rows = texts.str.contains("&", literal=True).arg_true()
    plain = [_ENTITY.sub(lambda entity: html.unescape(entity[0]), text) for text in texts.gather(rows)]
    return texts.clone().scatter(rows, plain) if plain else texts


def _timed(pieces: pl.DataFrame) -> pl.DataFrame:
    """A run of pieces starts at a stamp or with its cue, and lasts until the next. Its words share it."""
    stamp, start, end = pl.col("stamp"), pl.col("start"), pl.col("end")
    first = _cue.diff().ne_missing(0) | stamp.is_not_null()
    pieces = pieces.with_columns(first=first, words=_text.str.count_matches(r"\S+").cast(pl.Int64))
    first, words = pl.col("first"), pl.col("words")
    last = first.shift(-1, fill_value=True)
    following = pl.when(_cue.shift(-1) == _cue).then(stamp.shift(-1))
    pieces = pieces.with_columns(
        start=pl.when(first).then(stamp.fill_null(start)).forward_fill(),
        end=pl.when(last).then(following.fill_null(pl.max_horizontal(end, stamp))).backward_fill(),
        before=words.cum_sum() - words - pl.when(first).then(words.cum_sum() - words).forward_fill(),
        timing=pl.when(~(first & last)).then(pl.lit("estimated")),
        last=last,
    )
    before = pl.col("before")
    share = (end - start) / pl.when("last").then(before + words).backward_fill()
    return pieces.with_columns(start=start + before * share, end=start + (before + words) * share)
