import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from commands import printed

import cesura
from cesura.formats.ctc_files import read_labels
from cesura.metrics.word_errors import word_errors

SAMPLE = Path(cesura.__file__).parent / "bundled" / "sample"
LABELS = ["<pad>", "|", "A", "B"]


@pytest.fixture
def scores(tmp_path):
    """A short clip and two minutes, with their labels."""
    for name, text in (("short", "_ab|b_"), ("long", ("ab|" + "_" * 47) * 120)):
        np.save(tmp_path / f"{name}.npy", 6.0 * np.eye(4)[["_|ab".index(letter) for letter in text]])
    (tmp_path / "vocab.json").write_text(json.dumps({label: LABELS.index(label) for label in sorted(LABELS)}))
    return tmp_path


def test_scores_become_a_transcript_lists_and_lattices(scores):
    outputs = ("-o", "a.ctm", "-o", "a.jsonl", "--lattices", "l")
    printed(scores, "transcribe", ".", "--labels", "vocab.json", "--nbest", 3, *outputs)
    words = cesura.read(scores / "a.ctm").words
    assert words.filter(conversation="long")["start"].to_list() == pytest.approx(range(120))
    lists = [json.loads(line) for line in (scores / "a.jsonl").open()]
    assert {path.stem for path in (scores / "l").iterdir()} == {each["id"] for each in lists}
    assert len(lists) > 3
    assert len({each["text"] for each in lists[-1]["hyps"]}) == 3
    expected = {"text": "AB B", "starts": [0.02, 0.08], "ends": [0.06, 0.1]}
    assert expected.items() <= lists[-1]["hyps"][0].items()


@pytest.mark.parametrize(
    "content",
    ["<pad>\n|\nA\nB\n", "\ufeffA 2\r\nB 3\r\n\r\n<pad> 0\r\n| 1\r\n", json.dumps({"labels": LABELS})],
)
def test_labels_in_each_layout(tmp_path, content):
    (tmp_path / "labels.txt").write_bytes(content.encode())
    assert read_labels(tmp_path / "labels.txt") == LABELS


def test_faults_are_named_and_nothing_is_written(scores):
    (scores / "cut.npy").write_bytes((scores / "long.npy").read_bytes()[:500])
    np.save(scores / "turned.npy", np.zeros((4, 50)))
    (scores / "twin").mkdir()
    shutil.copy(scores / "short.npy", scores / "twin")
    for inputs, output, options, message in [
        (["cut.npy"], "a.ctm", {}, "cut.npy: is cut short"),
        (["turned.npy"], "a.ctm", {}, "turned.npy: the scores have 50 columns"),
        (["short.npy", "twin"], "a.ctm", {}, "one name"),
        (["short.npy"], "vocab.json", {}, "one of the inputs"),
        (["short.npy"], "a.ctm", {"events": "loop"}, "--events does not apply"),
    ]:
        with pytest.raises(cesura.CesuraError, match=message):
            cesura.transcribe(
                [scores / name for name in inputs], scores / output, labels=scores / "vocab.json", **options
            )
    assert not (scores / "a.ctm").exists()


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr("cesura.acoustic.pretrained.find_spec", lambda _: None)
    with pytest.raises(cesura.CesuraError, match=r"pip install '\.\[neural\]'"):
        cesura.transcribe(SAMPLE.with_suffix(".mp3"))


def test_an_option_that_whisper_lacks_is_refused_before_the_default_model_is_fetched(monkeypatch):
    monkeypatch.setattr("cesura.tasks.recognisers.model_folder", pytest.fail)
    with pytest.raises(cesura.CesuraError, match="--lm does not apply to Whisper"):
        cesura.transcribe(SAMPLE.with_suffix(".mp3"), lm="en")


def test_pickled_weights_are_never_opened(tmp_path, monkeypatch):
    monkeypatch.setattr("cesura.acoustic.pretrained.find_spec", lambda _: True)
    (tmp_path / "config.json").write_text('{"model_type": "whisper"}')
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(cesura.CesuraError, match="no safetensors"):
        cesura.transcribe(SAMPLE.with_suffix(".mp3"), model=tmp_path)


def test_the_bundled_hmm_hears_each_side_of_the_sample_call(tmp_path):
    said = cesura.read(SAMPLE.with_suffix(".csv"))
    samples, rate = soundfile.read(SAMPLE.with_suffix(".mp3"))
    soundfile.write(tmp_path / "call.wav", samples[: 15 * rate], rate)
    soundfile.write(tmp_path / "quiet.wav", np.zeros(rate), rate)
    lm = cesura.train("ngram", said)
    heard = cesura.transcribe(tmp_path, model="en-acoustic", lm=lm).corpus
    assert heard.conversations == ["call"]
    early = said.filter(said.ends < 15).words
    sides = [
        [side["word"].to_list() for side in words.partition_by("speaker")] for words in (early, heard.words)
    ]
    assert word_errors(*sides).rate < 30
    assert (
        cesura.transcribe(tmp_path / "quiet.wav", tmp_path / "quiet.ctm", model="en-acoustic", lm=lm).text
        == ""
    )


@pytest.mark.parametrize("model", ["openai/whisper-tiny", "facebook/wav2vec2-base-960h"])
def test_pretrained_models_that_are_already_downloaded(data, model):
    pytest.importorskip("transformers")
    if not isinstance(
        pytest.importorskip("huggingface_hub").try_to_load_from_cache(model, "model.safetensors"), str
    ):
        pytest.skip(f"{model} is not downloaded")
    result = cesura.transcribe(
        data / "librispeech/dev-other/116/288045/116-288045-0000.opus", model=f"hf:{model}", nbest=3
    )
    words = result.corpus.words
    assert words["word"][:5].to_list() == ["as", "i", "approached", "the", "city"]
    assert words["start"][2] == pytest.approx(0.8, abs=0.06)
    assert result.nbest.hypotheses["text"].str.to_lowercase().str.replace_all("[.,]", "").n_unique() == 3
