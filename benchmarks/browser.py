"""The browser, through the real command: searches in 1,000 hours, and one recording of three hours."""

import http.client
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import polars as pl

import cesura
from benchmarks.harness import data, table, work
from tests.chromium import PROGRAM, chromium

_QUERIES = 40


def _cpu(process):
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def _served(index):
    """Yields the port, and a function that gives the server's CPU seconds so far."""
    command = [sys.executable, "-m", "cesura", "serve", index, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(re.search(r":(\d+)/", server.stdout.readline())[1]), lambda: _cpu(server.pid)
        finally:
            server.terminate()


def _milliseconds(port, path, **values):
    connection, began = http.client.HTTPConnection("127.0.0.1", port), time.perf_counter()
    connection.request("GET", f"{path}?{urlencode(values)}")
    response = connection.getresponse()
    page = response.read()
    assert response.status == 200, page
    return 1000 * (time.perf_counter() - began), page


def search():
    """The queries are runs of content words, and phrases, drawn from Switchboard's test split."""
    from benchmarks.retrieval_sets import thousand_hours

    words = cesura.read(data("switchboard") / "test").words["word"].to_list()
    long, rng = [word for word in words if len(word) > 5 and word.isalpha()], np.random.default_rng(0)

    def runs(source, length):
        return [
            " ".join(source[at : at + length]) for at in rng.integers(len(source) - length, size=_QUERIES)
        ]

    kinds = {
        "One word": [{"q": text} for text in runs(long, 1)],
        "Three words": [{"q": text} for text in runs(long, 3)],
        "Three words, with related words": [{"q": text, "expand": 1} for text in runs(long, 3)],
        "A quoted phrase of three words": [{"q": f'"{text}"'} for text in runs(words, 3)],
    }
    rows = []
    with _served(thousand_hours()) as (port, cpu):
        for label, queries in kinds.items():
            _milliseconds(port, "/search", **queries[0] | {"page": 2})
            began = cpu()
            times, pages = zip(*(_milliseconds(port, "/search", **query) for query in queries), strict=True)
            found = sum(b"<mark>" in page for page in pages)
            figures = *np.percentile(times, [50, 95]), 1000 * (cpu() - began) / _QUERIES
            rows.append([label, found, *(f"{value:.0f}" for value in figures)])
        listing = np.median([_milliseconds(port, "/", page=page)[0] for page in range(1, 10)])
    header = ["1,000 hours", f"With hits, of {_QUERIES}", "Median, ms", "95th percentile", "Mean CPU, ms"]
    table("A page of results", header, [*rows, ["The list of recordings", "", f"{listing:.0f}", "", ""]])


def _three_hours():
    """One real call, over and over, as clips."""
    index = work("three-hours.index")
    if not index.exists():
        call = cesura.read(data("calls") / "spokenwoz" / "SNG0480.json")
        seconds, named = call.audio["duration"][0], {"conversation": pl.lit("long")}
        copies = [
            replace(
                call,
                tokens=call.tokens.with_columns(pl.col("start", "end") + offset, **named),
                utterances=call.utterances.with_columns(pl.col("start", "end") + offset, **named),
                audio=call.audio.with_columns(pl.col("offset") + offset, **named),
            )
            for offset in np.arange(0, 3 * 3600, seconds)
        ]
        cesura.index(cesura.Corpus.concat(copies), index)
    return index


def long_recording():
    if PROGRAM is None:
        sys.exit("This part needs Chromium")
    rows = []
    with (
        _served(_three_hours()) as (port, cpu),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
        chromium(profile) as page,
    ):

        def timed(label, action, condition="true"):
            began, spent = time.perf_counter(), cpu()
            action()
            page.until(condition)
            page.value("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            rows.append([label, f"{time.perf_counter() - began:.2f}", f"{cpu() - spent:.2f}"])

        def hear(row):
            page.open(f"http://127.0.0.1:{port}/recording?name=long&q=restaurant&at={row}")
            if page.value("one('audio').paused"):
                page.press(" ")  # With no click before it, a page may not play by itself.

        playing = "one('audio').readyState > 2 && !one('audio').paused && one('#plot .current')"
        timed("Open at a hit and play it, the first time", lambda: hear(20000), playing)
        page.until("one('#summary button')")
        page.call("Page.navigate", url="about:blank")
        timed("The same, at another hit", lambda: hear(10000), playing)
        page.until("one('#summary button')")
        timed(
            "Seek two hours away, with its tracks",
            lambda: page.value("one('audio').currentTime = 10500"),
            playing,
        )
        timed("Go to the next match", lambda: page.press("n"))
        timed("Switch to the clean view", lambda: page.press("v"))
        words = page.value("document.querySelectorAll('#transcript [data-word]').length")
        assert not page.errors, page.errors
    table("One long recording", [f"Three hours, {words:,} tokens", "Seconds", "The server's CPU"], rows)
