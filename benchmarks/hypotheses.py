"""`wer` against jiwer and sclite, reading a million hypotheses, and what decoding lattices gains."""

import json
import shutil
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

import cesura
from benchmarks import harness
from benchmarks.harness import best_cpu_time, data, table, work
from cesura.hypotheses.hypothesis import scored_form
from cesura.metrics.edit_paths import CORRECT, DELETION
from cesura.metrics.word_errors import word_errors

LISTS = "nbest/librispeech/test-other.jsonl"
CLIPS = 100


def _against_jiwer(title: str, cases: list[tuple[list[str], list[str]]]) -> None:
    import jiwer

    rows = []
    for said, heard in cases:
        paths = work("wer.ref.txt"), work("wer.hyp.txt")
        for path, lines in zip(paths, (said, heard), strict=True):
            path.write_text("\n".join(lines) + "\n")
        result = cesura.wer(said, heard)
        repeats = 3 if result["words"] < 100_000 else 1
        ours, theirs = (
            best_cpu_time(partial(call, said, heard), repeats) for call in (cesura.wer, jiwer.wer)
        )
        own = harness.cesura("wer", *paths, "--json")
        peer = harness.process(Path(sys.executable).with_name("jiwer"), "-r", paths[0], "-h", paths[1])
        rows.append(
            [
                f"{result['words']:,}",
                f"{own.json['wer']:.2f}; {100 * float(peer.output):.2f}",
                f"{ours:.3f}; {theirs:.3f} ({theirs / ours:.1f}x)",
                f"{own.cpu:.2f}; {peer.cpu:.2f} ({peer.cpu / own.cpu:.1f}x)",
                f"{own.wall:.2f}; {peer.wall:.2f}",
                f"{own.megabytes:.0f}; {peer.megabytes:.0f}",
            ]
        )
    table(f"{title}: Cesura; jiwer", ["Words", "WER", "Call, CPU s", "Command, CPU s", "Wall s", "MB"], rows)


def _sides() -> tuple[list[str], list[str]]:
    lists = cesura.read_hypotheses(data(LISTS))
    return lists.utterances["ref"].to_list(), lists.best


def wer() -> None:
    said, heard = _sides()
    _against_jiwer("Utterances", [(said * copies, heard * copies) for copies in (1, 10, 100)])
    if shutil.which("sctk"):
        paths = work("wer.ref.trn"), work("wer.hyp.trn")
        for path, lines in zip(paths, (said, heard), strict=True):
            path.write_text("".join(f"{line} (s_{row})\n" for row, line in enumerate(lines)))
        own = harness.cesura("wer", *paths, "--json")
        peer = harness.process(
            "sctk", "sclite", "-r", paths[0], "-h", paths[1], "-i", "rm", "-o", "rsum", "stdout"
        )
        total = next(line for line in peer.output.splitlines() if "Sum" in line).split("|")[3].split()[1:4]
        ours = [own.json[key] for key in ("substitutions", "deletions", "insertions")]
        rows = [["Cesura", *ours, f"{own.cpu:.2f}"], ["sclite", *total, f"{peer.cpu:.2f}"]]
        table("TRN files", ["", "Substitutions", "Deletions", "Insertions", "CPU s"], rows)


def unsegmented() -> None:
    said, heard = (2 * side for side in _sides())
    cases = [([" ".join(said[:count])], [" ".join(heard[:count])]) for count in (560, 1700, 5600)]
    _against_jiwer("One line", cases)


def reading() -> None:
    records, path = list(map(json.loads, data(LISTS).read_text().splitlines())), work("million.jsonl")
    with path.open("w") as file:
        for copy in range(34):
            file.writelines(json.dumps(each | {"id": f"{copy}x{each['id']}"}) + "\n" for each in records)
    rows = []
    cesura.read_hypotheses(data("formats/slf"))
    for source in (path, data("nbest/dstc2/test.cnet.jsonl"), data("formats/slf")):
        found = cesura.read_hypotheses(source)
        arcs = sum(len(each.labels) for each in found.lattices or ())
        seconds = best_cpu_time(partial(cesura.read_hypotheses, source), 1)
        rows.append([source.name, f"{found.hypotheses.height:,}", f"{arcs:,}", f"{seconds:.2f}"])
    table("Reading", ["Input", "Hypotheses", "Arcs", "CPU s"], rows)


def _row(name: str, source, ref: Path | None = None, **options) -> list[str]:
    began = time.process_time()
    plain = cesura.lattice(source, ref=ref, **options)
    risk = cesura.lattice(plain.alternatives, mbr=True)
    texts, seconds = risk.texts, time.process_time() - began
    said = dict(plain.alternatives.utterances["id", "ref"].rows())
    scored = cesura.wer(said, plain.texts, texts)
    figures = (scored["wer"], scored["second"]["wer"], plain.summary["oracle_wer"])
    return [
        name,
        *(f"{each:.2f}" for each in figures),
        f"{scored['p_value']:.2g}",
        _confidence(said, risk),
        f"{seconds:.1f}",
    ]


def _confidence(said: dict[str, str], decoding) -> str:
    """The area under the ROC curve for telling right words from wrong; mean confidence less accuracy."""
    from sklearn.metrics import roc_auc_score

    sides = (
        [[*filter(None, map(scored_form, text.split()))] for text in side.values()]
        for side in (said, decoding.texts)
    )
    edits = word_errors(*sides).edits
    right = edits[edits != DELETION] == CORRECT
    sure = np.concatenate(decoding.best.hypotheses["confidences"].to_list())
    return f"{roc_auc_score(right, sure):.2f}; {sure.mean() - right.mean():+.2f}"


_HEADER = ["Input", "Best path", "Minimum risk", "Oracle", "p", "Confidence: AUC; excess", "CPU s"]


def decoding() -> None:
    dstc2 = data("nbest/dstc2/test.jsonl")
    rows = [
        _row("DSTC 2 test, 10-best lists", dstc2),
        _row("DSTC 2 test, confusion networks", dstc2.with_name("test.cnet.jsonl"), dstc2),
        _row("LibriSpeech test-other, 10-best lists", data(LISTS)),
    ]
    table("Decoding, with no tuning", _HEADER, rows)


def lattices() -> None:
    """From the bundled recogniser, whose n-gram knows conversation and not books."""
    clips = sorted(data("librispeech/dev-other").rglob("*.opus"))
    folder, ref = work("lattices"), data("nbest/librispeech/dev-other.jsonl")
    if not folder.exists():
        cesura.transcribe(clips[:: len(clips) // CLIPS][:CLIPS], model="en-acoustic", lattices=folder)
    whole = [path for path in sorted(folder.iterdir()) if path.stem.count("-") == 2]
    books = cesura.train("ngram", data("librispeech/train-clean-5"))
    rows = [
        _row(f"{len(whole)} lattices", whole, ref),
        _row("pruned with --beam 3", whole, ref, beam=3),
        _row("a trigram of books, --lm-share 0.5", whole, ref, lm=books, lm_share=0.5),
    ]
    table("Lattices of LibriSpeech dev-other", _HEADER, rows)


PARTS = {
    "wer": wer,
    "unsegmented": unsegmented,
    "reading": reading,
    "decoding": decoding,
    "lattices": lattices,
}
