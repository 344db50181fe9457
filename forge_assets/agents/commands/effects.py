"""What a command line does to files, as far as its text shows."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from forge_assets.model.paths import joined
from forge_assets.text.shell import Pipeline, Program, operands, pipelines, with_documents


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
    kept, documents, folder = [], [], ""
    for line, body in with_documents(command):
        kept.append(line)
        for pipeline in pipelines(line) if body is not None or "cd " in line else ():
            folder = _folder([pipeline], folder)
            programs = (pipeline.program, *pipeline.filters)
            if body is not None and any("<<" in arg for arg in pipeline.program.args):
                copies = [copy for program in programs if (copy := _copied_to(program))]
                for path, appends in copies[:1]:
                    if _is_literal(folder + path):
                        documents.append(Document(folder, path, body, appends))
    return "\n".join(kept), documents


def folder_after(command: str) -> str:
    """Where the `cd`s of a command lead, from the folder that it starts in."""
    return _folder(pipelines(command), "") if "cd " in command else ""


def added_worktree(command: str) -> tuple[str, str] | None:
    """The folder in which a command runs `git worktree add`, and the new worktree's path."""
    steps = pipelines(command) if "worktree add" in command else ()
    for step in steps:
        name, args = step.program
        if name == "git" and args[:2] == ("worktree", "add"):
            branches = [args[at + 1] for at, arg in enumerate(args[:-1]) if arg in ("-b", "-B")]
            paths = operands(step.program)[2:]
            for branch in set(branches).intersection(paths):
                paths.remove(branch)
            folder = _folder(steps[: steps.index(step)], "")
            return (folder, paths[0]) if paths and _is_literal(folder + paths[0]) else None
    return None


def _folder(steps: Iterable[Pipeline], folder: str) -> str:
    for step in steps:
        if step.program.name == "cd" and step.program.args:
            folder = joined(folder, step.program.args[0])
    return folder


def _copied_to(program: Program) -> tuple[str, bool] | None:
    """The file that `cat` or `tee` fills, and whether it appends."""
    if program.name == "tee":
        files = [file for file in operands(program) if not file.startswith("<")]
        appends = not {"-a", "--append"}.isdisjoint(program.args)
        return (files[0], appends) if files else None
    redirect = re.search(r"""(?<![\d&>])(>>?)\0?["']?([^\0<>&"']+)""", "\0".join(program.args))
    return (redirect[2], redirect[1] == ">>") if redirect and program.name == "cat" else None


def _is_literal(path: str) -> bool:
    return not re.search(r"[$`*~]", path)
