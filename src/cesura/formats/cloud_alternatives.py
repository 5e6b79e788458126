"""The alternatives in the JSON of Amazon Transcribe, Google, Azure and Deepgram."""

from collections.abc import Iterator
from math import inf, log
from pathlib import Path
from typing import Any

from cesura.formats.json_lines import decoded
from cesura.formats.recognise import stem
from cesura.hypotheses.hypothesis import Hypothesis, spoken_form
from cesura.hypotheses.nbest import NBestLists
from cesura.runtime.errors import CesuraError
from cesura.runtime.text import read_text

_TICKS_A_SECOND = 1e7
_PAUSE_SECONDS = 1.0
Timed = tuple[str, float, float]
Segment = tuple[Any, Any, list[Hypothesis]]  # its speaker, its channel, and its alternatives


def read_cloud(path: Path, encoding: str | None) -> NBestLists:
    """A score is the log of the service's confidence."""
    document = decoded(read_text(path, encoding), path)
    try:
        segments = sorted((each for each in _segments(document) if each[2]), key=_onset)
        utterances = [
            {
                "id": f"{'_'.join(stem(path).split())}-{place:04d}",
                "conversation": stem(path),
                "speaker": None if speaker is None else str(speaker),
                "channel": channel,
                "start": min((each.starts[0] for each in rivals if each.starts), default=None),
                "end": max((each.ends[-1] for each in rivals if each.ends), default=None),
            }
            for place, (speaker, channel, rivals) in enumerate(segments)
        ]
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        kinds = "N-best JSON Lines, or the whole result from Amazon, Google, Azure or Deepgram"
        raise CesuraError(f"is JSON without alternatives (at {error}); give {kinds}", path) from None
    return NBestLists.of(utterances, (rivals for _, _, rivals in segments))


def _segments(document: Any) -> Iterator[Segment]:
    if "recognizedPhrases" in document:
        return map(_azure, document["recognizedPhrases"])
    if "NBest" in document:
        return iter([_azure(document)])
    results = document.get("response", document)["results"]
    if isinstance(results, list):
        return _google(results)
    return _deepgram(results) if "channels" in results else _amazon(results)


def _onset(segment: Segment) -> float:
    return next((each.starts[0] for each in segment[2] if each.starts), inf)


def _hypothesis(text: str, confidence: Any, words: list[Timed]) -> Hypothesis:
    """Google gives 0 for a confidence that it did not compute. The word times count if they fit the text."""
    score = log(float(confidence)) if confidence else -inf
    tokens = tuple(filter(spoken_form, str.split(text)))
    words = [
        (token, start, end) for word, start, end in words for token in word.split() if spoken_form(token)
    ]
    if len(words) != len(tokens):
        return Hypothesis(tokens, score)
    return Hypothesis(
        tokens, score, None, None, *(tuple(float(word[side]) for word in words) for side in (1, 2))
    )


def _channel(number: Any, first: int = 0) -> int | None:
    return None if number is None else range(256)[max(int(number) - first, 0)]


def _google(results: list[Any]) -> Iterator[Segment]:
    """With speaker labels, a last result with no transcript repeats every word."""
    for result in results:
        rivals = [each for each in result.get("alternatives", []) if each.get("transcript")]
        found = [
            _hypothesis(
                each["transcript"],
                each.get("confidence"),
                [(word["word"], *_google_span(word)) for word in each.get("words", [])],
            )
            for each in rivals
        ]
        tag = result.get("channelTag") or result.get("channel_tag")
        yield tag, _channel(tag, 1), found


def _google_span(word: dict[str, Any]) -> tuple[float, float]:
    def seconds(side: str) -> float:
        keys = (f"{side}Time", f"{side}Offset", f"{side}_time", f"{side}_offset")
        time = next((word[key] for key in keys if key in word), 0)
        if isinstance(time, dict):
            return float(time.get("seconds", 0)) + time.get("nanos", 0) / 1e9
        return float(str(time).removesuffix("s"))

    return seconds("start"), seconds("end")


def _azure(phrase: dict[str, Any]) -> Segment:
    """The lexical form, since that is what a language model scores. Live results capitalise their keys."""
    found = []
    for given in phrase.get("nBest") or phrase.get("NBest") or []:
        each, words = _lowered(given), []
        for word in map(_lowered, each.get("words") or each.get("displaywords") or []):
            start, length = (word.get(f"{key}inticks", word.get(key)) for key in ("offset", "duration"))
            text = word.get("word") or word["displaytext"]
            words.append((text, start / _TICKS_A_SECOND, (start + length) / _TICKS_A_SECOND))
        found.append(_hypothesis(each["lexical"], each.get("confidence"), words))
    return phrase.get("speaker", phrase.get("channel")), _channel(phrase.get("channel")), found


def _lowered(record: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in record.items()}


def _deepgram(results: dict[str, Any]) -> Iterator[Segment]:
    """Its alternatives span a whole channel. Where there are none, its utterances are more use."""

    def rival(each: dict[str, Any]) -> Hypothesis:
        words = [(word["word"], word["start"], word["end"]) for word in each.get("words", [])]
        return _hypothesis(each["transcript"], each.get("confidence"), words)

    channels = [channel["alternatives"] for channel in results["channels"]]
    if results.get("utterances") and all(len(rivals) < 2 for rivals in channels):
        for each in results["utterances"]:
            yield each.get("speaker", each.get("channel")), _channel(each.get("channel")), [rival(each)]
    else:
        for channel, rivals in enumerate(channels):
            yield channel, _channel(channel), list(map(rival, rivals))


def _amazon(results: dict[str, Any]) -> Iterator[Segment]:
    """Only its words have confidences, so alternatives keep their order, a step apart."""
    if "segments" in results:
        for segment in results["segments"]:
            yield None, None, [_amazon_rival(each["items"]) for each in segment["alternatives"]]
        return
    channels = results.get("channel_labels", {}).get("channels")
    for channel, stream in enumerate(channels or [results]):
        for items in _sentences([item | item["alternatives"][0] for item in stream["items"]]):
            side = channel if channels else None
            yield items[0].get("speaker_label", side), _channel(side), [_amazon_rival(items)]


def _sentences(items: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    first, last_end = 0, inf
    for place, item in enumerate(items):
        if "start_time" in item:
            if place > first and float(item["start_time"]) - last_end > _PAUSE_SECONDS:
                yield items[first:place]
                first = place
            last_end = float(item["end_time"])
        elif item["content"] in ".?!":
            last_end = -inf
    if items:
        yield items[first:]


def _amazon_rival(items: list[dict[str, Any]]) -> Hypothesis:
    words: list[Timed] = []
    for item in items:
        if "start_time" in item:
            words.append((item["content"], float(item["start_time"]), float(item["end_time"])))
        elif words:
            words[-1] = (words[-1][0] + item["content"], *words[-1][1:])
    return _hypothesis(" ".join(word for word, _, _ in words), None, words)
