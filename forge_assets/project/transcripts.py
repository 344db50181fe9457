"""The transcript part of the facade."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from forge_assets.agents.checkouts import Checkouts
from forge_assets.agents.source import transcript_files
from forge_assets.agents.tables import SHELL_TOOLS
from forge_assets.engine.source import BadRecordError
from forge_assets.model.errors import UsageError
from forge_assets.model.paths import resolved
from forge_assets.model.results import Rows, TranscriptsAdded, TranscriptStatus
from forge_assets.model.text import printable
from forge_assets.project.base import Duration, Part, Time, positive
from forge_assets.queries import transcripts
from forge_assets.queries.paths import project_path
from forge_assets.store.personal import TranscriptFolder, changing_personal, load_personal

_USUAL_PLACES = {
    "CLAUDE_CONFIG_DIR": ("~/.claude", "~/.config/claude"),
    "CODEX_HOME": ("~/.codex",),
}


class Transcripts(Part):
    """Claude Code and Codex transcripts, as `Project.transcripts`."""

    def add(
        self,
        folder: Path | str | None = None,
        *,
        checkouts: Iterable[str] = (),
        all_sessions: bool = False,
    ) -> TranscriptsAdded:
        """Opt in to a folder, or to the usual ones, and read it. Adding one again widens it."""
        folders, checkouts = [_folder(folder)] if folder else _usual_folders(), list(checkouts)
        if not any(map(transcript_files, folders)):
            self._service.warn(f"{folders[0]} holds no transcripts yet. Is it the agent's root?")
        with changing_personal(self._workspace) as personal:
            known = {entry.path: entry for entry in personal.transcripts}
            for path in map(str, folders):
                entry = known.setdefault(path, TranscriptFolder(path, [], all_sessions))
                entry.checkouts = sorted({*entry.checkouts, *map(os.path.expanduser, checkouts)})
                entry.all_sessions |= all_sessions
            personal.transcripts = list(known.values())
        self._service.refresh()
        query = "SELECT count(*) AS n FROM sessions WHERE starts_with(source, $folder)"
        sessions = self._service.read(
            lambda graph: sum(graph.rows(query, folder=f.as_posix())[0]["n"] for f in folders)
        )
        seen = {} if sessions or all_sessions else _seen(folders)
        ours = Checkouts.of(self._workspace, checkouts)
        is_copy = any(map(ours.root_of, seen))  # of sessions that another folder gave first
        return TranscriptsAdded([*map(str, folders)], sessions, {} if is_copy else seen)

    def remove(self, folder: Path | str) -> None:
        """Stop reading a folder. What is archived stays; `Project.forget` deletes."""
        path = str(resolved(folder))
        with changing_personal(self._workspace) as personal:
            added = [entry.path for entry in personal.transcripts]
            if path not in added:
                raise UsageError(f"{path} was never added. Added: {', '.join(added) or 'none'}.")
            del personal.transcripts[added.index(path)]

    def status(self, *, as_of: Time = None) -> TranscriptStatus:
        """Totals of sessions, prompts, calls, tokens and cost."""
        folders = [entry.path for entry in load_personal(self._workspace).transcripts]
        moment = self._past(as_of)
        return self._service.read(lambda graph: transcripts.status(graph, folders), moment)

    def search(
        self,
        text: str,
        *,
        regex: bool = False,
        since: Duration | None = None,
        limit: int = 20,
        as_of: Time = None,
    ) -> Rows:
        """Find text, in any case, in prompts, tool inputs and errors."""
        window = self._window(since, as_of)
        return self._service.read(
            lambda graph: transcripts.search(
                graph, printable(text), window.start, positive(limit), regex=regex
            ),
            window.end,
        )

    def scan(
        self,
        path: str,
        *,
        include_shell: bool = False,
        since: Duration | None = None,
        limit: int = 1000,
        as_of: Time = None,
    ) -> Rows:
        """Every session, call and prompt that touched a file or a folder."""
        window, inner = self._window(since, as_of), project_path(self._workspace.root, path)
        shells = [*SHELL_TOOLS] if include_shell else []
        return self._service.read(
            lambda graph: transcripts.scan(graph, inner, window.start, positive(limit), shells),
            window.end,
        )

    def export(self, folder: Path | str, *, as_of: Time = None) -> dict[str, int]:
        """Write pks brain's four firehose files, and return the rows in each."""
        from forge_assets.queries.firehose_export import export_firehose

        target = resolved(folder)
        if any(entry.path == str(target) for entry in load_personal(self._workspace).transcripts):
            raise UsageError(f"{target} is a transcript source, and sources are never written to.")
        if target.is_file():
            raise UsageError(f"{target} is a file. Give a folder.")
        root, moment = self._workspace.root, self._past(as_of)
        return self._service.read(lambda graph: export_firehose(graph, root, target), moment)


def _folder(typed: Path | str) -> Path:
    folder = resolved(typed)
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give one such as ~/.claude or ~/.codex.")
    return folder


def _usual_folders() -> list[Path]:
    places = [
        resolved(place)
        for variable, defaults in _USUAL_PLACES.items()
        for place in ([os.environ[variable]] if os.environ.get(variable) else defaults)
    ]
    if not any(place.is_dir() for place in places):
        raise UsageError(f"None of {', '.join(map(str, places))} exists. Give the folder.")
    return list(dict.fromkeys(place for place in places if place.is_dir()))


def _seen(folders: list[Path]) -> dict[str, int]:
    """The folders that the transcripts ran in, with how many did."""
    from forge_assets.agents.reading import working_folders

    seen = Counter[str]()
    for path in (Path(path) for folder in folders for path in transcript_files(folder)):
        with suppress(OSError, BadRecordError):
            seen.update(map(printable, islice(working_folders(path), None if path.is_dir() else 1)))
    return dict(seen.most_common())
