"""`train relevance`, `topics`, `cache` and `triggers`."""

from functools import partial
from operator import itemgetter
from typing import TypeVar, cast

from cesura.lm.protocol import Model, NormalisedModel
from cesura.lm.topical.cache import CacheModel
from cesura.lm.topical.model import CACHE, LARGEST_SIZE, TopicalModel
from cesura.lm.topical.passages import Training
from cesura.lm.topical.relevance import RelevanceModel
from cesura.lm.topical.sources import Recipe
from cesura.lm.topical.topics import TopicModel
from cesura.lm.topical.triggers import TriggerModel
from cesura.lm.topical.tuning import tune
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.tasks.corpora import Source
from cesura.tasks.evaluate import check_needs
from cesura.tasks.fitting import prepare
from cesura.tasks.models import load

Trained = TypeVar("Trained", bound=TopicalModel)
_SIZES = {"cache": 1, "triggers": 100, "prm": 100, "rm": 32}
_FEWEST_TOPICS, _MOST_TOPICS, _WORDS_PER_TOPIC = 8, 128, 2_000


def train_topical(
    family: type[Trained],
    corpus: Source,
    *,
    dev: Source | None = None,
    vocab_size: int | None = None,
    order: int = 3,
    base: Model | PathLike | None = None,
    method: str | None = None,
    size: int | None = None,
    linear: bool = False,
    no_cache: bool = False,
    no_prosody: bool = False,
    seed: int = 0,
) -> Trained:
    """Adapt an n-gram, or `base`, to the conversation so far. Of several default methods, `dev` picks one."""
    methods = (method.lower(),) if method else family.defaults
    if methods[0] not in family.methods:
        raise CesuraError(
            f"there is no {family.kind} method {method!r}; choose {' or '.join(family.methods)}"
        )
    if size is not None and not 1 <= size <= LARGEST_SIZE:
        raise CesuraError(f"--size must lie from 1 to {LARGEST_SIZE:,}")
    if seed < 0:
        raise CesuraError("--seed must be at least 0")
    if no_prosody and base is not None:
        base = load(base).without_prosody()
    ground = prepare(corpus, dev, vocab_size=vocab_size, order=order, base=base)
    check_needs(ground.base, ground.dev)
    topics = min(max(len(ground.train) // _WORDS_PER_TOPIC, _FEWEST_TOPICS), _MOST_TOPICS)
    training = Training(ground.train, ground.base.vocabulary)

    def fit(method: str) -> tuple[float, Trained]:
        recipe = Recipe(method, size or _SIZES.get(method, topics), seed, linear)
        model = family.estimate(ground.base, ground.reference, recipe, training)
        names = [method] if no_cache or method == CACHE else [CACHE, method]
        return tune(model, names, ground.dev, cast(NormalisedModel, ground.reference)), model

    return max(map(fit, methods), key=itemgetter(0))[1]


train_relevance = partial(train_topical, RelevanceModel)
train_topics = partial(train_topical, TopicModel)
train_cache = partial(train_topical, CacheModel)
train_triggers = partial(train_topical, TriggerModel)
