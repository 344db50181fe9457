"""Answers an agent's hook event from the index. It runs after every call, so it imports little."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TypedDict
from zlib import crc32

from forge_assets.agents.hook_events import HookEvent, read_event
from forge_assets.memory.printed import likeness, names, printed_lines

IN_USE, TOLD, INDEX = "hook/in-use", "hook/told", "steps/_hook.json"
"""In the cache. `forget` empties `steps`, and the other two hold no text."""
_CACHE = ".forge/assets"
_FRESH_SECONDS = 14 * 86400
"""After this long with no refresh, nobody can say that a finding is still ongoing."""


class Known(TypedDict):
    """A printed line with a remedy."""

    name: str
    """What the line must name."""
    programs: list[str]
    """The command must hold one of these, or else it only shows the line."""
    has: str
    lacks: str
    """If the command is otherwise, the remedy was tried already."""
    way: str
    """The same for all the lines that one remedy mends."""
    told: str


class Index(TypedDict):
    basis: str
    stamp: int
    """The time of `IN_USE`. Git keeps no times, so an index that was committed never fits."""
    start: str
    known: dict[str, list[Known]]
    """By `likeness`."""


def main(arguments: list[str]) -> None:
    """It never fails: an agent would show that to the person, or put it in place of a result."""
    with suppress(Exception):
        words = [word for argument in arguments for word in argument.split("=", 1)]
        options = dict(zip(words[::2], words[1::2], strict=True))
        chosen = options.pop("--project", os.environ.get("FORGE_ASSETS_PROJECT"))
        if options.keys() - {"--format"}:
            return
        event = None if sys.stdin.isatty() else read_event(json.loads(sys.stdin.buffer.read()))
        if event and (context := _context(event, [chosen] if chosen else event.folders or ["."])):
            os.write(sys.stdout.fileno(), f"{event.answer(context)}\n".encode())


def _context(event: HookEvent, folders: list[str]) -> str | None:
    if (cache := next(filter(None, map(_cache_of, folders)), None)) is None:
        return None
    if not (cache / IN_USE).exists():
        put_in_use(cache)
    index: Index = json.loads((cache / INDEX).read_bytes())
    if index["stamp"] != (cache / IN_USE).stat().st_mtime_ns:
        return None
    is_fresh = time.time() - (cache / INDEX).stat().st_mtime < _FRESH_SECONDS
    said = [(each["way"], each["told"]) for each in remedies(index["known"], event)]
    if event.is_start:
        said = [("start", index["start"])] if is_fresh else []
    news = (text for way, text in said if text and _is_news(cache, event.session, way))
    return next(news, None)


def remedies(known: dict[str, list[Known]], event: HookEvent) -> list[Known]:
    """The line shows a failure, whatever the exit code: calls that go well do not print it."""
    return [
        each
        for line in printed_lines(event.output)
        for each in known.get(likeness(line), ())
        if names(line, each["name"])
        and any(names(event.command, program) for program in each["programs"])
        and names(event.command, each["has"])
        and not (each["lacks"] and names(event.command, each["lacks"]))
    ]


def put_in_use(cache: Path) -> None:
    """From now on, refreshes write the index."""
    for folder in ((cache / TOLD).parent, cache / TOLD):
        if not folder.resolve().is_relative_to(cache.resolve()):
            raise FileExistsError(folder)
        folder.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        (cache / IN_USE).touch(exist_ok=False)


def _cache_of(folder: str) -> Path | None:
    """The nearest within the repository. A worktree with none uses its main checkout's."""
    start = Path(folder).expanduser().resolve()
    for root in (start, *start.parents):
        if (root / _CACHE).is_dir():
            return root / _CACHE
        if (link := root / ".git").exists():
            own = link.read_text("utf-8").removeprefix("gitdir:").strip() if link.is_file() else ""
            main, is_worktree, _ = own.partition("/.git/worktrees/")
            return root / main / _CACHE if is_worktree else None
    return None


def _is_news(cache: Path, session: str, way: str) -> bool:
    """Of hooks that run side by side, only one can make the file."""
    with suppress(FileExistsError):
        name = f"{crc32(session.encode()):x}-{crc32(way.encode()):x}"
        (cache / TOLD / name).touch(exist_ok=False)
        return True
    return False
