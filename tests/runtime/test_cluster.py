"""Against a real scheduler and two worker processes on loopback, which stand in another folder."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import cesura
from cesura.runtime.cluster import cluster_map
from cesura.runtime.progress import log
from cesura.tasks.pitch import write_pitch

distributed = pytest.importorskip("distributed")
SAMPLE = Path(cesura.__file__).parent / "bundled" / "sample"
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", "address.json", *LOOPBACK]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--no-nanny", "--nthreads", "2") for _ in range(2)]
    try:
        with distributed.Client(scheduler_file=folder / "address.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads((folder / "address.json").read_text())["address"]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def calls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("calls").mkdir()
    header, *rows = SAMPLE.with_suffix(".csv").read_text().splitlines()
    for name, step in (("first", 1), ("second", 2)):
        shutil.copy(SAMPLE.with_suffix(".mp3"), f"calls/{name}.mp3")
        lines = [header, *(row.replace("sample", name, 1) for row in rows[::step])]
        Path(f"calls/{name}.csv").write_text("\n".join(lines))
    return "calls"


def here_and_there(address, job):
    here = job()
    with cesura.scheduler(address), distributed.Client(address, set_as_default=False) as watcher:
        before = watcher.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        there = job()
        assert watcher.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before
    return here, there


def test_tracks(address, calls):
    assert_frame_equal(*here_and_there(address, lambda: cesura.features(calls, layout="default")))
    here, there = here_and_there(address, lambda: [path.read_bytes() for path in write_pitch([calls], "f0")])
    assert here == there


def test_alignment(address, calls):
    here, there = here_and_there(address, lambda: cesura.align(calls))
    assert_frame_equal(here.tokens, there.tokens)
    assert_frame_equal(here.phones, there.phones)


def test_annotation(address, calls, monkeypatch):
    whole = cesura.annotate(calls)
    monkeypatch.setattr("cesura.tasks.annotate._BATCH_WORDS", 1)
    here, there = here_and_there(address, lambda: cesura.annotate(calls))
    assert_frame_equal(here, there)
    assert_frame_equal(here.select("word", "clean"), whole.select("word", "clean"))


def test_transcription(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(3):
        np.save(f"{seed}.npy", 4 * np.random.default_rng(seed).standard_normal((50, 4)))
    Path("vocab.json").write_text(json.dumps({"<pad>": 0, "|": 1, "A": 2, "B": 3}))
    here, there = here_and_there(address, lambda: cesura.transcribe(".", labels="vocab.json", nbest=3))
    assert_frame_equal(here.nbest.hypotheses, there.nbest.hypotheses)


def test_rescoring(address):
    lists = SAMPLE.with_name("sample-nbest.jsonl")
    here, there = here_and_there(address, lambda: cesura.rescore(lists, ["en"]))
    assert_frame_equal(here.hypotheses, there.hypotheses)


def test_indexing_and_summaries(address, calls):
    folders = iter(("here", "there"))

    def hits():
        cesura.index(calls, folder := next(folders))
        return cesura.search(folder, "tomatoes")

    here, there = here_and_there(address, hits)
    assert here == there != []
    assert_frame_equal(*here_and_there(address, lambda: cesura.summarize(calls, 30)))


def test_counting_through_the_command(address, run, tmp_path):
    lines = np.random.default_rng(0).zipf(1.5, (500, 8)) % 100
    (tmp_path / "text.txt").write_text("\n".join(" ".join(map(str, line)) for line in lines))
    cesura.save(cesura.train("ngram", tmp_path / "text.txt", order=4), tmp_path / "here.arpa")
    run("train", "ngram", "text.txt", "--order", 4, "-o", "there.arpa", "--scheduler", address)
    assert (tmp_path / "here.arpa").read_text() == (tmp_path / "there.arpa").read_text()


def test_warnings_and_errors_come_home(address, caplog):
    def fussy(item):
        log.warning("%s is odd", item)
        if item == "b":
            raise cesura.CesuraError("is bad", item)

    with cesura.scheduler(address), pytest.raises(cesura.CesuraError, match="b: is bad"):
        list(cluster_map(fussy, "ab"))
    assert "a is odd" in caplog.text


def test_an_address_that_is_none_is_named():
    with pytest.raises(cesura.CesuraError, match="no Dask scheduler"), cesura.scheduler("nonsense://"):
        pass


def test_a_worker_killed_at_work_costs_nothing(address, calls, tmp_path):
    """Last, as it leaves one worker."""
    corpus, once = cesura.read(calls), tmp_path / "killed"

    def work(number):
        if number == 5 and not once.exists():
            once.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.01)
        return corpus.words["word"][number]

    with cesura.scheduler(address):
        assert list(cluster_map(work, range(40))) == corpus.words["word"][:40].to_list()
    assert once.exists()
    here, there = here_and_there(address, lambda: cesura.align(calls))
    assert_frame_equal(here.tokens, there.tokens)
