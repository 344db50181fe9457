"""What a format of log declares."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from forge_assets.agents.events import Event
from forge_assets.agents.formats.lines import raw_lines
from forge_assets.agents.tables import Agent
from forge_assets.engine.source import SourceFile

Record = dict[str, Any]
_CWD = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.){1,2000}")')


def logged_folders(path: Path) -> Iterator[str]:
    """Each `cwd` in a log, found without decoding its lines."""
    seen = set()
    for line in raw_lines(path):
        if line and (found := _CWD.search(line)) and found[1] not in seen:
            seen.add(found[1])
            with suppress(ValueError):
                yield json.loads(found[1])


@dataclass(frozen=True)
class Format:
    agent: Agent
    read: Callable[[SourceFile, Path], Iterable[Event]]
    """It is given the log, and the added folder that holds it."""
    recognises: Callable[[Path, Record], bool] = lambda path, record: False
    """Whether one of a log's first records shows that it is in this format."""
    folders: Callable[[Path], Iterable[str]] = logged_folders
    """Where a log's sessions ran. It is quick, so that other projects' logs cost little."""
    homes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The variable that names the agent's root, and where that is when it is not set."""
    subfolders: tuple[str, ...] = ()
    """The folders of that root that hold the logs."""
    not_logs: tuple[str, ...] = ()
    own_files: tuple[str, ...] = ()
    """What is in the path of each file of one session, with `{}` for its id."""
    parts: tuple[str, ...] = ()
    """For a log that is a whole folder, its files. One of the first two marks such a folder."""
