"""Every command and its Python call, at a usual size and at ten times that, warm and from a cold start."""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np

import cesura
from benchmarks import harness
from benchmarks.harness import Run, data, process, table, work

SIZES = (1, 10)
TALK_WORDS, AUDIO_HOURS, LISTS = 30_000, 1 / 6, 1_000
WORDS_AN_HOUR = 12_000  # on Switchboard, both sides together
_HOURS = {"talk": TALK_WORDS / WORDS_AN_HOUR, "audio": AUDIO_HOURS}


@dataclass(frozen=True)
class Job:
    command: str
    call: str

    @property
    def name(self) -> str:
        words = self.command.split()
        return " ".join(words[: 2 if words[0] == "train" else 1])


def _training(kind: str, corpus: str = "talk.ctm") -> Job:
    return Job(f"train {kind} {corpus} -o out.cesura", f"save(train({kind!r}, {corpus!r}), 'out.cesura')")


# Each runs in a folder of inputs; see `_inputs`.
PER_RECORDING = {
    "talk": [
        Job("check talk.ctm", "check('talk.ctm')"),
        Job("import talk.ctm -o out", "import_corpus('talk.ctm', 'out')"),
        Job("export talk.ctm -o out.csv", "export('talk.ctm', 'out.csv')"),
        Job("eval en talk.ctm", "evaluate('en', 'talk.ctm')"),
        Job("annotate talk.ctm -o out.csv", "annotate('talk.ctm', 'out.csv')"),
        Job("summarize talk.ctm -o out.csv", "summarize('talk.ctm')"),
        Job("index talk.ctm -o out", "index('talk.ctm', 'out')"),
    ],
    "audio": [
        Job("pitch audio -o f0", "[pitch(path) for path in Path('audio').rglob('*.opus')]"),
        Job("features timed -o out.csv", "features('timed', 'out.csv')"),
        Job("align audio -o out.csv", "align('audio', 'out.csv')"),
        Job(
            "transcribe audio --model en-acoustic -o out.csv",
            "transcribe('audio', 'out.csv', model='en-acoustic')",
        ),
    ],
}
LISTS_AND_SEARCH = [
    Job(
        "rescore lists.jsonl --model lm.cesura -o out.txt", "rescore('lists.jsonl', ['lm.cesura'], 'out.txt')"
    ),
    Job("lattice lists.jsonl --mbr -o out.txt", "lattice('lists.jsonl', 'out.txt', mbr=True)"),
    Job("wer lists.jsonl lists.jsonl", "wer('lists.jsonl', 'lists.jsonl')"),
    Job("search talk.index capital punishment", "search('talk.index', 'capital punishment')"),
]
MODELS = [
    Job("convert lm.cesura -o out.arpa", "convert('lm.cesura', 'out.arpa')"),
    Job("prune lm.cesura --threshold 1e-6 -o out.cesura", "save(prune('lm.cesura', 1e-6), 'out.cesura')"),
    Job(
        "mix lm.cesura dev.cesura --dev dev.ctm -o out.arpa",
        "save(mix(['lm.cesura', 'dev.cesura'], dev='dev.ctm'), 'out.arpa')",
    ),
    Job("predict lm.cesura 'you know'", "predict('lm.cesura', 'you know')"),
    Job("info lm.cesura", "info('lm.cesura')"),
    Job(
        "compare lm.cesura pruned.cesura talk.ctm -o out.html",
        "compare('lm.cesura', 'pruned.cesura', 'talk.ctm', 'out.html')",
    ),
]
TRAINING = [
    *map(_training, ("ngram", "ratios", "cache", "triggers", "topics", "relevance", "phrases", "forest")),
    Job("sweep talk.ctm -o out.csv", "sweep('talk.ctm')"),
    Job("event-report talk.ctm", "event_report('talk.ctm')"),
    Job("dimensions talk.ctm -o out.html", "dimensions('talk.ctm', 'out.html')"),
]
SLOW_TRAINING = [
    _training("conversation"),
    _training("events", "meetings.parquet"),
    _training("acoustic", "audio"),
]
GROUPS = {
    **PER_RECORDING,
    "lists": LISTS_AND_SEARCH,
    "models": MODELS,
    "training": TRAINING,
}


