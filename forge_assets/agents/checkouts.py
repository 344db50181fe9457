"""Which folders are this project: its checkout, its worktrees, and those that match a glob."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from fnmatch import fnmatchcase
from itertools import accumulate, chain, islice
from typing import NamedTuple

from forge_assets.agents.identity import Identity
from forge_assets.agents.records import Tenure
from forge_assets.model.paths import folded, posix
from forge_assets.store.personal import Personal


def ancestors(folder: str) -> list[str]:
    """A folder and those that hold it, outermost first."""
    return list(accumulate(folder.split("/")[:100], lambda a, b: f"{a}/{b}"))


class Checkouts:
    """Case is ignored, as Windows and macOS ignore it."""

    def __init__(self, roots: Iterable[str], globs: Iterable[str] = ()) -> None:
        self._roots = {folded(root) for root in roots}
        self._globs = [folded(posix(glob)).rstrip("/").removesuffix("/**") for glob in globs]

    def root_of(self, folder: str) -> str | None:
        """The checkout that a folder is in."""
        places = ancestors(posix(folder).rstrip("/"))
        known = (place for place in reversed(places) if folded(place) in self._roots)
        takes_all = any(not glob.strip("*/") for glob in self._globs)
        return next(chain(known, self.matches(places), places[-1:] if takes_all else ()), None)

    def matches(self, places: list[str]) -> Iterator[str]:
        """For each glob, the outermost of some ancestors that it matches."""
        for glob in (glob for glob in self._globs if glob.strip("*/")):
            yield from islice((place for place in places if fnmatchcase(folded(place), glob)), 1)


class Known(NamedTuple):
    """What a reader needs to know of the project, and of the person."""

    roots: list[str]
    """Every folder that has been the project."""
    local: list[str]
    """Those of them that were on this machine."""
    own: Identity
    personal: Personal
    tenures: Sequence[Tenure] = ()
    other_repositories: Mapping[str, list[str]] = {}
    """Those that each log was last seen to work in. They may have been deleted since."""
    withdrawn: Mapping[str, set[str]] = {}
    """The tombstones of each teammate's subfolder, from every copy of it that is read."""
    silent: Set[str] = frozenset()
    """The subfolders of which some copy has no text."""
