"""`RatiosModel`: P(w | h, x) is proportional to P_base(w | h) times the product over inputs of S^k."""

from __future__ import annotations

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cesura.lm.ngram.model import NgramModel
from cesura.lm.protocol import Model, NormalisedModel, Scores
from cesura.lm.ratios.bins import MOST_BINS, to_bins
from cesura.lm.ratios.head import score_by_head
from cesura.lm.ratios.product import Product
from cesura.lm.ratios.rotation import Rotation
from cesura.lm.rival_features import measure_rivals
from cesura.lm.scaling import ScaledModel, Scaler
from cesura.prosody.layout import Layout
from cesura.prosody.measure import measure
from cesura.runtime.arrays import Floats, Ints
from cesura.store.records import Record

if TYPE_CHECKING:
    from cesura.corpus.table import Corpus
    from cesura.lm.rivals import Rivals


@dataclass(frozen=True, eq=False)
class Ratios:
    """An *input* is one of the layout's windows or a principal component of them all. Windows come first."""

    windows: Ints  # int32: the layout's windows that are inputs
    components: Ints  # int32: the rank by variance, from 1, of each component that is an input
    edges: Floats  # float32: (inputs, bins - 1)
    log_ratios: Floats  # float32: log S, (inputs, bins + 1, classes)
    exponents: Floats  # float32: k
    classes: Ints  # uint32: each word's column of `log_ratios`


class RatiosModel(ScaledModel):
    kind = "ratios"

    def __init__(
        self,
        base: NormalisedModel,
        reference: Model | None,
        layout: Layout,
        rotation: Rotation,
        ratios: Ratios,
    ):
        super().__init__(base, reference)
        self.layout, self.rotation, self.ratios = layout, rotation, ratios
        self.look_ahead |= layout.looks_ahead
        self.needs |= {"times" for _ in layout.windows} | {"audio" for w in layout.windows if w.needs_audio}

    @classmethod
    def unscaled(cls, base: NormalisedModel, reference: Model | None) -> Self:
        """A model with no inputs, which scores as its base does."""
        none, indices = np.zeros(0, np.float32), np.zeros(0, np.int32)
        classes = np.zeros(len(base.vocabulary), np.uint32)
        ratios = Ratios(indices, indices, none.reshape(0, 1), none.reshape(0, 3, 1), none, classes)
        return cls(base, reference, Layout(()), Rotation(none, none, none.reshape(0, 0), none), ratios)

    @property
    def input_names(self) -> list[str]:
        windows = [self.layout.windows[index].name for index in self.ratios.windows]
        return windows + [f"component_{rank}" for rank in self.ratios.components]

    def bins(self, corpus: Corpus) -> Ints:
        """Each input's bin at each position: shape (inputs, positions)."""
        return self._binned(measure(corpus, self.layout).T)

    def _binned(self, values: Floats) -> Ints:
        inputs = [*(values[index] for index in self.ratios.windows), *self.rotation.apply(values)]
        bins = np.empty((len(inputs), values.shape[1]), np.uint8)
        for row, measured, edges in zip(bins, inputs, self.ratios.edges, strict=True):
            row[:] = to_bins(np.ascontiguousarray(measured), edges)
        return bins

    @cached_property
    def product(self) -> Product:
        return Product(self.ratios.exponents[:, None, None] * self.ratios.log_ratios, self.ratios.classes)

    def scaler(self, corpus: Corpus) -> Scaler:
        return self._scaler(self.bins(corpus))

    def rival_scaler(self, rivals: Rivals) -> Scaler:
        return self._scaler(self._binned(measure_rivals(rivals, self.layout).T))

    def _scaler(self, bins: Ints) -> Scaler:
        product = self.product
        rows = product.rows(bins)
        return lambda positions, probabilities: product.scale(rows[positions], probabilities)

    def score(self, corpus: Corpus) -> Scores:
        if not len(self.layout):
            return self.base.score(corpus)
        if own := self._own_ngram:
            return score_by_head(own, corpus, self.product, self.bins(corpus))
        return super().score(corpus)

    def score_rivals(self, rivals: Rivals) -> Scores:
        if not len(self.layout):
            return self.base.score_rivals(rivals)
        if own := self._own_ngram:
            bins = self._binned(measure_rivals(rivals, self.layout).T)
            return score_by_head(own, rivals.corpus, self.product, bins)
        return super().score_rivals(rivals)

    @property
    def _own_ngram(self) -> NgramModel | None:
        """The base, if Cesura counted it. Another may not sum to 1, nor list its frequent words first."""
        return self.base if isinstance(self.base, NgramModel) and self.base.recipe is not None else None

    def without_prosody(self) -> Model:
        return self.base.without_prosody()

    def describe(self) -> dict[str, Any]:
        exponents = [round(exponent, 3) for exponent in self.ratios.exponents.tolist()]
        return {
            "base": self.base.kind,
            "features": len(self.layout),
            "shuffled": self.layout.shuffled,
            "bins": self.ratios.edges.shape[1] + 1,
            "words_with_own_ratios": int(np.count_nonzero(self.ratios.classes)),
            "exponents": dict(zip(self.input_names, exponents, strict=True)),
        }

    def to_record(self) -> Record:
        arrays = asdict(self.rotation) | asdict(self.ratios)
        return Record(self.kind, {"layout": self.layout.to_json()}, arrays, self.parts())

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """Kernels do not check their indices, so refuse arrays that would lead one out of bounds."""
        base, reference = cls.load_parts(record)
        layout = Layout.from_json(record.settings["layout"])
        rotation = Rotation(*(record.arrays[field.name] for field in fields(Rotation)))
        ratios = Ratios(*(record.arrays[field.name] for field in fields(Ratios)))
        inputs, bins, class_count = ratios.log_ratios.shape
        numbers = (*vars(rotation).values(), ratios.edges, ratios.log_ratios, ratios.exponents)
        sound = (
            all(array.dtype == np.float32 and np.isfinite(array).all() for array in numbers)
            and rotation.means.shape == rotation.scales.shape == (len(layout),)
            and rotation.loadings.shape == (len(ratios.components), len(layout))
            and ratios.exponents.shape == (inputs,) == (len(ratios.windows) + len(ratios.components),)
            and ratios.edges.shape == (inputs, bins - 2)
            and bins <= MOST_BINS + 1
            and all(a.dtype.kind in "iu" and a.ndim == 1 for a in (ratios.windows, ratios.components))
            and set(ratios.windows.tolist()) <= set(range(len(layout)))
            and (ratios.classes.dtype, ratios.classes.shape) == (np.uint32, (len(base.vocabulary),))
            and ratios.classes.max() < class_count
        )
        if not sound:
            raise ValueError("the ratio arrays do not fit together")
        return cls(base, reference, layout, rotation, ratios)
