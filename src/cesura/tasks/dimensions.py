"""`dimensions`: principal components to inspect."""

from typing import Any

from cesura.lm.ratios.train import ROTATION_FRAMES
from cesura.lm.study.components import components
from cesura.prosody.layout import Layout
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.tasks.corpora import Source
from cesura.tasks.fitting import prepare, read_splits, usable_layout
from cesura.tasks.ratios import make_bench


def dimensions(
    corpus: Source,
    report: PathLike | None = None,
    *,
    dev: Source | None = None,
    vocab_size: int | None = None,
    layout: Layout | PathLike | None = None,
    look_ahead: bool = False,
    top: int | None = None,
    moments: int = 3,
) -> dict[str, Any]:
    """The components that `train ratios` would use, largest cut first; `report` is a page to write."""
    corpus, dev = read_splits(corpus, dev, timed=True)
    windows = usable_layout(layout, corpus, dev, look_ahead=look_ahead)
    bench = make_bench(prepare(corpus, dev, vocab_size=vocab_size, order=3, base=None))
    found = components(bench, windows, ROTATION_FRAMES, moments)[:top]
    if not found:
        raise CesuraError("no feature varies in this corpus, so it has no components; give more speech")
    facts = {"train_words": len(bench.train), "dev_words": len(bench.dev)}
    if report is not None:
        from cesura.reports.dimensions import write_dimensions

        write_dimensions(report, found, windows, bench.train, facts)
    rows = [
        {
            "component": each.rank,
            "variance": each.variance,
            "cut": each.trial.cut,
            "helped": each.trial.helped,
            "exponent": each.trial.exponent,
            "high_words": list(each.high.words),
            "low_words": list(each.low.words),
            "loadings": dict(zip(windows.names, each.loadings.tolist(), strict=True)),
        }
        for each in found
    ]
    return facts | {"look_ahead": windows.looks_ahead, "components": rows}
