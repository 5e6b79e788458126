from collections import Counter

import pytest
from commands import printed

from cesura import CesuraError, Layout


def test_the_published_layouts_have_their_counts():
    assert len(Layout.load("doubling")) == 76
    counts = Counter(window.feature for window in Layout.load("thesis").windows)
    assert counts == {"volume": 36, "height": 29, "range": 24, "rate": 16}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_printed_layout_reads_back(tmp_path, encoding):
    path = tmp_path / "mine.toml"
    path.write_text(printed(tmp_path, "layout"), encoding=encoding, newline="\r\n")
    assert set(Layout.load(path).windows) == set(Layout.load().windows)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "has 0|empty"),
        ("[speaker.past]\nloudness = [[0, 50]]", "no feature 'loudness'"),
        ("[speaker.past]\nvolume = [[50, 0]]", "at least 10 ms wide"),
        ("[speaker.past]\nvolume = [[0, 0.5]]", "in whole ms"),
        ("[speaker.past]\nvolume = [[0, 9999999999]]", "limit"),
        ("[speaker.past]\npause = [[0, 50]]", "pause = true"),
        ("[listener.past]\nvolume = [[0, 50]]", "belongs under"),
        ("[speaker.past\n", "line 1"),
    ],
)
def test_a_bad_layout_names_the_file_and_the_fault(tmp_path, text, fault):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(CesuraError, match=f"bad.toml.*({fault})"):
        Layout.load(tmp_path / "bad.toml")
