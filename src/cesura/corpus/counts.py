"""What a corpus holds, in counts."""

from typing import Any

import polars as pl

from cesura.corpus.table import WORD_KINDS, Corpus


def count_contents(corpus: Corpus) -> dict[str, Any]:
    words, audio = corpus.words, corpus.audio
    spans = corpus.utterances.group_by("conversation").agg(pl.col("end").max())
    voices = words.select("conversation", "speaker").unique()
    kinds = dict(corpus.tokens["kind"].value_counts().sort("kind").iter_rows())
    timings = dict(words["timing"].value_counts().iter_rows())
    return {
        "conversations": len(corpus.conversations),
        "speakers": voices["speaker"].count(),
        "utterances": len(corpus.bounds) - 1,
        "words": len(corpus),
        "word_types": words["word"].n_unique(),
        "fillers": kinds.get("filler", 0),
        "fragments": kinds.get("fragment", 0),
        "other_tokens": {kind: count for kind, count in kinds.items() if kind not in WORD_KINDS},
        "phones": corpus.phones.height,
        "language": corpus.language,
        "hours": round(float(spans["end"].sum()) / 3600, 4),
        "words_with_given_times": timings.get("given", 0),
        "words_with_estimated_times": timings.get("estimated", 0),
        "words_without_times": timings.get("none", 0),
        "words_without_speaker": words["speaker"].null_count(),
        "recordings": audio["path"].n_unique(),
        "conversations_with_audio": audio["conversation"].n_unique(),
        "repairs": list(corpus.repairs),
    }
