import json
import re

import numpy as np
import pytest
from rivals import FILES, KALDI, SLF, SYMBOLS, binary_kaldi

import cesura
from cesura import CesuraError, read_hypotheses
from cesura.tasks.hypotheses import holds_hypotheses, write_hypotheses


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "words.txt").write_text(SYMBOLS)

    def saved(name, content, encoding="utf-8"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(each) + "\n" for each in content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return saved


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_every_format_gives_the_same_list(saved, name, encoding, newline):
    path = saved(name, FILES[name].replace("\n", newline), encoding)
    found = read_hypotheses(path)
    assert found.hypotheses["text"].to_list() == ["the cat", "a cat"]
    assert holds_hypotheses(path) == (name != "google.json")
    if name in ("u1.slf", "u1.nbest", "u1.mesh", "lists.jsonl"):
        assert (found.utterances["id"][0], found.hypotheses["ends"][0].to_list()) == ("u1", [0.2, 0.5])


def test_scores_become_natural_logs(saved):
    def first(name, text=None, **options):
        found = read_hypotheses(saved(name, text or FILES[name]), **options)
        return found.hypotheses["score", "acoustic", "language"].row(0)

    assert first("u1.score") == pytest.approx(np.log(10) * np.array([-34, -10, -3]))
    assert first("u1.score", lm_weight=0)[0] == pytest.approx(np.log(10) * -9)
    assert first("u1.nbest") == pytest.approx(1024 * np.log(1.0001) * np.array([-20, -14, -6]))
    assert first("u1.slf", "base=10\n" + SLF) == pytest.approx(np.log(10) * np.array([-4, -3, -0.5]))
    assert first("compact.lat") == first("lat.1", binary_kaldi()) == (-8, -3, -0.5)


def test_espnet_folders_of_several_jobs(saved, tmp_path):
    for job in (2, 10):
        for rank, text in ((1, "THE CAT"), (2, "")):
            saved(f"out/output.{job}/{rank}best_recog/text", f"s-1-{job} {text}\n")
            saved(
                f"out/output.{job}/{rank}best_recog/score", f"s-1-{job} tensor(-{rank}.5, device='cuda:0')\n"
            )
    found = read_hypotheses(tmp_path / "out")
    assert found.utterances["id", "conversation"].rows() == [("s-1-2", "s-1"), ("s-1-10", "s-1")]
    assert found.hypotheses["text", "score"].rows() == [("THE CAT", -1.5), ("", -2.5)] * 2


def test_the_same_words_are_merged_and_keep_their_spelling(saved, tmp_path):
    hyps = [{"text": "hello world", "score": -3}, {"text": "Hello, [noise] World.", "score": -1}]
    records = [
        {"id": 1, "ref": "HELLO WORLD", "hyps": [*hyps, {"text": "hello", "score": -np.inf, "gpt": 2}]}
    ]
    records += [{"id": 2, "ref": "", "hyps": ["uh", "a\nb", "UH"]}, {"id": 3, "ref": "yes", "hyps": []}]
    found = read_hypotheses(saved("a.jsonl", records))
    assert [found.words[row] for row in range(5)] == [["hello", "world"], ["hello"], ["uh"], ["a", "b"], []]
    assert (found.errors().tolist(), found.columns) == ([0, 1, 1, 2, 1], ["gpt"])
    write_hypotheses(found.rescored(np.array([1, 0, 0, 1, 0])).take([1, 2, 0]), tmp_path / "a.txt")
    assert (tmp_path / "a.txt").read_text() == "2 a b\n3\n1 Hello, [noise] World.\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.slf", SLF.replace("LINKS=5", "LINKS=6") + "J=5 S=3 E=1\n", "cycle through node [13]"),
        ("a.slf", SLF.replace("S=2 E=3", "S=1 E=3"), "dangling node: no arc leaves either node 2"),
        ("a.slf", "end=9\n" + SLF, "does not list its final node"),
        ("a.slf", SLF[: SLF.index("J=4")], "not N=5 L=5"),
        ("a.lat", KALDI.replace("2 0,0,", "2 1 3 0,0,\n2"), ":1: the lattice u1 has a cycle"),
        ("a.lat", KALDI.replace("0 1 2", "0 5 2"), "dangling node: no arc leaves node 5"),
        ("a.lat", KALDI.replace("2 0,0,\n", ""), "no final state"),
        ("far/a.lat", KALDI, "--words"),
        ("a.lat", binary_kaldi()[:-9], "cut short"),
        ("a.jsonl", FILES["lists.jsonl"] + "\n\n" + FILES["lists.jsonl"][:-9], ":3: is cut short"),
        ("a.jsonl", FILES["lists.jsonl"] + "\n" + FILES["lists.jsonl"], "u1 twice"),
        ("a.jsonl", FILES["lists.jsonl"].replace("-2.0", "NaN"), "NaN"),
        ("a.jsonl", FILES["lists.jsonl"].replace("a cat", "cat"), "a start and an end for each word"),
        ("a.jsonl", FILES["slots.jsonl"].replace("-0.4", "0.7"), "not probabilities"),
        ("a.jsonl", '{"id": "u1"}', "hyps"),
        ("a.nbest", "", "is empty"),
        ("a.txt", "just some words\n", "holds no hypotheses"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(saved, name, content, message):
    path = saved(name, content)
    with pytest.raises(CesuraError, match=f"{re.escape(str(path))}.*({message})"):
        read_hypotheses(path)


@pytest.mark.parametrize("ending", [".slf", ".lat", ".jsonl", ".cnet.jsonl"])
@pytest.mark.parametrize("name", ["u1.slf", "lists.jsonl"])
def test_what_is_written_reads_back_with_the_same_posteriors(saved, tmp_path, name, ending):
    first = cesura.lattice(saved(name, FILES[name]), tmp_path / f"out{ending}")
    again = cesura.lattice(
        tmp_path / f"out{ending}", scale=first.alternatives.scale if ending == ".jsonl" else None
    )
    assert again.posteriors["id", "word"].equals(first.posteriors["id", "word"])
    assert again.posteriors["posterior"].to_list() == pytest.approx(first.posteriors["posterior"], abs=1e-4)


def test_minimum_risk_can_choose_words_that_no_hypothesis_has(saved, run, tmp_path):
    texts = {"A, b x": 0.4, "A, y c": 0.3, "z b c": 0.3}
    times = {"starts": [1, 2, 3], "ends": [2, 3, 4]}
    hyps = [{"text": text, "score": np.log(share)} | times for text, share in texts.items()]
    path = saved("a.jsonl", [{"id": "u-1", "start": 1, "channel": 1, "ref": "a b c", "hyps": hyps}])
    assert cesura.lattice(path).texts == {"u-1": "A, b x"}
    summary = json.loads(run("lattice", path, "--mbr", "-o", "a.ctm", "--json").stdout)
    assert (summary["wer"], round(summary["oracle_wer"])) == (0, 33)
    lines = ["u B 1.000 1.000 A, 0.700", "u B 2.000 1.000 b 0.700", "u B 3.000 1.000 c 0.600"]
    assert (tmp_path / "a.ctm").read_text().splitlines() == lines


def test_no_output_replaces_an_input_or_leaves_its_folder(saved, tmp_path):
    path = saved("in/u1.slf", SLF.replace("u1.mfc", "call-B-0000000"))
    for options in ({"output": path}, {"lattices": path.parent}):
        with pytest.raises(CesuraError, match="input"):
            cesura.lattice(path.parent, **options)
    assert read_hypotheses(path).utterances["conversation", "channel"].row(0) == ("call", 1)
    cesura.lattice(saved("a.jsonl", [{"id": "../up", "hyps": ["a"]}]), lattices=tmp_path / "out")
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["%2E.%2Fup.slf"]


def test_kaldis_own_lattices_give_its_own_best_paths(data):
    folder = data / "formats/kaldi-lattice/binary-digits"
    words = dict(line.split()[::-1] for line in (folder / "words.txt").read_text().splitlines())
    paths = map(str.split, (folder / "10.tra").read_text().splitlines())
    assert cesura.lattice(folder).texts == {name: " ".join(map(words.get, ids)) for name, *ids in paths}


@pytest.mark.parametrize("name", ["slf", "espnet-nbest", "aws-transcribe", "azure", "deepgram", "google"])
def test_real_files_open(data, name):
    assert any(read_hypotheses(data / "formats" / name, nbest=3).best)
