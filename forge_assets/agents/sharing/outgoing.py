"""Decides what a share holds of the archive's rows."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Set
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from forge_assets.agents.identity import Identity
from forge_assets.agents.records import (
    NOT_SHARED,
    PROJECT,
    ROOT,
    CallRecord,
    CommandRun,
    CommitSeen,
    PromptRecord,
    SessionRecord,
    TranscriptRow,
    UsageRecord,
)
from forge_assets.agents.sharing.layout import tombstone
from forge_assets.agents.sharing.local_paths import Inner, LocalPaths, hidden
from forge_assets.agents.sharing.places import Places
from forge_assets.agents.sharing.turns import Judge
from forge_assets.agents.steps.commit_evidence import runs_commit
from forge_assets.agents.steps.drivers import TurnRow, Turns
from forge_assets.agents.steps.sessions import person_of
from forge_assets.agents.steps.timeline import ENDS, STARTS
from forge_assets.agents.transcript import INPUT_LIMIT
from forge_assets.store.files import digest_of

MAX_PHRASES = 60


class OwnRows:
    """A shard's rows of the project's sessions, and only from logs that were read here."""

    def __init__(
        self,
        sessions: list[SessionRecord],
        prompts: list[PromptRecord],
        calls: list[CallRecord],
        usage: list[UsageRecord],
        turns: Turns,
    ) -> None:
        logged = [session for session in sessions if session.route == "log"]
        ours = {session.session_id for session in logged if session.checkout}
        self.sessions = {(s.session_id, s.source): s for s in logged if s.session_id in ours}
        rows: list[TurnRow] = [*prompts, *calls, *usage]
        self.rows = [row for row in rows if (row.session_id, row.source) in self.sessions]
        self.turn_of = turns.of


class Outgoing:
    """What may leave of one shard. With `only`, no row whose id is not among those."""

    def __init__(self, shard: OwnRows, places: Places, only: Set[str] | None = None) -> None:
        self._sessions, self._turn_of = shard.sessions, shard.turn_of
        by_turn: dict[str, list[TurnRow]] = defaultdict(list)
        self._by_log: dict[tuple[str, str], list[TurnRow]] = defaultdict(list)
        for row in sorted(shard.rows, key=lambda row: (row.at, row.id)):
            by_turn[self._turn_of(row)].append(row)
            self._by_log[row.session_id, row.source].append(row)
        self._judge = judge = Judge(places, self._sessions, shard.rows)
        reasons = {turn: judge.reason_to_stay(rows) for turn, rows in by_turn.items()}
        self.held = [(by_turn[turn][0], why) for turn, why in reasons.items() if why]
        """The first row of each turn that stays at home, and the reason."""
        self._staying = {row.id for turn in by_turn if reasons[turn] for row in by_turn[turn]}
        self._staying |= {row.id for row in shard.rows if only is not None and row.id not in only}
        staying = [row for row in shard.rows if row.id in self._staying]
        self._broken_turns = {*map(self._turn_of, staying)}
        self._broken_sessions = {row.session_id for row in staying}
        for key, session in self._sessions.items():
            is_late = only is not None and session.session_id not in only
            place = places.of(session.cwd or "", session.started_at, session, ran_in=True)
            if key not in self._by_log and not is_late and place == "ours":
                self._by_log[key] = []
        used = [use.path for row in shard.rows if isinstance(row, CallRecord) for use in row.files]
        used += [path for s in shard.sessions.values() for path in (s.cwd, s.checkout) if path]
        self._places, self._local = places, LocalPaths(used, places.names.files)

    def rows(self, own: Identity, *, has_text: bool) -> Iterator[TranscriptRow]:
        def cleaner(session: SessionRecord, folder: str | None, at: datetime) -> _Cleaner:
            where = folder or session.cwd or ""
            inner = partial(self._places.inner, folder=where, at=at, session=session)
            return _Cleaner(self._local, inner, has_text)

        for key, logged in sorted(self._by_log.items()):
            leaving = [row for row in logged if row.id not in self._staying]
            if logged and not leaving:
                continue
            original = self._sessions[key]
            session, turn = self._session(original, own, logged), original.session_id
            clean = cleaner(original, None, original.started_at)
            session.title, session.cwd = clean.text(session.title), clean.inner(session.cwd or "")
            yield session
            for row in logged:
                if isinstance(row, PromptRecord):
                    previous, turn = turn, self._turn_of(row)
                if row.id in self._staying:
                    continue
                row = replace(row)
                if isinstance(row, PromptRecord):
                    # The reply and the plan that a prompt answers come from the turn before it.
                    if not self._broken_turns.isdisjoint((previous, turn)):
                        row.reply = row.agreed_plan = None
                    if original.session_id in self._broken_sessions:  # it may sum up every turn
                        row.closing = None
                    cleaner(original, row.cwd, row.at).prompt(row)
                elif isinstance(row, CallRecord):
                    if row.is_shell and has_text and self._judge.names_outside_files(row):
                        _drop_output(row)
                    cleaner(original, row.cwd, row.at).call(row)
                row.source = session.source
                yield row

    def _session(self, session: SessionRecord, own: Identity, rows: list[TurnRow]) -> SessionRecord:
        # In place of the log's path: a name, and a hash by which it can be forgotten.
        name = session.session_id.replace("/", "-") if session.is_own_log else "log"
        source, (person, address) = f"{name}-{tombstone(session.source)}", _identity(session, own)
        shared = replace(session, id=source, source=source, person=person, address_hash=address)
        shared.checkout = ROOT
        shared.worktrees = shared.other_repositories = shared.has_secrets = None
        if session.session_id in self._broken_sessions and rows:
            # These describe the whole session, and so may tell of the turns that stay.
            times = [row.at for row in rows if row.id not in self._staying]
            shared.title, shared.started_at, shared.ended_at = None, times[0], times[-1]
            if rows[0].id in self._staying:
                shared.branch = shared.cwd = None
            shared.pull_requests = [
                seen
                for seen in session.pull_requests or ()
                if rows[max(bisect_right(rows, seen.at, key=lambda row: row.at) - 1, 0)].id
                not in self._staying
            ] or None
        return shared


class _Cleaner(NamedTuple):
    """Takes out of a row what must not leave: this machine's paths, and perhaps all text."""

    local: LocalPaths
    inner: Inner
    has_text: bool

    def text(self, value: str | None, root: str = "", *, is_command: bool = False) -> str | None:
        if not (value and self.has_text):
            return value if self.has_text else None
        return self.local.text(value, self.inner, root, is_command=is_command)

    def prompt(self, prompt: PromptRecord) -> None:
        prompt.text, prompt.cwd = self.text(prompt.text) or NOT_SHARED, None
        prompt.reply, prompt.agreed_plan = self.text(prompt.reply), self.text(prompt.agreed_plan)
        prompt.closing = self.text(prompt.closing)

    def call(self, call: CallRecord) -> None:
        """In commands and output, the project's paths start at `PROJECT`.

        Failures are grouped by how an absolute path ends, so such a path must not turn relative.
        """
        inner, text = self.inner, partial(self.text, root=PROJECT)
        if call.files and not call.is_shell:
            shown = (inner(use.path) or hidden(use.path) * self.has_text for use in call.files)
            given = " ".join(shown).strip()[:INPUT_LIMIT]
        else:
            given = text(call.input, is_command=bool(call.is_shell)) or ""
        call.files = [replace(u, path=path) for u in call.files if (path := inner(u.path))]
        call.edits = call.edits and [replace(e, path=p) for e in call.edits if (p := inner(e.path))]
        # With no text, hashes still let a teammate match the call to a commit's subject.
        if not self.has_text and (call.commits or runs_commit(call)):
            phrases = {*_phrases(call), *(seen.subject for seen in call.commits)}
            call.subject_hashes = sorted(map(digest_of, phrases))
        call.input, call.cwd, call.searched, call.facts = given, None, None, None
        call.error, call.refusal = text(call.error), text(call.refusal)
        call.commit_command = text(call.commit_command)
        call.commits = [CommitSeen(seen.sha, text(seen.subject) or "") for seen in call.commits]
        runs = call.commands if self.has_text else None
        call.commands = runs and [
            CommandRun(text(run.command, is_command=True) or "", text(run.output), run.failed)
            for run in runs
        ]


def _drop_output(call: CallRecord) -> None:
    call.error = None
    call.commands = call.commands and [replace(run, output=None) for run in call.commands]


def _identity(session: SessionRecord, own: Identity) -> Identity:
    """An account's name is that of a home folder, so a copied log's person gets a stand-in."""
    if session.person:
        return Identity(session.person, session.address_hash)
    account = person_of(session)
    if account is None or Path(session.cwd or "").is_relative_to(Path.home()):
        return own
    return Identity(f"account-{digest_of(account.lower())[:4]}")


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
