"""From transcript files to a corpus with its speakers and recordings."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from cesura.corpus.build import arrange, conform, settle
from cesura.corpus.spelling import language_code
from cesura.corpus.table import AUDIO, WORD_KINDS, Corpus
from cesura.formats.assembly.discover import Found
from cesura.formats.assembly.gather import gather
from cesura.formats.assembly.listed import locate, unheard
from cesura.formats.assembly.microphones import attach_audio
from cesura.formats.assembly.recordings import Recordings
from cesura.formats.assembly.rttm import attach_speakers
from cesura.formats.transcripts.transcript import voices_of
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log

_MOST_WARNINGS = 8  # `check` lists them all
_MULTILINGUAL = "mul"  # ISO 639-2. Under one language's name, its models would cut the others' real words.


def assemble(
    found: Found, audio: Path | None, speakers: Path | None, language: str | None, encoding: str | None
) -> Corpus:
    recordings = Recordings(audio)
    transcript = gather(found.formats, recordings, encoding)
    rows, repairs = transcript.tokens, list(transcript.repairs)
    if language:
        rows = rows.with_columns(
            language=pl.lit(None, pl.String), kind=pl.when(pl.col("kind") != "filler").then("kind")
        )
    language = language or min(rows["language"].drop_nulls().mode(), default="en")
    rows = settle(rows, language, repairs)
    if mix := _mix_of_languages(rows):
        language, repairs = _MULTILINGUAL, [mix, *repairs]
    if not rows["kind"].is_in(WORD_KINDS).any():
        raise CesuraError("holds no words; give a transcript with words in it", next(iter(found.formats)))
    known = recordings.relocate(transcript.audio)
    if speakers:
        rows = attach_speakers(rows, speakers, encoding, repairs)
        known = _of_same_speakers(known, voices_of(rows))
    voices = voices_of(rows)
    rows, table = attach_audio(rows, voices, known, recordings, locate(transcript.listed, recordings))
    if audio and table.is_empty():
        message = f"holds no recording named like {rows['conversation'][0]!r} of {rows['file'][0]}"
        raise CesuraError(f"{message}; give both the same name, in WAV, FLAC, Opus, MP3 or SPHERE", audio)
    repairs += unheard(transcript.listed, table, voices) + _omissions(found, voices, table, recordings)
    corpus = arrange(
        rows,
        audio=table,
        phones=_with_speakers_of_words(transcript.phones, rows),
        language=language,
        repairs=repairs,
    )
    for repair in corpus.repairs[:_MOST_WARNINGS]:
        log.warning("%s", repair)
    return corpus


def try_reading(formats: dict[Path, str], recordings: Recordings, encoding: str | None) -> None:
    """Raise for any fault of these files or their recordings that would stop a larger corpus too."""
    transcript = gather(formats, recordings, encoding)
    rows = settle(transcript.tokens, "en", [])
    attach_audio(rows, voices_of(rows), transcript.audio, recordings, locate(transcript.listed, recordings))


def _mix_of_languages(rows: pl.DataFrame) -> str | None:
    """A note, if the conversations declare several."""
    codes = {name: language_code(name) for name in rows["language"].drop_nulls().unique()}
    if len(set(codes.values())) < 2:
        return None
    language = pl.col("language")
    declared = rows.select("conversation", "file", language.replace(codes)).drop_nulls("language")
    talks = declared.group_by("conversation", maintain_order=True).agg(
        pl.first("file"), language.mode().min()
    )
    firsts = talks.unique("language", keep="first", maintain_order=True)
    if firsts.height < 2:
        return None
    examples = ", ".join(f"{code} in {file}" for _, file, code in firsts.head(3).rows())
    return f"several languages ({examples}), so none is assumed; take them apart, or give --language"


def _omissions(found: Found, voices: pl.DataFrame, audio: pl.DataFrame, recordings: Recordings) -> list[str]:
    """What a user might expect to find in the corpus, and will not."""
    with_tokens, with_audio = set(voices["file"]), set(audio["conversation"])
    heard = set(audio.select("conversation", "speaker").iter_rows())
    silent = {
        name: file
        for name, speaker, _, file in voices.iter_rows()
        if (name, speaker) not in heard and not (speaker is None and name in with_audio)
    }
    omissions: dict[str, Sequence[object]] = {
        "files with no words": [path for path in found.formats if str(path) not in with_tokens],
        "files passed over, to be read only if named": found.passed_over,
        "conversations with a recording missing": list(silent) if heard else [],
        "recordings not used, until the extra `video` is installed": [
            path for name, file in silent.items() for path in recordings.unreadable(name, file)
        ],
    }
    return [f"{what}: {len(items):,} (the first is {items[0]})" for what, items in omissions.items() if items]


def _of_same_speakers(audio: pl.DataFrame, voices: pl.DataFrame) -> pl.DataFrame:
    """A speaker with a new name gets the mix of the conversation's recording, if there is one at a time."""
    voices = voices.select("conversation", "speaker").unique(maintain_order=True)
    new = voices.join(audio, on=voices.columns, how="anti", nulls_equal=True, maintain_order="left")
    files = audio.select("conversation", "path", "offset", "duration").unique(maintain_order=True)
    files = files.filter(pl.len().over("conversation", "offset") == 1)
    given = conform(new.join(files, on="conversation", maintain_order="left_right"), AUDIO)
    return pl.concat(
        [audio.join(voices, on=voices.columns, how="semi", nulls_equal=True, maintain_order="left"), given]
    )


def _with_speakers_of_words(phones: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Phones whose words have been given other speakers follow those words."""
    if phones.is_empty():
        return phones
    voice = ["conversation", "speaker"]
    phones = phones.with_row_index("row")
    orphans = (
        phones.join(voices_of(rows), on=voice, how="anti", nulls_equal=True).drop("speaker").sort("start")
    )
    if orphans.is_empty():
        return phones
    words = rows.select(*voice, start=pl.col("start") - 1e-6).drop_nulls("start").sort("start")
    followed = orphans.join_asof(words, on="start", by="conversation", check_sortedness=False)
    return phones.with_columns(phones["speaker"].scatter(followed["row"], followed["speaker"]))
