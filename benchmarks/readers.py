"""Reading transcripts: each corpus, TextGrids against peers, growth with size, and speakers from channels."""

import json
import shutil
import sys
from functools import partial

import numpy as np
import polars as pl

import cesura
from benchmarks import harness
from benchmarks.harness import best_cpu_time, data, table, work
from cesura.corpus.build import build_corpus
from cesura.formats.assembly.recognise import recognise
from cesura.formats.transcripts.registry import module_of
from cesura.tasks.corpora import import_corpus

CORPORA = (
    "calls/harper-valley",
    "switchboard/train",
    "earnings21/ctm",
    "maptask",
    "ami/train.txt",
    "librispeech/dev-clean",
)


def corpora() -> None:
    sources = {name: data(name) for name in CORPORA}
    for ending in ("csv", "json", "txt"):
        sources[f"Switchboard as .{ending}"] = path = work(f"switchboard.{ending}")
        harness.cesura("export", data("switchboard/train"), "-o", path)
    # The commands come first, since a child's peak memory starts from its parent's.
    commands = {name: _check(path) for name, path in sources.items()}
    rows = []
    for name, path in sources.items():
        words = len(import_corpus(path, work("imported")))
        direct, again = (
            best_cpu_time(partial(cesura.read, source), 2) for source in (path, work("imported"))
        )
        rows.append([name, f"{words:,}", f"{direct:.2f}", f"{again:.3f}", *commands[name]])
    table(
        "Reading",
        ["Corpus", "Words", "`read`, CPU s", "Once imported, CPU s", "`cesura check`, CPU s", "Peak MB"],
        rows,
    )


def _check(path):
    run = min((harness.cesura("check", path) for _ in range(2)), key=lambda run: run.cpu)
    return f"{run.cpu:.2f}", f"{run.megabytes:.0f}"


def textgrids() -> None:
    """The peers only parse; Cesura also spells the words, checks the times and builds its tables."""
    import parselmouth
    from praatio import textgrid

    def praat_intervals(path):
        intervals = parselmouth.praat.call(parselmouth.read(path), "Down to Table", False, 6, True, False)
        return [line.split("\t") for line in parselmouth.praat.call(intervals, "List", False).splitlines()]

    corpus = cesura.read(data("switchboard/test"))
    clips = cesura.read(data("librispeech/test-other"))
    names = clips.utterances["name"].gather(clips.tokens["utterance"])
    short = clips.tokens.with_columns(conversation=names).drop_nulls("start").head(20_000)
    sets = {"Switchboard calls": corpus, "LibriSpeech clips": build_corpus(short)}
    rows = []
    for name, source in sets.items():
        folder = work(f"textgrids-{name.split()[0]}")
        paths = [str(path) for path in cesura.export(source, folder / "{conversation}.TextGrid")]
        readers = (
            lambda folder=folder: cesura.read(folder),
            lambda paths=paths: [textgrid.openTextgrid(path, False) for path in paths],
            lambda paths=paths: [praat_intervals(path) for path in paths],
            lambda paths=paths: [parselmouth.read(path) for path in paths],
        )
        rows.append(
            [name, len(paths), f"{len(source):,}", *(f"{best_cpu_time(read):.3f}" for read in readers)]
        )
    table(
        "TextGrids, CPU s",
        ["Set", "Files", "Words", "Cesura", "praatio", "Praat, intervals in Python", "Praat, opening only"],
        rows,
    )


def growth() -> None:
    """A constructed CTM: one stream with no segmentation."""
    rows = []
    for count in (10_000, 100_000, 1_000_000):
        words = np.random.default_rng(0).zipf(1.3, count) % 20_000
        lines = (f"talk 1 {0.3 * index:.2f} 0.25 w{word}\n" for index, word in enumerate(words))
        with work("stream.ctm").open("w") as file:
            file.writelines(lines)
        rows.append([f"{count:,}", *_check(work("stream.ctm"))])
    table("One unsegmented stream", ["Words", "`cesura check`, CPU s", "Peak MB"], rows)


