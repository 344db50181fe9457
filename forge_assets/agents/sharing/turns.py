"""Decides for each turn whether it is the project's work. In doubt, it stays at home."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from forge_assets.agents.records import CallRecord, PromptRecord, SessionRecord, UsageRecord
from forge_assets.agents.sharing.places import Place, Places
from forge_assets.agents.steps.drivers import Calls, driver, spawned_as
from forge_assets.agents.steps.sessions import HOME, Owners, Prompts, root_session
from forge_assets.model.paths import is_absolute, joined
from forge_assets.text.shell import pipelines

TurnRow = PromptRecord | CallRecord | UsageRecord
Reason = Literal["other-repository", "unsure"]
_OWN_HOME = re.compile(r"^(?:~|.*/~|\$HOME|\$\{HOME\})(?=/|$)")
_NOT_LITERAL = re.compile(r"[$`*<>\s]|^-|://")


class Turns:
    """Which turn a row is part of. Work before a session's first prompt is a turn of its own."""

    def __init__(self, owners: Owners, prompts: Prompts, calls: Calls) -> None:
        self._owners, self._prompts, self._calls = owners, prompts, calls

    def of(self, row: TurnRow) -> str:
        owners, prompts, calls = self._owners, self._prompts, self._calls
        key, agent = (
            (row.id, None) if isinstance(row, PromptRecord) else (row.prompt_id, row.agent_id)
        )
        if known := prompts.current_id(key):
            return known
        spawner = calls.spawners.get(spawned_as(row.session_id, agent, owners))
        root = root_session(row.session_id, owners, prompts)
        spawning = spawner and driver(spawner, calls, owners, prompts)[0]
        return spawning or prompts.last_before(root, row.at) or root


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
        seen: dict[str, set[Place]] = defaultdict(set)
        for call in calls:
            seen["visited"].update(self._visited(call))
            seen["named"].update(self._named(call))
            seen["used"].update(self._files(call))
            seen["changed"].update(self._files(call, only_changed=True))
        starts = [row for row in rows if isinstance(row, PromptRecord)] or rows[:1]
        seen["start"] = {*map(self._ran_in, starts)}
        worked = seen["start"] | seen["visited"] | {*map(self._ran_in, calls)}
        if "other" in worked | seen["changed"] | seen["named"]:
            return "other-repository"
        if "unknown" in worked or ("neutral" in seen["start"] and "ours" not in seen["changed"]):
            return "unsure"
        if "ours" not in seen["used"] and seen["used"] - {"neutral"}:
            return "other-repository" if "other" in seen["used"] else "unsure"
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

    def _visited(self, call: CallRecord) -> Iterator[Place]:
        return (self._place(path, call) for path, is_cd in self._paths_in(call) if is_cd)

    def _named(self, call: CallRecord) -> Iterator[Place]:
        return (self._place(path, call) for path, is_cd in self._paths_in(call) if not is_cd)

    def _paths_in(self, call: CallRecord) -> Iterator[tuple[str, bool]]:
        """The paths that a call's input names, and whether it goes there."""
        if not call.uses_shell:
            words = [] if call.files else call.input.split()[:20]
            yield from ((word, False) for word in words if is_absolute(word))
            return
        for command in [run.command for run in call.commands or ()] or [call.input]:
            folder = self._folder(call)
            for name, args in (part.program for part in pipelines(command)):
                for before, word in zip(("", *args), args, strict=False):
                    path = self._resolved(word.rpartition("=")[2], call, folder)
                    is_cd = name in ("cd", "pushd") and not before
                    if is_cd or (name == "git" and before == "-C"):
                        if not re.search(r"[$`*]|/-$", path):
                            yield path, True
                            folder = path if is_cd else folder
                    elif "/" in word and not _NOT_LITERAL.search(path):
                        yield path, False

    def _resolved(self, path: str, call: CallRecord, folder: str = "") -> str:
        home = HOME.match(self._folder(call))
        path = _OWN_HOME.sub(lambda _: home[0] if home else Path.home().as_posix(), path)
        return joined(folder or self._folder(call), path).rstrip("/")