@cache
def _inputs(size: int) -> Path:
    """Real Switchboard calls, AMI meetings, DSTC2 lists and LibriSpeech clips."""
    folder = work(f"scale-{size}").absolute()
    if (folder / "done").exists():
        return folder
    talk = cesura.read(data("switchboard/train"))
    talk = talk.select(talk.conversations[: talk.conversation_ids[size * TALK_WORDS] + 1])
    cesura.export(talk.filter(slice(0, size * TALK_WORDS)), folder / "talk.ctm")
    meetings = cesura.read(data("ami/train.txt")).filter(slice(0, size * TALK_WORDS))
    cesura.export(meetings, folder / "meetings.parquet")
    cesura.export(data("switchboard/dev"), folder / "dev.ctm")
    for name, text in (("lm", "talk.ctm"), ("dev", "dev.ctm")):
        cesura.save(cesura.train("ngram", folder / text), folder / f"{name}.cesura")
    cesura.save(cesura.prune(folder / "lm.cesura", 1e-5), folder / "pruned.cesura")
    cesura.index(folder / "talk.ctm", folder / "talk.index")
    lists = [
        line
        for split in ("train", "test")
        for line in data(f"nbest/dstc2/{split}.jsonl").read_text().splitlines(True)
    ]
    (folder / "lists.jsonl").write_text("".join(lists[: size * LISTS]))

    speech = cesura.read(data("librispeech/dev-clean"))
    clips = speech.audio.filter(speech.audio["duration"].cum_sum() <= 3600 * AUDIO_HOURS * size)
    for path in map(Path, clips["path"]):
        chapter = folder / "audio" / path.parent.name
        chapter.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, chapter)
        (transcript,) = path.parent.glob("*.trans.txt")
        with (chapter / transcript.name).open("a") as file:
            file.writelines(line for line in transcript.read_text().splitlines(True) if path.stem in line)
    cesura.import_corpus(cesura.align(folder / "audio"), folder / "timed")
    (folder / "done").touch()
    return folder


@contextmanager
def _fresh(size: int, *caches: str) -> Iterator[None]:
    """In the folder of inputs, with no tracks cached, and nothing in the other `caches`."""
    folder = _inputs(size)
    shutil.rmtree(folder / "out", ignore_errors=True)
    with (
        tempfile.TemporaryDirectory() as empty,
        chdir(folder),
        patch.dict(os.environ, dict.fromkeys(("CESURA_CACHE", *caches), empty)),
    ):
        yield


def _command(job: Job, size: int, *caches: str) -> Run:
    with _fresh(size, *caches):
        return harness.cesura(*shlex.split(job.command))


def _call(job: Job, size: int) -> Run:
    names = [name for name in cesura.__all__ if f"{name}(" in job.call]
    with _fresh(size):
        return process(
            sys.executable,
            "-c",
            f"from pathlib import Path; from cesura import {', '.join(names)}; {job.call}",
        )


def _chosen(jobs: list[Job]) -> list[Job]:
    """SCALE_JOBS, such as `align,train ngram`, narrows a run."""
    names = os.environ.get("SCALE_JOBS")
    return [job for job in jobs if not names or job.name in names.split(",")]


def growth(group: str) -> None:
    rows = []
    for job in _chosen(GROUPS[group]):
        _command(job, 1)  # Compiles its kernels, if need be.
        small, large = (_command(job, size) for size in SIZES)
        calls = [_call(job, size) for size in SIZES]
        row = [f"`{job.name}`", *(f"{a.wall:.1f} / {b.wall:.1f}" for a, b in ((small, large), calls))]
        row += [f"{small.cpu:.1f} / {large.cpu:.1f}", f"{small.megabytes:.0f} / {large.megabytes:.0f}"]
        if group in _HOURS:
            hours = _HOURS[group] * np.diff(SIZES).item()
            row.append(f"{(large.cpu - small.cpu) / hours * 10_000 / 3600:.1f}")
        rows.append(row)
    header = ["Command", "Seconds", "in Python", "CPU seconds", "Peak MB"]
    table(f"{group}: usual size / ten times", header + ["CPU hours for 10,000 h"] * (group in _HOURS), rows)


def slow() -> None:
    """Training that takes minutes, through the command alone."""
    for job in _chosen(SLOW_TRAINING):
        runs = [_command(job, size) for size in SIZES]
        cells = [" / ".join(f"{getattr(run, name):.0f}" for run in runs) for name in ("cpu", "megabytes")]
        table("usual size / ten times", ["Command", "CPU seconds", "Peak MB"], [[f"`{job.name}`", *cells]])


def cold() -> None:
    """The first run after an install, which compiles."""
    jobs = [Job("demo -o out.html", ""), *(job for group in GROUPS.values() for job in _chosen(group))]
    runs = [(job, _command(job, 1, "NUMBA_CACHE_DIR")) for job in jobs]
    table(
        "First runs",
        ["Command", "Seconds", "CPU seconds"],
        [[f"`{job.name}`", f"{run.wall:.0f}", f"{run.cpu:.0f}"] for job, run in runs],
    )


PARTS = {group: lambda group=group: growth(group) for group in GROUPS} | {"slow": slow, "cold": cold}
