"""Finds where the logs that were passed over ran, and which of those folders look like ours."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from forge_assets.agents.checkouts import Checkouts, ancestors
from forge_assets.agents.discovery import format_of
from forge_assets.agents.events import Moment, Touched
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.paths import joined, posix
from forge_assets.model.text import printable

MAX_LOGS, MAX_EDITS = 10, 40
"""How much of one folder's work is enough to tell."""
_IN_ANY_PROJECT = re.compile(r"(?:\..*|[^/.]*|[^/]*\.(?:md|json|toml|ya?ml|txt|lock|mod|sum|xml))")


def by_folder(logs: Iterable[SourceFile]) -> dict[str, list[SourceFile]]:
    """The logs, by the folder that each started in."""
    found = defaultdict(list)
    for log in logs:
        with suppress(OSError, BadRecordError):
            form = format_of(log.path)
            if form and form.database and form.database.recognises(log.path):
                for key, folder in form.database.sessions(log.path).items():
                    found[printable(folder)].append(replace(log, location=str(log.path / key)))
            elif form:
                for folder in islice(form.folders(log.path), None if form.parts else 1):
                    found[printable(folder)].append(log)
    return found


def lookalikes(strays: dict[str, list[SourceFile]], files: set[str]) -> list[str]:
    """The roots under which at least half of the edited files are among a repository's."""
    roots: list[str] = []
    for folder in sorted(strays, key=posix):
        if Checkouts(roots).root_of(folder):
            continue
        per_log = (
            [*islice(_edits(log), MAX_EDITS)] for log in strays[folder][: -5 * MAX_LOGS : -1]
        )
        edited = {path for paths in islice(filter(None, per_log), MAX_LOGS) for path in paths}
        for root in reversed(ancestors(posix(folder))[1:]):
            inner = [path[len(root) + 1 :] for path in edited if path.startswith(f"{root}/")]
            telling = [path for path in inner if not _IN_ANY_PROJECT.fullmatch(path)]
            if telling and 2 * sum(path in files for path in telling) >= len(telling):
                roots.append(root)
                break
    return roots


def _edits(log: SourceFile) -> Iterator[str]:
    with suppress(OSError, BadRecordError):
        form, cwd = format_of(log.path if log.path.exists() else log.path.parent), ""
        for event in form.read(log, log.path.parent) if form else ():
            if isinstance(event, Moment):
                cwd = event.cwd or cwd
            elif isinstance(event, Touched) and event.op != "read":
                yield joined(joined(cwd, event.folder), event.path)
