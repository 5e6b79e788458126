import pytest
from fuzzing import damaged_bytes, damaged_file, damaged_text, fuzz
from rivals import FILES, SYMBOLS, binary_kaldi

import cesura

TEXTS = {
    "a.txt": "u1 the cat\nu2 sat on\n",
    "a.trn": ";; two\nthe { cat / @ } (u1)\n(sat) o- (u2)\n",
    "a.stm": "u1 A ann 0.0 1.0 <o> the { cat / a;x }\nu1 A ann 1.0 2.0 sat\n",
    "a.ctm": "u1 A 0.1 0.2 the\nu1 A * * <ALT_BEGIN>\nu1 A 0.4 0.2 cat\nu1 A * * <ALT>\nu1 A * * <ALT_END>\n",
}


@pytest.mark.parametrize("name", [*FILES, "binary.lat", "espnet/1best_recog/score"])
def test_damaged_hypotheses_are_decoded_or_refused(name, tmp_path):
    (tmp_path / "words.txt").write_text(SYMBOLS)
    (tmp_path / "espnet/1best_recog").mkdir(parents=True)
    (tmp_path / "espnet/1best_recog/text").write_text(TEXTS["a.txt"])
    outputs = [
        tmp_path / f"out.{ending}" for ending in ("jsonl", "cnet.jsonl", "csv", "slf", "lat", "txt", "ctm")
    ]

    def attempt(rng):
        text = FILES.get(name, "u1 tensor(-1.5)\nu2 -2\n")
        (tmp_path / name).write_bytes(
            damaged_bytes(binary_kaldi(), rng) if name == "binary.lat" else damaged_file(text, rng)
        )
        assert cesura.lattice(tmp_path / name.split("/")[0], rng.choice(outputs), mbr=True, beam=9).summary

    assert fuzz(name, 20, attempt)


@pytest.mark.parametrize(("said", "heard"), [("a.txt", "a.ctm"), ("a.trn", "a.txt"), ("a.stm", "a.ctm")])
def test_damaged_transcripts_are_scored_or_refused(said, heard, tmp_path):
    def attempt(rng):
        damaged = rng.choice([said, heard])
        for name in (said, heard):
            (tmp_path / name).write_bytes(
                damaged_text(TEXTS[name], rng) if name == damaged else TEXTS[name].encode()
            )
        options = dict.fromkeys(
            rng.sample(["cer", "by_speaker", "optional", "fragments", "whole", "exact"], 2), True
        )
        assert cesura.wer(tmp_path / said, *[tmp_path / heard] * 2, **options)["difference"] in (0, None)

    assert fuzz(said, 30, attempt)
