"""What the benchmark suites share: the data, timing of calls and whole processes, and tables."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

WORK = Path(os.environ.get("CESURA_WORK", Path(__file__).parent / "work"))


def data(name: str) -> Path:
    if "CESURA_DATA" not in os.environ:
        sys.exit("Set CESURA_DATA to the folder of corpora; see docs/benchmarks.md")
    return Path(os.environ["CESURA_DATA"], name)


def work(name: str) -> Path:
    WORK.mkdir(parents=True, exist_ok=True)
    return WORK / name


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    megabytes: float
    output: str

    @property
    def json(self) -> dict[str, Any]:
        return json.loads(self.output)


# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=report)
sys.exit(bool(status))
"""


def process(*command: object, stdin: Path | None = None) -> Run:
    """Run a whole process to its end, and measure it."""
    with tempfile.NamedTemporaryFile("r") as report, Path(stdin or os.devnull).open("rb") as source:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, report.name, *map(str, command)]
        output = subprocess.run(launch, stdin=source, stdout=subprocess.PIPE, text=True, check=True).stdout
        return Run(*map(float, report.read().split()), output)


def cesura(*arguments: object) -> Run:
    return process(sys.executable, "-m", "cesura", *arguments)


def best_times(call: Callable[[], object], repeats: int = 3) -> tuple[float, float]:
    """The shortest wall time and the shortest CPU time of a call, in seconds."""
    walls, cpus = [], []
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        call()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return min(walls), min(cpus)


def best_time(call: Callable[[], object], repeats: int = 3) -> float:
    """By the wall clock."""
    return best_times(call, repeats)[0]


def best_cpu_time(call: Callable[[], object], repeats: int = 3) -> float:
    """Summed over threads, so that the figure depends neither on the cores nor much on other work."""
    return best_times(call, repeats)[1]


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a table in the docs' Markdown."""
    lines = [header, ["---"] * len(header), *rows]
    print(f"\n### {title}\n", *("| " + " | ".join(map(str, line)) + " |" for line in lines), sep="\n")
    sys.stdout.flush()
