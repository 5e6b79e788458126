"""Make the demo's N-best lists: `python scripts/recognise_sample.py`. Needs the extra `neural`.

wav2vec2, which learned from read novels, hears each utterance of the sample call without a language model.
"""

from pathlib import Path

import polars as pl
import soundfile

import cesura
from cesura.acoustic.ctc_model import CtcModel
from cesura.acoustic.pretrained import model_folder
from cesura.formats.alternatives.nbest import write_nbest
from cesura.hypotheses.nbest import NBestLists
from cesura.hypotheses.paths import best_paths

FOLDER = Path(__file__).parents[1] / "src/cesura/bundled"
MARGIN_SECONDS, RIVALS = 0.15, 10

model = CtcModel(model_folder("hf:facebook/wav2vec2-base-960h"))
decoder = cesura.ctc_decoder(model.alphabet, frame_seconds=model.frame_seconds)
samples, rate = soundfile.read(FOLDER / "sample.mp3", dtype="float32")
utterances = (
    cesura.read(FOLDER / "sample.csv")
    .words.group_by("utterance", maintain_order=True)
    .agg(pl.first("conversation", "speaker", "channel", "start"), pl.last("end"))
    .select(pl.format("sample-{}", "utterance").alias("id"), pl.exclude("utterance"))
    .to_dicts()
)


def rivals(utterance):
    first, last = utterance["start"] - MARGIN_SECONDS, utterance["end"] + MARGIN_SECONDS
    scores = model.scores(samples[round(first * rate) : round(last * rate), utterance["channel"]])
    return best_paths(decoder.lattice(scores, first), RIVALS)


write_nbest(NBestLists.of(utterances, map(rivals, utterances)), FOLDER / "sample-nbest.jsonl")
