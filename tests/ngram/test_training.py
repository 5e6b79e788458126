import gzip
import json
import subprocess

import numpy as np
import pytest
from commands import printed
from ngram.oracles import (
    LN10,
    all_distributions,
    entries,
    kenlm_program,
    random_lines,
    same_model,
    textbook,
    write_lines,
)

import cesura
from cesura.lm.ngram import columns, counting, groups, smoothing, train
from cesura.lm.ngram.discounts import METHODS
from cesura.lm.ngram.memory import parse_size
from cesura.runtime import blocks

LINES = random_lines(lines=3000, types=900)


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("text") / "train.txt", LINES)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("order", [1, 2, 4])
def test_probabilities_are_the_textbook_ones(text, method, order):
    model, probability = (
        cesura.train("ngram", text, order=order, smoothing=method),
        textbook(LINES, order, method),
    )
    sentences = LINES[:50] + random_lines(seed=1, lines=150, types=2000)
    expected = []
    for sentence in sentences:
        words = ["<s>", *(w if w in model.vocabulary.ids else "<unk>" for w in sentence.split()), "</s>"]
        terms = (probability(tuple(words[max(i - order + 1, 0) : i]), words[i]) for i in range(1, len(words)))
        expected.append(sum(map(np.log, terms)))
    np.testing.assert_allclose(model.score_sentences(sentences), expected, atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("lines", "options"),
    [
        (["a car", "a red car", "the car stops", "go"], {"order": 6}),
        (["a"], {"order": 7}),
        (["a b a", "b b a a"] * 40, {}),
        (["a <unk> a a", "<unk> <unk>", "a"] * 9, {}),
        (LINES[:300], {"vocab_size": 4}),
        (LINES[:300], {"vocab": ["w1", "w2", "absent"]}),
        (LINES[:300], {"cutoffs": (1, 1, 2), "order": 4}),
        (LINES[:300], {"cutoffs": (0, 1000)}),
        (LINES[:300], {"prune": 1e-4}),
    ],
)
def test_awkward_texts_train_and_every_distribution_sums_to_one(tmp_path, method, lines, options):
    model = cesura.train("ngram", write_lines(tmp_path / "t.txt", lines), smoothing=method, **options)
    rows = all_distributions(model)
    np.testing.assert_allclose(rows.sum(axis=1), 1, atol=1e-4)
    assert (np.delete(rows, 1, axis=1) > 0).all()
    assert not rows[:, 1].any()


@pytest.mark.parametrize(("order", "cutoffs"), [(2, ()), (3, ()), (5, ()), (4, (0, 0, 1, 2))])
def test_the_model_is_that_of_lmplz(text, tmp_path, order, cutoffs):
    pruning = ["--prune", *map(str, cutoffs)] if cutoffs else []
    command = [
        kenlm_program("lmplz"),
        "-o",
        str(order),
        "-S",
        "40M",
        "--text",
        text,
        "--arpa",
        tmp_path / "k.arpa",
    ]
    subprocess.run([*command, *pruning], check=True, capture_output=True)
    ours, theirs = (
        entries(cesura.train("ngram", text, order=order, cutoffs=cutoffs)),
        entries(cesura.load(tmp_path / "k.arpa")),
    )
    assert ours.keys() == theirs.keys()
    assert ours.pop(("<s>",))[1] == pytest.approx(theirs["<s>",][1], abs=1e-4)
    np.testing.assert_allclose(list(ours.values()), [theirs[ngram] for ngram in ours], atol=1e-4 * LN10)


def test_a_tiny_text_gets_the_fallback_discounts_of_lmplz(tmp_path, data):
    ours = entries(cesura.train("ngram", write_lines(tmp_path / "t.txt", ["a a b a", "b a a b"])))
    theirs = entries(cesura.load(data / "formats/arpa/toy0.arpa"))
    del ours["<s>",], theirs["<s>",]
    np.testing.assert_allclose([ours[ngram] for ngram in theirs], list(theirs.values()), atol=1e-5)


@pytest.mark.parametrize("options", [{"order": 5}, {"cutoffs": (1, 1, 2)}, {"smoothing": "good-turing"}])
def test_shards_on_disk_and_small_jobs_give_the_same_model(text, tmp_path, monkeypatch, options):
    with cesura.jobs(1):
        whole = cesura.train("ngram", text, **options)
    for module in (columns, counting, groups, smoothing):
        monkeypatch.setattr(module, "CHUNK", 1500)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(train, "window_for", lambda *sizes: 4001)
    sharded = cesura.train("ngram", text, memory="1G", **options)
    assert isinstance(sharded.trie.logprobs, np.memmap)
    assert same_model(sharded, whole)
    for name, model in (("sharded", sharded), ("whole", whole)):
        cesura.save(model, tmp_path / f"{name}.arpa")
    assert (tmp_path / "sharded.arpa").read_bytes() == (tmp_path / "whole.arpa").read_bytes()


