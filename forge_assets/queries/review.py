"""What the diff of a range cannot tell: who asked for what, its cost, and how it was checked."""

from collections import Counter, defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta
from pathlib import Path

from forge_assets.agents.tables import Edit
from forge_assets.code.blame import blame
from forge_assets.code.diffs import FileDiff, range_diffs
from forge_assets.code.git_log import git_time
from forge_assets.code.ranges import Range
from forge_assets.code.tables import Commit
from forge_assets.detectors import findings_in
from forge_assets.detectors.base import FINDINGS_SPAN
from forge_assets.model.entries import MetFinding, ReviewCommit, ReviewPrompt, ToldPrompt
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.paths import composed
from forge_assets.model.results import Review, Values
from forge_assets.model.table import grouped
from forge_assets.model.text import plural
from forge_assets.model.times import Window
from forge_assets.queries.blame import Call, Traced, line_origins, why_unknown
from forge_assets.queries.charges import ALL_TIME, spending
from forge_assets.queries.prompts import told_prompts
from forge_assets.queries.pull_requests import named_range, pull_request_titles
from forge_assets.queries.review_checks import Changed, Checks
from forge_assets.queries.review_concerns import concerns
from forge_assets.queries.review_rules import bearing_rules
from forge_assets.store.git import git
from forge_assets.store.reader import Graph
from forge_assets.store.workspace import Workspace
from forge_assets.text.masking import mask_name, preview

MAX_FILES = 1000
FEW_LINES, LONG_BEFORE = 10, timedelta(days=2)
_NO_EDITS = (
    "A session worked on it, but no logged edit matches, as when a subagent's log is missing."
)
_LANDINGS = """
SELECT pull_request AS number, max(occurred_at) AS "at", count(*) AS commits,
    count(*) FILTER (commit_id IN (SELECT unnest($commits))) AS inside
FROM landings WHERE NOT is_merge GROUP BY pull_request, landed_by HAVING inside > 0 ORDER BY "at"
"""
_LINKED = """
SELECT id, bool_or(commit_id IN (SELECT unnest($commits))) AS is_inside
FROM (SELECT unnest(prompt_ids) AS id, commit_id FROM commit_links) GROUP BY id
"""
# A prompt may go on to edit the same files for other work, after the last commit.
_CHANGED = """
SELECT prompt_id, e.file_id[6:] AS path, c.session_id, c.occurred_at AS "at", added, removed
FROM (
    SELECT call_id, file_id, added, removed FROM edits
    UNION ALL SELECT call_id, file_id, [], [] FROM file_ops ANTI JOIN edits USING (call_id, file_id)
    WHERE is_change
) e JOIN tool_calls c ON c.id = call_id JOIN sessions s ON s.id = c.session_id
WHERE c.session_id IN (SELECT session_id FROM tool_calls WHERE list_contains($prompts, prompt_id))
    AND (is_undated OR c.occurred_at <= $end)
ORDER BY "at", path
"""
_COSTS = """
SELECT prompt_id, sum(cost_usd) AS cost FROM responses
WHERE prompt_id IN (SELECT unnest($prompts)) AND cost_usd NOT NULL GROUP BY ALL
"""
# A session may have met a problem in other work, so only calls count, unless it is that session's.
# What people ask for again and again is no problem of this work.
_MET = """
SELECT finding FROM occurrences WHERE detector <> 'repeated-request' GROUP BY finding
HAVING bool_or(event_id IN (SELECT id FROM tool_calls WHERE prompt_id IN (SELECT unnest($prompts))))
    OR (count(DISTINCT node_id) = 1 AND min(node_id) IN (SELECT unnest($sessions))
        AND min(detector) <> 'repeated-correction')
"""


def review(
    graph: Graph, workspace: Workspace, typed: str | None, hidden: Collection[str]
) -> Review:
    if workspace.git_problem:
        raise ForgeAssetsError(f"A review needs git: {workspace.git_problem}.")
    span, number = named_range(graph, workspace.root, typed)
    key = (review, span, number, *sorted(hidden), repr(graph.settings))
    return deepcopy(graph.keep(key, lambda: _review(graph, workspace.root, span, number, hidden)))


