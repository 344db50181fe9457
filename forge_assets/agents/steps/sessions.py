"""Sessions and prompts. A line that a resumed session repeats belongs to the first that had it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from forge_assets.agents.formats import FORMAT_OF, FORMATS
from forge_assets.agents.records import (
    NOT_SHARED,
    CallRecord,
    PromptAlias,
    PromptRecord,
    SessionRecord,
    TranscriptRow,
)
from forge_assets.agents.steps.people import Renamed
from forge_assets.agents.steps.titles import is_command, title_of
from forge_assets.agents.tables import Prompt, PromptContext, PullRequest, Session
from forge_assets.engine.step import Rows
from forge_assets.model.bookkeeping import Alias
from forge_assets.model.edges import link
from forge_assets.model.table import Row
from forge_assets.model.text import one_line, topic

T = TypeVar("T", bound=TranscriptRow)
HOME = re.compile(r"(?i)(?:[a-z]:|/mnt/[a-z])?/(?:users|home)/([^/]+)")
MAX_DEPTH = 20
_SHORT_IDS = [form.short_ids for form in FORMATS if form.short_ids]


class SessionFacts(Session):
    """A session as its own shard shows it."""

    table = "session_facts"


class Opening(Row):
    """The start of one of the project's sessions. Unlike its other facts, this never changes."""

    table = "openings"
    session_id: str
    at: datetime
    person: str | None


class Owners:
    """One record for each session, and which of several files owns a line that they share."""

    def __init__(self, records: list[SessionRecord]) -> None:
        by_id: dict[str, list[SessionRecord]] = defaultdict(list)
        for record in sorted(records, key=lambda record: record.route != "log"):
            by_id[record.session_id].append(record)
        native = {
            key: [p for p in parts if not FORMAT_OF[p.agent].is_secondhand] or parts
            for key, parts in by_id.items()
        }
        self.sessions = {key: _merged(parts) for key, parts in native.items()}
        # An agent's own log wins over a firehose's copy, and then the session that ended first.
        in_order = sorted(
            self.sessions.values(),
            key=lambda s: (FORMAT_OF[s.agent].is_secondhand, s.ended_at, s.session_id),
        )
        files = [(s.session_id, part.source) for s in in_order for part in native[s.session_id]]
        self._ranks = {file: rank for rank, file in enumerate(files)}

    def copies(self, rows: Iterable[T]) -> Iterable[list[T]]:
        """The copies of each line, with its owner's first."""
        by_id: dict[str, list[T]] = defaultdict(list)
        known = (row for row in rows if (row.session_id, row.source) in self._ranks)
        for row in sorted(known, key=lambda row: self._ranks[row.session_id, row.source]):
            by_id[row.id].append(row)
        return by_id.values()


class Prompts:
    """Each prompt once, and each session's in time order."""

    def __init__(
        self, owners: Owners, records: list[PromptRecord], aliases: list[PromptAlias]
    ) -> None:
        self.renamed = {prompt.former_id: prompt.id for prompt in records if prompt.former_id}
        """Each prompt's id, by another that it has had."""
        self.renamed |= {alias.id: alias.prompt_id for alias in aliases}
        owned = sorted(map(_fullest, owners.copies(records)), key=lambda p: (p.at, p.id))
        owned = [p for p in owned if not _has_only_tasks(owners.sessions[p.session_id])]
        self.ids = {prompt.id for prompt in owned}
        self.by_session: dict[str, list[PromptRecord]] = {}
        for prompt in owned:
            self.by_session.setdefault(prompt.session_id, []).append(prompt)

    def last_before(self, session_id: str, at: datetime) -> str | None:
        prompts = self.by_session.get(session_id, [])
        count = bisect_right(prompts, at, key=lambda prompt: prompt.at)
        return prompts[count - 1].id if count else None

    def first_after(self, session_id: str, at: datetime) -> str | None:
        prompts = self.by_session.get(session_id, [])
        count = bisect_right(prompts, at, key=lambda prompt: prompt.at)
        return prompts[count].id if count < len(prompts) else None

    def current_id(self, key: str | None) -> str | None:
        """None if there is no such prompt."""
        key = key if key in self.ids else self.renamed.get(key or "")
        return key if key in self.ids else None


def _has_only_tasks(session: SessionRecord) -> bool:
    return session.parent_id is not None and FORMAT_OF[session.agent].tasks_pass_for_prompts


def root_session(key: str, owners: Owners, prompts: Prompts) -> str:
    """The session that a person started, for one that an agent spawned from it."""
    for _ in range(MAX_DEPTH):
        parent_id = owners.sessions[key].parent_id
        if parent_id not in owners.sessions or key in prompts.by_session:
            break
        key = parent_id
    return key


def _fullest(copies: list[PromptRecord]) -> PromptRecord:
    """The owner's copy, with a context that only another copy has."""
    if len(copies) == 1:
        return copies[0]
    reply = next(filter(None, (copy.reply for copy in copies)), None)
    plan = next(filter(None, (copy.agreed_plan for copy in copies)), None)
    text = next((copy.text for copy in copies if copy.text != NOT_SHARED), NOT_SHARED)
    closing = next(filter(None, (copy.closing for copy in copies)), None)
    return replace(copies[0], text=text, reply=reply, agreed_plan=plan, closing=closing)


