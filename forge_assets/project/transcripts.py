"""The transcript part of the facade."""

from collections.abc import Iterable
from pathlib import Path

from forge_assets.model.errors import UsageError
from forge_assets.model.paths import resolved
from forge_assets.model.results import Rows, TranscriptsAdded, TranscriptStatus, Turns
from forge_assets.model.text import printable
from forge_assets.project.base import Duration, Part, Time, positive
from forge_assets.queries import transcripts
from forge_assets.queries.paths import project_path
from forge_assets.store.personal import changing_personal, load_personal


class Transcripts(Part):
    """Claude Code and Codex transcripts, as `Project.transcripts`."""

    def add(
        self,
        folder: Path | str | None = None,
        *,
        checkouts: Iterable[str] = (),
        all_sessions: bool = False,
        minimal: bool = False,
    ) -> TranscriptsAdded:
        """Opt in to a folder, or to the usual ones, and read it. Adding one again widens it.

        With `minimal`, no edited lines, command output, replies or refusals are kept.
        """
        from forge_assets.project.opting_in import opt_in

        return opt_in(self._service, folder, [*checkouts], all_sessions, minimal)

    def remove(self, folder: Path | str) -> None:
        """Stop reading a folder. What is archived stays; `Project.forget` deletes."""
        path = str(resolved(folder))
        with changing_personal(self._workspace) as personal:
            added = [entry.path for entry in personal.transcripts]
            if path not in added:
                raise UsageError(f"{path} was never added. Added: {', '.join(added) or 'none'}.")
            del personal.transcripts[added.index(path)]

    def status(self, *, since: Duration | None = None, as_of: Time = None) -> TranscriptStatus:
        """Totals of sessions, prompts, calls, tokens and cost."""
        folders = [entry.path for entry in load_personal(self._workspace).transcripts]
        start, moment = self._window(since, as_of).start, self._past(as_of)
        return self._service.read(lambda graph: transcripts.status(graph, folders, start), moment)

    def list(self, *, since: Duration | None = None, limit: int = 1000, as_of: Time = None) -> Rows:
        """Sessions, newest first, with their person, branch, cost and commits."""
        from forge_assets.queries.sessions import list_sessions

        start, moment = self._window(since, as_of).start, self._past(as_of)
        return self._service.read(lambda g: list_sessions(g, start, positive(limit)), moment)

    def show(self, session: str, *, as_of: Time = None) -> Turns:
        """A session's turns in order, with what each changed, ran and cost."""
        from forge_assets.knowledge.names import resolve
        from forge_assets.queries.sessions import session_turns

        return self._service.read(
            lambda graph: session_turns(graph, resolve(graph, session, "Session")),
            self._past(as_of),
        )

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
        return self._service.read(
            lambda graph: transcripts.scan(
                graph, inner, window.start, positive(limit), include_shell
            ),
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
