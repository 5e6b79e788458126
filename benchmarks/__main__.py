"""Run benchmark suites: `python -m benchmarks [SUITE[:PART] ...]`, or all of them with no argument."""

import sys
from importlib import import_module

SUITES = (
    "readers",
    "pitch",
    "ngram",
    "ratios",
    "study",
    "conversation",
    "acoustic",
    "decode",
    "events",
    "hypotheses",
    "rescore",
    "topical",
    "retrieval",
    "summaries",
    "forest",
    "phrases",
    "scale",
)

for request in sys.argv[1:] or SUITES:
    suite, _, part = request.partition(":")
    if suite not in SUITES:
        sys.exit(f"Choose from: {', '.join(SUITES)}")
    parts = import_module(f"benchmarks.{suite}").PARTS
    if part and part not in parts:
        sys.exit(f"{suite} has these parts: {', '.join(parts)}")
    for name in [part] if part else parts:
        parts[name]()
