"""The imported corpus, a folder of Parquet tables with a manifest; and single Parquet tables of words."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
import polars as pl

from cesura.corpus.build import corpus_rows
from cesura.corpus.soundness import is_sound
from cesura.corpus.table import AUDIO, PHONES, TOKENS, UTTERANCES, Corpus
from cesura.formats.assembly.recognise import MANIFEST
from cesura.formats.tables import as_parquet
from cesura.formats.transcripts.transcript import Transcript
from cesura.formats.transcripts.word_lists import from_table, write
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import atomic_path
from cesura.runtime.text import read_bytes, refuse_bomb
from cesura.store.manifests import Versioned, read_manifest, write_manifest

__all__ = ["check_folder", "load", "read", "save", "write"]

FORMAT_VERSION = 1
_TABLES = {"tokens": TOKENS, "utterances": UTTERANCES, "phones": PHONES, "audio": AUDIO}


class _Manifest(Versioned, frozen=True, omit_defaults=True):
    language: str
    rows: dict[str, int]
    repairs: tuple[str, ...]
    staged: bool = False  # some tables may still be waiting to take their names


def read(paths: list[Path], encoding: str | None) -> Transcript:
    return Transcript.concat(
        [_imported(path) if path.is_dir() else from_table(_table(path), None, path) for path in paths]
    )


def load(folder: Path) -> Corpus:
    manifest = _manifest(folder)
    tables = []
    for name, schema in _TABLES.items():
        path = _staged(folder, name)
        path = path if manifest.staged and path.exists() else folder / f"{name}.parquet"
        tables.append(_table(path))
        if name == "tokens" and "disfluent" not in tables[-1].columns:  # The earliest imports lack it.
            tables[-1] = tables[-1].with_columns(disfluent=pl.lit(None, pl.Boolean))
        if tables[-1].schema != schema or tables[-1].height != manifest.rows.get(name):
            raise CesuraError(f"does not match {MANIFEST}; import the corpus again", path)
    tokens, utterances, phones, audio = tables
    corpus = Corpus(tokens, utterances, phones, audio, manifest.language, manifest.repairs)
    if not is_sound(corpus):
        raise CesuraError("its tables are damaged, or not of one corpus; import the corpus again", folder)
    return corpus


def check_folder(folder: Path) -> None:
    """Refuse to import into anything but a new or empty folder, or an earlier import."""
    if folder.exists() and not (
        folder.is_dir() and ((folder / MANIFEST).exists() or not any(folder.glob("[!.]*")))
    ):
        raise CesuraError("exists and is not an imported corpus; give a new or empty folder", folder)


def save(corpus: Corpus, folder: Path) -> None:
    """Wherever this stops, the folder holds the old corpus or the new one. Its other files are left alone."""
    check_folder(folder)
    with suppress(CesuraError):
        _finish(folder, _manifest(folder))
    tables = {name: getattr(corpus, name) for name in _TABLES}
    rows = {name: table.height for name, table in tables.items()}
    with ExitStack() as drafts:
        for name, table in tables.items():
            draft = drafts.enter_context(atomic_path(_staged(folder, name)))
            if (earlier := folder / f"{name}.parquet").exists():
                shutil.copymode(earlier, draft)
            draft.write_bytes(as_parquet(table))
    manifest = _Manifest(FORMAT_VERSION, corpus.language, rows, corpus.repairs, staged=True)
    write_manifest(manifest, folder / MANIFEST)
    _finish(folder, manifest)


def _staged(folder: Path, name: str) -> Path:
    return folder / f".next.{name}.parquet"


def _finish(folder: Path, manifest: _Manifest) -> None:
    if manifest.staged:
        for name in _TABLES:
            if _staged(folder, name).exists():
                _staged(folder, name).replace(folder / f"{name}.parquet")
        write_manifest(msgspec.structs.replace(manifest, staged=False), folder / MANIFEST)


def _imported(folder: Path) -> Transcript:
    corpus = load(folder)
    rows = corpus_rows(corpus).with_columns(file=pl.lit(str(folder)))
    return Transcript(rows, corpus.phones, corpus.audio, corpus.repairs)


def _manifest(folder: Path) -> _Manifest:
    return read_manifest(folder / MANIFEST, _Manifest, FORMAT_VERSION, "import the corpus again")


def _table(path: Path) -> pl.DataFrame:
    content = read_bytes(path)
    try:
        table = pl.scan_parquet(content)
        rows = table.select(pl.len()).collect().item()
        refuse_bomb(path, len(content), rows * len(table.collect_schema()))  # at a byte a cell
        return table.collect().rechunk()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise CesuraError("is cut short or is not Parquet; copy it again", path) from None
