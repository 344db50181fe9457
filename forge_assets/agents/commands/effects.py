"""What a command line does to files, as far as its text shows."""

import re
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from forge_assets.agents.commands.scripts import script_edits
from forge_assets.model.paths import joined
from forge_assets.text.shell import Pipeline, operands, pipelines, redirected, with_documents

# Most commands change no file, and this spares them the parsing.
_MAY_WRITE = re.compile(r"(?<![2=-])>(?! ?/dev/|&)|\b(?:tee|mv|cp|rm|perl|python\S*|g?sed(?! -n)) ")
_IN_PLACE = re.compile(r"-[Enprsuz0lw]*i|--in-place")
_SUBSTITUTE = re.compile(r"\d*s([/|#@,])((?:(?!\1).)*)\1((?:(?!\1)[^&\\$])*)\1g?")


class Change(NamedTuple):
    """A command's change to a file, or to those of a glob. Text that it does not show is empty."""

    folder: str
    path: str
    old: str | None = ""
    """None if it writes the whole file."""
    new: str = ""


def shell_changes(command: str) -> tuple[str, list[Change]]:
    """The command without the bodies of its here-documents, and the files that it changes."""
    lines = [*with_documents(command)] if "<<" in command else [(command, None)]
    bare = "\n".join(line for line, _ in lines)
    if not _MAY_WRITE.search(bare):
        return bare, []
    # Each here-document is named by its line, as several may have one marker.
    named = [re.sub(r"<<-?\s*", f" <<{n}:", line) for n, (line, _) in enumerate(lines)]
    changes = _changes("\n".join(named), {str(n): body or "" for n, (_, body) in enumerate(lines)})
    return bare, [c for c in changes if not re.search(r"[$`~{]|^/dev/|^$", joined(*c[:2]))]


def _changes(command: str, documents: dict[str, str]) -> Iterator[Change]:
    folder = piped = ""
    for (name, args), redirects, is_piped in redirected(command):
        files = [arg for arg in args if arg and arg[0] != "-"]
        given = documents.get(redirects.get("<<", "").partition(":")[0], piped)
        said = given if name in ("cat", "tee") else _said(name, args)
        if name == "git" and files[:1] in (["mv"], ["rm"]) and "--cached" not in args:
            name = files.pop(0)
        if name == "cd" and files:
            folder = joined(folder, files[0])
        elif name in ("tee", "rm"):
            old = None if given and {"-a", "--append"}.isdisjoint(args) else ""
            yield from (Change(folder, path, old, given) for path in files)
        elif name in ("sed", "gsed", "perl") and any(map(_IN_PLACE.match, args)):
            scripts = {arg: found for arg in files if (found := _SUBSTITUTE.fullmatch(arg))}
            old, new = ("\n".join(found[side] for found in scripts.values()) for side in (2, 3))
            paths = (path for path in files[1:] if re.fullmatch(r"[\w ./*@\[\]()-]+", path))
            yield from (Change(folder, path, old, new) for path in paths if path not in scripts)
        elif name in ("mv", "cp") and files[1:]:  # the last is a file or a folder
            inside = [joined(files[-1], path.rpartition("/")[2]) for path in files[:-1]]
            yield from (Change(folder, path) for path in (files[-1], *inside))
        elif name == "python":
            script = args[args.index("-c") + 1] if "-c" in args[:-1] else given
            yield from (Change(folder, *edit) for edit in script_edits(script))
        for sign in sorted(redirects.keys() & {">", ">>"}):
            yield Change(folder, redirects[sign], None if sign == ">" else "", said)
        piped = said if is_piped else ""


def _said(name: str, args: tuple[str, ...]) -> str:
    """What `echo` prints, or `printf` with no arguments."""
    if name == "printf" or args[:1] == ("-e",):
        args = tuple(arg.replace("\\n", "\n").replace("\\t", "\t") for arg in args)
    is_plain = name == "echo" or (name == "printf" and len(args) == 1)
    return " ".join(arg for arg in args if arg not in ("-e", "-n")) if is_plain else ""


def folder_after(command: str) -> str:
    """Where the `cd`s of a command lead, from the folder that it starts in."""
    return _folder(pipelines(command)) if "cd " in command else ""


def added_worktree(command: str) -> tuple[str, str] | None:
    """The folder in which a command runs `git worktree add`, and the new worktree's path."""
    steps = pipelines(command) if "worktree add" in command else ()
    for position, step in enumerate(steps):
        name, args = step.program
        if name == "git" and args[:2] == ("worktree", "add"):
            branches = [args[at + 1] for at, arg in enumerate(args[:-1]) if arg in ("-b", "-B")]
            paths = operands(step.program)[2:]
            for branch in set(branches).intersection(paths):
                paths.remove(branch)
            folder = _folder(steps[:position])
            is_literal = paths and not re.search(r"[$`*~]", folder + paths[0])
            return (folder, paths[0]) if is_literal else None
    return None


def _folder(steps: Iterable[Pipeline]) -> str:
    programs = (step.program for step in steps)
    return reduce(joined, (args[0] for name, args in programs if name == "cd" and args), "")
