"""Turns one log's events into archived rows. This alone decides what is kept of their text."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from typing import Any

from forge_assets.agents import events
from forge_assets.agents.checkouts import Checkouts
from forge_assets.agents.commands.effects import added_worktree, shell_changes
from forge_assets.agents.commands.opening import opened_addresses
from forge_assets.agents.commands.output import excerpt
from forge_assets.agents.line_hashes import changed_lines
from forge_assets.agents.records import (
    TOKEN_COUNTS,
    CallRecord,
    CommandRun,
    CommitSeen,
    FileUse,
    LinesChanged,
    PromptRecord,
    PullRequestSeen,
    SessionRecord,
    TranscriptRow,
    UnknownLines,
    UsageRecord,
    largest,
)
from forge_assets.agents.tables import Agent
from forge_assets.model.paths import joined
from forge_assets.text.known_secrets import KnownSecrets, distinctive, with_texts
from forge_assets.text.masking import mask, mask_name, preview

PROMPT_LIMIT, INPUT_LIMIT, ERROR_LIMIT, COMMIT_LIMIT = 20_000, 400, 500, 4000
REPLY_LIMIT, PLAN_LIMIT, COMMAND_LIMIT, REFUSAL_LIMIT = 1500, 4000, 2000, 2000
_COMMITS = re.compile(r"git(?<!\wgit)(?: +-\S+(?: +[^\s-]\S*)?){0,8} +commit\b")
_COMMIT_LINE = re.compile(r"^\[[^\]\n]{1,300} ([0-9a-f]{7,40})\] (.*)", re.M)
PULL_REQUEST = re.compile(r"https?://[\w.:/-]{1,300}/(?:pull|merge_requests)/\d{1,9}\b")
_TELLING = re.compile(r"error|fail|fatal|cannot|not found|no such|denied|not permitted|panic")
_SHOWS_SECRETS = re.compile(r"\b(?:print)?env\b|secret|credential|passw|token|\.(?:npm|net)rc")
_MAX_SEARCHED = 20_000
_counts = attrgetter(*TOKEN_COUNTS)


class Transcript:
    """Without `keeps_evidence`, it keeps no reply, output, line hash, refusal or pull request."""

    def __init__(self, source: str, agent: Agent, *, keeps_evidence: bool) -> None:
        self.sessions: dict[str, SessionRecord] = {}
        self.folders: dict[str, dict[str, datetime]] = defaultdict(dict)
        """The folders that each session ran in, in order, and when it was first there."""
        self.assumed_folder: str | None = None
        """Where a session ran, if its log holds only a hash or a slug of that."""
        self._worktrees: list[tuple[SessionRecord, str, str]] = []
        """Each worktree that a session made or entered, after the folder that it came from."""
        self._source, self._agent, self._keeps_evidence = source, agent, keeps_evidence
        self._prompts: dict[str, PromptRecord] = {}
        self._calls: dict[str, CallRecord] = {}
        self._usage: dict[str, UsageRecord] = {}
        self._unknown = Counter[str]()
        self._cwd = ""
        self._turn: PromptRecord | None = None
        self._last_reply, self._was_interrupted = "", False
        self._found: dict[str, set[str]] = defaultdict(set)
        """The secrets that were masked in each session."""

    def take(self, event: events.Event) -> None:
        _TAKERS[type(event)](self, event)

    def note_worktrees(self, checkouts: Checkouts) -> None:
        """A worktree that was made from a checkout may be one too."""
        for session, origin, worktree in self._worktrees:
            if checkouts.root_of(origin):
                session.worktrees = sorted({*(session.worktrees or ()), worktree})

    def files_used(self, session_id: str) -> list[FileUse]:
        return [
            u for call in self._calls.values() if call.session_id == session_id for u in call.files
        ]

    def secrets(self) -> dict[str, set[str]]:
        """For each session that has any, the values to mask wherever it shows them."""
        if self._turn and self._last_reply:  # masking it may find one more
            secrets = self._found[self._turn.session_id]
            self._turn.closing = _ending(self._last_reply, REPLY_LIMIT, secrets)
        found = {key: values for key, values in self._found.items() if values}
        paths = {use.path for call in self._calls.values() for use in call.files} if found else ()
        names = "\n".join([*paths, self._cwd])
        return {key: kept for key in found if (kept := distinctive(found[key], names))}

    def rows(self) -> Iterator[TranscriptRow]:
        known = {key: KnownSecrets(values) for key, values in self.secrets().items()}
        for key, secrets in known.items():
            session = self.sessions[key]
            session.title, session.has_secrets = session.title and secrets.mask(session.title), True
        yield from self.sessions.values()
        for rows in (self._prompts, self._calls):
            for row in rows.values():
                is_plain = row.session_id not in known
                yield row if is_plain else with_texts(row, known[row.session_id].mask)
        yield from self._usage.values()
        name, session_id = self._source, next(iter(self.sessions), "")
        for line_type, count in self._unknown.most_common(100):
            shown = preview(line_type, 60) or "(none)"
            yield UnknownLines(f"{name}:{shown}", session_id, name, self._agent, shown, count)

    def _kept(self, text: str, limit: int) -> str:
        return preview(text, limit, self._secrets)

    def _moment(self, now: events.Moment) -> None:
        session, at = self.sessions.get(now.session_id), now.at
        if session is None:
            session = SessionRecord(self._source, now.session_id, self._source, self._agent, at, at)
            session.has_evidence = self._keeps_evidence
            self.sessions[now.session_id] = session
        if at > session.ended_at:
            session.ended_at = at
        elif at < session.started_at:
            session.started_at = at
        self._session, self._at, self._secrets = session, at, self._found[now.session_id]
        self._cwd = _path("", now.cwd) if now.cwd else session.cwd or self.assumed_folder or ""
        self._branch = _label(now.branch) if now.branch else None
        if now.cwd:
            self.folders[now.session_id].setdefault(self._cwd, at)
        session.cwd = session.cwd or self._cwd or None
        session.branch = session.branch or self._branch

    def _described(self, facts: events.Described) -> None:
        if not self.sessions:
            return
        session = self._session
        session.title = self._kept(facts.title, 200) if facts.title else session.title
        session.parent_id = facts.parent_id or session.parent_id
        session.interruptions += facts.interruptions
        self._was_interrupted |= facts.interruptions > 0
        session.compactions += facts.compactions
        session.is_undated = facts.is_undated or session.is_undated
        if facts.worktree:
            self._worktrees.append((session, session.cwd or "", _path("", facts.worktree)))
        if facts.pull_request:
            self._note_pull_requests(facts.pull_request)

    def _note_pull_requests(self, text: str) -> None:
        for url in map(mask_name, PULL_REQUEST.findall(text)) if self._keeps_evidence else ():
            seen = self._session.pull_requests or []
            if all(known.url != url for known in seen):
                self._session.pull_requests = [*seen, PullRequestSeen(url, self._at, self._branch)]

    def _prompted(self, prompt: events.Prompted) -> None:
        text, session_id = self._kept(prompt.text, PROMPT_LIMIT), self._session.session_id
        record = PromptRecord(prompt.id, session_id, self._source, self._at, prompt.kind, text)
        record.former_id, record.cwd = prompt.former_id, self._cwd or None
        record.follows_interruption = self._was_interrupted or None
        self._turn = self._prompts[prompt.id] = record
        self._last_reply, self._was_interrupted = "", False
        if prompt.reply and self._keeps_evidence:
            record.reply = _ending(prompt.reply, REPLY_LIMIT, self._secrets)

    def _replied(self, reply: events.Replied) -> None:
        if self._keeps_evidence and reply.text.strip():
            self._last_reply = reply.text

    def _planned(self, agreed: events.Planned) -> None:
        if self._keeps_evidence and agreed.prompt_id in self._prompts:
            self._prompts[agreed.prompt_id].agreed_plan = self._kept(agreed.plan, PLAN_LIMIT)

    def _called(self, call: events.Called) -> None:
        self._calls[call.id] = CallRecord(
            call.id,
            self._session.session_id,
            self._source,
            self._at,
            mask_name(call.tool),
            self._kept(call.subject, INPUT_LIMIT),
            call.driver.prompt_id,
            call.driver.rule,
            call.driver.agent_id,
            call.spawned_agent_id,
            is_error=False if call.logs_result else None,
            is_shell=False,
            cwd=self._cwd or None,
            searched=_path(self._cwd, call.searched) if call.searched else None,
            is_unsandboxed=call.is_unsandboxed or None,
        )

    def _touched(self, use: events.Touched) -> None:
        call, path = self._calls[use.call_id], _path(joined(self._cwd, use.folder), use.path)
        if not call.input or (call.files and call.input.endswith(call.files[-1].path)):
            call.input = f"{call.input} {path}".lstrip()[:INPUT_LIMIT]
        call.files.append(FileUse(use.op, path, use.succeeded))

    def _edited(self, edit: events.Edited, *, by_shell: bool = False) -> None:
        if self._keeps_evidence:
            call, path = self._calls[edit.call_id], _path(joined(self._cwd, edit.folder), edit.path)
            added, removed = changed_lines(edit.old or "", edit.new, self._secrets)
            if added or removed or by_shell:  # nothing else tells of a command's change
                call.edits = call.edits or []
                call.edits.append(LinesChanged(path, added, removed, edit.old is None))

    def _started(self, start: events.Started) -> None:
        call, command = self._calls[start.call_id], start.command
        call.is_shell, call.input = True, call.input or self._kept(command, INPUT_LIMIT)
        if start.folder:
            call.cwd = _path(self._cwd, start.folder)
        if "commit" in command and (found := _COMMITS.search(command)):
            call.commit_command = self._kept(command[found.start() :], COMMIT_LIMIT)
        bare, changes = shell_changes(command)
        if made := added_worktree(bare):
            folder = joined(joined(self._cwd, start.folder), made[0])
            self._worktrees.append((self._session, folder, _path(folder, made[1])))
        if self._keeps_evidence:
            is_masked = call.input == bare  # most are short, and were masked just now
            call.commands = call.commands or []
            call.commands.append(CommandRun(bare if is_masked else self._kept(bare, COMMAND_LIMIT)))
            for folder, path, old, new in changes:
                edit = events.Edited(call.id, path, old, new, joined(start.folder, folder))
                self._edited(edit, by_shell=True)

    def _printed(self, printed: events.Printed) -> None:
        call, output = self._calls[printed.call_id], printed.output
        if call.commit_command:
            seen = (CommitSeen(sha, self._kept(s, 300)) for sha, s in _COMMIT_LINE.findall(output))
            call.commits += [commit for commit in seen if commit not in call.commits]
        if _SHOWS_SECRETS.search(call.input):  # none of it is stored, but its values may come again
            mask(output[:_MAX_SEARCHED], self._secrets)
        if call.commands:
            run = call.commands[printed.position]
            run.output, run.failed = excerpt(run.command, output, self._secrets), printed.failed
            for address in opened_addresses(run.command, output):
                self._note_pull_requests(address)

    def _returned(self, result: events.Returned) -> None:
        call = self._calls[result.call_id]
        call.ended_at, call.result_size, call.unrun = self._at, result.size, result.unrun
        call.spawned_agent_id = result.spawned_agent_id or call.spawned_agent_id
        if result.commit:
            call.commits.append(CommitSeen(result.commit, ""))
        if result.error is not None:
            call.is_error, call.error = True, _telling(result.error, self._secrets) or None
            for use in call.files:
                use.succeeded = False
        if result.refusal is not None and self._keeps_evidence:
            call.refusal = self._kept(result.refusal, REFUSAL_LIMIT)

    def _used(self, used: events.Used) -> None:
        counts, known = _counts(used), self._usage.get(used.id)
        if known is None:
            model, session_id = used.model and _label(used.model), self._session.session_id
            known = UsageRecord(used.id, session_id, self._source, self._at, model, *counts)
            known.prompt_id, known.agent_id = used.driver.prompt_id, used.driver.agent_id
            known.branch = self._branch if self._keeps_evidence else None
            known.is_copy, self._usage[used.id] = used.is_copy, known
            known.is_sum = used.is_sum or None
        else:  # a response that is logged while it streams has counts that grow
            for name, *pair in zip(TOKEN_COUNTS, _counts(known), counts, strict=True):
                setattr(known, name, largest(pair))
        known.logged_usd = used.logged_usd or known.logged_usd
        if known.tier in (None, "standard"):
            known.tier = _label(used.tier)

    def _unknown_line(self, line: events.Unknown) -> None:
        self._unknown[line.line_type] += 1


_TAKERS: dict[type[events.Event], Callable[[Transcript, Any], None]] = {
    events.Moment: Transcript._moment,
    events.Described: Transcript._described,
    events.Prompted: Transcript._prompted,
    events.Replied: Transcript._replied,
    events.Planned: Transcript._planned,
    events.Called: Transcript._called,
    events.Touched: Transcript._touched,
    events.Edited: Transcript._edited,
    events.Started: Transcript._started,
    events.Printed: Transcript._printed,
    events.Returned: Transcript._returned,
    events.Used: Transcript._used,
    events.Unknown: Transcript._unknown_line,
}


@lru_cache(maxsize=4096)  # a session names the same few files over and over
def _path(folder: str, path: str) -> str:
    is_whole = bool(folder) and path.startswith(folder + "/")
    return joined("" if is_whole else folder, mask_name(path[:1000]))


@lru_cache(maxsize=1024)
def _label(name: str) -> str:
    return preview(name, 200)


def _ending(text: str, limit: int, secrets: set[str]) -> str:
    """The end of a text, from the start of a line or a word. It is cut after masking."""
    masked = mask(text if "PRIVATE KEY" in text else text[-2 * limit :], secrets).strip()
    if len(masked) <= limit and len(text) <= 2 * limit:
        return masked
    end = masked[-limit + 1 :]
    return "…" + (end.partition("\n")[2] or end.partition(" ")[2]).lstrip()


def _telling(output: str, secrets: set[str]) -> str:
    """The first lines of an error, and the lines that say what went wrong."""
    lines = [line[:1000] for line in output[:20_000].splitlines() if line.strip()]
    telling = [line for line in lines[1:] if _TELLING.search(line.lower())]
    has_key = "PRIVATE KEY" in output[:20_000]  # masking must see such a block whole
    kept = lines if has_key or not telling else [*dict.fromkeys(lines[:2] + telling)]
    return preview("\n".join(kept), ERROR_LIMIT, secrets)
