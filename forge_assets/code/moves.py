"""Where a project in a monorepo lay, before its folder was renamed."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from forge_assets.store.git import git


class Move(NamedTuple):
    sha: str
    folder: str
    """Where the project came from, with a last `/`."""
    unchanged: set[str]
    """The files that only moved with it."""
    changed: set[str]


def moves(root: Path, folder: str, tips: list[str]) -> Iterator[Move]:
    """Newest first. A folder has moved if most of its first files came from one other."""
    while folder and tips:
        first = git(root, "rev-list", "--topo-order", *tips, "--", f":(top,literal){folder}")
        if not (tips := first.split()[-1:]):
            return
        listing = ("show", "-z", "-M", "-l1000", "--name-status", "--format=", "--no-notes")
        fields, files, came = iter(git(root, *listing, *tips, "--").split("\0")), 0, []
        while status := next(fields, "").strip():
            old = next(fields)
            new = next(fields) if status[0] == "R" else old
            if (inner := new.removeprefix(folder)) != new:
                files += 1
                if old != new and old.endswith(f"/{inner}"):
                    came.append((old.removesuffix(inner), inner, status == "R100"))
        [(folder, count)] = Counter(place for place, *_ in came).most_common(1) or [("", 0)]
        if 2 * count <= files:
            return
        unchanged = {inner for place, inner, is_same in came if place == folder and is_same}
        yield Move(tips[0], folder, unchanged, {inner for _, inner, _ in came} - unchanged)
        tips = [f"{tips[0]}^"]
