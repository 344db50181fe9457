"""The transcript part of the facade."""

from collections.abc import Iterable
from pathlib import Path

from forge_assets.model.errors import UsageError
from forge_assets.model.paths import resolved
from forge_assets.model.results import (
    Rows,
    Sessions,
    Shared,
    TranscriptsAdded,
    TranscriptStatus,
    Turns,
)
from forge_assets.model.text import printable
from forge_assets.project.base import Duration, Part, Time, positive
from forge_assets.queries import transcripts
from forge_assets.queries.paths import project_path
from forge_assets.store.personal import ENTIRE_REF, GIT, load_personal


class Transcripts(Part):
    """Agents' transcripts, as `Project.transcripts`."""

    def add(
        self,
        folder: Path | str | None = None,
        *,
        checkouts: Iterable[str] = (),
        all_sessions: bool = False,
        minimal: bool = False,
        from_git: bool | str = False,
    ) -> TranscriptsAdded:
        """Opt in to a folder, a share or the usual places, and read it. Adding again widens.

        With `from_git`, read what Entire keeps in its usual refs, or in the ref that it names.
        With `minimal`, no edited lines, command output, replies or refusals are kept.
        """
        from forge_assets.privacy.opting_in import given_folder, given_ref, opt_in, usual_folders

        checkouts = [*checkouts]
        if from_git is False:
            paths = [given_folder(folder)] if folder else usual_folders()
        elif folder or checkouts or all_sessions:
            raise UsageError("--from-git takes no folder, --checkout or --all.")
        else:
            paths = [given_ref(self._workspace, _ref(from_git))]
        return opt_in(self._service, paths, checkouts, all_sessions, minimal)

    def remove(self, folder: Path | str | None = None, *, from_git: bool | str = False) -> None:
        """Stop reading a folder or a ref. What is archived stays; `Project.forget` deletes."""
        from forge_assets.privacy.opting_in import opt_out

        if bool(folder) == bool(from_git):
            raise UsageError("Give either a folder that was added, or --from-git.")
        opt_out(self._service, GIT + _ref(from_git) if from_git else str(folder))

    def share(
        self,
        folder: Path | str | None = None,
        *,
        no_text: bool = False,
        with_text: bool = False,
        dry_run: bool = False,
        stop: bool = False,
    ) -> Shared:
        """Write this project's masked sessions into a folder that the team syncs, from now on.

        With `no_text`, no prompt, reply, command or output is shared, until `with_text`. `dry_run`
        only says what would be. `stop` ends the updates, of every share if no folder is given.
        """
        from forge_assets.privacy.sharing import start_sharing, stop_sharing

        if no_text + with_text + stop > 1 or (stop and dry_run):
            raise UsageError(
                "Give one of --no-text, --with-text and --stop. --stop has no dry run."
            )
        if stop:
            return stop_sharing(self._workspace, folder)
        if not folder:
            raise UsageError("Give a folder that the team syncs: a drive, or a private repository.")
        has_text = with_text if no_text or with_text else None
        return start_sharing(self._service, resolved(folder), has_text=has_text, dry_run=dry_run)

    def status(self, *, since: Duration | None = None, as_of: Time = None) -> TranscriptStatus:
        """Totals of sessions, prompts, calls, tokens and cost."""
        folders = [entry.path for entry in load_personal(self._workspace).transcripts]
        result = self._read(as_of, transcripts.status, folders, self._window(since, as_of).start)
        result.shares = [s.path for s in load_personal(self._workspace).shares if not s.is_stopped]
        return result

    def list(
        self, *, since: Duration | None = None, limit: int = 1000, as_of: Time = None
    ) -> Sessions:
        """Sessions, newest first, with their person, branch, cost and commits."""
        from forge_assets.queries.sessions import list_sessions

        return self._read(as_of, list_sessions, self._window(since, as_of).start, positive(limit))

    def show(self, session: str, *, as_of: Time = None) -> Turns:
        """A session's turns in order, with the steps, reply and cost of each."""
        from forge_assets.knowledge.names import resolve
        from forge_assets.queries.sessions import session_turns

        return self._read(as_of, lambda g: session_turns(g, resolve(g, session, "Session")))

    def search(
        self,
        text: str,
        *,
        regex: bool = False,
        since: Duration | None = None,
        limit: int = 20,
        as_of: Time = None,
    ) -> Rows:
        """Find text, in any case, in prompts, replies, plans, calls, output and refusals."""
        from forge_assets.queries.text_search import search

        window, text, limit = self._window(since, as_of), printable(text), positive(limit)
        return self._read(window.end, search, text, window.start, limit, regex=regex)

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
        return self._read(
            window.end, transcripts.scan, inner, window.start, positive(limit), include_shell
        )

    def export(self, folder: Path | str, *, as_of: Time = None) -> dict[str, int]:
        """Write pks brain's four firehose files, and return the rows in each."""
        from forge_assets.agents.formats.firehose_export import export_firehose

        return self._read(as_of, export_firehose, self._workspace, resolved(folder))


def _ref(from_git: bool | str) -> str:
    return from_git if isinstance(from_git, str) else ENTIRE_REF
