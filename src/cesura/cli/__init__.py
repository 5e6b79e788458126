"""The command line: parse arguments, call one task, print."""

import atexit
import gc
import logging
import os
import sys
from importlib import import_module

from cesura.cli.app import app
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log

# Importing a module registers its commands. Each imports its tasks only when run, to keep start-up short.
_COMMAND_MODULES = (
    "demo",
    "corpora",
    "audio",
    "conversation",
    "ratios",
    "evaluate",
    "ngram",
    "study",
    "events",
    "acoustic",
    "transcribe",
    "rescore",
    "hypotheses",
    "search",
    "archive",
    "topical",
    "forest",
    "phrases",
)
for _name in _COMMAND_MODULES:
    import_module(f"cesura.cli.{_name}")


def _keep_only(names: list[str]) -> None:
    """Typer builds every command's options before it runs one."""
    if named := [command for command in app.registered_commands if command.name in names]:
        app.registered_commands, app.registered_groups = named, []


def main() -> None:
    # Start-up: collections during imports and at exit, and OpenBLAS's spinning threads, cost 0.2 s.
    gc.set_threshold(200_000, 50, 100)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    _keep_only(sys.argv[1:2])
    try:
        app()
    except CesuraError as error:
        sys.exit(f"cesura: {error}")
    except OSError as error:
        sys.exit(f"cesura: {error.filename}: {error.strerror}" if error.filename else f"cesura: {error}")
    except MemoryError:
        sys.exit("cesura: out of memory; use less input at a time, or a smaller --vocab-size")
