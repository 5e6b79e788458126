"""`index`: make or update a search index."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from cesura.corpus.spelling import language_code
from cesura.corpus.table import Corpus
from cesura.hypotheses.nbest import NBestLists
from cesura.retrieval.index import Index
from cesura.retrieval.manifest import Manifest, check_folder
from cesura.retrieval.update import Update, locked
from cesura.runtime.errors import CesuraError
from cesura.runtime.failures import last_error, name_bad_files
from cesura.runtime.files import PathLike
from cesura.tasks.corpora import corpus_paths, read
from cesura.tasks.index_arrivals import Arrivals
from cesura.tasks.index_batches import Recipe
from cesura.tasks.index_rivals import rival_batches
from cesura.tasks.index_sources import Sources, corpus_batches


def index(
    source: Corpus | NBestLists | PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    subwords: bool | None = None,
    remove: Iterable[str] = (),
    **reading: Any,
) -> dict[str, Any]:
    """Add transcripts, documents, N-best lists or lattices to the index in the folder `output`, or make it.

    A recording that it has already is replaced if it has changed, and those named in `remove` are taken out.
    `subwords=False` makes a smaller, quicker index of whole words. `reading` is passed to `read`.
    If some files are bad, the others are indexed, and then the error names them.
    """
    folder, remove = Path(output), [remove] if isinstance(remove, str) else list(remove)
    check_folder(folder)
    reading = {key: value for key, value in reading.items() if value is not None}
    sources = Sources(
        reading | {key: Path(reading[key]).absolute() for key in reading.keys() & {"audio", "speakers"}}
    )
    if isinstance(source, Corpus):
        corpus = read(source, **reading)
        batches, language = corpus_batches(corpus, None), corpus.language
    elif isinstance(source, NBestLists):
        from cesura.tasks.hypotheses import read_hypotheses

        batches, language = rival_batches(read_hypotheses(source), None, reading.get("audio")), "en"
    else:
        _find(corpus_paths(source, optional=bool(remove)), sources, folder)
        batches, language = sources.batches(), None
    if remove:
        Manifest.read(folder)
    with locked(folder) as old:
        asked = reading.get("language") and language_code(reading["language"])
        _check_settings(old, asked, subwords)
        if old:
            for name in remove:
                old.number_of(name)  # A name that it lacks is refused before the long work.
        language = old.language if old else asked or language or sources.language()
        subwords = old.subwords if old else subwords is not False
        known = old.table["digest"].to_numpy() if old else np.empty(0, np.int64)
        update = Update(folder, old, language, subwords)
        arrivals = Arrivals(update, old, sources.errors)
        arrivals.take(batches, Recipe(language, subwords, sources.reading, known))
        if not (arrivals.origins or remove):
            raise last_error(
                sources.errors or [CesuraError("there are no words to index; give a transcript")]
            )
        removed = set(remove) - arrivals.origins.keys()
        update.commit(removed)
        facts = arrivals.counts() | {"removed": len(removed)} | update.totals() | {"language": language}
    outcome = f"Faults: {len(sources.errors):,}; recordings indexed all the same: {len(arrivals.origins):,}"
    name_bad_files(sources.errors, outcome, facts)
    return facts


def _find(paths: list[Path], sources: Sources, folder: Path) -> None:
    for path in paths:
        try:
            sources.find(path, folder.resolve())
        except CesuraError as error:
            sources.errors.append(error)
    if sources.errors and not len(sources):
        raise last_error(sources.errors)


def _check_settings(old: Index | None, language: str | None, subwords: bool | None) -> None:
    if old and language not in (None, old.language):
        raise CesuraError(f"is an index of the language {old.language!r}; give another folder", old.path)
    if old and subwords not in (None, old.subwords):
        made = "with" if old.subwords else "without"
        raise CesuraError(
            f"was made {made} sub-words; leave the option out, or give another folder", old.path
        )
