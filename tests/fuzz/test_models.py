"""A damaged model or index gets a message, or else works without a crash or an index out of bounds."""

import json
from dataclasses import replace
from functools import cache

import msgspec
import numpy as np
import pytest
from fuzzing import damaged_array, damaged_bytes, damaged_text, damaged_value, fuzz, long_run_only
from planted import paused_dialogue
from recorded import call, sound_of, timed_words
from samples import lines
from transcripts import put

import cesura
from cesura.lm.protocol import NormalisedModel
from cesura.retrieval.manifest import Manifest, Part
from cesura.store.records import read_record, write_record
from cesura.tasks.model_files import locate

TRAIN, DEV, TEST = paused_dialogue(0, 6, 150), paused_dialogue(1, 2, 100), paused_dialogue(2, 2, 25)


@cache
def trigram():
    return cesura.train("ngram", TRAIN)


def trained(kind, **options):
    return lambda: cesura.train(kind, TRAIN, dev=DEV, **options)


QUICK = {
    "ngram": trigram,
    "mixture": lambda: cesura.mix([trigram(), cesura.train("ngram", TEST)], weights=[0.5, 0.5]),
}
SLOW = {
    kind: trained(kind)
    for kind in ("ratios", "conversation", "cache", "topics", "triggers", "relevance", "forest", "phrases")
}


def paths_of(record, path=()):
    yield from ((*path, "arrays", name) for name in record.arrays)
    yield from [(*path, "settings")] * min(len(record.settings), 4)
    for name, part in record.parts.items():
        if part.kind != "ngram" or record.kind in ("mixture", "widened"):  # N-grams have their own turn.
            yield from paths_of(part, (*path, "parts", name))
        yield (*path, "parts", name, "gone")


def damaged_record(record, path, rng):
    field, *rest = path
    if field == "settings":
        return replace(record, settings=damaged_value(record.settings, rng))
    members = dict(getattr(record, field))
    if rest[1:] == ["gone"] or (field == "arrays" and rng.random() < 0.03):
        del members[rest[0]]
    elif field == "arrays":
        members[rest[0]] = damaged_array(members[rest[0]], rng)
    else:
        members[rest[0]] = damaged_record(members[rest[0]], rest[1:], rng)
    return replace(record, **{field: members})


def fuzz_model(source, folder, rounds, use):
    record, path = read_record(source), folder / "damaged.cesura"
    places = list(paths_of(record))

    def attempt(rng):
        path.unlink(missing_ok=True)  # The last copy may still be mapped.
        if rng.random() < 0.1:
            put(path, damaged_bytes(source.read_bytes(), rng))
        else:
            write_record(damaged_record(record, rng.choice(places), rng), path)
        use(cesura.load(path))

    use(cesura.load(source))
    assert fuzz(record.kind, rounds, attempt)


def use_language_model(model):
    json.dumps(cesura.info(model))
    assert np.count_nonzero(~np.isnan(model.score(TEST).words)) == len(TEST), "scores are NaN"
    if isinstance(model, NormalisedModel):
        assert model.distribution(TEST, [0, 9]).shape == (2, len(model.vocabulary))


@pytest.mark.parametrize("kind", [*QUICK, *(pytest.param(kind, marks=long_run_only) for kind in SLOW)])
def test_language_models(tmp_path, kind):
    cesura.save((QUICK | SLOW)[kind](), tmp_path / "sound.cesura")
    fuzz_model(tmp_path / "sound.cesura", tmp_path, 60, use_language_model)


def test_arpa_files(tmp_path):
    cesura.save(cesura.train("ngram", TEST.filter(slice(8))), path := tmp_path / "a.arpa")
    text = path.read_text()
    assert fuzz("arpa", 60, lambda rng: use_language_model(cesura.load(put(path, damaged_text(text, rng)))))


@long_run_only
def test_events_models(tmp_path):
    fuzz_model(locate("en-events"), tmp_path, 0, lambda model: cesura.annotate(TEST, model=model))


@long_run_only
def test_acoustic_models(tmp_path):
    rng = np.random.default_rng(0)
    words = timed_words(rng, "A", 4)
    corpus = call(words, sound_of(words, rng), tmp_path / "call.wav")
    fuzz_model(locate("en-acoustic"), tmp_path, 0, lambda model: cesura.align(corpus, model=model))


@long_run_only
@pytest.mark.parametrize("source", ["words", "hypotheses"])
def test_indexes(tmp_path, source):
    """The manifest's checksum is made to fit, as someone who meant harm would do."""
    hyps = [{"text": "so w1 w2", "score": -1}, {"text": "so w0 w2", "score": -2}]
    lists = put(
        tmp_path / "a.jsonl", lines({"id": str(n), "conversation": "c", "hyps": hyps} for n in range(3))
    )
    cesura.index(TEST if source == "words" else lists, folder := tmp_path / "index", subwords=True)
    manifest = Manifest.read(folder)
    segment = folder / manifest.parts[0].file
    record = read_record(segment.rename(tmp_path / "sound.cesura"))
    places = list(paths_of(record))

    def attempt(rng):
        write_record(damaged_record(record, rng.choice(places), rng) if rng else record, segment)
        msgspec.structs.replace(manifest, parts=(Part.of(segment),)).write(folder)
        index = cesura.Index(folder)
        assert cesura.search(index, "w1 w2", expand=True) or rng
        cesura.search(index, '"so w1"')
        cesura.search(index, "w0 w2", ranking="kl")
        for name in index.recordings["name"]:
            cesura.search(index, like=name)
            cesura.check(index.corpus(name))

    attempt(None)
    assert fuzz("index", 0, attempt)
