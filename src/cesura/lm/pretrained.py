"""Causal language models from Hugging Face, as scorers of rival hypotheses."""

import inspect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from cesura.acoustic.pretrained import inference, model_folder, open_network, open_part
from cesura.lm.pretrained_tree import ROOT, TokenTree
from cesura.runtime.arrays import Floats
from cesura.runtime.errors import CesuraError
from cesura.runtime.threads import spans

_NODES, _MOST_NODES = 256, 2048  # read in one pass
_MOST_CONTEXT, _KEPT_CONTEXT = 512, 128  # tokens; a full context is cut back to its end, and read again
_ROWS_AT_ONCE = 128  # of the output layer
_SENTENCE_ENDS = tuple(".?!…。\uff01\uff1f")
_LONE_I = re.compile(r"\bi\b")


@dataclass(frozen=True)
class Turn:
    texts: Sequence[str]  # The first is what later turns hear.
    prompt: str | None = None
    opens: bool = False  # a new conversation


class PretrainedModel:
    kind = "pretrained"

    def __init__(self, name: str):
        folder = model_folder(name, bundled="en")
        self.name, self.network = name, open_network("AutoModelForCausalLM", folder)
        self.tokenizer = open_part("AutoTokenizer", folder, split_special_tokens=True)
        self.longest = min(getattr(self.network.config, "max_position_embeddings", 0) or 1024, _MOST_NODES)
        marks = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id, *self._encode(["."])[0])
        self.opening = next(mark for mark in marks if mark is not None)
        if not self._reads_trees():
            remedy = "give a causal transformer such as GPT-2, Llama or Qwen, or bring its scores as a column"
            raise CesuraError(f"cannot score several hypotheses in one pass; {remedy}", name)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker opens its own copy, once."""
        return _reopened, (self.name,)

    def score_turns(self, turns: Sequence[Turn]) -> Floats:
        """The log probability of each text of each turn, given the prompts and first texts before it."""
        rivals = self._encode([as_sentence(text) for turn in turns for text in turn.texts])
        prompts = self._encode([as_sentence(turn.prompt) if turn.prompt else "" for turn in turns])
        if (longest := max(map(len, rivals))) >= self.longest:
            fault = f"reads at most {self.longest - 1:,} tokens, and a hypothesis has {longest:,}"
            raise CesuraError(f"{fault}; recognise the recording in shorter utterances", self.name)
        reading, first = _Reading(self, len(rivals)), 0
        with inference():
            for turn, prompt in zip(turns, prompts, strict=True):
                if turn.opens:
                    reading.forget()
                reading.add(prompt, {row: rivals[row] for row in range(first, first + len(turn.texts))})
                first += len(turn.texts)
            reading.flush()
        return reading.totals

    def _encode(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]

    def _reads_trees(self) -> bool:
        """Some networks ignore the mask or the positions, look ahead, or rescale their outputs."""
        import torch

        texts = ["it is", "so they went", "so we went"]
        tokens = torch.tensor(
            [self.opening, *self._encode([as_sentence(texts[-1])])[0]], device=self.network.device
        )
        try:
            found = self.score_turns([Turn(texts)])[-1]
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            return False
        with inference():
            logprobs = self.network(tokens[None]).logits[0, :-1].log_softmax(1)
            return abs(found - logprobs.gather(1, tokens[1:, None]).sum().item()) < 0.01


@lru_cache(1)
def _reopened(name: str) -> PretrainedModel:
    return PretrainedModel(name)


class _Reading:
    """The keys and values of what is settled in a conversation, and a tree of the turns not yet read."""

    def __init__(self, model: PretrainedModel, rivals: int):
        self.model, self.totals, self.tree = model, np.zeros(rivals), TokenTree()
        self.cache: list[tuple[Any, Any]] = []
        self.cached = 0
        self.forget()

    def forget(self, kept: Sequence[int] = ()) -> None:
        """Start again from the `kept` tokens. Short conversations share one tree, each with its own root."""
        if self.cached:
            self.flush()
        if not self.tree.questions:
            self.cache, self.cached, self.tree = [], 0, TokenTree()
        self.said = list(kept)
        self.end = self.tree.extend(ROOT, [self.model.opening, *kept])

    def add(self, prompt: list[int], rivals: dict[int, list[int]]) -> None:
        room = self.model.longest - 1 - max(map(len, rivals.values()))
        if len(self.said) + len(prompt) > min(_MOST_CONTEXT, room):
            said = self.said + prompt
            self.forget(said[len(said) - min(_KEPT_CONTEXT, room) :])
        else:
            self.said, self.end = self.said + prompt, self.tree.extend(self.end, prompt)
        first, group = next(iter(rivals)), max(1, _MOST_NODES // (self.model.longest - room))
        rows = list(rivals)
        for span in reversed(spans(len(rows), group)):  # The first rival goes last, as the turn's end.
            end = self.tree.add_turn(self.end, {row: rivals[row] for row in rows[span]})
            self.end = self.end if span.start else end
            if len(self.tree) >= _NODES:
                self.flush()
        self.said += rivals[first]

    def flush(self) -> None:
        import torch
        from transformers import DynamicCache

        tree, network, cache = self.tree, self.model.network, DynamicCache()
        if not tree.questions:
            return
        for layer, (keys, values) in enumerate(self.cache):
            cache.update(keys, values, layer)
        seen = np.hstack([np.ones((len(tree), self.cached), bool), tree.ancestors()])
        inputs = {
            "input_ids": np.array([tree.tokens]),
            "position_ids": np.array([tree.depths]) + self.cached,
            "attention_mask": np.where(seen, np.float32(0), np.finfo(np.float32).min)[None, None],
        }
        tensors: dict[str, Any] = {
            name: torch.as_tensor(array, device=network.device) for name, array in inputs.items()
        }
        renamed = "cache" in inspect.signature(network.base_model.forward).parameters  # in later versions
        tensors["cache" if renamed else "past_key_values"] = cache
        self._answer(network.base_model(**tensors, use_cache=True).last_hidden_state[0])

        # The last token is read again, as the root of the next tree.
        settled = np.flatnonzero(seen[self.end])[:-1]
        self.cache = [(layer[0][:, :, settled], layer[1][:, :, settled]) for layer in cache]
        self.cached, self.tree = len(settled), TokenTree()
        self.end = self.tree.extend(ROOT, [tree.tokens[self.end]])

    def _answer(self, hidden: Any) -> None:
        askers, nodes, tokens = np.array(self.tree.questions).T
        asked, rows = np.unique(nodes, return_inverse=True)
        for span in spans(len(asked), _ROWS_AT_ONCE):
            logits = self.model.network.get_output_embeddings()(hidden[asked[span]])
            here = (rows >= span.start) & (rows < span.stop)
            found = logits.sub_(logits.amax(1, keepdim=True))[rows[here] - span.start, tokens[here]]
            found -= logits.exp_().sum(1).log()[rows[here] - span.start]
            np.add.at(self.totals, askers[here], found.cpu().numpy())


def as_sentence(text: str) -> str:
    """Recogniser output in one case, made to look like the prose that such models have read."""
    text = " ".join(text.split())
    if text.isupper() or text.islower():
        text = _LONE_I.sub("I", text.lower())
        text = text[0].upper() + text[1:]
    return f" {text}" if text.endswith(_SENTENCE_ENDS) else f" {text}."
