"""`train forest`."""

from collections.abc import Sequence

from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import Vocabulary
from cesura.lm.forest.breaks import Breaks, Classifier
from cesura.lm.forest.model import ForestModel
from cesura.lm.forest.settings import Settings
from cesura.lm.forest.train import fit_forest
from cesura.prosody.layout import Layout
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.progress import log
from cesura.tasks.corpora import Source
from cesura.tasks.fitting import check_splits, read_splits, training_splits, usable_layout
from cesura.tasks.models import ModelSource, load

_LEVELS, _CLASSIFIER = 12, "en-events"


def train_forest(
    corpus: Source,
    *,
    dev: Source | None = None,
    vocab_size: int | None = None,
    order: int = Settings.order,
    trees: int = Settings.trees,
    breaks: int | None = None,
    break_labels: bool = False,
    classifier: ModelSource | None = None,
    joint: str | None = None,
    layout: Layout | PathLike | None = None,
    bins: int = Settings.bins,
    mask: Sequence[str] | None = None,
    look_ahead: bool = False,
    no_prosody: bool = False,
    add_dev: bool = False,
    seed: int = 0,
) -> ForestModel:
    """Grow a random forest over the last words and, where the corpus has times, the breaks between them.

    `breaks` is their number of levels, or 0 for none. Text that had to be held out always rejoins the counts.
    """
    masks = [mask] if isinstance(mask, str) else mask or ()
    masked = [name.strip() for each in masks for name in each.split(",")]
    settings = Settings(order, trees, joint, masked, bins, add_dev or dev is None, seed)
    wants_breaks, wants_windows = bool(breaks or break_labels or classifier or joint), layout is not None
    conflicts = {
        "--no-prosody leaves no breaks or windows to use": no_prosody and (wants_breaks or wants_windows),
        "--breaks 0 leaves no breaks to use": breaks == 0 and wants_breaks,
        "breaks come from --break-labels or from --classifier, not both": break_labels and classifier,
        "a --joint model reads only words, so it takes no --layout": joint and wants_windows,
    }
    if fault := next((fault for fault, found in conflicts.items() if found), None):
        raise CesuraError(f"{fault}; leave one of these options out")
    corpus, dev = read_splits(corpus, dev, timed=not no_prosody and (wants_windows or not break_labels))
    train, held_out = training_splits(corpus, dev)
    windows = Layout(()) if layout is None else usable_layout(layout, corpus, dev, look_ahead=look_ahead)
    source = None
    if break_labels:
        source = _labelled(Breaks(breaks or _LEVELS), corpus, dev)
    elif wants_breaks or (breaks is None and not no_prosody and corpus.has_times):
        check_splits(corpus, dev, windows)
        # With windows to look ahead through, breaks stay causal, so that the model still reports a cut.
        source = Breaks(breaks or _LEVELS, _classifier(classifier, causal=not look_ahead or len(windows) > 0))
    if not trees and not joint:
        source, windows = None, Layout(())
        log.info("With no trees and no --joint, this is a Kneser-Ney model of the words")
    vocabulary = Vocabulary.most_frequent(corpus, vocab_size)
    return fit_forest(train, held_out, vocabulary, settings, source, windows)


def _labelled(breaks: Breaks, corpus: Corpus, dev: Corpus | None) -> Breaks:
    for name, split in (("the corpus", corpus), ("--dev", dev)):
        if split is not None and (unknown := breaks.unknown(split)).any():
            if unknown.all():
                remedy = "give a TextGrid tier `breaks`, or a column `break`, with values such as 1, 3p and 4"
                raise CesuraError(f"{name} has no ToBI break indices; {remedy}")
            log.warning("%d of %d words in %s have no ToBI break index", unknown.sum(), len(split), name)
    return breaks


def _classifier(source: ModelSource | None, *, causal: bool) -> Classifier:
    from cesura.lm.events.model import EventsModel

    if not isinstance(model := load(source or _CLASSIFIER), EventsModel):
        raise CesuraError(f"--classifier must come from `train events`, and this is a {model.kind} model")
    return Classifier.of(model, causal=causal)