def session_rows(
    owners: Owners, prompts: Prompts, calls: list[CallRecord], renamed: list[Renamed]
) -> Rows:
    people = {(row.name, row.address_hash): row.person for row in renamed}
    # A firehose's session that owns nothing is only a copy of an agent's own log.
    copied = {
        key for key, s in owners.sessions.items() if FORMAT_OF[s.agent].is_secondhand
    } - prompts.by_session.keys()
    if copied:
        copied -= {copies[0].session_id for copies in owners.copies(calls)}
    kept, made = owners.sessions.keys() - copied, defaultdict[str, list[CallRecord]](list)
    for call in calls:
        made[call.session_id] += [call] if call.commits or call.files else []
    for key in sorted(kept):
        record, asked = owners.sessions[key], prompts.by_session.get(key, [])
        title = title_of(record, asked, made[key])
        parent = record.parent_id if record.parent_id in kept else None
        untitled = "Untitled session"
        if record.parent_id and not asked:
            untitled = f"Subagent of {short_id(record.parent_id)}"
        person = people.get((record.person, record.address_hash or "")) or person_of(record)
        if record.checkout is not None:
            yield Opening(Session.id_of(key), record.started_at, person)
        yield SessionFacts(
            id=Session.id_of(key),
            name=short_id(key),
            title=one_line(topic(title or untitled), 120),
            occurred_at=record.started_at,
            source=record.source,
            agent=record.agent,
            cwd=record.cwd,
            branch=record.branch,
            in_project=record.checkout is not None,
            ended_at=record.ended_at,
            interruptions=record.interruptions,
            compactions=record.compactions,
            person=person,
            is_account=not record.address_hash and (record.route == "share" or not record.person),
            parent_session_id=parent and Session.id_of(parent),
            has_evidence=bool(record.has_evidence),
            route=record.route,
            is_undated=bool(record.is_undated),
            root_session_id=Session.id_of(
                root if (root := root_session(key, owners, prompts)) in kept else key
            ),
            is_titled=bool(title),
            logs_tokens=FORMAT_OF[record.agent].logs_tokens,
        )
        for seen in record.pull_requests or ():
            number = int(seen.url.rpartition("/")[2])
            yield PullRequest(Session.id_of(key), seen.url, number, seen.at, seen.branch)
        for prompt in asked:
            yield from _prompt_rows(prompt)
    for old, new in sorted(prompts.renamed.items()):
        if old not in prompts.ids and new in prompts.ids:
            yield Alias(Prompt.id_of(old), Prompt.id_of(new))


def _prompt_rows(prompt: PromptRecord) -> Rows:
    prompt_id, session_id = Prompt.id_of(prompt.id), Session.id_of(prompt.session_id)
    yield Prompt(
        id=prompt_id,
        name=short_id(prompt.id),
        title=one_line(prompt.text[:1000], 160),
        occurred_at=prompt.at,
        source=prompt.source,
        session_id=session_id,
        kind="slash" if is_command(prompt) else prompt.kind,
        text=prompt.text,
        follows_interruption=bool(prompt.follows_interruption),
    )
    yield link(session_id, "contains", prompt_id, prompt.at, "transcript")
    if prompt.reply:
        yield PromptContext(prompt_id, "reply", prompt.at, prompt.reply)
    if prompt.closing:
        yield PromptContext(prompt_id, "closing", prompt.at, prompt.closing)
    if prompt.agreed_plan:
        yield PromptContext(prompt_id, "plan", prompt.at, prompt.agreed_plan)


def person_of(session: SessionRecord) -> str | None:
    """Their name in git, or else the account in the folder's path."""
    home = HOME.match(session.cwd or "")
    return session.person or (home[1] if home else None)


def short_id(key: str) -> str:
    """The start of an id. A UUID that begins with the time needs more of it."""
    for pattern in _SHORT_IDS:
        if found := re.fullmatch(pattern, key):
            return found[1]
    uuid, colon, rest = key.partition(":")
    is_uuid = len(uuid) == 36 and uuid.count("-") == 4
    return (uuid[: 13 if uuid[14] == "7" else 8] if is_uuid else uuid) + colon + rest


def _merged(parts: list[SessionRecord]) -> SessionRecord:
    main = min(parts, key=lambda part: (not part.is_own_log, part.route != "log", part.source))
    if len(parts) == 1:
        return main
    seen = sorted((pr for part in parts for pr in part.pull_requests or ()), key=lambda pr: pr.at)
    named = max([main, *parts], key=lambda part: (bool(part.address_hash), bool(part.person)))
    return replace(
        main,
        person=named.person,
        address_hash=named.address_hash,
        title=next(
            filter(None, (part.title for part in [main, *parts] if part.is_own_log)),
            main.title,
        ),
        parent_id=main.parent_id or next(filter(None, (part.parent_id for part in parts)), None),
        has_evidence=any(part.has_evidence for part in parts),
        pull_requests=[*{pr.url: pr for pr in reversed(seen)}.values()],
        started_at=min(part.started_at for part in parts),
        ended_at=max(part.ended_at for part in parts),
        checkout=main.checkout or next((part.checkout for part in parts if part.checkout), None),
    )
