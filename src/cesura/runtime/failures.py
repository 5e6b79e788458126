"""Going on past a bad file, so that one among thousands does not cost the finished work."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from cesura.runtime.cluster import cluster_map
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import is_stream
from cesura.runtime.progress import log
from cesura.runtime.threads import Item, Result


class UnfinishedError(CesuraError):
    """Some files were bad. `finished` is what the call would have returned for the others."""

    finished: object = None


class Failures:
    def __init__(self, *, go_on: bool = True):
        """Without `go_on`, the first error is raised at once: for work that has no result worth keeping."""
        self._go_on = go_on
        self.errors: list[CesuraError] = []
        self._done = 0
        self._drafts: list[Path] = []

    def opened(self, function: Callable[[Item], Result], items: Iterable[Item]) -> dict[Item, Result]:
        """A quick look at each item before the long work. If none opens, the first error is raised."""
        found = {}
        for item in items:
            if isinstance(result := _attempt(function, item), CesuraError):
                self.errors.append(result)
            else:
                found[item] = result
        if self.errors and not found:
            raise self.errors[0]
        return found

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], label: str
    ) -> Iterator[tuple[Item, Result]]:
        """Each item that succeeds, with its result. If none does, the first error is raised."""
        items = list(items)
        for item, result in zip(items, cluster_map(partial(_attempt, function), items, label), strict=True):
            if not isinstance(result, CesuraError):
                self._done += 1
                yield item, result
            elif self._go_on:
                self.errors.append(result)
            else:
                raise result
        if self.errors and not self._done:
            raise self.errors[0]

    def output(self, path: Path) -> Path:
        """Where to write: part of a result must not replace an earlier whole one, or pass for it."""
        if not self.errors or is_stream(path):
            return path
        self._drafts.append(partial_path(path))
        return self._drafts[-1]

    def check(self, finished: object = None) -> None:
        """Once the finished work is written, name every bad file."""
        kept = f"are in {', '.join(map(str, self._drafts))}" if self._drafts else "were finished"
        total = self._done + len(self.errors)
        name_bad_files(self.errors, f"{self._done:,} of the {total:,} files {kept}", finished)


def partial_path(path: Path) -> Path:
    return path.with_stem(f"{path.stem}.partial")


def name_bad_files(errors: Sequence[CesuraError], outcome: str, finished: object) -> None:
    """If there are any, raise with the `outcome` for the other files, and what was `finished` of them."""
    if errors:
        unfinished = UnfinishedError(f"{last_error(errors)}. {outcome}")
        unfinished.finished = finished
        raise unfinished


def last_error(errors: Sequence[CesuraError]) -> CesuraError:
    """The one to raise. Those before it become warnings."""
    for error in errors[:-1]:
        log.warning("%s", error)
    return errors[-1]


def by_halving(
    function: Callable[[list[Item]], Result], items: list[Item]
) -> Iterator[tuple[list[Item], Result | CesuraError]]:
    """Runs of the items, each with its result. A run that fails is halved until each error has one item."""
    result = _attempt(function, items)
    if isinstance(result, CesuraError) and len(items) > 1:
        yield from by_halving(function, items[: len(items) // 2])
        yield from by_halving(function, items[len(items) // 2 :])
    else:
        yield items, result


def _attempt(function: Callable[[Item], Result], item: Item) -> Result | CesuraError:
    try:
        return function(item)
    except CesuraError as error:
        return error.with_traceback(None)  # A traceback would keep the file's arrays alive.
    except OSError as error:
        return CesuraError(error.strerror or str(error), error.filename)
