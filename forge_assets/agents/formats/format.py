"""What a format of log declares."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forge_assets.agents.events import Event
from forge_assets.agents.formats.lines import raw_lines
from forge_assets.agents.tables import Agent
from forge_assets.engine.source import SourceFile

Record = dict[str, Any]
COMMAND = "---\ndescription: {summary}\n---\n\n{body}\n"
SKILL = "---\nname: {name}\ndescription: {summary}\n---\n\n{body}\n"
COMMON_INSTRUCTIONS = "AGENTS.md"
GIVEN = "<the one that the user names>"
_CWD = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.){1,2000}")')


def logged_folders(path: Path) -> Iterator[str]:
    """Each `cwd` in a log, found without decoding its lines."""
    seen = set()
    for line in raw_lines(path):
        if line and (found := _CWD.search(line)) and found[1] not in seen:
            seen.add(found[1])
            with suppress(ValueError):
                yield json.loads(found[1])


def homes(variable: str, *defaults: str, inner: str = "") -> list[str]:
    """An agent's root: where a variable says, or else in its usual places."""
    places = [os.environ[variable]] if os.environ.get(variable) else defaults
    return [f"{place}/{inner}" for place in places]


@dataclass(frozen=True)
class Database:
    """A file of many sessions. Each is read as a log of its own, at the path `FILE/ID`."""

    recognises: Callable[[Path], bool]
    sessions: Callable[[Path], dict[str, str]]
    """The folder that each session ran in, by its id."""
    mark: Callable[[Path], str]
    """Given a session's path, a text that changes whenever the session does."""


@dataclass(frozen=True)
class Format:
    agent: Agent
    read: Callable[[SourceFile, Path], Iterable[Event]]
    """It is given the log, and the folder given to `transcripts add` that holds it."""
    recognises: Callable[[Path, Record], bool] = lambda path, record: False
    """Whether one of a log's first records shows that it is in this format."""
    folders: Callable[[Path], Iterable[str]] = logged_folders
    """Where a log's sessions ran. It is quick, so that other projects' logs cost little."""
    names_folder: Callable[[Path, str], bool] = lambda path, folder: False
    """For a log that holds only a hash or a slug of its folder: whether that is this one."""
    homes: Callable[[], list[str]] = list
    """Where the agent keeps its logs on this machine."""
    root: str = ""
    """The name of the agent's root, if people may give the folder that holds it."""
    subfolders: tuple[str, ...] = ()
    """Globs for what holds the logs in that root. Where one matches, the rest is passed over."""
    other_logs: str = ""
    """A pattern for the end of the path of a log that is not JSON Lines."""
    not_logs: tuple[str, ...] = ()
    beside: Callable[[str], Iterable[str]] = lambda path: ()
    """For a path that `other_logs` matches, the files whose change means that it has changed."""
    own_files: tuple[str, ...] = ()
    """A file is a session's own if its path holds one of these, with `{}` for the session's id."""
    parts: tuple[str, ...] = ()
    """For a log that is a whole folder, its files. One of the first two marks such a folder."""
    log_name: str = ""
    """The name that all its logs share, if each is in a folder named after its session."""
    database: Database | None = None
    short_ids: str = ""
    """A pattern for the whole of its ids. The first group is enough to tell them apart."""
    output_notices: str = ""
    """A pattern for the start of each line that the agent adds to a command's output."""
    cancelled: str = ""
    """A pattern for the start of the error of a call that was called off or interrupted."""
    blocked: str = ""
    """The same, for one that a hook, a rule or a sandbox stopped. Any reason follows it."""
    preview_mark: str = ""
    """What an output begins with when the agent logged only its start."""
    asking_tools: tuple[str, ...] = ()
    """The tools that put a question to the person."""
    spawning_tools: tuple[str, ...] = ()
    """The tools that start a subagent."""
    command_file: tuple[str, str, str] = (".agents/skills/{name}/SKILL.md", SKILL, GIVEN)
    """Where a team keeps a routine for it, how that is laid out, and how it names an argument."""
    instruction_files: tuple[str, ...] = ()
    """The files that it reads, the usual one first, if it does not read the common one."""
    title: str = ""
    """What people call the agent, if not by its id."""
    provider: str = ""
    """Its maker, as Agent Trace names the provider of a model."""
    model_words: tuple[str, ...] = ()
    """A model is that maker's if its name holds one of these."""
    logs_tokens: bool = True
    is_secondhand: bool = False
    """Another tool made this log from an agent's own, which is preferred."""
    tasks_pass_for_prompts: bool = False
    """A subagent's log does not show that its task came from an agent."""
