"""The choices that define a conversation model and its training."""

from dataclasses import dataclass, replace
from typing import Any

from cesura.runtime.errors import CesuraError

OPTIONAL_INPUTS = ("cache", "history", "others")
_WIDEST, _MOST_LAYERS = 2048, 16
_LARGE_CORPUS_WORDS = 1_500_000
_ADAPTING: dict[str, Any] = {"epochs": 6, "learning_rate": 1e-3, "weight_decay": 0.0}


@dataclass(frozen=True)
class Settings:
    embedding: int = 128
    width: int = 224
    layers: int = 2  # recurrent ones
    tied: bool = True  # one embedding for a word as input and as output
    without: tuple[str, ...] = ()  # of OPTIONAL_INPUTS, for ablations

    seed: int = 0
    epochs: int = 6
    learning_rate: float = 8e-3
    weight_decay: float = 0.3  # for each epoch, at the peak learning rate
    dropout: float = 0.1
    averaging: bool = True
    lanes: int = 32  # a batch holds `steps` words on end from each lane
    steps: int = 32

    @classmethod
    def for_size(cls, words: int, **choices: Any) -> "Settings":
        """More text wants fewer passes, and smaller steps: 8e-3 up to 160,000 words, and 4e-3 at 640,000."""
        rate = round(min(8e-3, max(2e-3, 3.2 / words**0.5)), 5)
        return replace(cls(epochs=6 if words < _LARGE_CORPUS_WORDS else 4, learning_rate=rate), **choices)

    def for_adapting(self, **choices: Any) -> "Settings":
        if set(choices) & {"embedding", "width", "layers", "tied", "without"}:
            raise CesuraError("an adapted model keeps its base's shape; leave out --width and --without")
        return replace(self, **_ADAPTING | choices)

    @property
    def hears_others(self) -> bool:
        return "others" not in self.without

    def __post_init__(self) -> None:
        object.__setattr__(self, "without", tuple(self.without))
        if not set(self.without) <= set(OPTIONAL_INPUTS):
            raise CesuraError(f"--without takes {', '.join(OPTIONAL_INPUTS)}, not {', '.join(self.without)}")
        if not (0 <= self.layers <= _MOST_LAYERS and 1 <= self.embedding <= _WIDEST):
            raise CesuraError(f"layers must be from 0 to {_MOST_LAYERS}, and embedding from 1 to {_WIDEST}")
        if self.epochs < 1 or not 1 <= self.width <= _WIDEST or not 0 <= self.dropout < 1:
            raise CesuraError(
                f"epochs must be at least 1, width from 1 to {_WIDEST}, and dropout from 0 to under 1"
            )
