"""What the diff of a range cannot tell: who asked for what, its cost, and what was not checked."""

from collections import Counter, defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

from forge_assets.agents.tables import Edit
from forge_assets.code.blame import blame
from forge_assets.code.diffs import range_diffs
from forge_assets.code.git_log import git_time
from forge_assets.code.ranges import Range, commit_range, range_of
from forge_assets.code.tables import Commit
from forge_assets.detectors import findings_in
from forge_assets.detectors.base import FINDINGS_SPAN
from forge_assets.knowledge.rules import is_read_by, rules_for
from forge_assets.model.entries import MetFinding, ReviewCommit, ReviewPrompt, ToldPrompt
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.paths import composed
from forge_assets.model.results import Review
from forge_assets.model.times import Window
from forge_assets.queries.blame import Call, Traced, line_origins, why_unknown
from forge_assets.queries.charges import ALL_TIME, spending
from forge_assets.queries.prompts import told_prompts
from forge_assets.queries.pull_requests import rebased_commits
from forge_assets.queries.review_checks import Changed, Checks
from forge_assets.store.git import git
from forge_assets.store.reader import Graph
from forge_assets.store.workspace import Workspace
from forge_assets.text.masking import mask_name, preview

MAX_FILES = 1000
FEW_LINES, LONG_BEFORE = 10, timedelta(days=2)
_LANDED = "SELECT landed_by FROM landings WHERE pull_request = $number ORDER BY occurred_at DESC"
_LANDED_WITH = """
SELECT pull_request FROM landings WHERE pull_request NOT NULL AND NOT is_merge
GROUP BY ALL HAVING list(commit_id ORDER BY commit_id) = $commits
"""
_LINKED = """
SELECT id, bool_or(commit_id IN (SELECT unnest($commits))) AS is_inside
FROM (SELECT unnest(prompt_ids) AS id, commit_id FROM commit_links) GROUP BY id
"""
_CHANGED = """
SELECT prompt_id, e.file_id[6:] AS path, c.session_id, min(c.occurred_at) AS first,
    max(c.occurred_at) AS last
FROM (
    SELECT call_id, file_id FROM edits
    UNION SELECT call_id, file_id FROM file_ops WHERE is_change
) e JOIN tool_calls c ON c.id = call_id
WHERE prompt_id IN (SELECT unnest($prompts)) GROUP BY ALL ORDER BY first, path
"""
_COSTS = """
SELECT prompt_id, sum(cost_usd) AS cost FROM responses
WHERE prompt_id IN (SELECT unnest($prompts)) AND cost_usd NOT NULL GROUP BY ALL
"""
# A session may have met a problem in other work, so only calls count, unless it is that session's.
_MET = """
SELECT finding FROM occurrences GROUP BY finding
HAVING bool_or(event_id IN (SELECT id FROM tool_calls WHERE prompt_id IN (SELECT unnest($prompts))))
    OR (count(DISTINCT node_id) = 1 AND min(node_id) IN (SELECT unnest($sessions)))
"""