def channels() -> None:
    """Real two-channel calls with the speakers' names removed."""
    rows = []
    folder = work("no-speakers")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for path in sorted(data("calls/spokenwoz").glob("*.json")):
        truth = pl.DataFrame(json.loads(path.read_text()))
        truth.drop("speaker").write_json(folder / path.name)
        found = cesura.read(folder / path.name, audio=path.parent).words
        pairs = found.join(truth.with_columns(pl.col("start").round(6)), on="start")
        rows.append([path.stem, len(found), f"{(pairs['speaker'] == pairs['speaker_right']).mean():.1%}"])
    table("Speakers from the louder channel", ["Call", "Words", "Agree with the transcript"], rows)


def _subtitles(turns, web):
    def clock(seconds):
        text = f"{int(seconds // 3600):02}:{int(seconds // 60 % 60):02}:{seconds % 60:06.3f}"
        return text if web else text.replace(".", ",")

    cues = (
        f"{number}\n{clock(start)} --> {clock(end)}\n{f'<v {who}>' * web}{' '.join(words)}\n\n"
        for number, (who, start, end, words) in enumerate(turns, 1)
    )
    return "WEBVTT\n\n" * web + "".join(cues)


def _elan(turns, path):
    import pympi

    document = pympi.Eaf()
    for speaker in "AB":
        document.add_tier(speaker, part=speaker)
    for who, start, end, words in turns:
        document.add_annotation(who, round(1000 * start), round(1000 * end) + 1, " ".join(words))
    path.unlink(missing_ok=True)
    document.to_file(str(path))


def _deepgram(words):
    listed = words.select("word", "start", "end", confidence=0.9, punctuated_word="text").to_dicts()
    return json.dumps({"results": {"channels": [{"alternatives": [{"words": listed}]}]}})


# For each ending: the peer, and its code to get each cue's or word's times and text out of `path`.
_PEERS = {
    "srt": ("srt", "import srt; [(c.start, c.end, c.content) for c in srt.parse(open(path).read())]"),
    "vtt": (
        "webvtt-py",
        "import webvtt; [(c.start_time, c.end_time, c.voice, c.text) for c in webvtt.read(path)]",
    ),
    "eaf": ("pympi", "import pympi; e = pympi.Eaf(path); [e.get_annotation_data_for_tier(t) for t in 'AB']"),
    "json": ("json", "import json; json.load(open(path))"),
}


def peers() -> None:
    """Switchboard's calls, end to end in one file. A peer only parses, as a format's module does."""
    calls = cesura.read(data("switchboard/train")).words
    offsets = calls.group_by("conversation", maintain_order=True).agg(offset=pl.col("end").max())
    calls = calls.join(
        offsets.with_columns(pl.col("offset").cum_sum().shift(fill_value=0)), on="conversation"
    )
    calls = calls.with_columns((pl.col("start", "end") + pl.col("offset")).round(3))
    rows = []
    for count in (1_000, 300_000):
        words = calls.head(count)
        cue = pl.struct("utterance", pl.int_range(pl.len()).over("utterance") // 10)
        turns = words.group_by(cue, maintain_order=True).agg(
            pl.col("speaker", "start").first(), pl.col("end").last(), "text"
        )
        turns = turns.drop("utterance").sort("start").rows()
        work("peers.srt").write_text(_subtitles(turns, False))
        work("peers.vtt").write_text(_subtitles(turns, True))
        work("peers.json").write_text(_deepgram(words))
        _elan(turns, work("peers.eaf"))
        for ending, (peer, code) in _PEERS.items():
            path = work(f"peers.{ending}")
            calls_to_time = (
                partial(module_of(recognise(path)).read, [path], None),
                partial(exec, code, {"path": str(path)}),
                partial(cesura.read, path),
            )
            seconds = [f"{best_cpu_time(call):.3f}" for call in calls_to_time]
            command = harness.process(sys.executable, "-c", f"path = {str(path)!r}; {code}")
            rows.append([f".{ending}", f"{count:,}", peer, *seconds, _check(path)[0], f"{command.cpu:.2f}"])
    header = [
        "File",
        "Words",
        "Peer",
        "Cesura parses",
        "Peer parses",
        "`read`",
        "`cesura check`",
        "Peer's process",
    ]
    table("Against parsers, CPU s", header, rows)


PARTS = {"growth": growth, "peers": peers, "corpora": corpora, "textgrids": textgrids, "channels": channels}
