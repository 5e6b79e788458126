import json
import random
import re
import shutil
import subprocess

import pytest
from commands import printed

from cesura import CesuraError, lattice, wer

REF = {"a-1": "the cat sat", "a-2": "", "b-1": "on the mat"}
HYP = {"a-1": "The bat sat.", "a-2": "uh", "b-1": "on [noise] mat"}
WRITERS = {
    "kaldi.txt": lambda texts: [
        f"{name}\t{text}" for name, text in sorted(texts.items(), key=lambda item: item[1])
    ],
    "trn": lambda texts: [f"{text} ({name})" for name, text in texts.items()],
    "jsonl": lambda texts: [
        json.dumps({"id": name, "ref": text, "hyps": [text]}) for name, text in texts.items()
    ],
    "ctm": lambda texts: [
        f"{name} 1 {at}.0 0.5 {word}" for name, text in texts.items() for at, word in enumerate(text.split())
    ],
}


def counts(result):
    return [result[key] for key in ("correct", "substitutions", "deletions", "insertions")]


@pytest.fixture
def saved(tmp_path):
    def saved(name, lines, encoding="utf-8"):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding)
        return tmp_path / name

    return saved


@pytest.mark.parametrize("reference", ["kaldi.txt", "trn", "jsonl"])
@pytest.mark.parametrize("hypothesis", WRITERS)
def test_any_two_formats_give_the_same_counts(saved, reference, hypothesis):
    sides = (
        saved(f"r.{reference}", WRITERS[reference](REF)),
        saved(f"h.{hypothesis}", WRITERS[hypothesis](HYP), "utf-16"),
    )
    result = wer(*sides, by_speaker=True)
    assert (counts(result), result["wer"]) == ([4, 1, 1, 1], 50)
    assert {name: own["errors"] for name, own in result["speakers"].items()} == {"a": 2, "b": 1}


def test_strings_lines_and_their_options(saved):
    said, heard = list(REF.values()), list(HYP.values())
    assert (
        counts(wer(saved("r.txt", [*said, "", ""]), saved("h.txt", heard)))
        == counts(wer(REF, HYP))
        == [4, 1, 1, 1]
    )
    assert counts(wer(said, heard, exact=True)) == [3, 3, 0, 1]
    assert (wer([""], ["uh"])["insertions"], wer([""], ["uh"])["wer"]) == (1, None)
    assert wer(["Kitten, x", "", "é"], ["sitting x", "ab", ""], cer=True)["cer"] == pytest.approx(100 * 6 / 9)
    assert wer(saved("r.txt", said), saved("h.txt", [" ".join(said)]), whole=True)["errors"] == 0
    assert counts(wer(["x { a / b }"], ["x a"], exact=True)) == [2, 0, 4, 0]


def test_a_missing_hypothesis_is_all_deletions():
    result = wer(REF, {"A-1": "the cat sat", "c-1": "more"})
    assert (counts(result), result["missing"], result["unscored"]) == ([3, 0, 3, 0], 2, 1)


@pytest.mark.parametrize(
    ("said", "heard", "message"),
    [
        (["a b", "c d", "e"], ["a b", "c d"], "h.txt: has 2 lines, and .* has 3"),
        (["u1 a", "u2 b"], ["v1 a", "v2 b"], "h.txt: none of its ids"),
        (["u1 a", "", "u1 b"], ["u1 a"], "r.txt:3: has the id u1 twice"),
        (["u1 a"], [], "h.txt: is empty"),
        ([], ["u1 a"], "r.txt: is empty"),
        (["{ a (u1)"], ["a (u1)"], "u1 has a { with no }"),
    ],
)
def test_files_that_do_not_match_are_refused(saved, said, heard, message):
    with pytest.raises(CesuraError, match=message):
        wer(saved("r.txt", said), saved("h.txt", heard))


def test_words_go_to_segments_by_their_middles(saved):
    stm = [
        "c A ann 0 1 <o> a { b / @ }",
        "c A ann 2 3 ignore_time_segment_in_scoring",
        "c A ann 4 5 d",
        "c B bob 0 5 e",
    ]
    ctm = ["c 2 1.0 0.2 e", "c 1 0.1 0.2 A", "c 1 0.9 0.4 x", "c 1 3.2 0.2 y", "c 1 7.0 0.2 d"]
    assert counts(wer(saved("r.stm", stm), saved("h.ctm", ctm))) == [3, 0, 0, 1]


def test_overlapping_channels_are_scored_apart(saved):
    said = saved("r.ctm", ["c A 0.0 1 so", "c B 0.1 1 yes", "c A 1.0 1 then"])
    heard = saved("h.ctm", ["c 2 0.0 1 yes", "c 1 0.1 1 so", "c 1 1.0 1 then"])
    hyps = [
        [{"text": "so then", "starts": [0, 1], "ends": [1, 2]}],
        [{"text": "yes", "starts": [0], "ends": [1]}],
    ]
    lists = saved(
        "h.jsonl", [json.dumps({"id": f"c-{side}", "channel": side, "hyps": hyps[side]}) for side in (0, 1)]
    )
    stm = saved("r.stm", ["c A ann 0 2 so then", "c B bob 0 2 yes"])
    assert [counts(wer(one, two)) for one in (said, stm) for two in (heard, lists)] == [[3, 0, 0, 0]] * 4


