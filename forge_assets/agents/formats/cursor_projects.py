"""What only the files round a Cursor log can say: where it ran, and whose subagent it is."""

import re
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from forge_assets.agents.checkouts import ancestors
from forge_assets.agents.formats.fields import Id, json_object, text_of
from forge_assets.agents.formats.lines import records_with, side_text
from forge_assets.engine.source import walk
from forge_assets.model.paths import is_absolute, posix
from forge_assets.store.files import digest_of

TRANSCRIPTS = "agent-transcripts"


class Block(msgspec.Struct):
    type: str = ""
    text: str | None = None
    name: Id | None = None
    input: Any = None

    def given(self, key: str) -> str:
        return text_of(self.input.get(key)) if isinstance(self.input, dict) else ""

    @property
    def task(self) -> str:
        """A digest of what it asks a subagent to do, if it does."""
        prompt = self.given("prompt").strip() if self.name in ("Task", "Subagent") else ""
        return prompt and digest_of(prompt)


class Message(msgspec.Struct):
    content: list[Block] | str


class Line(msgspec.Struct):
    role: str = ""
    message: Message | str | None = None
    type: str = ""
    error: Any = None

    @property
    def blocks(self) -> list[Block]:
        content = self.message.content if isinstance(self.message, Message) else self.message
        return content if isinstance(content, list) else [Block("text", content)]

    @property
    def calls(self) -> list[Block]:
        return [block for block in self.blocks if block.type == "tool_use"]

    @property
    def text(self) -> str:
        return "\n".join(block.text or "" for block in self.blocks if block.type == "text").strip()

    @property
    def query(self) -> str:
        """What a user's line asks, without the context that Cursor adds."""
        before, tag, rest = self.text.partition("<user_query>")
        if tag:
            return rest.rsplit("</user_query>", 1)[0].strip() or "[attachment]"
        return "" if before.startswith("<") else before


def _calls(log: Path, *marks: bytes) -> Iterator[Block]:
    return (call for line in records_with(log, Line, *marks) for call in line.calls)


def _slug(folder: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", folder).lstrip("-").lower()


class Family(NamedTuple):
    parents: dict[str, str]
    children: dict[tuple[str, str], list[str]]
    """By their parent and their task, oldest first."""


class Project:
    """Cursor's folder for one workspace. Its root is None for a log that lies elsewhere."""

    def __init__(self, root: Path | None) -> None:
        self.root, self.seen_at = root, time.time()

    @cached_property
    def logs(self) -> dict[str, Path]:
        """By session, oldest first."""
        found = []
        for name, entry in walk(str(self.root / TRANSCRIPTS), 2) if self.root else ():
            if name.endswith(".jsonl") and not isinstance(entry, str) and not entry.is_symlink():
                with suppress(OSError):
                    found.append((entry.stat().st_mtime, Path(entry)))
        return {log.stem: log for _, log in sorted(found)}

    @cached_property
    def folder(self) -> str | None:
        """A slug cannot be decoded, but a call's path may run through the folder that it names."""
        if self.root is None:
            return None
        trusted = json_object(side_text(self.root / ".workspace-trusted"))
        return text_of(trusted.get("workspacePath")) or self._named(_slug(self.root.name))

    def may_be(self, folder: str) -> bool:
        return bool(self.root and not self.folder and _slug(folder) == _slug(self.root.name))

    def _named(self, slug: str) -> str | None:
        keys = ("path", "working_directory", "target_directory")
        calls = (call for log in self.logs.values() for call in _calls(log, b'"tool_use"'))
        given = (call.given(key) for call in calls for key in keys)
        paths = filter(is_absolute, (posix(path[:1000]) for path in given))
        return next((f for path in paths for f in ancestors(path) if f and _slug(f) == slug), None)

    @cached_property
    def family(self) -> Family:
        """A session that opens with another's task is its subagent. Equal ones pair off by age."""
        askers: dict[str, deque[str]] = defaultdict(deque)
        asked, family = set(), Family({}, defaultdict(list))
        for name, log in self.logs.items():
            for task in filter(None, (call.task for call in _calls(log, b'"Task"', b'"Subagent"'))):
                askers[task].append(name)
                asked.add((name, task))
        for name, log in self.logs.items() if askers else ():
            lines = records_with(log, Line, b'"user"')
            task = digest_of(next((x.query for x in lines if x.role == "user" and x.query), ""))
            if log.parent.name == "subagents":
                family.children[log.parent.parent.name, task].append(name)
            elif askers[task] and (name, task) not in asked:  # it may hand on its own prompt
                family.parents[name] = askers[task].popleft()
                family.children[family.parents[name], task].append(name)
        return family


_projects: dict[Path | None, Project] = {}


def project(log: Path) -> Project:
    """A log's project. It is scanned again only for a log that has changed since the last scan."""
    root = next((folder.parent for folder in log.parents[:3] if folder.name == TRANSCRIPTS), None)
    status, known = log.stat(), _projects.get(root)
    changed_at = status.st_mtime if sys.platform == "win32" else status.st_ctime
    if known is None or changed_at >= known.seen_at:
        known = _projects[root] = Project(root)
    return known
