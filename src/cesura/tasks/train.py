"""`train`: from a kind to the task that fits it."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from cesura.runtime.errors import CesuraError

if TYPE_CHECKING:
    from cesura.tasks.corpora import Source

_TRAINERS = {
    "acoustic": "cesura.tasks.acoustic:train_acoustic",
    "cache": "cesura.tasks.topical:train_cache",
    "conversation": "cesura.tasks.conversation:train_conversation",
    "events": "cesura.tasks.events:train_events",
    "forest": "cesura.tasks.forest:train_forest",
    "ngram": "cesura.tasks.ngram:train_ngram",
    "phrases": "cesura.tasks.phrases:train_phrases",
    "ratios": "cesura.tasks.ratios:train_ratios",
    "relevance": "cesura.tasks.topical:train_relevance",
    "topics": "cesura.tasks.topical:train_topics",
    "triggers": "cesura.tasks.topical:train_triggers",
}


def train(kind: str, corpus: Source, **options: Any) -> Any:
    """Train a model. The options are those of `cesura train KIND`, with underscores for hyphens."""
    if kind not in _TRAINERS:
        raise CesuraError(f"there is no model kind {kind!r}; choose from {', '.join(_TRAINERS)}")
    return resolve_name(_TRAINERS[kind])(corpus, **options)
