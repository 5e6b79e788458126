"""The cache model: the history's own decayed unigram."""

from typing import ClassVar

from cesura.lm.topical.model import CACHE, TopicalModel
from cesura.lm.topical.sources import Cache, Source


class CacheModel(TopicalModel):
    kind, defaults = "cache", (CACHE,)
    methods: ClassVar[dict[str, type[Source]]] = {CACHE: Cache}
