"""Where a file's lines came from: the commit, and the edit, prompt and session behind it."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from forge_assets.agents.origins import CONFIDENCE, Rule, Written, anchor_hashes, origins
from forge_assets.agents.tables import Edit, Session
from forge_assets.code.blame import Blamed, Line, blame, revision_at
from forge_assets.code.tables import Commit, File
from forge_assets.model.entries import BlameRun
from forge_assets.model.errors import UsageError
from forge_assets.model.results import Blame
from forge_assets.model.table import grouped
from forge_assets.model.text import plural
from forge_assets.queries.base import ADD_TRANSCRIPTS
from forge_assets.queries.paths import Place
from forge_assets.store.reader import Graph

_LATER = timedelta(hours=1)
"""An edit so long after a commit is not in it, even if their clocks differ."""
_EDITS = """
WITH files AS (
    SELECT file_id, list(name) AS names FROM (
        SELECT unnest($names) AS file_id, file_id AS name
        UNION SELECT node_id, alias FROM aliases WHERE alias IN (SELECT unnest($names))
    ) GROUP BY file_id
), timely AS NOT MATERIALIZED (
    SELECT *, session_id IN (SELECT id FROM sessions WHERE is_undated) AS is_undated FROM edits
    WHERE is_undated OR (occurred_at > $until) IS NOT TRUE
), holding AS (
    SELECT call_id, position FROM (SELECT call_id, position, unnest(added) AS line FROM timely)
    WHERE line IN (SELECT try_cast(unnest(string_split($lines, ' ')) AS BIGINT))
)
SELECT call_id, file_id, occurred_at AS "at", added, is_whole, is_undated, names,
    is_whole AND NOT EXISTS (
        FROM file_ops o WHERE o.file_id = e.file_id AND o.occurred_at < e.occurred_at AND succeeded
    ) AS is_first
FROM timely e LEFT JOIN files USING (file_id)
WHERE names NOT NULL OR (call_id, position) IN (SELECT (call_id, position) FROM holding)
ORDER BY occurred_at, call_id, position
"""
_COMMITTED = """
SELECT file_id, c.occurred_at AS authored_at, l.occurred_at AS committed_at, added, removed
FROM commit_lines l JOIN commits c ON c.id = commit_id WHERE file_id IN (SELECT unnest($files))
ORDER BY l.occurred_at
"""
# A log does not say which response made a call, so it is the one nearest in time.
_CALLS = """
SELECT c.id, c.session_id, c.prompt_id, s.agent,
    arg_min(r.model, (abs(epoch_ms(r.occurred_at - c.occurred_at)), r.model)) AS model,
    c.occurred_at AS "at", s.name AS session, p.title AS prompt
FROM tool_calls c JOIN sessions s ON s.id = c.session_id LEFT JOIN prompts p ON p.id = c.prompt_id
    LEFT JOIN responses r ON r.session_id = c.session_id
        AND r.occurred_at BETWEEN c.occurred_at - INTERVAL 1 HOUR
            AND c.occurred_at + INTERVAL 1 HOUR
