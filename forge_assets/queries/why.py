"""The story of a file or a line: commits, prompts, slices, decisions and trouble."""

from collections.abc import Callable

from forge_assets.code.tables import File
from forge_assets.delivery.tables import RESOLVED_BUG_STATUSES
from forge_assets.knowledge.names import resolve
from forge_assets.model.errors import UsageError
from forge_assets.model.results import Values, Why
from forge_assets.model.table import key_of
from forge_assets.model.text import camel
from forge_assets.store.git import GitError, git
from forge_assets.store.reader import Graph
from forge_assets.store.workspace import Workspace

_COMMITS = """
SELECT c.id, c.name, c.title, c.occurred_at AS "at", c.author,
    $rule AS rule, 1.0::DOUBLE AS confidence
FROM commits c WHERE c.sha = $sha
    OR ($sha IS NULL AND c.id IN (SELECT src FROM edges WHERE dst = $file AND rule = 'git'))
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


def why(
    graph: Graph,
    workspace: Workspace,
    path: str,
    line: int | None,
    limit: int,
    rules_for: Callable[[Graph, str], list[Values]],
) -> Why:
    on_disk = len(path) < 1000 and (workspace.root / path).is_file()
    exact = graph.rows("SELECT 1 FROM files WHERE id = $id", id=File.id_of(path))
    file_id = File.id_of(path) if exact or on_disk else resolve(graph, path, "File")
    path = key_of(file_id)
    sha, note = _blame(graph, workspace, path, line) if line else (None, None)
    commits = graph.rows(_COMMITS, sha=sha, file=file_id, rule="git-blame" if sha else "git")
    ids = [commit["id"] for commit in commits]
    parts = {
        "commits": commits,
        "prompts": graph.rows(
            _PROMPTS, commits=ids, file=file_id, every_edit=not (sha and commits)
        ),
        "slices": graph.rows(_SLICES, commits=ids),
        "decisions": rules_for(graph, path),
        "bugs": graph.rows(_TROUBLE.format(table="bugs"), file=file_id, over=_OVER),
        "incidents": graph.rows(_TROUBLE.format(table="incidents"), file=file_id, over=_OVER),
        "failed_slices": graph.rows(_FAILURES, file=file_id),
    }
    more = {camel(name): len(rows) - limit for name, rows in parts.items() if len(rows) > limit}
    if not any(parts.values()):
        note = note or "Nothing is known about it. It may never have been committed."
    shown = {name: rows[:limit] for name, rows in parts.items()}
    return Why(path=path, line=line, more=more, note=note, **shown)


def _blame(graph: Graph, workspace: Workspace, path: str, line: int) -> tuple[str, str | None]:
    try:
        before = ("rev-list", "-1", f"--before={graph.as_of.isoformat()}", "HEAD")
        revision = git(workspace.root, *before).split() if graph.is_past else []
        options = ("--porcelain", "-w", "--no-textconv", f"-L{line},{line}")
        sha = git(workspace.root, "blame", *options, *revision, "--", path).partition(" ")[0]
    except GitError as error:
        raise UsageError(f"Git cannot blame line {line} of {path}: {error}.") from None
    return sha, None if sha.strip("0") else "That line is not committed yet."
