"""Which of the project's files a path in a transcript is."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import Literal

from forge_assets.agents.checkouts import Checkouts, ancestors
from forge_assets.agents.records import ROOT, KnownCheckout, SessionRecord
from forge_assets.code.files import FileMention, FileNames
from forge_assets.engine.step import Rows, step
from forge_assets.model.paths import composed, folded, is_absolute
from forge_assets.model.table import Row

_WORKTREES = re.compile(r"(?i)/[._]?worktrees?/")
_IN_WORKTREES = re.compile(rf"{_WORKTREES.pattern}[^/]+$")
Standing = Literal["sure", "likely", "possible", "glob", "other"]


class Checkout(Row):
    """A folder in which the project has been, or may have been."""

    table = "checkouts"
    root: str
    standing: Standing
    """Git listed a `sure` one, a session ran in a `likely` one, and a log hints at the rest.

    An `other` is no checkout, but a repository from which a session changed the project.
    """


class FirstUse(Row):
    """The first call in a shard to use a file."""

    table = "first_uses"
    path: str
    at: datetime
    call_id: str
    source: str


@step(writes=(Checkout,))
def checkouts(known: list[KnownCheckout], records: list[SessionRecord]) -> Rows:
    roots: dict[str, Standing] = {}
    ours = [record for record in records if record.checkout]
    roots |= {worktree: "possible" for record in ours for worktree in record.worktrees or ()}
    for record in ours:
        root, cwd = record.checkout or "", record.cwd or ""
        roots[root] = "likely"
        if cwd.startswith(root) and _WORKTREES.search(cwd):
            roots[cwd] = "likely"
        for top in record.other_repositories or ():
            if f"{cwd}/".startswith(f"{top}/") and not cwd.startswith(f"{root}/"):
                roots.setdefault(top, "other")
    roots.pop(ROOT, None)
    roots |= {row.root: "sure" for row in known if not row.is_glob}
    yield from (Checkout(*pair) for pair in sorted(roots.items()))
    yield from (Checkout(row.root, "glob") for row in known if row.is_glob)


class ProjectPaths:
    """A path lies in the longest root that holds it, of those that git's own folders allow."""

    def __init__(self, checkouts: list[Checkout], names: FileNames) -> None:
        self._standings = {folded(c.root): c.standing for c in checkouts if c.standing != "glob"}
        self._globs = Checkouts((), [c.root for c in checkouts if c.standing == "glob"])
        self._names, self._roots_of = names, cache(self._roots)

    def settle(self, path: str) -> str:
        """The path from the root if it is in a checkout, and otherwise as it is."""
        inner = self.inner(path) if is_absolute(path) else path
        return self._names.known(inner) or composed(inner) if inner else path

    def known(self, path: str) -> list[str]:
        """The files of git's that a path or a glob names."""
        path = self.settle(path)
        if "*" in path:
            return self._names.matching(path)
        return [path] if path in self._names.files else []

    def inner(self, path: str) -> str | None:
        """What follows the checkout in a path. A file that was renamed since keeps its old name."""
        found = self.split(path)
        return found[1] if found else None

    def split(self, path: str) -> tuple[str, str] | None:
        """The checkout that a path is in, and the rest of the path."""
        for root, standing in reversed(self._roots_of(path.rpartition("/")[0])):
            inner = path[len(root) + 1 :]
            if standing != "sure" and _IN_WORKTREES.search(root) and not self._fits(inner):
                deeper = inner.partition("/")[2]  # a worktree may be named like `team/topic`
                inner = deeper if self._fits(deeper) else inner
            if standing != "possible" or inner == ROOT or self._fits(inner):
                return path.removesuffix(f"/{inner}"), inner
        return None

    def _fits(self, inner: str) -> bool:
        """Whether a path is one of git's, or is under one of its top folders."""
        return bool(self._names.known(inner)) or self._names.has_folder(inner.partition("/")[0])

    def _roots(self, folder: str) -> list[tuple[str, Standing]]:
        """Outermost first."""
        places, roots = ancestors(folder), list[tuple[str, Standing]]()
        matched = {*self._globs.matches(places)}
        for place in places:
            standing = self._standings.get(folded(place), "possible" if place in matched else None)
            inside = place[len(roots[-1][0]) + 1 :] if roots else ""
            if roots and standing != "sure" and _IN_WORKTREES.search(place):
                standing = None if self._tracks_worktrees_folder(inside) else "likely"
            elif standing != "sure" and any(map(self._names.has_folder, _tails(inside))):
                standing = None
            if standing and standing != "other":
                roots.append((place, standing))
        return roots

    def _tracks_worktrees_folder(self, inside: str) -> bool:
        """A project may have source of its own in a folder such as `src/worktrees`."""
        is_hidden = inside.startswith(".")
        return self._names.has_folder(inside if is_hidden else inside.rpartition("/")[0])


def _tails(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder.partition("/")[2]


@step(adds=(FileMention,))
def files_used(uses: list[FirstUse]) -> Rows:
    """The first use of each file by any session."""
    first = {use.path: use for use in sorted(uses, key=attrgetter("at", "call_id"), reverse=True)}
    return (FileMention(path, use.at, use.source) for path, use in sorted(first.items()))
