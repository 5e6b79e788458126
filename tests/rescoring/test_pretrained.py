"""Tiny networks with random weights, against plain forward passes."""

import json
import pickle

import numpy as np
import pytest

import cesura
from cesura import CesuraError
from cesura.lm import pretrained
from cesura.lm.pretrained import PretrainedModel, Turn, as_sentence

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
WORDS = ["<s>", "?", ".", "so", "So", "we", "We", "they", "They", "went", "Went"]


def saved(folder, family="GPT2", **settings):
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>").save_pretrained(folder)
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "max_position_embeddings": 200,
    }
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(WORDS), initializer_range=0.5, bos_token_id=0, eos_token_id=0, **sizes | settings
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def plainly(model, before, text):
    context, own = model._encode(["".join(map(as_sentence, before)), as_sentence(text)])
    tokens = torch.tensor([0, *context, *own])
    with torch.no_grad():
        logprobs = model.network(tokens[None]).logits[0, :-1].log_softmax(1)
    return logprobs.gather(1, tokens[1:, None])[-len(own) :].sum().item()


def random_turns(count):
    rng = np.random.default_rng(0)

    def text():
        return " ".join(rng.choice(["so", "we", "they", "went"], rng.integers(0, 4)))

    return [Turn([text() for _ in range(4)], text() or None, number % 5 == 0) for number in range(count)]


@pytest.mark.parametrize(("family", "settings"), [("GPT2", {}), ("Llama", {"intermediate_size": 8})])
def test_a_tree_scores_as_plain_passes_do(tmp_path, monkeypatch, family, settings):
    model, turns, expected = PretrainedModel(str(saved(tmp_path, family, **settings))), random_turns(12), []
    before = []
    for turn in turns:
        before = [] if turn.opens else before
        before += [turn.prompt] * bool(turn.prompt)
        expected += [plainly(model, before, text) for text in turn.texts]
        before.append(turn.texts[0])
    for nodes, most in ((256, 2048), (20, 2048), (1, 8)):
        monkeypatch.setattr(pretrained, "_NODES", nodes)
        monkeypatch.setattr(pretrained, "_MOST_NODES", most)
        assert model.score_turns(turns) == pytest.approx(expected, abs=1e-3)


def test_long_conversations_fit_and_overlong_hypotheses_are_refused(tmp_path):
    model = pickle.loads(pickle.dumps(PretrainedModel(str(saved(tmp_path, max_position_embeddings=12)))))
    assert np.isfinite(model.score_turns([Turn(turn.texts, turn.prompt) for turn in random_turns(20)])).all()
    with pytest.raises(CesuraError, match="reads at most 11 tokens"):
        model.score_turns([Turn(["so " * 20])])


def test_a_network_that_looks_ahead_is_refused(tmp_path):
    with pytest.raises(CesuraError, match="causal transformer"):
        PretrainedModel(str(saved(tmp_path, "Bert", intermediate_size=8)))


def test_rescore_takes_a_folder_and_keeps_its_scores_as_a_column(tmp_path):
    hyps = [{"text": "SO WE WENT", "score": 0}, {"text": "SO THEY WENT", "score": -1}]
    (tmp_path / "a.jsonl").write_text(json.dumps({"id": "u", "prompt": "We?", "hyps": hyps}))
    folder = saved(tmp_path / "tiny")
    cesura.rescore(tmp_path / "a.jsonl", f"hf:{folder}", tmp_path / "b.jsonl", weights={"tiny": 0})
    expected = [plainly(PretrainedModel(str(folder)), ["We?"], each["text"]) for each in hyps]
    assert cesura.read_hypotheses(tmp_path / "b.jsonl").hypotheses["tiny"].to_list() == pytest.approx(
        expected, abs=1e-3
    )
