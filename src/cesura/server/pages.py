"""The browser's pages, and the parts that they fetch. A request names a recording, and never a file."""

import re
from itertools import pairwise
from typing import Any
from urllib.parse import urlencode

import polars as pl
from jinja2 import ChoiceLoader, PackageLoader
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse

from cesura.reports.lanes import GEOMETRY, lane
from cesura.reports.page import environment
from cesura.retrieval.hits import Hit
from cesura.runtime.errors import CesuraError
from cesura.server.recording import Recording
from cesura.server.sound import Sound
from cesura.tasks.search import search
from cesura.tasks.summarize import MOST_WORDS

RECORDINGS_A_PAGE, HITS_A_PAGE, _MOST_HITS = 50, 20, 1000
_TILE_SECONDS = 10
_BYTES_AT_ONCE = 1 << 20
_RANGE = re.compile(r"bytes=(?:(?P<first>\d{1,18})-(?P<last>\d{0,18})|-(?P<tail>\d{1,18}))")
_LONGEST_QUERY = 2000
_ORDERS = {"name": False, "duration": True, "words": True}  # whether each descends


def _clock(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, second = divmod(max(int(seconds), 0), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def _address(path: str, **values: Any) -> str:
    given = {key: value for key, value in values.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def _pieces(hit: Hit) -> list[str]:
    """The snippet, cut so that every second piece is a match."""
    return [hit.text[a:b] for a, b in pairwise([0, *(edge for mark in hit.marks for edge in mark), None])]


_templates = environment(ChoiceLoader([PackageLoader("cesura.server"), PackageLoader("cesura.reports")]))
_templates.filters |= {"clock": _clock, "pieces": _pieces, "thousands": "{:,}".format}
_templates.globals |= GEOMETRY | {"address": _address, "tile_seconds": _TILE_SECONDS}


def render(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    shared = {"query": request.query_params.get("q", ""), "expand": "1" * ("expand" in request.query_params)}
    return HTMLResponse(_templates.get_template(template).render(shared | values), status)


def recordings(request: Request) -> Response:
    everything, order = request.app.state.archive.index.recordings, request.query_params.get("order", "name")
    if order not in _ORDERS:
        raise HTTPException(400, f"order must be one of {', '.join(_ORDERS)}.")
    named = request.query_params.get("named", "")
    listed = everything.filter(pl.col("name").str.to_lowercase().str.contains(named.lower(), literal=True))
    listed = listed.sort(order, descending=_ORDERS[order], nulls_last=True, maintain_order=True)
    pages = max(-(-listed.height // RECORDINGS_A_PAGE), 1)
    page = _number(request, "page", 1, 1, pages)
    rows = listed.slice((page - 1) * RECORDINGS_A_PAGE, RECORDINGS_A_PAGE).to_dicts()
    totals = {
        "count": everything.height,
        "seconds": everything["duration"].sum(),
        "words": everything["words"].sum(),
    }
    return render(
        request, "recordings.html", rows=rows, page=page, pages=pages, named=named, order=order, **totals
    )


def results(request: Request) -> Response:
    query, pages = _query(request), _MOST_HITS // HITS_A_PAGE
    page, expand = _number(request, "page", 1, 1, pages), "expand" in request.query_params
    index, stop = request.app.state.archive.index, page * HITS_A_PAGE
    try:
        hits, note = search(index, query, limit=stop + 1, expand=expand) if query else [], None
    except CesuraError as error:
        hits, note = [], str(error)
    more = len(hits) > stop and page < pages
    return render(
        request, "results.html", hits=hits[stop - HITS_A_PAGE : stop], page=page, more=more, note=note
    )


def transcript(request: Request) -> Response:
    recording, trouble = _recording(request), None
    try:
        sound = recording.sound
    except CesuraError as error:
        sound, trouble = None, str(error)
    at = recording.row_of(_number(request, "at", 0, 0, 1 << 31)) if "at" in request.query_params else None
    corpus = recording.corpus
    return render(
        request,
        "recording.html",
        name=request.query_params["name"],
        corpus=corpus,
        speakers=corpus.words["speaker"].drop_nulls().unique().sort().to_list(),
        seconds=sound.duration if sound else corpus.tokens["end"].max(),
        paragraphs=recording.paragraphs(_query(request)),
        at=at,
        sound=sound,
        trouble=trouble,
    )


def summary(request: Request) -> Response:
    words = _number(request, "words", 100, 1, MOST_WORDS)
    return render(
        request, "summary.html", sentences=_recording(request).summary(words, _query(request) or None)
    )


def tile(request: Request) -> Response:
    """A few seconds of the timeline."""
    recording = _recording(request)
    sound = _sound(recording)
    start = _TILE_SECONDS * _number(request, "tile", 0, 0, int(sound.duration) // _TILE_SECONDS)
    lanes = [
        (lane("", tracks, sound.loudest), recording.spoken(speakers, start, start + _TILE_SECONDS))
        for speakers, tracks in zip(sound.lanes, sound.tracks(start, _TILE_SECONDS), strict=True)
    ]
    return render(request, "tile.html", lanes=lanes, start=start)


def audio(request: Request) -> Response:
    """One range of bytes, or everything: a server may ignore any other Range (RFC 9110, section 14.2)."""
    sound = _sound(_recording(request))
    first, stop, headers = 0, sound.size, {"Accept-Ranges": "bytes"}
    if asked := _RANGE.fullmatch(request.headers.get("range", "")):
        if asked["tail"]:
            first = max(stop - int(asked["tail"]), 0)
        else:
            first = int(asked["first"])
            # Players ask for all the rest, and come back for what they need of it.
            stop = min(int(asked["last"]) + 1 if asked["last"] else first + _BYTES_AT_ONCE, stop)
        if first >= stop:
            return Response(status_code=416, headers={"Content-Range": f"bytes */{sound.size}"})
        headers["Content-Range"] = f"bytes {first}-{stop - 1}/{sound.size}"
    headers["Content-Length"] = str(stop - first)
    status = 206 if asked else 200
    if stop - first <= _BYTES_AT_ONCE:
        return Response(b"".join(sound.wav(first, stop)), status, headers, "audio/wav")
    return StreamingResponse(
        () if request.method == "HEAD" else sound.wav(first, stop), status, headers, "audio/wav"
    )


def _recording(request: Request) -> Recording:
    if recording := request.app.state.archive.recording(request.query_params.get("name", "")):
        return recording
    raise HTTPException(404, "The index holds no recording of that name.")


def _sound(recording: Recording) -> Sound:
    if sound := recording.sound:
        return sound
    raise HTTPException(404, "That recording has no audio.")


def _query(request: Request) -> str:
    if len(query := request.query_params.get("q", "").strip()) > _LONGEST_QUERY:
        raise HTTPException(
            400, f"A query may have {_LONGEST_QUERY:,} characters; use `cesura search` for more."
        )
    return query


def _number(request: Request, name: str, default: int, least: int, most: int) -> int:
    text = request.query_params.get(name, str(default))
    if not re.fullmatch(r"[0-9]{1,12}", text) or not least <= int(text) <= most:
        raise HTTPException(400, f"{name} must be a whole number from {least:,} to {most:,}.")
    return int(text)
