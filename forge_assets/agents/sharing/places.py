"""Whose a folder was when a session worked in it."""

import os
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Literal

from forge_assets.agents.bookmarks import Likeness
from forge_assets.agents.likeness import likeness
from forge_assets.agents.records import ROOT, CallRecord, SessionRecord, Tenure
from forge_assets.agents.repositories import OtherRepositories, top_of
from forge_assets.agents.sharing.local_paths import is_inner
from forge_assets.agents.steps.paths import Checkout, ProjectPaths
from forge_assets.agents.steps.sessions import HOME
from forge_assets.code.files import FileNames
from forge_assets.model.paths import folded, is_absolute, joined, resolved
from forge_assets.model.times import earliest
from forge_assets.store.database import run
from forge_assets.store.tables import TableStore

Place = Literal["ours", "other", "neutral", "unknown"]
"""A `neutral` one is no project's, as a temporary folder or an agent's settings are."""

_TEMPORARY = re.compile(
    r"(?i)(?:/private)?(?:/dev|/tmp|/var/tmp|/var/folders)/|.*/AppData/Local/Temp/"
)
_TOOLS = re.compile(rf"(?i)(?:{HOME.pattern[4:]}|/root|~)/(?:\.|go/|Library/)|/(?:opt|usr|nix)/")
_BEFORE_A_FIRST_COMMIT = timedelta(days=1)
_FIRST_USES = """
SELECT session_id, use.path, arg_min(use.op, "at"), max("at")
FROM (SELECT session_id, "at", unnest(files) AS use FROM {})
WHERE use.succeeded GROUP BY ALL
"""


class Places:
    """A checkout is surely the project's while it is seen to be. At other times, files tell."""

    def __init__(
        self,
        paths: ProjectPaths,
        names: FileNames,
        checkouts: list[Checkout],
        tenures: list[Tenure],
        root: Path,
    ) -> None:
        self.names, self._root = names, root
        globs = [checkout.root for checkout in checkouts if checkout.standing == "glob"]
        self._others = OtherRepositories(root, tenures, globs)
        self._tenures: dict[str, list[Tenure]] = defaultdict(list)
        for tenure in sorted(tenures, key=lambda tenure: tenure.since):
            self._tenures[folded(tenure.root)].append(tenure)
        self._tops = {top for tenure in tenures if (top := top_of(tenure.root))}
        self._began = earliest(*(file.first_seen_at for file in names.files.values()))
        self._likenesses: dict[tuple[str, str], Likeness] = {}
        self.foreign_until: dict[str, datetime] = {}
        """For a checkout, the end of other work there, before any on the project's files."""
        self._split, self._through_links = cache(paths.split), cache(self._real)

    def weigh_sessions(self, archive: TableStore) -> None:
        ops: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        ends: dict[tuple[str, str], datetime] = {}
        for session, path, op, at in run(_FIRST_USES.format(archive.relation(CallRecord))):
            if is_absolute(path) and (found := self._split(path)):
                key, at = (session, found[0]), at.replace(tzinfo=UTC)
                ops[key][found[1]], ends[key] = op, max(at, ends.get(key, at))
        taken = set()
        for session, root in sorted(ops, key=ends.__getitem__) if self.names.files else ():
            used = ops[session, root]
            # A file that was never committed, deep in the project's own folders, says nothing.
            used |= {path: "write" for path in used if self._is_in_deep_folder(path)}
            seen = self._likenesses[session, root] = likeness(root, used, self._is_known)
            if seen.is_like:
                taken.add(root)
            elif seen.used and not seen.known and root not in taken:
                self.foreign_until[root] = ends[session, root]

    def of(
        self, folder: str, at: datetime, session: SessionRecord, *, ran_in: bool = False
    ) -> Place:
        """With `ran_in`, a folder that has gone and that git never had may have been anyone's."""
        folder = self._through_links(folder)
        root, inner = self._split(f"{folder}/{ROOT}") or (None, "")
        inside = f"{folder}/"
        noted = (top for top in session.other_repositories or () if inside.startswith(f"{top}/"))
        other = self._others.holding(folder, root, at) or next(noted, None)
        if root is None:
            if _TOOLS.match(inside) and not (other and ran_in):
                return "neutral"
            is_kept = any(inside.startswith(f"{top}/") for top in (*self._tops, Path.home()))
            is_neutral = folder in self._tops or (_TEMPORARY.match(inside) and not is_kept)
            return "other" if other else "neutral" if is_neutral else "unknown"
        is_seen = any(tenure.holds(at) for tenure in self._tenures[folded(root)])
        if other and (len(other) > len(root) or not is_seen):
            return "other"
        if ran_in and (inner := inner.removesuffix(".").rstrip("/")):
            is_there = any(os.path.isdir(f"{top}/{inner}") for top in (root, self._root))  # noqa: PTH112
            if not (is_there or self.names.has_folder(inner)):
                return "unknown"
        return "ours" if is_seen or self._was_ours(root, at, session) else "unknown"

    def inner(self, path: str, folder: str, at: datetime, session: SessionRecord) -> str | None:
        """A path from the project's root, which is itself `ROOT`. None if it was not in it."""
        if is_inner(path):
            return path
        path = self._through_links(joined(folder, path) if path.startswith("..") else path)
        found = is_absolute(path) and (self._split(path) or self._split(f"{path}/{ROOT}"))
        if found and is_inner(found[1]) and self.of(path, at, session) == "ours":
            return found[1]
        return None

    def _real(self, path: str) -> str:
        """A link may lead into the project, or into another repository."""
        path = path.rstrip("/")
        is_local = is_absolute(path) and Path(path).is_absolute() and "\0" not in path
        return resolved(path).as_posix() if is_local and not self._split(f"{path}/{ROOT}") else path

    def _is_known(self, inner: str) -> bool:
        return bool(self.names.known(inner)) or os.path.lexists(f"{self._root}/{inner}")

    def _is_in_deep_folder(self, inner: str) -> bool:
        return inner.count("/") > 1 and self.names.has_folder(inner.rpartition("/")[0])

    def _was_ours(self, root: str, at: datetime, session: SessionRecord) -> bool:
        """At a time when the checkout was not seen to be the project's."""
        tenures, is_named = self._tenures[folded(root)], self._others.is_named(root)
        earlier = [tenure for tenure in tenures if tenure.since <= at]
        if earlier and at >= (earlier[-1].gone_at or at) and not is_named:
            return False
        clone = tenures[0] if tenures and not (earlier or tenures[0].is_worktree) else None
        is_likely = is_named or bool(clone and at >= (clone.made_at or at))
        if (seen := self._likenesses.get((session.session_id, root))) and seen.used:
            return seen.is_like or (is_likely and seen.known > 0)
        if is_likely or (root != session.cwd and root in (session.worktrees or ())):
            return True
        # No file tells. A project is often cloned again in one place, unlike a worktree.
        is_inside = self._split(root) is not None and not os.path.lexists(f"{root}/.git")
        began = self._began and self._began - _BEFORE_A_FIRST_COMMIT
        limits = (began, self.foreign_until.get(root))
        return bool(clone or is_inside) and all(at > limit for limit in limits if limit)