WHERE c.id IN (SELECT unnest(string_split($ids, chr(10)))) GROUP BY ALL
"""


class Call(NamedTuple):
    """The call that made an edit."""

    id: str
    session_id: str
    prompt_id: str | None
    agent: str
    model: str | None
    at: datetime
    session: str
    prompt: str | None


class _Committed(NamedTuple):
    file_id: str
    authored_at: datetime
    committed_at: datetime
    added: list[int]
    removed: list[int]


class Traced(NamedTuple):
    """A line of a file, and where it is from. What is not known is None."""

    number: int
    text: str
    commit: Blamed | None
    number_then: int
    call: Call | None = None
    rule: Rule | None = None


def line_origins(graph: Graph, files: dict[str, list[Line]]) -> dict[str, list[Traced]]:
    edits = _edits(graph, {path: lines for path, lines in files.items() if lines})
    found = {
        path: origins(lines, edits[path]) if edits.get(path) else [None] * len(lines)
        for path, lines in files.items()
    }
    ids = {origin.edit.call_id for each in found.values() for origin in each if origin}
    calls = {c.id: c for c in graph.rows_as(Call, _CALLS, ids="\n".join(ids))} if ids else {}
    return {
        path: [
            Traced(number, *line, calls.get(origin.edit.call_id), origin.rule)
            if origin
            else Traced(number, *line)
            for number, (line, origin) in enumerate(zip(lines, found[path], strict=True), 1)
        ]
        for path, lines in files.items()
    }


def _edits(graph: Graph, files: dict[str, list[Line]]) -> dict[str, list[Written]]:
    """Those of each file, under any of its names, and those elsewhere that hold an anchor of it."""
    if not (files and graph.snapshot.tables[Edit.table]):
        return {}
    commits = {path: {line.commit for line in lines} for path, lines in files.items()}
    names = {p: {File.id_of(c.path if c else p) for c in (None, *commits[p])} for p in files}
    anchors = {path: anchor_hashes(lines) for path, lines in files.items()}
    times = [c and max(c.authored_at, c.committed_at) for own in commits.values() for c in own]
    rows = graph.rows(
        _EDITS,
        names=[name for own in names.values() for name in own],
        lines=" ".join(str(line) for own in anchors.values() for line in own.values()),
        until=max(filter(None, times)) + _LATER if all(times) else None,
    )
    every = []
    for row in rows:
        known_as, is_first, added = row.pop("names") or (), row.pop("is_first"), row.pop("added")
        every.append((Written(added=frozenset(added), is_here=False, **row), known_as, is_first))
    ids = [*map(File.id_of, files)]
    committed = graph.rows_as(_Committed, _COMMITTED, files=ids) if rows else []
    changes = grouped(committed, lambda change: change.file_id)
    found: dict[str, list[Written]] = {}
    for path, lines in files.items():
        hashes = {*anchors[path].values()}
        uncommitted = [line for number, line in anchors[path].items() if not lines[number].commit]
        found[path], own = [], changes[File.id_of(path)]
        for edit, known_as, is_first in every:
            if names[path].intersection(known_as):
                found[path].append(_here(edit, is_first, own, uncommitted))
            elif not hashes.isdisjoint(edit.added):
                found[path].append(edit)
    return found


def _here(
    edit: Written, is_first: bool, changes: list[_Committed], uncommitted: list[int]
) -> Written:
    """An edit of the file itself, with what the file's commits tell of it."""
    added, later = edit.added, [change for change in changes if change.committed_at >= edit.at]
    # If some of its lines came with later work, those of an older commit were there before.
    own = (uncommitted, *(change.added for change in later if change.authored_at >= edit.at))
    undone = (c.committed_at for c in later if 3 * len(added.intersection(c.removed)) > len(added))
    is_creation = is_first and all(map(added.isdisjoint, own))
    return replace(edit, is_here=True, is_creation=is_creation, undone_at=next(undone, None))


def lines_of(graph: Graph, root: Path, place: Place) -> list[Traced]:
    """The whole file is matched, so that a line has the same origin however it is asked for."""
    path, first, last = place
    lines = blame(root, path, revision_at(root, graph.as_of) if graph.is_past else None)
    if first and first > len(lines):
        raise UsageError(f"{path} has only {plural(len(lines), 'line')}.")
    return line_origins(graph, {path: lines})[path][(first or 1) - 1 : last]


def agent_share(lines: list[Traced]) -> tuple[int, int]:
    """How many lines an agent wrote, and how many there are. Blank ones do not count."""
    filled = [line for line in lines if line.text.strip()]
    return sum(line.call is not None for line in filled), len(filled)


def why_unknown(graph: Graph) -> str:
    if graph.has(Edit):
        return "No logged edit matches. It may be by a person, a command, or a session with no log."
    if graph.has(Session):
        return "No edits were kept. Run `forge-assets transcripts add` again, without --minimal."
    return f"There are no transcripts. {ADD_TRANSCRIPTS}"


def report_blame(graph: Graph, root: Path, place: Place) -> Blame:
    lines = lines_of(graph, root, place)
    by_agents, total = agent_share(lines)
    runs = groupby(lines, lambda ln: (ln.commit, ln.number_then - ln.number, ln.call, ln.rule))
    return Blame(
        path=place.path,
        rows=[_run(place.path, list(run)) for _, run in runs],
        agent_lines=by_agents,
        lines=total,
        note=None if by_agents else why_unknown(graph) if lines else "The file is empty.",
    )


def _run(path: str, lines: list[Traced]) -> BlameRun:
    number, _, commit, number_then, call, rule = lines[0]
    return {
        "startLine": number,
        "endLine": lines[-1].number,
        "commitId": commit and Commit.id_of(commit.sha),
        "callId": call and call.id,
        "sessionId": call and call.session_id,
        "promptId": call and call.prompt_id,
        "agent": call and call.agent,
        "model": call and call.model,
        "editedAt": call and call.at,
        "session": call and call.session,
        "prompt": call and call.prompt,
        "rule": rule,
        "confidence": rule and CONFIDENCE[rule],
        "author": commit and commit.author,
        "committedAt": commit and commit.authored_at,
        "subject": commit and commit.subject,
        "pathThen": commit.path if commit else path,
        "startLineThen": number_then,
        "text": [line.text for line in lines],
    }
