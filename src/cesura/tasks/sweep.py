"""`sweep`: score thousands of windows alone, plot them, and select a layout."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from cesura.corpus.vocabulary import UNKNOWN
from cesura.lm.ratios.trials import Bench
from cesura.lm.study.greedy import select_greedily
from cesura.lm.study.grid import FEATURES, candidates
from cesura.lm.study.rules import select_by_rules
from cesura.lm.study.survey import Survey, survey, telling_words
from cesura.metrics.perplexity import perplexity
from cesura.prosody.layout import AUDIO_FEATURES, MOST_WINDOWS, Layout
from cesura.prosody.measure import measurable
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.progress import log
from cesura.tasks.corpora import Source
from cesura.tasks.fitting import check_splits, prepare, read_splits
from cesura.tasks.ratios import make_bench

_FEWEST_TO_TRUST = 5_000
_PLOTTED_WORDS = 2


class Sweep:
    """A finished sweep. `table` has a row for each window: causal ones first, each kind by falling cut."""

    def __init__(self, bench: Bench, found: Survey, word_classes: dict[str, int]):
        self._bench, self._survey, self._word_classes = bench, found, word_classes
        self.table: pl.DataFrame = found.table

    def summary(self) -> dict[str, Any]:
        """The sizes, the n-gram's word perplexity, and the best window of each feature."""
        bench, best = self._bench, self._survey.best
        return {
            "candidates": len(self.table),
            "train_words": len(bench.train),
            "dev_words": len(bench.dev),
            "word_perplexity": perplexity(bench.ngram.score(bench.dev).given_a_word.sum(), len(bench.dev)),
            "best_causal": dict(best(look_ahead=False)["window", "cut"].rows()),
            "best_look_ahead": dict(best(look_ahead=True)["window", "cut"].rows()),
        }

    def select(self, size: int | None = None, *, rules: bool = False, look_ahead: bool = False) -> Layout:
        """A layout for `train`, by greedy search or by the thesis's rules, of at most `size` windows."""
        if size is not None and not 0 < size <= MOST_WINDOWS:
            raise CesuraError(f"a layout holds 1 to {MOST_WINDOWS} windows, not {size}")
        cuts = {
            window: cut for window, cut in self._survey.cuts.items() if look_ahead or not window.looks_ahead
        }
        windows = select_by_rules(cuts, size) if rules else select_greedily(self._bench, cuts, size)
        if not windows:
            raise CesuraError(
                "no window clearly helps the held-out words, so no layout was selected; give more speech"
            )
        return Layout(tuple(windows))

    def report(self, path: PathLike) -> None:
        """Write the page of plots."""
        from cesura.reports.sweep import write_sweep

        write_sweep(path, self._survey, self._word_classes, self.summary())


def sweep(
    corpus: Source,
    *,
    dev: Source | None = None,
    vocab_size: int | None = None,
    order: int = 3,
    features: Sequence[str] | None = None,
    words: Sequence[str] | None = None,
    exponent: float | None = None,
    bins: int | None = None,
    min_count: int | None = None,
    pseudocount: float | None = None,
    marginal: bool = False,
) -> Sweep:
    """Try every window of `features` that the corpus can give. The report plots the S-ratios of `words`."""
    if unknown := set(features or ()) - set(FEATURES):
        raise CesuraError(f"there is no feature {min(unknown)!r}; choose from {', '.join(FEATURES)}")
    corpus, dev = read_splits(corpus, dev, timed=True)
    if not corpus.has_audio and (lacking := set(features or ()) & set(AUDIO_FEATURES)):
        raise CesuraError(f"{min(lacking)} needs audio; put it beside the transcripts, or give --audio")
    grid = measurable(Layout(tuple(candidates(features or FEATURES))), corpus, look_ahead=True)
    check_splits(corpus, dev, grid)
    ground = prepare(corpus, dev, vocab_size=vocab_size, order=order, base=None)
    bench = make_bench(ground, exponent, bins, min_count, pseudocount, marginal, remember=True)
    word_classes = _word_classes(bench, words or ())
    log.info("Trying %s windows", f"{len(grid):,}")
    if len(bench.dev) < _FEWEST_TO_TRUST:
        log.warning(
            "With only %d held-out words, the best of so many windows are likely chance", len(bench.dev)
        )
    found = survey(bench, grid.windows)
    word_classes = word_classes or _word_classes(bench, telling_words(bench, found.offsets, _PLOTTED_WORDS))
    return Sweep(bench, found, word_classes)


def _word_classes(bench: Bench, words: Sequence[str]) -> dict[str, int]:
    ids, classes = bench.ngram.vocabulary.lookup(words), bench.estimator.classes
    for word, index in zip(words, ids, strict=True):
        if index == UNKNOWN or not classes[index]:
            raise CesuraError(f"{word!r} is too rare to have ratios of its own; choose another --word")
    return dict(zip(words, classes[ids].tolist(), strict=True))
