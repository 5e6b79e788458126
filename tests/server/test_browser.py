"""A real server on the loopback address, asked by a plain client and by Chromium."""

import http.client
import io
import shutil
import threading
from urllib.parse import urlencode

import lxml.html
import numpy as np
import polars as pl
import pytest
import soundfile
from chromium import PROGRAM, chromium

import cesura
from cesura.server import pages
from cesura.server.app import listen, server_for
from cesura.server.archive import Archive
from cesura.server.sound import Sound

RATE, SECONDS = 8000, 24
HOSTILE = '<img src=x onerror=alert(1)>&"/..'
CALL = [
    ("A", 1, "Um, the the harbour bridge opens in the spring."),
    ("B", 7, "The library roof leaks a<script>b in every storm."),
    ("A", 14, "Slate tiles for that roof cost nine thousand pounds."),
]


def tone(hertz, seconds, rate=RATE):
    time = np.arange(round(seconds * rate)) / rate
    return sum(0.1 * np.sin(2 * np.pi * hertz * harmonic * time) for harmonic in (1, 2, 3))


def write_words(path, name, turns):
    rows = [
        (name, speaker, start + place / 2, start + place / 2 + 0.4, word)
        for speaker, start, text in turns
        for place, word in enumerate(text.split())
    ]
    pl.DataFrame(rows, ["conversation", "speaker", "start", "end", "word"], orient="row").write_csv(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    (folder / "calls").mkdir()
    sides = np.zeros((SECONDS * RATE, 2))
    for speaker, start, _ in CALL:
        sides[start * RATE : (start + 5) * RATE, "AB".index(speaker)] = tone(
            200 if speaker == "A" else 100, 5
        )
    for name, turns in ("call", CALL), ("moved", [("A", 1, "Good morning.")]):
        soundfile.write(folder / "calls" / f"{name}.sph", sides, RATE, format="NIST")
        write_words(folder / "calls" / f"{name}.csv", name, turns)
    write_words(folder / "calls" / "silent.csv", HOSTILE, [("<b>C</b>", 0, "Geese fly south in the autumn.")])
    cesura.index(folder / "calls", folder / "index")
    (folder / "calls" / "moved.sph").unlink()
    return folder


@pytest.fixture(scope="module")
def port(folder):
    server = server_for(Archive(folder / "index"))
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


@pytest.fixture
def get(port):
    def get(path, status=200, headers=(), **values):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", f"{path}?{urlencode(values)}", headers=dict(headers))
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        assert response.status == status, response.body
        assert "default-src 'none'" in response.headers["content-security-policy"]
        return response

    return get


def parsed(response):
    return lxml.html.fromstring(response.body.decode())


def test_the_list_is_paged_sorted_and_filtered(get, monkeypatch):
    monkeypatch.setattr(pages, "RECORDINGS_A_PAGE", 2)

    def names(**values):
        return parsed(get("/", **values)).xpath("//a[@class='item']/text()")

    assert names(order="words") + names(order="words", page=2) == ["call", HOSTILE, "moved"]
    assert names(named="MOV") == ["moved"]
    for page in ("0", "3", "x"):
        get("/", 400, page=page)


def test_it_answers_only_to_its_own_name_and_only_with_what_is_indexed(get, folder, port):
    get("/", headers={"Host": f"localhost:{port}"})
    assert b"call" not in get("/", 400, headers={"Host": "archive.example"}).body
    for name in (folder / "calls" / "call.sph", "../calls/call.csv", "", HOSTILE):
        get("/audio", 404, name=name)
    for path in ("/static/demo.html", "/static/..%2Fapp.py", "/calls/call.csv"):
        get(path, 404)
    with pytest.raises(cesura.CesuraError, match="--port"):
        listen(port)


def test_text_stays_text(get):
    shown = [
        (get("/recording", name=HOSTILE, q=HOSTILE), "<b>C</b>"),
        (get("/search", q=f"geese {HOSTILE}"), HOSTILE),
        (get("/search", q="library roof"), "a<script>b"),
        (get("/summary", name="call"), "a<script>b"),
        (get("/tile", name="call"), "a<script>b"),
    ]
    for response, text in shown:
        page = parsed(response)
        assert text in page.text_content()
        assert not page.xpath("//img | //script[not(@src)] | //b/b")
        assert all(address.startswith("/") for address in page.xpath("//@src | //@href"))


def test_the_summary_is_the_commands(get, folder):
    shown = parsed(get("/summary", name="call", words=20)).xpath("//button/text()")
    assert [text.strip() for text in shown] == cesura.summarize(folder / "calls" / "call.csv", 20)[
        "text"
    ].to_list()


def test_sphere_plays_as_wav_in_any_range(get, folder, monkeypatch):
    monkeypatch.setattr(pages, "_BYTES_AT_ONCE", 100_000)
    whole = get("/audio", name="call").body
    samples, rate = soundfile.read(io.BytesIO(whole))
    assert rate == RATE
    assert samples == pytest.approx(soundfile.read(folder / "calls" / "call.sph")[0].sum(axis=1), abs=1e-4)
    for asked, first, stop in (
        ("0-1", 0, 2),
        ("31-170000", 31, 170001),
        ("20001-", 20001, 120001),
        ("-7", -7, None),
    ):
        response = get("/audio", 206, {"Range": f"bytes={asked}"}, name="call")
        span = range(len(whole))[first:stop]
        assert response.body == whole[first:stop]
        assert response.headers["content-range"] == f"bytes {span[0]}-{span[-1]}/{len(whole)}"
    get("/audio", 416, {"Range": f"bytes={len(whole)}-"}, name="call")


def test_clips_and_files_for_each_speaker_lie_on_one_clock(tmp_path):
    clips = [("A", "1.flac", 8000, 0.0, 200), ("B", "2.wav", 22050, 1.5, 100), ("A", "3.wav", 8000, 9.0, 200)]
    expected = np.zeros(12 * RATE)
    for _, name, rate, offset, hertz in clips:
        soundfile.write(tmp_path / name, tone(hertz, 3, rate), rate)
        expected[round(offset * RATE) :][: 3 * RATE] += tone(hertz, 3)
    rows = [(speaker, str(tmp_path / name), None, offset, 3.0) for speaker, name, _, offset, _ in clips]
    sound = Sound(pl.DataFrame(rows, ["speaker", "path", "channel", "offset", "duration"], orient="row"))
    samples, _ = soundfile.read(io.BytesIO(b"".join(sound.wav(0, sound.size))))
    assert np.percentile(np.abs(samples - expected), 99.9) < 0.002
    assert sound.lanes == [["A"], ["B"]]
    first, second = sound.tracks(1, 10)
    assert [first.f0[20], second.f0[300], first.f0[900]] == pytest.approx([200, 100, 200], rel=0.02)
    assert np.isnan([second.f0[20], first.f0[300]]).all()


def test_a_recording_whose_audio_has_gone_can_still_be_read(get):
    page = parsed(get("/recording", name="moved"))
    assert "moved.sph" in page.get_element_by_id("trouble").text_content()
    assert page.xpath("//*[@data-word]/text()") == ["Good", "morning."]


def test_recordings_added_while_it_runs_appear(folder, tmp_path):
    archive = Archive(shutil.copytree(folder / "index", tmp_path / "index"))
    assert archive.recording("new") is None
    write_words(tmp_path / "new.csv", "new", CALL)
    cesura.index(tmp_path / "new.csv", tmp_path / "index")
    assert archive.recording("new").tokens.height == 26


def test_documents_open_at_their_hit_and_may_be_empty(tmp_path):
    texts = {"note": "Stop - look , listen . Then use the <script> zebra crossing.", "empty": ""}
    pl.DataFrame({"id": list(texts), "text": list(texts.values())}).write_ndjson(tmp_path / "notes.jsonl")
    cesura.index(tmp_path / "notes.jsonl", tmp_path / "index")
    archive = Archive(tmp_path / "index")
    (hit,), note = cesura.search(archive.index, '"zebra"'), archive.recording("note")
    assert note.tokens.filter(row=note.row_of(hit.first))["text"].to_list() == ["zebra"]
    assert "<script>" in note.tokens["text"]
    assert (
        archive.recording("empty").paragraphs("zebra") == archive.recording("empty").summary(50, None) == []
    )


@pytest.mark.skipif(PROGRAM is None, reason="Chromium is not installed")
def test_finding_and_hearing_a_moment_by_keyboard(port, tmp_path):
    current, audio = "one('#transcript .current').textContent", "one('audio')"
    with chromium(tmp_path) as page:
        page.open(f"http://127.0.0.1:{port}/")
        page.press("/", *'"slate tiles"', "Enter")
        page.until("one('.hits mark') && document.readyState == 'complete'")
        page.press("ArrowDown", "Enter")
        page.until(f"{audio}.played.length && {audio}.currentTime > 14.6")
        assert page.value(f"{audio}.played.start(0)") == pytest.approx(13.5, abs=0.05)
        page.press(" ")
        page.until(f"{audio}.paused")
        words = [
            (start + place / 2, word) for _, start, text in CALL for place, word in enumerate(text.split())
        ]
        now = page.value(f"{audio}.currentTime")
        page.until(f"{current} == {max(pair for pair in words if pair[0] <= now + 0.005)[1]!r}")
        page.until("one('#plot .pitch[d^=M]') && one('#plot .current')")

        page.click("#transcript [data-start='8.0']")
        page.press("ArrowRight")
        assert page.value(f"[{current}, {audio}.currentTime]") == ["leaks", 8.5]
        page.press("n")
        assert page.value(current) == "Slate"
        page.press("ArrowUp", "ArrowUp")
        assert page.value(current) == "Um,"
        page.press("v")
        assert page.value(f"[{current}, {audio}.currentTime]") == ["The", 2]
        assert "The harbour bridge opens" in page.value("one('#transcript').innerText")
        assert "Um" not in page.value("one('#transcript').innerText")

        page.until("one('#summary button')")
        page.press("s", "ArrowDown", "Enter")
        page.until(f"!{audio}.paused && {audio}.currentTime > 7.2")
        assert page.value(f"{audio}.played.start(0)") == pytest.approx(6.5, abs=0.05)
        page.open(f"http://127.0.0.1:{port}/recording?{urlencode({'name': HOSTILE})}")
        page.until("one('#summary button')")
        page.press("ArrowRight", " ")
        assert page.value(f"[{current}, {audio}]") == ["fly", None]
        assert page.errors == []
        assert all(address.startswith((f"http://127.0.0.1:{port}/", "data:")) for address in page.requests)
