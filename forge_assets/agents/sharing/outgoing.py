"""Decides what a share holds of the archive's rows."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from msgspec.structs import replace

from forge_assets.agents.identity import Identity
from forge_assets.agents.records import (
    NOT_SHARED,
    PROJECT,
    ROOT,
    CallRecord,
    CommitSeen,
    PromptRecord,
    SessionRecord,
    TranscriptRow,
    UsageRecord,
)
from forge_assets.agents.sharing.layout import tombstone
from forge_assets.agents.sharing.local_paths import LocalPaths
from forge_assets.agents.steps.commit_evidence import runs_commit
from forge_assets.agents.steps.paths import ProjectPaths
from forge_assets.agents.steps.sessions import person_of
from forge_assets.agents.steps.timeline import ENDS, STARTS
from forge_assets.agents.transcript import INPUT_LIMIT
from forge_assets.store.files import digest_of

MAX_PHRASES = 60


class Outgoing:
    """One shard's rows, but only the project's, and only from logs that were read here."""

    def __init__(
        self,
        sessions: list[SessionRecord],
        prompts: list[PromptRecord],
        calls: list[CallRecord],
        usage: list[UsageRecord],
        paths: ProjectPaths,
    ) -> None:
        ours = {s.session_id for s in sessions if s.checkout and s.route == "log"}
        self._sessions = [s for s in sessions if s.session_id in ours and s.route == "log"]
        self._sources = {(s.session_id, s.source): _shared_source(s) for s in self._sessions}
        self._rows = [
            r for r in (*prompts, *calls, *usage) if (r.session_id, r.source) in self._sources
        ]
        used = (use.path for call in calls for use in call.files)
        self._local = LocalPaths(paths, self._sessions, used)

    def rows(self, own: Identity, *, has_text: bool) -> Iterator[TranscriptRow]:
        def text(value: str | None, root: str = "") -> str | None:
            return value and self._local.text(value, root) if has_text else None

        for session in self._sessions:
            yield self._session(session, own, text)
        for row in self._rows:
            row = replace(row, source=self._sources[row.session_id, row.source])
            if isinstance(row, PromptRecord):
                row.text = text(row.text) or NOT_SHARED
                row.reply, row.agreed_plan = text(row.reply), text(row.agreed_plan)
            elif isinstance(row, CallRecord):
                self._clean_call(row, partial(text, root=PROJECT), has_text=has_text)
            yield row

    def _session(
        self, session: SessionRecord, own: Identity, text: Callable[[str | None], str | None]
    ) -> SessionRecord:
        source, person = self._sources[session.session_id, session.source], person_of(session)
        return replace(
            session,
            id=source,
            source=source,
            cwd=self._local.inner(session.cwd or ""),
            checkout=ROOT,
            worktrees=None,
            title=text(session.title),
            person=person or own.name,
            address_hash=session.address_hash if person else own.address_hash,
        )

    def _clean_call(
        self, call: CallRecord, text: Callable[[str | None], str | None], *, has_text: bool
    ) -> None:
        """In commands and output, the project's paths start at `PROJECT`.

        Failures are grouped by how an absolute path ends, so such a path must not turn relative.
        """
        inner = self._local.inner
        call.files = [replace(u, path=path) for u in call.files if (path := inner(u.path))]
        call.edits = call.edits and [replace(e, path=p) for e in call.edits if (p := inner(e.path))]
        # With no text, hashes still let a teammate match the call to a commit's subject.
        if not has_text and (call.commits or runs_commit(call)):
            phrases = {*_phrases(call), *(seen.subject for seen in call.commits)}
            call.subject_hashes = sorted(map(digest_of, phrases))
        paths = " ".join(use.path for use in call.files)[:INPUT_LIMIT]
        call.input = (paths if paths and not call.uses_shell else text(call.input)) or ""
        call.error, call.refusal = text(call.error), text(call.refusal)
        call.commit_command = text(call.commit_command)
        call.commits = [CommitSeen(seen.sha, text(seen.subject) or "") for seen in call.commits]
        runs = call.commands if has_text else None
        call.commands = runs and [
            replace(run, command=text(run.command) or "", output=text(run.output)) for run in runs
        ]


def _shared_source(session: SessionRecord) -> str:
    """What a share gives for a log's path: a name, and a hash by which it can be forgotten."""
    name = session.session_id.replace("/", "-") if session.is_own_log else "log"
    return f"{name}-{tombstone(session.source)}"


def _phrases(call: CallRecord) -> Iterator[str]:
    """What could be the subject of its commit: a whole line, or a whole quoted string."""
    command = (call.commit_command or "").replace("\\", "")
    phrases = (
        line[start : end.start()]
        for line in command.split("\n")
        for start in (0, *(found.end() for found in STARTS.finditer(line)))
        for end in ENDS.finditer(line, start)
    )
    return islice(filter(None, map(str.strip, phrases)), MAX_PHRASES)
