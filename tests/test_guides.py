"""Each guide's commands, as they are printed, on files made from the sample call."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import polars as pl
import pytest
from commands import printed

import cesura
from cesura.tasks.demo import SAMPLE

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def follow(guide):
    """What each command printed."""
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS / "guides" / guide).read_text(), re.DOTALL)
    outputs = []
    for program, *arguments in map(shlex.split, "".join(blocks).splitlines()):
        assert program == "cesura"
        if arguments[0] == "serve":
            outputs.append(front_page(arguments))
        else:
            outputs.append(printed(".", *arguments))
    return outputs


def front_page(arguments):
    command = [sys.executable, "-m", "cesura", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            address = next(
                filter(None, (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in server.stdout))
            )
            return build_opener(ProxyHandler({})).open(address[0]).read().decode()
        finally:
            server.terminate()


def copy_call(name, suffix):
    cesura.export(SAMPLE, f"{name}{suffix}")
    shutil.copy(SAMPLE.with_suffix(".mp3"), f"{name}.mp3")


def test_fewer_errors():
    words = cesura.read(SAMPLE).words
    said = words.group_by("utterance", maintain_order=True).agg(pl.col("text").str.join(" "))["text"]
    lists = map(json.loads, SAMPLE.with_name("sample-nbest.jsonl").read_text().splitlines())
    lines = [json.dumps(entry | {"ref": ref}) for entry, ref in zip(lists, said, strict=True)]
    for name, content in (("train.txt", [*said] * 3), ("dev.jsonl", lines), ("test.jsonl", lines)):
        Path(name).write_text("\n".join(content))
    assert "oracle" in follow("fewer-errors.md")[0]
    assert cesura.wer("test.jsonl", "test.jsonl", "best.txt")["difference"] < 0
    assert cesura.wer("best.txt", "best.jsonl")["errors"] == 0


def test_prosody():
    for name in ("train/a", "train/b", "test/c"):
        copy_call(name, ".TextGrid")
    follow("prosody.md")
    assert pl.read_csv("words.csv")["f0_mean_hz"].count() > 300
    assert cesura.read("aligned").phones.height > 1000
    assert "<audio" in Path("dimensions.html").read_text()


def test_archive():
    copy_call("calls/monday", ".TextGrid")
    *_, loose, exact, page = follow("archive.md")
    assert "tomatoes" in loose
    assert "first thing in the morning" in exact
    assert "monday" in page
    assert "do you have a garden" in Path("text/monday.txt").read_text()


def test_links_lead_somewhere():
    for page in (*DOCS.rglob("*.md"), DOCS.parent / "README.md"):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                page.name
            )


def test_the_reference_lists_every_public_name():
    assert set(re.findall(r"(?m)^\| `(\w+)", (DOCS / "api.md").read_text())) >= set(cesura.__all__)
