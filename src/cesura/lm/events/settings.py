"""The choices that define an events model and its training."""

from dataclasses import dataclass

from cesura.runtime.errors import CesuraError

_WORDS_SEEN, _FEWEST_EPOCHS, _MOST_EPOCHS = 3_000_000, 2, 10
_WIDEST = 1024


@dataclass(frozen=True)
class Settings:
    order: int = 3
    prune: float = 0.0
    em_rounds: int = 2
    prosody: bool = True
    disguise: bool = True  # also train on the corpus as recognisers would give it
    epochs: int | None = None  # of each of the tagger's networks; 0 leaves it out
    width: int = 96
    seed: int = 0

    def __post_init__(self) -> None:
        if not 2 <= self.order <= 4:
            raise CesuraError(f"the order of an events model must be 2, 3 or 4, not {self.order}")
        if min(self.epochs or 0, self.prune, self.em_rounds - 1) < 0 or not 1 <= self.width <= _WIDEST:
            raise CesuraError(
                f"epochs and prune must not be negative, rounds below 1, or the width outside 1 to {_WIDEST}"
            )

    def epochs_for(self, words: int) -> int:
        return self.epochs or min(max(round(_WORDS_SEEN / words), _FEWEST_EPOCHS), _MOST_EPOCHS)
