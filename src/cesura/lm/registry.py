"""From the kind named in a model file to its class."""

from pkgutil import resolve_name

from cesura.lm.protocol import Model
from cesura.store.records import Record

_FAMILIES = {
    "cache": "cesura.lm.topical.cache:CacheModel",
    "conversation": "cesura.lm.conversation.model:ConversationModel",
    "events": "cesura.lm.events.model:EventsModel",
    "forest": "cesura.lm.forest.model:ForestModel",
    "mixture": "cesura.lm.mixture:Mixture",
    "ngram": "cesura.lm.ngram.model:NgramModel",
    "phrases": "cesura.lm.phrases.model:PhraseModel",
    "ratios": "cesura.lm.ratios.model:RatiosModel",
    "relevance": "cesura.lm.topical.relevance:RelevanceModel",
    "topics": "cesura.lm.topical.topics:TopicModel",
    "triggers": "cesura.lm.topical.triggers:TriggerModel",
    "widened": "cesura.lm.widened:Widened",
}


def model_from_record(record: Record) -> Model:
    if record.kind not in _FAMILIES:
        raise ValueError(f"this version of Cesura has no model kind {record.kind!r}")
    return resolve_name(_FAMILIES[record.kind]).from_record(record)