def review(
    graph: Graph, workspace: Workspace, typed: str | None, hidden: Collection[str]
) -> Review:
    if workspace.git_problem:
        raise ForgeAssetsError(f"A review needs git: {workspace.git_problem}.")
    root = workspace.root
    span = _span(graph, root, typed)
    commits = _commits(root, span)
    lines = _added_lines(graph, root, span)
    filled = [(line.call, path) for path in lines for line in lines[path] if line.text.strip()]
    calls = [call for call, _ in filled if call]
    written = Counter((call.prompt_id, path) for call, path in filled if call and call.prompt_id)
    links = graph.rows(_LINKED, commits=[commit["id"] for commit in commits])
    # A prompt that made only other commits wrote lines which this work has moved or copied.
    moved = {link["id"] for link in links if not link["is_inside"]}
    linked = {link["id"] for link in links}
    moved |= _strays(calls, commits) - linked
    ids = (linked | {key for key, _ in written}) - moved
    edits = [row for row in graph.rows_as(Changed, _CHANGED, prompts=[*ids]) if row.path in lines]
    costs = {row["prompt_id"]: row["cost"] for row in graph.rows(_COSTS, prompts=[*ids])}
    prompts = _prompts(told_prompts(graph, ids), edits, written, costs)
    by_agents = sum(call.prompt_id not in moved for call in calls)
    number = _pull_request(graph, commits)
    checks = Checks(graph, edits, [*ids])
    rules = {rule["id"]: rule for path in lines for rule in rules_for(graph, path)}
    agent = prompts[0]["agent"] if prompts else ""
    return Review(
        range=f"{span.base[:7]}..{span.tip[:7]}",
        commits=commits,
        prompts=prompts,
        cost_usd=round(sum(costs.values()), 4) if costs else None,
        pull_request=number,
        pull_request_usd=number and _spent_on(graph, number),
        agent_lines=by_agents if graph.has(Edit) else None,
        lines_added=len(filled),
        unchecked=checks.unchecked(),
        failing=checks.failing(),
        skipped=checks.skipped(),
        rules=sorted(rules.values(), key=lambda rule: not is_read_by(rule["source"], agent)),
        findings=_findings(graph, prompts, edits, hidden),
        note=_note(graph, commits, prompts),
    )


def _strays(calls: list[Call], commits: list[ReviewCommit]) -> set[str | None]:
    """The prompts of sessions that match only a few lines, all written well before this work."""
    by_session = defaultdict(list)
    for call in (call for call in calls if call.prompt_id and commits):
        by_session[call.session_id].append(call)
    return {
        call.prompt_id
        for own in by_session.values()
        if len(own) < FEW_LINES and max(c.at for c in own) < commits[0]["at"] - LONG_BEFORE
        for call in own
    }


def _span(graph: Graph, root: Path, typed: str | None) -> Range:
    """`#12` is what landed with that pull request."""
    if not (typed and typed[0] in "#!" and typed[1:].isdecimal() and len(typed) < 11):
        return commit_range(root, typed)
    for row in graph.rows(_LANDED, number=int(typed[1:])):
        return commit_range(root, row["landed_by"].removeprefix("Commit:"))
    if shas := rebased_commits(graph, int(typed[1:])):
        return range_of(root, shas)
    raise UsageError(f"No commit on the default branch merges {typed}. Give its branch.")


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


def _added_lines(graph: Graph, root: Path, span: Range) -> dict[str, list[Traced]]:
    """The origin of each line that the range adds, for each text file that it changes."""
    diffs = range_diffs(root, *span)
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


def _pull_request(graph: Graph, commits: list[ReviewCommit]) -> int | None:
    """The one that landed these commits and no others."""
    found = graph.rows(_LANDED_WITH, commits=sorted(commit["id"] for commit in commits))
    return int(found[0]["pull_request"]) if found else None


def _spent_on(graph: Graph, number: int) -> float | None:
    spent = spending(graph, Window(ALL_TIME.start, graph.as_of), in_parts=True)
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
    end = min(max(edit.last for edit in edits) + timedelta(days=1), graph.as_of)
    window = Window(min(edits[0].first, end - FINDINGS_SPAN), end)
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


def _note(graph: Graph, commits: list[ReviewCommit], prompts: list[ReviewPrompt]) -> str | None:
    if not commits:
        return "That range has no commits. Commit your work, or give a range such as HEAD~3..HEAD."
    if not graph.rows("SELECT 1 FROM commits WHERE id = $id", id=commits[-1]["id"]):
        return "Only the requests that added lines are known. Check the branch out to see them all."
    if not prompts:
        return why_unknown(graph)
    if unpriced := sum(prompt["costUsd"] is None for prompt in prompts):
        return f"The cost leaves out {unpriced} of the prompts, which have no price."
    return None
