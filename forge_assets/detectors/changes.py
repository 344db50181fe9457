"""How a command that worked differs from one that failed."""

import re
from collections.abc import Iterable
from itertools import pairwise, takewhile
from posixpath import join, normpath
from typing import Literal

import msgspec

from forge_assets.agents.records import PROJECT, ROOT
from forge_assets.model.paths import posix
from forge_assets.text.shell import Stage

_LONGEST_WORD = 80
ChangeKind = Literal[
    "with", "without", "folder", "unsandboxed", "after", "instead", "edited", "deleted", "again"
]


class Change(msgspec.Struct, array_like=True, frozen=True):
    kind: ChangeKind
    what: str = ""
    """As it is compared between sessions: a flag, a wrapper, a program, a folder or a file."""
    shown: str = ""
    """With its value or its arguments."""


def respelt(failed: Stage, worked: Stage, error: str) -> list[Change]:
    """A command that is about something else differs in many ways. Of those, only a wrapper, or
    what the error names, can be the remedy."""
    before, after = _parts(failed, worked), _parts(worked, failed)
    changes = [Change("without", what, before[what]) for what in before if what not in after]
    changes += [Change("with", what, after[what]) for what in after if what not in before]
    if len(wrappers := [change for change in changes if is_wrapper(change)]) == 2:
        old, new = (change.what.split() for change in wrappers)
        if all(word.startswith("-") for word in {*old} ^ {*new}):  # it is one wrapper
            changes = [change for change in changes if change not in wrappers]
            changes += [Change("without", flag, flag) for flag in old if flag not in new]
            changes += [Change("with", flag, flag) for flag in new if flag not in old]
    if is_same_job(failed, worked):
        return changes
    named = re.split(r"""[\s'"`=]+""", error)
    return [c for c in changes if is_wrapper(c) or c.what.endswith("=") or c.what in named]


def is_same_job(failed: Stage, worked: Stage) -> bool:
    """The second has all the operands of the first. What follows a flag may be only its value."""
    pairs = pairwise(("", *failed.program.args))
    given = {word.rpartition("/")[2].strip("'\"") for word in worked.words}
    return all(
        word.rpartition("/")[2] in given
        for previous, word in pairs
        if not word.startswith("-") and (not previous.startswith("--") or "=" in previous)
    )


def variables(kind: ChangeKind, words: Iterable[str]) -> list[Change]:
    return [Change(kind, word.partition("=")[0] + "=", word) for word in words if "=" in word]


def is_wrapper(change: Change) -> bool:
    is_word = change.kind in ("with", "without") and not change.what.startswith("-")
    return is_word and change.shown.startswith(f"{change.what} ")


def where_run(changes: list[Change]) -> list[str]:
    """The words for another folder, and for leaving the sandbox."""
    folders = [f"from `{c.what}`" for c in changes if c.kind == "folder" and c.what]
    return [*folders, "outside the sandbox"] if Change("unsandboxed") in changes else folders


def folder_of(start: str | None, ran: list[Stage], root: str | None) -> str | None:
    """Where the last of some programs ran, if they started in a known folder or went to one."""
    for target in (s.program.args[0] for s in ran if s.program.name == "cd" and s.program.args):
        target = posix(target)
        known = inside(target, root)
        start = normpath(known if known != target else join(start or ROOT, target))
    return start


def inside(text: str, root: str | None) -> str:
    """With the project's paths as they are in every checkout."""
    for folder in (PROJECT, root) if root and root.count("/") > 1 else (PROJECT,):
        if folder in text:
            text = re.sub(
                rf"{re.escape(folder)}(/|(?![\w.-]))", lambda end: ROOT * (not end[1]), text
            )
    return text


def plainly(stage: Stage, root: str | None) -> str:
    """A command up to its first long text, such as a message, and without that text's flag."""
    words = [*takewhile(lambda word: not re.search(r"\s", word), stage.words)]
    is_cut = len(words) < len(stage.words) and words[-1:] and words[-1].startswith("-")
    return inside(" ".join(words[:-1] if is_cut else words), root)[: 2 * _LONGEST_WORD]


def _parts(stage: Stage, other: Stage) -> dict[str, str]:
    """What a command is made of: variables, a wrapper, flags and operands, each as it is shown."""
    names = [word.strip("'\"").rpartition("/")[2] for word in stage.words]
    own = len(stage.words) - len(stage.program.args) - 1
    # If it names the other's program further on, all before that is a wrapper.
    is_wrapped = other.program.name in names[own:] and len(stage.words) > len(other.words)
    start = names.index(other.program.name, own) if is_wrapped else own
    before, name, after = stage.words[:start], stage.words[start], stage.words[start + 1 :]
    parts = {change.what: change.shown for change in variables("with", before)}
    wrapping = [
        word for word in before if "=" not in word and word != "env" and not word[0].isdigit()
    ]
    parts |= {" ".join(wrapping): f"{' '.join(wrapping)} {name}"} if wrapping else {}
    parts |= {name: ""} if "/" in name else {}
    for word, following in zip(after, [*after[1:], ""], strict=False):
        if len(word) <= _LONGEST_WORD and " " not in word:
            has_value = word.startswith("-") and "=" not in word and following[:1] not in "-"
            shown = f"{word} {following}" if has_value else word
            parts[word.partition("=")[0] if word.startswith("-") else word] = shown[:_LONGEST_WORD]
    return parts
