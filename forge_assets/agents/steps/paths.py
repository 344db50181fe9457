"""Which of the project's files a path in a transcript is."""

import re
from datetime import datetime
from operator import attrgetter

from forge_assets.agents.records import SessionRecord
from forge_assets.code.files import FileMention, FileNames
from forge_assets.engine.step import Rows, step
from forge_assets.model.table import Row

_NESTED_WORKTREE = re.compile(r"\.claude/worktrees/[^/]+/")


class Checkout(Row):
    """A folder in which some session had the project."""

    table = "checkouts"
    root: str


class FirstUse(Row):
    """The first call in a shard to use a file."""

    table = "first_uses"
    path: str
    at: datetime
    call_id: str
    source: str


@step(writes=(Checkout,))
def checkouts(records: list[SessionRecord]) -> Rows:
    return map(Checkout, sorted({record.checkout for record in records if record.checkout}))


class ProjectPaths:
    def __init__(self, checkouts: list[Checkout], names: FileNames) -> None:
        roots = {checkout.root.lower() + "/" for checkout in checkouts}
        self._roots, self._names = sorted(roots, key=len, reverse=True), names

    def settle(self, path: str) -> str:
        """The path from the root if it is in a checkout, and otherwise as it is."""
        root = next(filter(path.lower().startswith, self._roots), None)
        if root is None:
            return path
        inner = _NESTED_WORKTREE.sub("", path[len(root) :], count=1)
        return self._names.known(inner) or inner


@step(adds=(FileMention,))
def files_used(uses: list[FirstUse]) -> Rows:
    """The first use of each file by any session."""
    first = {use.path: use for use in sorted(uses, key=attrgetter("at", "call_id"), reverse=True)}
    return (FileMention(path, use.at, use.source) for path, use in sorted(first.items()))
