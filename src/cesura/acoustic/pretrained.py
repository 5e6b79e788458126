"""Models from Hugging Face. Only settings and safetensors are read, so opening one runs no code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log
from cesura.runtime.threads import job_count

HUB = "hf:"
_FILES = ["*.json", "*.txt", "model.safetensors", "model-*.safetensors"]
_SHARDS = "model.safetensors.index.json"
_FUSED_ATTENTION = ("whisper", "wav2vec2", "hubert", "gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3")


def model_folder(name: str, bundled: str = "en-acoustic") -> Path:
    """The folder named, or the cached copy of `hf:NAME`, which is downloaded if need be."""
    if not (find_spec("torch") and find_spec("transformers")):
        remedy = (
            "install it with: pip install '.[neural]', in Cesura's source folder; "
            f"or use --model {bundled}, which needs nothing"
        )
        raise CesuraError(f"{name} needs the extra `neural`; {remedy}")
    folder = Path(name.removeprefix(HUB))
    if name.startswith(HUB) and not folder.is_dir():
        folder = _download(name.removeprefix(HUB))
    with _named_errors(name):
        named = [json.loads((folder / "config.json").read_bytes()).get("transformers_weights")]
        if (folder / _SHARDS).is_file():
            named += json.loads((folder / _SHARDS).read_bytes())["weight_map"].values()
        files = [file for file in named if file] or ["model.safetensors"]
        if not all(file.endswith(".safetensors") and (folder / file).is_file() for file in files):
            raise CesuraError(
                "has no safetensors weights, and other kinds can run code; convert them first", name
            )
    return folder


def model_type(folder: Path) -> str:
    return json.loads((folder / "config.json").read_bytes()).get("model_type", "")


def open_part(loader: str, folder: Path, **options: Any) -> Any:
    """A tokenizer, feature extractor or model, by the name of its class in transformers."""
    import transformers

    with _named_errors(folder), _quietly():
        return getattr(transformers, loader).from_pretrained(
            folder, local_files_only=True, trust_remote_code=False, **options
        )


def open_network(loader: str, folder: Path) -> Any:
    """On a CUDA device if there is one."""
    import torch

    # The settings may name an attention kernel to fetch, so the choice is not left to them.
    attention = "sdpa" if model_type(folder) in _FUSED_ATTENTION else "eager"
    network, report = open_part(
        loader, folder, use_safetensors=True, attn_implementation=attention, output_loading_info=True
    )
    if missing := sorted(key for key in report["missing_keys"] if "masked_spec_embed" not in key):
        wanted = "causal language model" if loader.endswith("LM") else "model fine-tuned for recognition"
        raise CesuraError(f"has no weights for {missing[0]}; give a {wanted}", folder)
    return network.float().eval().to("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def inference() -> Iterator[None]:
    """PyTorch without gradients, on as many threads as Cesura may use."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(min(before, job_count()))
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(before)


def _download(repository: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, "model.safetensors")
        if isinstance(cached, str) and (Path(cached).parent / "tokenizer_config.json").is_file():
            return Path(cached).parent
        log.info("Fetching %s from Hugging Face", repository)
        return Path(snapshot_download(repository, allow_patterns=_FILES))
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        remedy = "check the name and the connection, or give a folder that holds the model"
        raise CesuraError(
            f"could not be fetched ({_first_line(error)}); {remedy}", HUB + repository
        ) from error


@contextmanager
def _named_errors(name: str | Path) -> Iterator[None]:
    try:
        yield
    except (CesuraError, MemoryError):
        raise
    except Exception as error:  # A damaged model raises errors of a dozen kinds, from several libraries.
        remedy = "give a whole Whisper, CTC or causal language model that needs no code of its own"
        raise CesuraError(f"cannot be opened ({_first_line(error)}); {remedy}", name) from error


@contextmanager
def _quietly() -> Iterator[None]:
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
