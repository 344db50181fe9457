"""The story of a file, some lines or a commit: commits, prompts, slices, decisions and trouble."""

import posixpath
from collections import defaultdict
from collections.abc import Callable
from operator import attrgetter, itemgetter
from pathlib import Path

from forge_assets.code.ranges import find_commit
from forge_assets.code.tables import Commit, File
from forge_assets.delivery.tables import RESOLVED_BUG_STATUSES
from forge_assets.knowledge.names import resolve
from forge_assets.model.errors import UsageError
from forge_assets.model.results import Values, Why
from forge_assets.model.table import key_of, type_of
from forge_assets.model.text import camel
from forge_assets.queries.blame import lines_of, why_unknown
from forge_assets.queries.paths import Place
from forge_assets.queries.prompts import told_prompts
from forge_assets.store.reader import Graph

_COMMITS = """
SELECT c.id, c.name, c.title, c.occurred_at AS "at", c.author, 'git' AS rule,
    1.0::DOUBLE AS confidence
FROM commits c
WHERE c.id = $commit OR c.id IN (SELECT src FROM edges WHERE dst = $file AND rule = 'git')
ORDER BY c.occurred_at DESC, c.id
"""
# A prompt counts if it drove an edit to this file or, failing any such, made one of the commits.
_PROMPTS = """
WITH made AS (FROM edges WHERE type = 'produced' AND dst IN (SELECT unnest($commits))),
edits AS (
    SELECT d.src, d.rule, d.confidence, o.occurred_at FROM file_ops o
    JOIN edges d ON d.dst = o.call_id AND d.type = 'drove'
    WHERE o.file_id = $file AND o.op <> 'read' AND o.succeeded
),
links AS (
    SELECT src, rule, confidence FROM edits WHERE $every_edit OR src IN (SELECT src FROM made)
    UNION ALL
    SELECT src, rule, confidence FROM made
    WHERE dst NOT IN (SELECT dst FROM made WHERE src IN (SELECT src FROM edits))
        AND (starts_with(src, 'Prompt:') OR rule = 'open-session')
)
SELECT n.id, n.name, n.title, n.occurred_at AS "at", arg_max(rule, (confidence, rule)) AS rule,
    max(confidence) AS confidence
FROM links JOIN (
    SELECT id, name, title, occurred_at FROM prompts
    UNION ALL SELECT id, name, title, occurred_at FROM sessions
) n ON n.id = links.src GROUP BY ALL ORDER BY "at" DESC, n.id
"""
_SLICES = """
SELECT s.id, s.name, s.title, max(e.occurred_at) AS "at", p.id AS phaseId, p.title AS plan,
    arg_max(e.rule, (e.confidence, e.rule)) AS rule, max(e.confidence) AS confidence
FROM edges e JOIN slices s ON s.id = e.src JOIN phases p ON p.id = s.phase_id
WHERE e.type = 'produced' AND e.dst IN (SELECT unnest($commits))
GROUP BY ALL ORDER BY "at" DESC, s.id
"""
NOT_OPEN = (*RESOLVED_BUG_STATUSES, "unknown")
_OVER = [*NOT_OPEN, "resolved"]
_TROUBLE = """
SELECT n.id, n.name, n.title, n.occurred_at AS "at", n.status, e.rule, e.confidence
FROM edges e JOIN {table} n ON n.id = e.src WHERE e.dst = $file
ORDER BY list_contains($over, n.status), "at" DESC, n.id
"""
_FAILURES = """
SELECT s.id, s.name, s.title, max(x.occurred_at) AS "at", e.rule, e.confidence
FROM executions x JOIN slices s ON s.id = x.slice_id JOIN edges e ON e.src = s.id AND e.dst = $file
WHERE x.status = 'failed' AND list_contains(x.file_ids, $file) GROUP BY ALL ORDER BY "at" DESC, s.id
"""
_UNTOLD = {"text": None, "context": None}


