"""Where a file's lines came from: the commit, and the edit, prompt and session behind it."""

from itertools import groupby
from pathlib import Path

from forge_assets.agents.origins import CONFIDENCE, Written, anchor_hashes, origins
from forge_assets.agents.tables import Edit, Session
from forge_assets.code.blame import Line, blame, revision_at
from forge_assets.code.tables import Commit, File
from forge_assets.model.errors import UsageError
from forge_assets.model.results import Blame, Values
from forge_assets.model.text import plural
from forge_assets.queries.base import ADD_TRANSCRIPTS
from forge_assets.store.reader import Graph

_EDITS = """
WITH names AS (SELECT unnest($names) AS id), here AS (
    SELECT id FROM names UNION SELECT node_id FROM aliases WHERE alias IN (FROM names)
), holding AS (
    SELECT call_id, position FROM (SELECT call_id, position, unnest(added) AS line FROM edits)
    WHERE line IN (SELECT try_cast(unnest(string_split($lines, ' ')) AS BIGINT))
)
SELECT call_id, file_id, occurred_at AS "at", added, is_whole, file_id IN (FROM here)
    AS is_here, session_id IN (SELECT id FROM sessions WHERE is_undated) AS is_undated FROM edits
WHERE is_here OR (call_id, position) IN (SELECT (call_id, position) FROM holding)
ORDER BY occurred_at, call_id, position
"""
# A log does not say which response made a call, so it is the one nearest in time.
_CALLS = """
SELECT c.id AS callId, c.session_id AS sessionId, c.prompt_id AS promptId, s.agent,
    arg_min(r.model, (abs(epoch_ms(r.occurred_at - c.occurred_at)), r.model)) AS model,
    c.occurred_at AS editedAt, s.name AS session, p.title AS prompt
FROM tool_calls c JOIN sessions s ON s.id = c.session_id LEFT JOIN prompts p ON p.id = c.prompt_id
    LEFT JOIN responses r ON r.session_id = c.session_id
        AND r.occurred_at BETWEEN c.occurred_at - INTERVAL 1 HOUR
            AND c.occurred_at + INTERVAL 1 HOUR
WHERE c.id IN (SELECT unnest(string_split($ids, chr(10)))) GROUP BY ALL
"""
_NO_CALL = dict.fromkeys(
    ("callId", "sessionId", "promptId", "agent", "model", "editedAt", "session", "prompt")
)


def line_origins(graph: Graph, files: dict[str, list[Line]]) -> dict[str, list[Values]]:
    """A row for each line of each file. What is not known is null."""
    found = {path: origins(lines, _edits(graph, path, lines)) for path, lines in files.items()}
    ids = {origin.edit.call_id for each in found.values() for origin in each if origin}
    calls = {row["callId"]: row for row in graph.rows(_CALLS, ids="\n".join(ids))} if ids else {}
    return {
        path: [
            {"line": number, **line._asdict()}
            | (calls.get(origin.edit.call_id, _NO_CALL) if origin else _NO_CALL)
            | {"rule": origin and origin.rule, "confidence": origin and CONFIDENCE[origin.rule]}
            for number, (line, origin) in enumerate(zip(lines, found[path], strict=True), 1)
        ]
        for path, lines in files.items()
    }


def _edits(graph: Graph, path: str, lines: list[Line]) -> list[Written]:
    if not graph.snapshot.tables[Edit.table]:
        return []
    names = {path, *(line.commit.path for line in lines if line.commit)}
    hashes = " ".join(map(str, anchor_hashes(lines).values()))
    rows = graph.rows(_EDITS, names=[*map(File.id_of, names)], lines=hashes)
    for row in rows:
        row["added"] = frozenset(row["added"])
    return [Written(**row) for row in rows]


def lines_of(
    graph: Graph, root: Path, path: str, first: int | None, last: int | None
) -> list[Values]:
    """The whole file is matched, so that a line has the same origin however it is asked for."""
    lines = blame(root, path, revision_at(root, graph.as_of) if graph.is_past else None)
    if first and first > len(lines):
        raise UsageError(f"{path} has only {plural(len(lines), 'line')}.")
    return line_origins(graph, {path: lines})[path][(first or 1) - 1 : last]


def agent_share(lines: list[Values]) -> tuple[int, int]:
    """How many lines an agent wrote, and how many there are. Blank ones do not count."""
    filled = [line for line in lines if line["text"].strip()]
    return sum(line["callId"] is not None for line in filled), len(filled)


def why_unknown(graph: Graph) -> str:
    if graph.has(Edit):
        return "No logged edit matches. It may be by a person, a command, or a session with no log."
    if graph.has(Session):
        return "No edits were kept. Run `forge-assets transcripts add` again, without --minimal."
    return f"There are no transcripts. {ADD_TRANSCRIPTS}"


def report_blame(graph: Graph, root: Path, path: str, first: int | None, last: int | None) -> Blame:
    lines = lines_of(graph, root, path, first, last)
    by_agents, total = agent_share(lines)
    return Blame(
        path=path,
        rows=[_run(path, list(run)) for _, run in groupby(lines, _origin)],
        agent_lines=by_agents,
        lines=total,
        note=None if by_agents else why_unknown(graph) if lines else "The file is empty.",
    )


def _origin(line: Values) -> tuple[object, ...]:
    return line["commit"], line["number_then"] - line["line"], line["callId"], line["rule"]


def _run(path: str, lines: list[Values]) -> Values:
    commit = lines[0]["commit"]
    return {
        "startLine": lines[0]["line"],
        "endLine": lines[-1]["line"],
        "commitId": commit and Commit.id_of(commit.sha),
        **{key: lines[0][key] for key in (*_NO_CALL, "rule", "confidence")},
        "author": commit and commit.author,
        "committedAt": commit and commit.authored_at,
        "subject": commit and commit.subject,
        "pathThen": commit.path if commit else path,
        "startLineThen": lines[0]["number_then"],
        "text": [line["text"] for line in lines],
    }
