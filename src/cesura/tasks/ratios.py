"""`train ratios`, and the set-up that it shares with the feature study."""

from typing import cast

from cesura.lm.ngram.model import NgramModel
from cesura.lm.protocol import Model
from cesura.lm.ratios.estimate import Smoothing
from cesura.lm.ratios.model import RatiosModel
from cesura.lm.ratios.train import ROTATION_FRAMES, Choice, fit_ratios
from cesura.lm.ratios.trials import LARGEST_EXPONENT, Bench
from cesura.prosody.layout import Layout
from cesura.prosody.measure import Meter
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.tasks.corpora import Source
from cesura.tasks.evaluate import check_needs
from cesura.tasks.fitting import Groundwork, prepare, read_splits, usable_layout


def train_ratios(
    corpus: Source,
    *,
    dev: Source | None = None,
    vocab_size: int | None = None,
    order: int = 3,
    base: Model | PathLike | None = None,
    layout: Layout | PathLike | None = None,
    look_ahead: bool = False,
    no_prosody: bool = False,
    basis: str | None = None,
    components: int | None = None,
    exponent: float | None = None,
    bins: int | None = None,
    min_count: int | None = None,
    pseudocount: float | None = None,
    marginal: bool = False,
    frames: int = ROTATION_FRAMES,
) -> RatiosModel:
    """Scale an n-gram, or `base`, by the S-ratios of a layout's windows and their principal components."""
    choice = Choice(basis or ("both" if components is None else "components"), components, frames)
    corpus, dev = read_splits(corpus, dev, timed=not no_prosody)
    windows = None if no_prosody else usable_layout(layout, corpus, dev, look_ahead=look_ahead)
    ground = prepare(corpus, dev, vocab_size=vocab_size, order=order, base=base)
    if windows is None:
        return RatiosModel.unscaled(ground.base, ground.reference)
    check_needs(ground.base, ground.dev)
    bench = make_bench(ground, exponent, bins, min_count, pseudocount, marginal)
    return fit_ratios(bench, ground.base, ground.reference, windows, choice)


def make_bench(
    ground: Groundwork,
    exponent: float | None = None,
    bins: int | None = None,
    min_count: int | None = None,
    pseudocount: float | None = None,
    marginal: bool = False,
    *,
    remember: bool = False,
) -> Bench:
    """Features are tried alone against the base, or against the reference if the base is no n-gram."""
    if exponent is not None and not 0 <= exponent <= LARGEST_EXPONENT:
        raise CesuraError(f"--exponent must lie from 0 to {LARGEST_EXPONENT:g}; the thesis uses 0.3")
    ngram = ground.base if isinstance(ground.base, NgramModel) else cast(NgramModel, ground.reference)
    smoothing = Smoothing.for_size(
        len(ground.train), bins, min_count, pseudocount, marginal or ngram.order == 1
    )
    train, dev = (Meter(corpus, remember=remember) for corpus in (ground.train, ground.dev))
    return Bench(ngram, train, dev, smoothing, exponent)