def why(
    graph: Graph,
    root: Path,
    place: Place,
    limit: int,
    rules_for: Callable[[Graph, str], list[Values]],
    blamed: list[Values] | None = None,
) -> Why:
    """`blamed` is the origin of each line of the file, if the caller has that already."""
    path, first, last = place
    subject = _subject(graph, root, path)
    file_id, commit_id = (subject, None) if type_of(subject) == "File" else (None, subject)
    path = key_of(subject)
    lines = []
    if first and file_id:
        lines = blamed[first - 1 : last] if blamed else lines_of(graph, root, path, first, last)
    commits = _blamed(lines) if lines else graph.rows(_COMMITS, commit=commit_id, file=file_id)
    ids, writers = [commit["id"] for commit in commits], _writers(lines)
    # A line that no edit holds may still be from a command, so its commit's prompts are shown.
    others = graph.rows(_PROMPTS, commits=ids, file=file_id, every_edit=not lines)
    parts = {
        "commits": commits,
        "prompts": [*writers.values(), *(row for row in others if row["id"] not in writers)],
        "slices": graph.rows(_SLICES, commits=ids),
        "decisions": rules_for(graph, path) if file_id else [],
        "bugs": graph.rows(_TROUBLE.format(table="bugs"), file=file_id, over=_OVER),
        "incidents": graph.rows(_TROUBLE.format(table="incidents"), file=file_id, over=_OVER),
        "failed_slices": graph.rows(_FAILURES, file=file_id),
    }
    more = {camel(name): len(rows) - limit for name, rows in parts.items() if len(rows) > limit}
    shown = {name: rows[:limit] for name, rows in parts.items()}
    told = told_prompts(graph, (row["id"] for row in shown["prompts"]))
    shown["prompts"] = [_UNTOLD | row | told.get(row["id"], {}) for row in shown["prompts"]]
    note = _note(graph, lines) if lines else None
    if commit_id and not parts["prompts"]:
        note = f"No prompt is linked to it. If it is a merge, see `forge-assets review {path[:7]}`."
    if not (lines or any(parts.values())):
        note = "Nothing is known about it. It may never have been committed."
    code = [line["text"] for line in lines]
    end_line = lines[-1]["line"] if lines else None
    return Why(path=path, line=first, end_line=end_line, code=code, more=more, note=note, **shown)


def _subject(graph: Graph, root: Path, path: str) -> str:
    """The id of a file or, if no file has that name, of a commit."""
    on_disk = len(path) < 1000 and (root / path).is_file()
    if on_disk or graph.rows("SELECT 1 FROM files WHERE id = $id", id=File.id_of(path)):
        return File.id_of(path)
    if sha := find_commit(root, posixpath.basename(path).removeprefix("Commit:")):
        if not graph.rows("SELECT 1 FROM commits WHERE sha = $sha", sha=sha):
            raise UsageError(f"{sha[:7]} is not in the history of this branch or the default one.")
        return Commit.id_of(sha)
    return resolve(graph, path, "File")


def _blamed(lines: list[Values]) -> list[Values]:
    commits = {line["commit"].sha: line["commit"] for line in lines if line["commit"]}
    return [
        {"id": Commit.id_of(c.sha), "name": c.sha[:7], "title": c.subject, "at": c.authored_at}
        | {"author": c.author, "rule": "git-blame", "confidence": 1.0}
        for c in sorted(commits.values(), key=attrgetter("authored_at"), reverse=True)
    ]


def _writers(lines: list[Values]) -> dict[str, Values]:
    """The prompts that wrote the lines, with the one that wrote most first."""
    written: dict[str, list[Values]] = defaultdict(list)
    for line in (line for line in lines if line["callId"]):
        written[line["promptId"] or line["sessionId"]].append(line)
    rows = {}
    for key, own in sorted(written.items(), key=lambda pair: -len(pair[1])):
        best = max(own, key=itemgetter("confidence"))
        about = {"id": key, "name": best["session"], "title": "", "at": best["editedAt"]}
        known_by = {name: best[name] for name in ("rule", "confidence", "callId", "model")}
        rows[key] = about | known_by | {"lines": [line["line"] for line in own]}
    return rows


def _note(graph: Graph, lines: list[Values]) -> str | None:
    notes = [] if any(line["callId"] for line in lines) else [why_unknown(graph)]
    if not any(line["commit"] for line in lines):
        notes.insert(0, f"{'Those lines are' if lines[1:] else 'That line is'} not committed yet.")
    return " ".join(notes) or None
