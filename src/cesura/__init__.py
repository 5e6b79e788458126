"""Language models that listen. Each public name loads on first use, so that start-up stays short."""

from importlib import import_module
from typing import Any

_HOMES = {
    "CesuraError": "runtime.errors",
    "Corpus": "corpus.table",
    "Index": "retrieval.index",
    "Layout": "prosody.layout",
    "Model": "lm.protocol",
    "UnfinishedError": "runtime.failures",
    "align": "tasks.align",
    "annotate": "tasks.annotate",
    "background": "tasks.background",
    "check": "tasks.corpora",
    "compare": "tasks.compare",
    "convert": "tasks.ngram",
    "ctc_decoder": "tasks.ctc_decoder",
    "dimensions": "tasks.dimensions",
    "evaluate": "tasks.evaluate",
    "event_report": "tasks.event_report",
    "export": "tasks.corpora",
    "features": "tasks.features",
    "import_corpus": "tasks.corpora",
    "index": "tasks.index",
    "info": "tasks.models",
    "jobs": "runtime.threads",
    "lattice": "tasks.lattices",
    "load": "tasks.model_files",
    "mix": "tasks.mix",
    "pitch": "tasks.pitch",
    "predict": "tasks.predict",
    "prune": "tasks.ngram",
    "read": "tasks.corpora",
    "read_hypotheses": "tasks.hypotheses",
    "rescore": "tasks.rescore",
    "save": "tasks.models",
    "scheduler": "runtime.cluster",
    "search": "tasks.search",
    "summarize": "tasks.summarize",
    "sweep": "tasks.sweep",
    "train": "tasks.train",
    "transcribe": "tasks.transcribe",
    "wer": "tasks.wer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cesura' has no attribute {name!r}")
    return getattr(import_module(f"cesura.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