def test_the_paired_test_needs_evidence():
    said = " ".join(f"w{place}" for place in range(1000))
    often, once = re.sub(r"w\d+0 ", "x ", said), said.replace("w500", "x")
    assert wer([said], [often], [said])["p_value"] < 0.001
    assert wer([said], [once], [said])["p_value"] == 1
    assert wer(["a", "a"], ["b", "b"], ["a", "a"])["p_value"] == 0.5


def test_the_command_compares_two_systems_and_text_stays_text(saved, tmp_path):
    said, heard = saved("r.txt", ["<i>1 a b"]), saved("h.txt", ["<i>1 a <script>alert(1)</script>x"])
    result = json.loads(printed(tmp_path, "wer", said, heard, said, "--exact", "--html", "a.html", "--json"))
    assert (result["wer"], result["second"]["wer"], result["difference"]) == (50, 0, -50)
    page = (tmp_path / "a.html").read_text()
    assert "<del>b</del><ins>&lt;script&gt;" in page
    assert "<i>" not in page
    with pytest.raises(CesuraError, match="one of the inputs"):
        wer(said, heard, html=heard)


def test_the_command_prints_a_table(saved, tmp_path):
    said, heard = (saved(f"{name}.trn", WRITERS["trn"](texts)) for name, texts in (("r", REF), ("h", HYP)))
    lines = printed(tmp_path, "wer", said, heard, said, "--by-speaker", "--cer").splitlines()
    assert [line.split()[:2] for line in lines[1:5]] == [
        ["first", "50.00"],
        ["a", "66.67"],
        ["b", "33.33"],
        ["second", "0.00"],
    ]
    assert lines[-1].startswith("second less first: -50.00, p = ")
    silence = saved("silence.trn", ["(a-2)"])
    assert printed(tmp_path, "wer", silence, heard, heard).splitlines()[1].split()[:3] == ["first", "-", "1"]


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sctk")
@pytest.mark.parametrize("flags", [{}, {"-D": "optional"}, {"-F": "fragments"}])
def test_choices_are_counted_as_sclite_counts_them(saved, flags):
    rng = random.Random(0)
    pieces = [*"abcabc", "ab", "a-", "(b)", "{ a / b c }", "{ c / @ }"]
    said, heard = (
        saved(
            name,
            [f"{' '.join(rng.choices(choices, k=rng.randint(1, 7)))} (s{row:03}_1)" for row in range(200)],
        )
        for name, choices in (("r.trn", pieces), ("h.trn", [*pieces[:7], pieces[-2]]))
    )
    command = ["sctk", "sclite", "-r", said, "-h", heard, "-i", "spu_id", *flags, "-o", "pra", "stdout"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    theirs = [list(map(int, line.split())) for line in re.findall(r"#I\) ([\d ]+)", report)]
    ours = wer(said, heard, by_speaker=True, **dict.fromkeys(flags.values(), True))["speakers"]
    assert list(map(counts, ours.values())) == theirs


@pytest.mark.parametrize(
    ("said", "heard", "expected"),
    [
        ("trn/csrnab.ref", "trn/csrnab.hyp", "test1"),
        ("trn/tests.ref", "trn/tests.hyp", "test7_noD"),
        ("ctm-stm/lvc_ref.stm", "ctm-stm/lvc_hyp.ctm", "test3"),
        ("ctm-stm/lvc_refe.stm", "ctm-stm/lvc_hypc.ctm", "test3a"),
    ],
)
def test_nists_samples_by_speaker(data, said, heard, expected):
    said, heard = data / "formats" / said, data / "formats" / heard
    report = (said.parent / "expected" / f"{expected}.raw").read_text()
    rows = re.findall(r"\| (\S+) +\| +\d+ +\d+ \| +(\d+) +(\d+) +(\d+) +(\d+)", report)
    result = wer(said, heard, by_speaker=True, fragments=expected == "test7_noD")
    ours = {name.lower(): counts(own) for name, own in result["speakers"].items()} | {"Sum": counts(result)}
    assert ours == {name: list(map(int, row)) for name, *row in rows}


def test_the_result_of_lattice_is_a_side_and_a_side_without_ids_is_named(tmp_path):
    lists = tmp_path / "lists.jsonl"
    lists.write_text(
        '{"id": "u1", "ref": "a b", "hyps": [{"text": "a c"}]}\n'
        '{"id": "u2", "ref": "d e", "hyps": [{"text": "d e"}]}'
    )
    assert wer(lists, lattice(lists))["wer"] == 25
    with pytest.raises(CesuraError, match="the hypothesis: has no ids"):
        wer({"u1": "a b", "u2": "d e"}, ["a c", "d e"])
