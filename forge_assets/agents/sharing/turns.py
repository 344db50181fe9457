"""Decides for each turn whether it is the project's work. In doubt, it stays at home."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from forge_assets.agents.records import CallRecord, PromptRecord, SessionRecord, UsageRecord
from forge_assets.agents.sharing.places import Place, Places
from forge_assets.agents.steps.drivers import TurnRow
from forge_assets.agents.steps.sessions import HOME
from forge_assets.model.paths import joined
from forge_assets.text.shell import pipelines

Reason = Literal["other-repository", "unsure"]
_OWN_HOME = re.compile(r"^(?:~|.*/~|\$HOME|\$\{HOME\})(?=/|$)")
_MAX_MATCHES = 200
_URL = re.compile(r"\w+://\S+")
# Any word with a slash in it may be a path: an option's value, a variable's, or half of a mount.
_PATH = re.compile(
    r"""(?<![^\s"'=:,(])(?:-[A-Z](?=[./~]))?([^\s"'=:,;|&()<>`/]*/[^\s"'=:,;|&()<>`]*)"""
)


class Judge:
    def __init__(
        self, places: Places, sessions: dict[tuple[str, str], SessionRecord], rows: list[TurnRow]
    ) -> None:
        self._places, self._sessions = places, sessions
        # Rows of earlier releases do not say where they ran. Their session's folder stands in,
        # unless the session shows that it went elsewhere.
        unplaced = (row for row in rows if isinstance(row, CallRecord) and not row.cwd)
        self._roaming = {
            call.session_id
            for call in unplaced
            if {*self._visited(call), *self._files(call)} - {"ours", "neutral"}
        }

    def reason_to_stay(self, rows: list[TurnRow]) -> Reason | None:
        """`rows` are one turn's, oldest first."""
        calls = [row for row in rows if isinstance(row, CallRecord)]
        starts = [row for row in rows if isinstance(row, PromptRecord)] or rows[:1]
        started = {*map(self._ran_in, starts)}
        worked = started.union(map(self._ran_in, calls), *map(self._visited, calls))
        named = {self._place(path, call) for call in calls for path in self._named(call)}
        used = {place for call in calls for place in self._files(call)}
        changed = {place for call in calls for place in self._files(call, only_changed=True)}
        if "other" in worked | changed | named:
            return "other-repository"
        if "unknown" in worked or ("neutral" in started and "ours" not in changed):
            return "unsure"
        if "ours" not in used and used - {"neutral"}:
            return "other-repository" if "other" in used else "unsure"
        return None

    def _folder(self, row: TurnRow) -> str:
        own = None if isinstance(row, UsageRecord) else row.cwd
        return own or self._sessions[row.session_id, row.source].cwd or ""

    def _place(self, folder: str, row: TurnRow, *, ran_in: bool = False) -> Place:
        session = self._sessions[row.session_id, row.source]
        return self._places.of(folder, row.at, session, ran_in=ran_in)

    def _ran_in(self, row: TurnRow) -> Place:
        place = self._place(self._folder(row), row, ran_in=True)
        is_guess = row.session_id in self._roaming and not getattr(row, "cwd", None)
        return "neutral" if is_guess else place

    def _files(self, call: CallRecord, *, only_changed: bool = False) -> Iterator[Place]:
        paths = [use.path for use in call.files if not (only_changed and use.op == "read")]
        paths += [f"{call.searched}/*"] if call.searched and not only_changed else []
        for path in {*paths, *(edit.path for edit in call.edits or ())}:
            yield self._place(self._resolved(path, call).rpartition("/")[0], call)

    def names_outside_files(self, call: CallRecord) -> bool:
        """Whether a command's output may be about a person's other files."""
        real = (p for p in self._named(call) if HOME.match(p) or os.path.lexists(p[:1000]))
        return any(self._place(path, call) == "unknown" and path.count("/") > 1 for path in real)

    def _visited(self, call: CallRecord) -> Iterator[Place]:
        return (self._place(path, call) for path in self._folders_entered(call))

    def _folders_entered(self, call: CallRecord) -> Iterator[str]:
        for command in _commands(call) if call.is_shell else ():
            folder = self._folder(call)
            for name, args in (part.program for part in pipelines(command)):
                if name in ("cd", "pushd"):
                    target = self._resolved(args[0] if args else "~", call, folder)
                    if not re.search(r"[$`*]|/-$", target):
                        yield (folder := target)
                elif name in ("git", "make") and "-C" in args[:-1]:
                    given = args[args.index("-C") + 1]
                    if "$" not in given:
                        yield self._resolved(given, call, folder)

    def _named(self, call: CallRecord) -> set[str]:
        """The paths in a call's input. A relative one starts at the last folder that it enters."""
        texts = _commands(call) if call.is_shell else [] if call.files else [call.input]
        words = {word for text in texts for word in _PATH.findall(_URL.sub("", text))}
        folder = [self._folder(call), *self._folders_entered(call)][-1]
        paths = {self._resolved(word.removeprefix("$PWD/"), call, folder) for word in words}
        globs = (path.partition("*")[0] for path in paths if "*" in path and ".." in str(words))
        return {path for path in paths if "$" not in path}.union(*map(_matches, globs))

    def _resolved(self, path: str, call: CallRecord, folder: str = "") -> str:
        home = HOME.match(self._folder(call))
        path = _OWN_HOME.sub(lambda _: home[0] if home else Path.home().as_posix(), path)
        return joined(folder or self._folder(call), path).rstrip("/")


def _commands(call: CallRecord) -> list[str]:
    return [run.command for run in call.commands or ()] or [call.input]


def _matches(start: str) -> list[str]:
    return glob.glob(f"{glob.escape(start)}*")[:_MAX_MATCHES]  # noqa: PTH207
