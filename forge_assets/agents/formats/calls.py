"""How a tool call becomes events. Each format declares its agent's tools and their keys."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from forge_assets.agents.events import (
    Called,
    Driver,
    Edited,
    Event,
    Printed,
    Started,
    Touched,
    with_exit_code,
)
from forge_assets.agents.formats.fields import first_text, json_object, objects_in, text_of
from forge_assets.agents.formats.patches import patch_events
from forge_assets.agents.tables import Operation

MAX_OUTPUT = 200_000
"""How much is kept of what a running command has printed so far."""


@dataclass(frozen=True)
class Tools:
    """Of several keys, the first that has any text counts."""

    files: Mapping[str, Operation]
    shells: tuple[str, ...]
    subjects: tuple[str, ...] = ()
    """The keys that say what any other tool was asked."""
    edit: tuple[str, str] = ("old_string", "new_string")
    content: str = "content"
    paths: tuple[str, ...] = ("path",)
    folders: tuple[str, ...] = ()
    """The keys for where a command runs."""
    searched: tuple[str, ...] = ("path", "dir_path")
    patches: tuple[str, ...] = ()
    """The tools that take one of Codex's patches."""


class Call:
    def __init__(
        self, tools: Tools, key: str, tool: str | None, arguments: Any, driver: Driver
    ) -> None:
        self.id, self.tool, self.driver = key, tool or "unknown", driver
        self.given, self.op = json_object(arguments), tools.files.get(self.tool)
        self.path = first_text(self.given, tools.paths) if self.op else ""
        self.command = self.text("command") if self.tool in tools.shells else ""
        self._tools, self._patch, self.subject = tools, "", ""
        if self.tool in tools.patches:  # it is given bare, or in an object under any key
            self._patch = text_of([*self.given.values()] or arguments)
        elif not (self.path or self.command):
            self.subject = first_text(self.given, tools.subjects)

    def text(self, key: str) -> str:
        return text_of(self.given.get(key))

    def begin(self, **facts: Any) -> Iterator[Event]:
        """The call with any further `facts`, and then its file, its command or its patch."""
        if not (self.path or self.command or self._patch):
            facts["searched"] = first_text(self.given, self._tools.searched)
        yield Called(self.id, self.tool, self.subject, self.driver, **facts)
        if self.op and self.path:
            yield Touched(self.id, self.op, self.path)
        elif self.command:
            yield Started(self.id, self.command, first_text(self.given, self._tools.folders))
        elif self._patch:
            yield from patch_events(self.id, self._patch)

    def edits(self, logged: tuple[str, str] | None = None) -> Iterator[Edited]:
        """A logged diff is better than the arguments, which may hold parts of lines."""
        if not self.path or self.op in ("read", "delete"):
            return
        if logged:
            yield Edited(self.id, self.path, *logged)
        elif self.op == "write":
            yield Edited(self.id, self.path, None, self.text(self._tools.content))
        else:
            edits = [*objects_in(self.given.get("edits")), self.given]
            old, new = (text_of([edit.get(key) for edit in edits]) for key in self._tools.edit)
            yield Edited(self.id, self.path, old, new)


def printed(call_id: str, output: str, code: int | str | None, position: int = 0) -> Printed:
    """A command has no exit code while it runs, or if it was stopped."""
    shown = with_exit_code(code, output) if code else output
    return Printed(call_id, position, shown, None if code is None else bool(code))