def _review(
    graph: Graph, root: Path, span: Range, number: int | None, hidden: Collection[str]
) -> Review:
    commits, diffs = _commits(root, span), range_diffs(root, *span)
    lines = _added_lines(graph, root, span, diffs)
    filled = [(line.call, path) for path in lines for line in lines[path] if line.text.strip()]
    calls = [call for call, _ in filled if call]
    written = Counter((call.prompt_id, path) for call, path in filled if call and call.prompt_id)
    commit_ids = [commit["id"] for commit in commits]
    links = graph.rows(_LINKED, commits=commit_ids)
    # A prompt that made only other commits wrote lines which this work has moved or copied.
    moved = {link["id"] for link in links if not link["is_inside"]}
    linked = {link["id"] for link in links}
    moved |= _strays(calls, commits) - linked
    ids = (linked | {key for key, _ in written}) - moved
    end = git_time(git(root, "log", "-1", "--format=%ct", span.tip).strip()) + timedelta(seconds=1)
    changes = graph.rows_as(Changed, _CHANGED, prompts=[*ids], end=end)
    changes = [edit for edit in changes if edit.path in lines]
    edits = [edit for edit in changes if edit.prompt_id in ids]
    costs = {row["prompt_id"]: row["cost"] for row in graph.rows(_COSTS, prompts=[*ids])}
    prompts = _prompts(told_prompts(graph, ids), edits, written, costs)
    by_agents = sum(call.prompt_id not in moved for call in calls)
    landings = graph.rows(_LANDINGS, commits=commit_ids)
    has_landed = landings and sum(row["inside"] for row in landings) == len(commits)
    landed = landings[-1]["at"] if has_landed else ALL_TIME.end
    if len(landings) == 1 and landings[0]["commits"] == len(commits) and has_landed:
        number = number or landings[0]["number"]
    checks = Checks(graph, changes, [*ids], landed)
    spent = _spent_on(graph, number) if number else None
    ends = f"{span.base[:7]}..{span.tip[:7]}"
    return Review(
        range=ends,
        title=_title(graph, ends, number, landings),
        commits=commits,
        prompts=prompts,
        cost_usd=round(sum(costs.values()), 4) if costs else None,
        pull_request=number,
        pull_request_usd=spent,
        agent_lines=by_agents if graph.has(Edit) else None,
        lines_added=len(filled),
        passed=checks.passed(),
        unchecked=checks.unchecked(),
        failing=checks.failing(),
        concerns=concerns(graph, checks, diffs),
        skipped=checks.skipped(),
        rules=bearing_rules(graph, diffs, {prompt["agent"] for prompt in prompts}, landed),
        findings=_findings(graph, prompts, edits, hidden),
        note=_note(graph, commits, prompts, spent),
    )


def _strays(calls: list[Call], commits: list[ReviewCommit]) -> set[str | None]:
    """The prompts of sessions that match only a few lines, all written well before this work."""
    by_session = grouped((c for c in calls if c.prompt_id and commits), lambda c: c.session_id)
    return {
        call.prompt_id
        for own in by_session.values()
        if len(own) < FEW_LINES and max(c.at for c in own) < commits[0]["at"] - LONG_BEFORE
        for call in own
    }


def _title(graph: Graph, ends: str, number: int | None, landings: list[Values]) -> str:
    if number:
        return f"#{number} {pull_request_titles(graph).get(f'#{number}', '')}".strip()
    held = {row["number"] for row in landings if row["inside"] == row["commits"]} - {None}
    return f"{ends}, with {plural(len(held), 'pull request')}" if held else ends


