"""Layouts: which features a model measures, and over which windows."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, atomic_path
from cesura.runtime.text import read_text

AUDIO_FEATURES = ("volume", "height", "range", "rate")
TIMING_FEATURES = ("activity", "word_rate")
SIDES = (("speaker", "past"), ("speaker", "future"), ("interlocutor", "past"), ("interlocutor", "future"))
# Features with no window, and the sides on which each is defined.
POINT_FEATURES = {"pause": SIDES, "duration": SIDES[:2], "utterance_time": SIDES[:1]}
NARROWEST_MS = 10
FARTHEST_MS = 600_000
MOST_WINDOWS = 2_000
BUILT_IN = Path(__file__).parent / "layouts"


class Window(NamedTuple):
    """`near` to `far` milliseconds before a word's onset (past), or after its end (future)."""

    feature: str
    who: str
    direction: str
    near: int = 0
    far: int = 0

    @property
    def name(self) -> str:
        edges = "" if self.feature in POINT_FEATURES else f"_{self.near}_{self.far}"
        return f"{self.who}_{self.direction}_{self.feature}{edges}"

    @property
    def needs_audio(self) -> bool:
        return self.feature in AUDIO_FEATURES

    @property
    def looks_ahead(self) -> bool:
        return self.direction == "future"


@dataclass(frozen=True)
class Layout:
    windows: tuple[Window, ...]
    shuffled: bool = False  # the control: each word gets the features of another word of its speaker's

    def __post_init__(self) -> None:
        for window in self.windows:
            _check(window)

    def __len__(self) -> int:
        return len(self.windows)

    @property
    def names(self) -> list[str]:
        return [window.name for window in self.windows]

    @property
    def looks_ahead(self) -> bool:
        return any(window.looks_ahead for window in self.windows)

    def keep(self, wanted: Callable[[Window], bool]) -> "Layout":
        return replace(self, windows=tuple(filter(wanted, self.windows)))

    def to_json(self) -> dict[str, Any]:
        return {"windows": [list(window) for window in self.windows], "shuffled": self.shuffled}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Layout":
        return cls(tuple(Window(*fields) for fields in stored["windows"]), stored["shuffled"])

    @classmethod
    def load(cls, source: "Layout | PathLike | None" = None) -> "Layout":
        """A layout from its TOML file or its built-in name; None is the default one."""
        if isinstance(source, Layout):
            return source
        path = Path(source or BUILT_IN / "default.toml")
        built_in = {file.stem: file for file in sorted(BUILT_IN.glob("*.toml"))}
        if not path.is_file() and str(source) not in built_in:
            raise CesuraError(f"no such layout file; the built-in layouts are {', '.join(built_in)}", path)
        try:
            return _from_toml(tomllib.loads(read_text(path if path.is_file() else built_in[str(source)])))
        except ValueError as error:
            raise CesuraError(f"{error}; `cesura layout` prints a layout to start from", path) from error

    def to_toml(self) -> str:
        lines = ["# Windows are [near, far]: ms before a word's onset (past) or after its end (future)."]
        if self.shuffled:
            lines.append("shuffled = true")
        for side in SIDES:
            windows = sorted(window for window in self.windows if (window.who, window.direction) == side)
            if windows:
                lines.append(f"\n[{'.'.join(side)}]")
            for feature, group in groupby(windows, lambda window: window.feature):
                edges = "true" if feature in POINT_FEATURES else [[each.near, each.far] for each in group]
                lines.append(f"{feature} = {edges}")
        return "\n".join(lines) + "\n"

    def save(self, path: PathLike) -> None:
        with atomic_path(path) as draft:
            draft.write_text(self.to_toml(), encoding="utf-8")


def _check(window: Window) -> None:
    features = (*AUDIO_FEATURES, *TIMING_FEATURES, *POINT_FEATURES)
    if window.feature not in features:
        raise ValueError(f"there is no feature {window.feature!r}; choose from {', '.join(features)}")
    sides = POINT_FEATURES.get(window.feature, SIDES)
    if (window.who, window.direction) not in sides:
        allowed = ", ".join(f"[{who}.{direction}]" for who, direction in sides)
        raise ValueError(f"{window.feature} belongs under one of {allowed}")
    if window.feature not in POINT_FEATURES and not 0 <= window.near <= window.far - NARROWEST_MS:
        raise ValueError(f"{window.name} must begin at 0 or more, and be at least {NARROWEST_MS} ms wide")
    if window.far > FARTHEST_MS:
        raise ValueError(f"{window.name} reaches past the limit of {FARTHEST_MS} ms")


def _from_toml(document: dict[str, Any]) -> Layout:
    import msgspec

    shuffled = msgspec.convert(document.pop("shuffled", False), bool)
    shape = dict[str, dict[str, dict[str, bool | list[tuple[int, int]]]]]
    try:
        sections = msgspec.convert(document, shape)
    except msgspec.ValidationError as error:
        example = "lines such as `volume = [[0, 50], [50, 150]]`, in whole ms, under [speaker.past]"
        raise ValueError(f"expected {example}") from error
    windows = [
        window
        for who, directions in sections.items()
        for direction, features in directions.items()
        for feature, edges in features.items()
        for window in _windows(Window(feature.lower(), who.lower(), direction.lower()), edges)
    ]
    if not 0 < len(windows) <= MOST_WINDOWS:
        raise ValueError(f"a layout holds 1 to {MOST_WINDOWS} windows, and this has {len(windows)}")
    return Layout(tuple(dict.fromkeys(windows)), shuffled)


def _windows(feature: Window, edges: bool | list[tuple[int, int]]) -> list[Window]:
    if isinstance(edges, bool):
        return [feature] if edges else []
    if feature.feature in POINT_FEATURES:
        raise ValueError(f"{feature.feature} has no windows; write `{feature.feature} = true`")
    return [feature._replace(near=near, far=far) for near, far in edges]
