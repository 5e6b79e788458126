"""The choices that, with a text, fix a forest."""

from collections.abc import Sequence
from dataclasses import dataclass

from cesura.lm.forest.joint import FORMS
from cesura.lm.ratios.bins import MOST_BINS
from cesura.runtime.errors import CesuraError

MOST_ORDER, MOST_TREES, MOST_POSITIONS = 10, 2_000, 128


@dataclass(frozen=True)
class Settings:
    order: int = 3
    trees: int = 100  # 0 leaves Kneser-Ney
    joint: str | None = None
    mask: Sequence[str] = ()
    bins: int = 8
    add_dev: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        limits = {"order": (2, MOST_ORDER), "trees": (0, MOST_TREES), "bins": (2, MOST_BINS)}
        for name, (low, high) in limits.items():
            if not low <= getattr(self, name) <= high:
                raise CesuraError(f"--{name} must lie from {low} to {high}, not {getattr(self, name)}")
        if self.joint not in (None, *FORMS):
            raise CesuraError(f"--joint must be {' or '.join(FORMS)}, not {self.joint!r}")
        if self.seed < 0:
            raise CesuraError(f"--seed must not be negative, as {self.seed} is")

    def kept(self, names: list[str]) -> list[int]:
        """The numbers of the positions that are not masked."""
        if unknown := [name for name in self.mask if name not in names]:
            raise CesuraError(f"there is no position {unknown[0]!r} to mask; choose from {', '.join(names)}")
        kept = [index for index, name in enumerate(names) if name not in self.mask]
        if not 0 < len(kept) <= MOST_POSITIONS:
            remedy = "mask fewer" if not kept else "use a smaller --layout"
            raise CesuraError(f"a forest needs 1 to {MOST_POSITIONS} positions, not {len(kept)}; {remedy}")
        return kept
