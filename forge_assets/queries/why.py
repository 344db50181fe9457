"""The story of a file, some lines or a commit: commits, prompts, slices, decisions and trouble."""

import posixpath
from collections import defaultdict
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from forge_assets.agents.origins import CONFIDENCE
from forge_assets.agents.tables import Edit
from forge_assets.code.ranges import find_commit
from forge_assets.code.tables import Commit, File
from forge_assets.delivery.tables import RESOLVED_BUG_STATUSES, Bug, Execution, Incident, Slice
from forge_assets.knowledge.names import resolve
from forge_assets.knowledge.rules import rules_for
from forge_assets.model.entries import Entry, StoryPrompt
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.results import WHY_PARTS, Why
from forge_assets.model.table import Table, key_of, type_of
from forge_assets.model.text import camel
from forge_assets.queries.blame import Traced, lines_of, why_unknown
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
drivers AS (
    SELECT src, rule, confidence FROM edges WHERE type = 'drove' AND dst IN (
        SELECT call_id FROM file_ops WHERE file_id = $file AND is_change
        UNION SELECT call_id FROM edits WHERE file_id = $file
    )
),
links AS (
    SELECT src, rule, confidence FROM drivers WHERE $every_edit OR src IN (SELECT src FROM made)
    UNION ALL
    SELECT src, rule, confidence FROM made
    WHERE dst NOT IN (SELECT dst FROM made WHERE src IN (SELECT src FROM drivers))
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
    graph: Graph, root: Path, place: Place, limit: int, traced: list[Traced] | None = None
) -> Why:
    """`traced` is the origin of each line of the file, if the caller has that already."""
    subject = subject_of(graph, root, place.path)
    file_id, commit_id = (subject, None) if type_of(subject) == "File" else (None, subject)
    path, first, last = place = place._replace(path=key_of(subject))
    lines: list[Traced] = []
    if first and file_id:
        traced = lines = traced[first - 1 : last] if traced else lines_of(graph, root, place)
    elif file_id and graph.has(Edit):
        with suppress(ForgeAssetsError):  # a file that is gone, or is not text, still has a story
            traced = lines_of(graph, root, place)
    commits = (
        _blamed(lines) if lines else graph.rows_as(Entry, _COMMITS, commit=commit_id, file=file_id)
    )
    ids, writers = [commit["id"] for commit in commits], _writers(traced or [])
    # A line that no edit holds may still be from a command, so its commit's prompts are shown.
    others = graph.rows_as(StoryPrompt, _PROMPTS, commits=ids, file=file_id, every_edit=not lines)
    story = Why(
        path=path,
        line=first,
        commits=commits,
        prompts=[*writers.values(), *(row for row in others if row["id"] not in writers)],
        slices=graph.rows_as(Entry, _SLICES, commits=ids) if graph.has(Slice) else [],
        decisions=rules_for(graph, path) if file_id else [],
        bugs=trouble(graph, Bug, subject),
        incidents=trouble(graph, Incident, subject),
        failed_slices=failed_slices(graph, subject),
        more={},
        note=_note(graph, lines) if lines else None,
        end_line=lines[-1].number if lines else None,
        code=[line.text for line in lines],
    )
    if commit_id and not story.prompts:
        hint = f"If it is a merge, see `forge-assets review {path[:7]}`."
        story.note = f"No prompt is linked to it. {hint}"
    if not (lines or any(getattr(story, part) for part in WHY_PARTS)):
        story.note = "Nothing is known about it. It may never have been committed."
    return _cut(graph, story, limit)


def _cut(graph: Graph, story: Why, limit: int) -> Why:
    """Keep so many of each part, and tell in full only the prompts that are kept."""
    for part in WHY_PARTS:
        if more := len(getattr(story, part)[limit:]):
            story.more[camel(part)] = more
            del getattr(story, part)[limit:]
    told = told_prompts(graph, (row["id"] for row in story.prompts))
    for place, row in enumerate(story.prompts):
        row = {"text": None, "context": None, **row}
        story.prompts[place] = {**row, **told[row["id"]]} if row["id"] in told else row
    return story


def trouble(graph: Graph, kind: Table, file_id: str) -> list[Entry]:
    """A file's bugs or incidents, the open ones first."""
    sql = _TROUBLE.format(table=kind.table)
    return graph.rows_as(Entry, sql, file=file_id, over=_OVER) if graph.has(kind) else []


def failed_slices(graph: Graph, file_id: str) -> list[Entry]:
    return graph.rows_as(Entry, _FAILURES, file=file_id) if graph.has(Execution) else []


def subject_of(graph: Graph, root: Path, path: str) -> str:
    """The id of a file or, if no file has that name, of a commit."""
    on_disk = len(path) < 1000 and (root / path).is_file()
    if on_disk or graph.rows("SELECT 1 FROM files WHERE id = $id", id=File.id_of(path)):
        return File.id_of(path)
    if sha := find_commit(root, posixpath.basename(path).removeprefix("Commit:")):
        if not graph.rows("SELECT 1 FROM commits WHERE sha = $sha", sha=sha):
            raise UsageError(f"{sha[:7]} is not in the history of this branch or the default one.")
        return Commit.id_of(sha)
    return resolve(graph, path, "File")


def _blamed(lines: list[Traced]) -> list[Entry]:
    commits = {line.commit.sha: line.commit for line in lines if line.commit}
    return [
        Entry(
            id=Commit.id_of(commit.sha),
            name=commit.sha[:7],
            title=commit.subject,
            at=commit.authored_at,
            author=commit.author,
            rule="git-blame",
            confidence=1.0,
        )
        for commit in sorted(commits.values(), key=attrgetter("authored_at"), reverse=True)
    ]


def _writers(lines: list[Traced]) -> dict[str, StoryPrompt]:
    """The prompts that `blame` credits with the lines, with the one that wrote most first."""
    written = defaultdict(list)
    for number, _, _, _, call, rule in lines:
        if call and rule:
            written[call.prompt_id or call.session_id].append((call, rule, number))
    rows = {}
    for key, own in sorted(written.items(), key=lambda pair: -len(pair[1])):
        best, rule, _ = max(own, key=lambda line: CONFIDENCE[line[1]])
        rows[key] = StoryPrompt(
            id=key,
            name=best.session,
            title="",
            at=best.at,
            rule=rule,
            confidence=CONFIDENCE[rule],
            callId=best.id,
            model=best.model,
            lines=[number for _, _, number in own],
        )
    return rows


def _note(graph: Graph, lines: list[Traced]) -> str | None:
    notes = [] if any(line.call for line in lines) else [why_unknown(graph)]
    if not any(line.commit for line in lines):
        notes.insert(0, f"{'Those lines are' if lines[1:] else 'That line is'} not committed yet.")
    return " ".join(notes) or None
