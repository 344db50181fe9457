"""Tool calls: the prompt that drove each, and the files that it used."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import cache

from forge_assets.agents.formats import FORMATS
from forge_assets.agents.records import ROOT, CallRecord, CommitSeen, LinesChanged
from forge_assets.agents.steps.commands import command_rows, facts_of
from forge_assets.agents.steps.drivers import Calls, driver
from forge_assets.agents.steps.paths import FirstUse, ProjectPaths
from forge_assets.agents.steps.sessions import Owners, Prompts, root_session
from forge_assets.agents.tables import Edit, FileOp, Operation, Prompt, Session, ToolCall
from forge_assets.code.tables import File
from forge_assets.engine.step import Rows
from forge_assets.model.edges import EdgeType, link
from forge_assets.model.paths import is_absolute
from forge_assets.model.table import Row

_ASKING = {tool for form in FORMATS for tool in form.asking_tools}
_MILLISECOND = timedelta(milliseconds=1)
_CONFIDENCE = {"earlier-in-file": 0.8, "parent-session": 0.7, "time": 0.5}
_EDGES: dict[Operation, EdgeType] = {"read": "read", "write": "wrote", "delete": "deleted"}


class LinkedCall(Row):
    """What could tie a call in the project to a commit."""

    table = "linked_calls"
    id: str
    session_id: str
    root_session_id: str
    prompt_id: str | None
    at: datetime
    ended_at: datetime | None
    is_error: bool
    input: str
    commit_command: str | None
    commits: list[CommitSeen]
    changed: list[str]
    subject_hashes: list[str] | None


class Footprint(Row):
    """What a shard's calls touched, by which the commits that may be theirs are picked out."""

    table = "footprints"
    start: datetime
    end: datetime
    paths: list[str]
    shas: list[str]
    messages: str | None
    """The text of its commit calls. None if some is known only by its hashes."""


class UsedPaths(Row):
    """The paths of a shard's files, as they were logged."""

    table = "used_paths"
    paths: list[str]
    guessed: list[str]
    """Those that count only if git has them."""


def call_rows(calls: Calls, owners: Owners, prompts: Prompts, paths: ProjectPaths) -> Rows:
    linked: list[LinkedCall] = []
    edited = set[str]()
    roots = {key: Session.id_of(root_session(key, owners, prompts)) for key in owners.sessions}
    settle, known, first_uses = cache(paths.settle), cache(paths.known), dict[str, FirstUse]()
    for call in calls.in_order:
        call_id, session_id, at = ToolCall.id_of(call.id), Session.id_of(call.session_id), call.at
        prompt_id, rule = driver(call, calls, owners, prompts)
        if prompt_id := prompt_id and Prompt.id_of(prompt_id):
            yield link(prompt_id, "drove", call_id, at, rule, _CONFIDENCE.get(rule, 1.0))
        uses = [(settle(use.path), use) for use in call.files]
        for position, (path, use) in enumerate(uses):
            first_uses.setdefault(path, FirstUse(path, at, call.id, call.source))
            yield FileOp(
                call_id,
                position,
                session_id,
                File.id_of(path),
                at,
                use.op,
                use.succeeded,
                use.succeeded and use.op != "read",
            )
            known_by = ("transcript", 1.0) if use.succeeded else ("failed-call", 0.0)
            yield link(call_id, _EDGES.get(use.op, "edited"), File.id_of(path), at, *known_by)
        changed = [path for path, use in uses if use.succeeded and use.op != "read"]
        for position, (path, lines) in enumerate(_edits(call, settle, known) if call.edits else ()):
            first_uses.setdefault(path, FirstUse(path, at, call.id, call.source))
            if path not in changed:
                changed.append(path)
            what = (lines.added, lines.removed, lines.is_whole)
            yield Edit(call_id, position, session_id, File.id_of(path), at, *what)
        checkout = owners.sessions[call.session_id].checkout
        if facts := facts_of(call, checkout):
            yield from command_rows(call, facts, prompts)
        subject = uses[0][0] if uses else call.input[:100].partition("\n")[0]
        yield ToolCall(
            id=call_id,
            name=call.id,
            title=f"{call.tool} {subject}".rstrip(" \t"),
            occurred_at=at,
            source=call.source,
            session_id=session_id,
            prompt_id=prompt_id,
            tool=call.tool,
            input=call.input,
            is_error=call.is_error,
            error=call.error,
            duration_ms=max((call.ended_at - at) // _MILLISECOND, 0) if call.ended_at else None,
            result_size=call.result_size,
            is_shell=bool(call.is_shell),
            outcome=facts.outcome if facts else "unknown" if call.is_error is None else "passed",
            is_question=call.tool in _ASKING,
            folder=_folder(call.cwd, checkout),
            is_unsandboxed=bool(call.is_unsandboxed),
        )
        if checkout is not None:
            about = (call.id, session_id, roots[call.session_id], prompt_id, at, call.ended_at)
            did = (bool(call.is_error), call.input, call.commit_command, call.commits, changed)
            linked.append(LinkedCall(*about, *did, call.subject_hashes))
            edited.update(changed)
    logged = {use.path for call in calls.in_order for use in (*call.files, *(call.edits or ()))}
    guessed = {e.path for c in calls.in_order for e in c.edits or () if _is_guess(c, e)}
    yield from (*first_uses.values(), *linked, UsedPaths(sorted(logged), sorted(guessed)))
    if linked:
        seen = [commit for call in linked for commit in call.commits]
        texts = [*(call.commit_command or "" for call in linked), *(c.subject for c in seen)]
        messages = (
            None if any(call.subject_hashes for call in linked) else "\n".join(filter(None, texts))
        )
        shas = sorted({commit.sha for commit in seen})
        yield Footprint(linked[0].at, linked[-1].at, sorted(edited), shas, messages)


def _folder(cwd: str | None, checkout: str | None) -> str | None:
    if cwd and checkout and f"{cwd}/".startswith(f"{checkout}/"):
        return cwd[len(checkout) + 1 :] or ROOT
    return None


def _is_guess(call: CallRecord, edit: LinesChanged) -> bool:
    """What a command names may be a folder, a glob or a log, unless it fills that with text."""
    is_by_shell = bool(call.commands) and all(use.path != edit.path for use in call.files)
    return is_by_shell and (bool(edit.removed) or not edit.added or "*" in edit.path)


def _edits(
    call: CallRecord, settle: Callable[[str], str], known: Callable[[str], list[str]]
) -> Iterator[tuple[str, LinesChanged]]:
    """The edits that took effect. A here-document is written even if a later command fails."""
    succeeded = {use.path: use.succeeded for use in call.files}
    has_run = not call.is_error or any(run.failed for run in call.commands or ())
    for lines in call.edits or ():
        path = settle(lines.path)
        if succeeded.get(lines.path, has_run and not is_absolute(path)):  # no scratch files
            for name in known(lines.path) if _is_guess(call, lines) else [path]:
                yield name, lines
