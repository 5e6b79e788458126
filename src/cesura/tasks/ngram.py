"""`train ngram`, `prune` and `convert`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cesura.corpus.vocabulary import Vocabulary
from cesura.formats.assembly.discover import discover
from cesura.formats.parsing.text_lines import first_tokens, look_like_ids
from cesura.lm.ngram.memory import BYTES_PER_THREAD, parse_size
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.pruning import pruned
from cesura.lm.ngram.recipe import Recipe
from cesura.lm.ngram.scoring import score_utterances
from cesura.lm.ngram.sentences import SentenceScorer
from cesura.lm.ngram.train import fit_corpus, fit_text
from cesura.lm.protocol import Scores
from cesura.runtime.arrays import Ints
from cesura.runtime.blocks import text_blocks
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.progress import log
from cesura.runtime.text import read_text
from cesura.runtime.threads import job_count, jobs
from cesura.tasks.models import ModelSource, as_ngram, load, save

if TYPE_CHECKING:
    from cesura.tasks.corpora import Source


def train_ngram(
    corpus: Source,
    *,
    order: int = 3,
    smoothing: str = "kneser-ney",
    vocab_size: int | None = None,
    vocab: PathLike | Iterable[str] | None = None,
    cutoffs: Sequence[int] = (),
    prune: float = 0.0,
    memory: str | int | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> NgramModel:
    """Plain text is streamed, never held whole; any other corpus is read first. Both give the same model."""
    recipe = Recipe(order, smoothing, tuple(cutoffs), prune)
    bound = None if memory is None else parse_size(memory)
    if vocab is not None and (vocab_size is not None or recipe.min_word_count > 1):
        raise CesuraError("--vocab fixes the words, so leave out --vocab-size and make the first cut-off 0")
    if vocab_size is not None and vocab_size < 1:
        raise CesuraError(f"the vocabulary needs at least 1 word, not {vocab_size}")
    if prune and bound:
        raise CesuraError("--prune needs the whole model in memory; with --memory, use --cutoffs instead")
    listed = None if vocab is None else _listed_words(vocab)
    if isinstance(corpus, str | os.PathLike | Iterable):
        corpus = [corpus] if isinstance(corpus, str | os.PathLike) else list(corpus)
    with jobs(min(job_count(), bound // BYTES_PER_THREAD) if bound else job_count()):
        if isinstance(corpus, list) and is_plain_text(files := corpus_files(corpus, format, encoding)):
            if not format:
                _warn_of_ids(files)
            return fit_text(_blocks(files, encoding), listed or vocab_size, recipe, bound)
        from cesura.tasks.corpora import read

        if bound:
            log.warning("--memory bounds the counting only, as a corpus other than plain text is read whole")
        corpus = read(corpus, format=format, encoding=encoding)
        listed = listed or Vocabulary.most_frequent(corpus, vocab_size, min_count=recipe.min_word_count)
        return fit_corpus(corpus, listed, recipe, bound)


def _warn_of_ids(files: Iterable[Path]) -> None:
    if path := next(filter(Path.is_file, files), None):
        openers = first_tokens(path)
        if len(set(openers)) == len(openers) > 2 and look_like_ids(openers):
            log.warning(
                "%s: its lines open with what look like ids; to leave them out, give --format kaldi", path
            )


def corpus_files(paths: Iterable[PathLike], format: str | None, encoding: str | None) -> dict[Path, str]:
    """The files that `read` would read, and their formats."""
    return discover((Path(path) for path in paths if path), format, encoding).formats


def is_plain_text(files: dict[Path, str]) -> bool:
    return set(files.values()) == {"text"}


def score_plain_text(model: NgramModel, files: Iterable[Path], encoding: str | None) -> tuple[Scores, Ints]:
    """`model.score(corpus)` and `vocabulary.encode(corpus)`, much faster than by way of a `Corpus`."""
    ids, bounds = SentenceScorer(model.vocabulary, model.trie).encode(_blocks(files, encoding))
    return score_utterances(model.trie, ids, bounds), ids


def _blocks(files: Iterable[Path], encoding: str | None) -> Iterator[bytes]:
    for path in files:
        blank = True
        for block in text_blocks(path, encoding):
            blank = blank and block.isspace()
            yield block
        if blank:
            raise CesuraError("holds no words; give a text with a line for each utterance", path)


def _listed_words(vocab: PathLike | Iterable[str]) -> Vocabulary:
    """From a file, the first field of each line, so that a lexicon or a Kaldi words.txt serves too."""
    if not isinstance(vocab, str | os.PathLike):
        return Vocabulary(word for entry in vocab for word in entry.split())
    text = read_text(vocab).replace("\0", "\n")  # lmplz and build_binary list words between null bytes.
    lines = [fields for line in text.split("\n") if (fields := line.split())]
    if not lines:
        raise CesuraError("holds no words; give a list with a word on each line", vocab)
    return Vocabulary(lines[0] if len(lines) == 1 else (fields[0] for fields in lines))


def prune(model: ModelSource, threshold: float | None = None, *, size: int | None = None) -> NgramModel:
    """Entropy pruning: drop each n-gram whose loss raises perplexity by a fraction below `threshold`.

    `size` keeps at most that many n-grams, unigrams included.
    """
    if threshold is None and size is None:
        raise CesuraError("say how far to prune: give --threshold, such as 1e-7, or --size")
    if threshold is not None and not threshold >= 0:
        raise CesuraError(f"the threshold must not be negative, as {threshold} is; try 1e-7")
    model = as_ngram(load(model), "pruned")
    if size is not None and size < len(model.vocabulary):
        raise CesuraError(f"--size must be at least {len(model.vocabulary)}, as all the unigrams stay")
    return NgramModel(model.vocabulary, pruned(model.trie, threshold or 0.0, size))


def convert(model: ModelSource, output: PathLike) -> None:
    """Write a model again, as ARPA or as a Cesura file, as the new name says."""
    save(load(model), output)
