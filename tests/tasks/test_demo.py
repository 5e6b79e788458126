import json
import shutil

import lxml.html
import numpy as np
import pytest

import cesura
from cesura.tasks import demo


def test_the_page_shows_the_bundled_models_own_probabilities(tmp_path, run):
    result = json.loads(run("demo", "--json").stdout)
    page = lxml.html.parse(tmp_path / "cesura-demo.html")
    model, corpus = cesura.load("en"), cesura.align(demo.without_times(cesura.read(demo.SAMPLE)))
    assert result["word_perplexity"]["with_prosody"] == pytest.approx(
        cesura.evaluate(model, corpus)["word_perplexity"]
    )
    for column, each in (4, model.without_prosody()), (5, model):
        shown = [float(cell.strip("<%")) for cell in page.xpath(f"//tbody/tr/td[{column}]/text()")]
        assert shown == pytest.approx(100 * np.exp(each.score(corpus).given_a_word), rel=0.006, abs=0.001)
    annotated = cesura.annotate(corpus).sort("sentence", maintain_order=True)
    assert page.xpath("//p[@class='verbatim']/*/text()") == annotated["verbatim"].to_list()
    assert " ".join(page.xpath("//p[@class='clean']/text()")) == " ".join(annotated["clean"].drop_nulls())
    extract = page.xpath("//*[@id='extract']/p/text()")
    assert [text.strip() for text in extract] == cesura.summarize(corpus, 50)["text"].to_list()
    rescored = cesura.rescore(demo.SAMPLE.with_name("sample-nbest.jsonl"), ["en"])
    assert len(page.xpath("//*[@id='rescored']/p")) == 3 * rescored.changed > 0
    assert all(address.startswith("data:") for address in page.xpath("//@src | //@href"))
    assert "The call is synthetic" in page.getroot().text_content()


def test_text_stays_text(tmp_path, monkeypatch):
    shutil.copy(demo.SAMPLE.with_suffix(".mp3"), tmp_path)
    (tmp_path / "sample.csv").write_text(demo.SAMPLE.read_text().replace("garden", "a<script>b"))
    monkeypatch.setattr(demo, "SAMPLE", tmp_path / "sample.csv")
    cesura.save(cesura.train("ngram", demo.SAMPLE), tmp_path / "words.cesura")
    demo.demo(tmp_path / "page.html", tmp_path / "words.cesura")
    page = lxml.html.parse(tmp_path / "page.html")
    assert len(page.xpath("//script")) == 1
    assert "a<script>b" in page.xpath("//button/text()")
    assert "uses no prosody" in page.getroot().text_content()


def test_the_samples_word_times_fit_its_audio():
    table = cesura.features(demo.SAMPLE)
    assert (table["spoken_duration"] / table["duration"]).mean() > 0.95
    pitch = dict(table.select("speaker", "f0_mean_hz").group_by("speaker").median().rows())
    assert pitch["A"] > 1.5 * pitch["B"]
