"""What a command line does to files, as far as its text shows."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from forge_assets.model.paths import joined

_WORD = r"""("[^"\n]{1,500}"|'[^'\n]{1,500}'|[^\s;&|<>()]{1,500})"""
_OPENER = re.compile(r"""(?<!<)<<-?[ \t]*["'\\]?([A-Za-z_][\w-]{0,99})""")
_COPIER = re.compile(r"(?:^|[\s(])(?:cat|tee)\s")
_TARGET = re.compile(rf"(?:(?<![\d&>])(>>?)|\btee\s+(-a\s|--append\s)?)\s*{_WORD}")
_CD = re.compile(rf"(?:^|&&|;|\()\s*cd\s+{_WORD}\s*(?=&&|;|$)", re.M)
_WORKTREE = re.compile(rf"\bgit worktree add(?: +(?:-[bB] +\S+|-\S+)){{0,8}} +{_WORD}")
_MAX_BEFORE = 4000


class Document(NamedTuple):
    """A here-document that a command copies into a file."""

    folder: str
    path: str
    text: str
    appends: bool


def split_documents(command: str) -> tuple[str, list[Document]]:
    """The command without the bodies of its here-documents, and the files that they fill."""
    if "<<" not in command:
        return command, []
    kept, documents, folder, lines = [], [], "", iter(command.split("\n"))
    for line in lines:
        kept.append(line)
        opener = _OPENER.search(line)
        folder = folder_after(line[: opener.start()] if opener else line, folder)
        if opener:
            body = "\n".join(_until(opener[1], lines))
            own = re.split("&&|;", line[: opener.start()])[-1] + " "
            own += re.split("&&|;", line[opener.end() :])[0]
            target = _TARGET.search(own) if _COPIER.search(own) else None
            if target and _is_literal(folder + (path := target[3].strip("\"'"))):
                appends = target[1] == ">>" or bool(target[2])
                documents.append(Document(folder, path, body, appends))
    return "\n".join(kept), documents


def _until(marker: str, lines: Iterator[str]) -> Iterator[str]:
    return takewhile(lambda line: line.strip() != marker, lines)


def folder_after(command: str, folder: str = "") -> str:
    """Where the `cd`s of a command lead, from the folder that it starts in."""
    for step in _CD.findall(command[:_MAX_BEFORE]) if "cd " in command else ():
        folder = joined(folder, step.strip("\"'"))
    return folder


def added_worktree(command: str) -> tuple[str, str] | None:
    """The folder in which a command runs `git worktree add`, and the new worktree's path."""
    found = _WORKTREE.search(command) if "worktree add" in command else None
    if found is None:
        return None
    folder, path = folder_after(command[: found.start()]), found[1].strip("\"'")
    return (folder, path) if _is_literal(folder + path) else None


def _is_literal(path: str) -> bool:
    return not re.search(r"[$`*~]", path)