def _commits(root: Path, span: Range) -> list[ReviewCommit]:
    listing = ("log", "-z", "--reverse", "--no-merges", "--format=%H%n%at%n%aN%n%s")
    entries = git(root, *listing, span.tip, f"^{span.base}", "--", ".").split("\0")[:-1]
    return [
        ReviewCommit(
            id=Commit.id_of(sha),
            name=sha[:7],
            title=preview(subject, 500),
            at=git_time(seconds),
            author=preview(author, 200),
        )
        for sha, seconds, author, subject in (entry.split("\n", 3) for entry in entries)
    ]


def _added_lines(
    graph: Graph, root: Path, span: Range, diffs: list[FileDiff]
) -> dict[str, list[Traced]]:
    """The origin of each line that the range adds, for each text file that it changes."""
    if len(diffs) > MAX_FILES:
        raise UsageError(f"The range changes {len(diffs):,} files. The limit is {MAX_FILES:,}.")
    added = {diff.path: set(diff.added_numbers()) for diff in diffs}
    with ThreadPoolExecutor(4) as pool:  # git does the work
        blamed = pool.map(
            lambda path: blame(root, path, span.tip, span.base) if added[path] else [], added
        )
        files = dict(zip(added, blamed, strict=True))
    return {
        composed(mask_name(path)): [line for line in lines if line.number in added[path]]
        for path, lines in line_origins(graph, files).items()
    }


def _prompts(
    told: dict[str, ToldPrompt],
    edits: list[Changed],
    written: Counter[tuple[str, str]],
    costs: dict[str, float],
) -> list[ReviewPrompt]:
    files: dict[str, dict[str, int]] = defaultdict(dict)
    for prompt_id, path in [*((edit.prompt_id, edit.path) for edit in edits), *written]:
        files[prompt_id][path] = written[prompt_id, path]
    return [
        {
            **prompt,
            "files": [*files[key]],
            "lines": sum(files[key].values()),
            "costUsd": costs.get(key) and round(costs[key], 4),
        }
        for key, prompt in told.items()
    ]


def _spent_on(graph: Graph, number: int) -> float | None:
    ever = Window(ALL_TIME.start, graph.as_of)
    spent = graph.keep(_spent_on, lambda: spending(graph, ever, in_parts=True))
    own = spent.where(lambda charge: charge.pull_request == number)
    return own.cost_usd if own.charges else None


def _findings(
    graph: Graph, prompts: list[ReviewPrompt], edits: list[Changed], hidden: Collection[str]
) -> list[MetFinding]:
    """Those that had not stopped when the work ended, and that its sessions met."""
    sessions = [prompt["sessionId"] for prompt in prompts]
    found = graph.rows(_MET, prompts=[prompt["id"] for prompt in prompts], sessions=sessions)
    if not (edits and (met := {row["finding"] for row in found})):
        return []
    end = min(edits[-1].at + timedelta(days=1), graph.as_of)
    window = Window(min(edits[0].at, end - FINDINGS_SPAN), end)
    day = str(end.astimezone(graph.settings.zone).date())
    return [
        MetFinding(
            id=f.id,
            title=f.title,
            severity=f.severity,
            suggestedAction=f.suggested_action,
            date=day,
        )
        for f in findings_in(graph, window, hidden)
        if f.state != "stopped"
        and not f.is_among(hidden)
        and (f.is_among(met) or not met.isdisjoint(f.evidence.get("partIds", ())))
    ]


def _note(
    graph: Graph, commits: list[ReviewCommit], prompts: list[ReviewPrompt], spent: float | None
) -> str | None:
    if not commits:
        return "That range has no commits. Commit your work, or give a range such as HEAD~3..HEAD."
    if not graph.rows("SELECT 1 FROM commits WHERE id = $id", id=commits[-1]["id"]):
        return "Only the requests that added lines are known. Check the branch out to see them all."
    if not prompts and spent and graph.has(Edit):
        return _NO_EDITS
    if not prompts:
        return why_unknown(graph)
    if unpriced := sum(prompt["costUsd"] is None for prompt in prompts):
        return f"The cost leaves out {unpriced} of the prompts, which have no price."
    return None