CLEAN = "the café is open\nThe end, naïvely <unk>\n" + "an-extraordinarily-long-word is the end\n" * 3
SAVED_AS = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "no last line feed": CLEAN.rstrip().encode(),
    "blank lines and wide spaces": CLEAN.replace("\n", " \n\n\t\n")
    .replace(" is", "\u00a0 \u3000is")
    .encode(),
    "markers": ("<s> " + CLEAN.replace("\n", " </s> <s> ", 1).replace("\n", " </s>\n<s> ")).encode(),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_streaming_gives_the_model_of_the_clean_text_read_whole(tmp_path, monkeypatch, form):
    (clean := tmp_path / "clean.txt").write_bytes(SAVED_AS["clean"])
    (saved := tmp_path / ("t.txt.gz" if form == "gzip" else "t.txt")).write_bytes(SAVED_AS[form])
    expected = cesura.train("ngram", cesura.read(clean))
    assert same_model(cesura.train("ngram", cesura.read(saved)), expected)
    for size in (1 << 20, 34, 36):
        monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
        assert same_model(cesura.train("ngram", saved), expected)


@pytest.mark.parametrize("options", [{}, {"vocab_size": 70}, {"cutoffs": (2,)}])
def test_streamed_words_are_ranked_as_a_corpus_ranks_them(tmp_path, options):
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("aaaaaé\x01"), size)) for size in random.integers(1, 30, 3000)]
    path = write_lines(tmp_path / "t.txt", ["x " * 5000, " ".join(words)])
    assert same_model(*(cesura.train("ngram", source, **options) for source in (path, cesura.read(path))))


def test_a_text_whose_encoding_changes_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 64)
    (path := tmp_path / "t.txt").write_bytes(CLEAN.encode() + CLEAN.encode("cp1252"))
    with pytest.raises(cesura.CesuraError, match=r"t\.txt.*--encoding"):
        cesura.train("ngram", path)


def test_an_unknown_word_is_finite_and_counted(tmp_path):
    model = cesura.train("ngram", write_lines(tmp_path / "a.txt", ["a car"]))
    result = cesura.evaluate(model, write_lines(tmp_path / "b.txt", ["a bike"]))
    assert result["oov"] == 1
    assert 1 < result["perplexity"] < 100


def test_a_vocabulary_file_may_be_a_lexicon(text, tmp_path):
    lexicon = write_lines(tmp_path / "words", ["w2 W AH N", "", "new N UW", "<unk> SPN"])
    assert cesura.train("ngram", text, vocab=lexicon).vocabulary.words[3:] == ["w2", "new"]


def test_refitting_follows_the_recipe(text):
    model = cesura.train("ngram", text, order=2, smoothing="witten-bell", cutoffs=(0, 1))
    assert same_model(model.refit(cesura.read(text)), model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 0}, "order"),
        ({"smoothing": "laplace"}, "choose from"),
        ({"cutoffs": (0, 2, 1)}, "cut-off"),
        ({"memory": "lots"}, "not a size"),
        ({"memory": "10M"}, "at least"),
        ({"memory": "1G", "prune": 1e-7}, "--cutoffs"),
        ({"vocab": ["a"], "vocab_size": 3}, "--vocab"),
    ],
)
def test_bad_options_are_explained(text, options, message):
    with pytest.raises(cesura.CesuraError, match=message):
        cesura.train("ngram", text, **options)


def test_sizes_are_read_as_people_write_them():
    assert {parse_size(size) for size in ("2G", "2gb", "2048M", "2 GiB", 2**31)} == {2**31}


def test_the_command_reads_standard_input_and_reports_dev(text, tmp_path, run):
    done = run("train", "ngram", "-", "-o", "m.cesura", "--dev", text, "--json", stdin=text.read_text())
    assert same_model(cesura.load(tmp_path / "m.cesura"), cesura.train("ngram", text))
    assert (
        json.loads(done.stdout)["dev"]["perplexity"]
        == cesura.evaluate(tmp_path / "m.cesura", text)["perplexity"]
    )


def test_a_folder_of_texts_streams_to_standard_output(text, tmp_path):
    (tmp_path / "parts").mkdir()
    for part in range(2):
        write_lines(tmp_path / f"parts/{part}.txt", LINES[part::2])
    cesura.save(cesura.train("ngram", text), tmp_path / "m.arpa")
    assert printed(tmp_path, "train", "ngram", "parts", "-o", "-") == (tmp_path / "m.arpa").read_text()


def test_the_command_refuses_an_empty_text_and_keeps_its_input(tmp_path):
    write_lines(tmp_path / "blank.txt", ["", " "])
    for output, message in (("m.arpa", r"blank\.txt: holds no words"), ("blank.txt", "another name")):
        with pytest.raises(cesura.CesuraError, match=message):
            printed(tmp_path, "train", "ngram", "blank.txt", "-o", output)
    assert [path.name for path in tmp_path.iterdir()] == ["blank.txt"]


def test_plain_text_needs_no_table_library(text, run, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = run("train", "ngram", text, "-o", "m.arpa").stderr
    assert "numba" in imported
    assert "polars" not in imported
