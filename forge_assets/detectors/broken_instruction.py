"""A rule that agents break: they commit without its check, or run what it forbids."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from forge_assets.agents.compliance import does_check, runs
from forge_assets.agents.tables import Command, FileOp, ToolCall
from forge_assets.detectors import course
from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, Hit, Reach
from forge_assets.detectors.evidence import subject
from forge_assets.knowledge.rules import is_code, is_read_by, required_checks
from forge_assets.knowledge.tables import Directive
from forge_assets.model.paths import covers
from forge_assets.model.results import Finding, Values
from forge_assets.model.text import one_line, plural
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

NAME = "broken-instruction"
_HOOKS = r"^\.(?:husky|githooks|pre-commit|claude/(?:settings|hooks))|lefthook"
_BANS = """
SELECT k.id, k.source, d.line, k.body, k.occurred_at AS since, d.subject
FROM directives d JOIN knowledge k ON k.id = node_id
WHERE k.status = 'accepted' AND stance = 'forbids' AND d.kind = 'command' AND condition IS NULL
    AND list_contains(scope, '**')
ORDER BY since, k.source, d.line
"""
_WORK = """
SELECT c.session_id, s.agent, c.occurred_at AS "at", c.id, coalesce(m.command, c.input) AS text,
    o.file_id[6:] AS path,
    m.has_run AS ran,
    list_contains(programs, 'git commit') AND c.is_error IS NOT true AS commits
FROM tool_calls c JOIN sessions s ON s.id = c.session_id LEFT JOIN commands m ON m.call_id = c.id
    LEFT JOIN file_ops o ON o.call_id = c.id
WHERE s.in_project AND s.has_evidence
    AND (o.op IS NULL OR (o.op <> 'read' AND o.succeeded))
ORDER BY c.session_id, c.occurred_at, c.id
"""


class _Commit(NamedTuple):
    """A call that committed, with what its session did from its first edit since the last one."""

    hit: Hit
    paths: set[str]
    calls: list[Values]


@detector(NAME, Directive, Command, ToolCall, FileOp, *course.READS)
def detect(graph: Graph, window: Window) -> Iterator[Finding]:
    if not (graph.has(Directive) and graph.has(Command)):
        return
    checks, bans = required_checks(graph), graph.rows(_BANS)
    work = [
        call
        for call in (graph.rows_of_all_time(_WORK) if checks or bans else ())
        if call["at"] <= window.end
    ]
    commits, reported = sorted(_commits(work), key=lambda commit: commit.hit.at), set[str]()
    skipped = [pair for check in checks if (pair := _skipped(graph, window, check, commits))]
    # Commits that lack one check often lack them all. That is one habit, so one finding.
    for finding, calls in sorted(skipped, key=lambda pair: -len(pair[1])):
        if 2 * len(calls & reported) <= len(calls):
            reported |= calls
            yield finding
    for ban in {ban["subject"]: ban for ban in reversed(bans)}.values():
        yield from _ran(graph, window, ban, work)


def _commits(work: list[Values]) -> Iterator[_Commit]:
    for session_id, calls in groupby(work, itemgetter("session_id")):
        paths, since_edit = set[str](), list[Values]()
        for call in calls:
            if call["path"] and is_code(call["path"]):
                paths.add(call["path"])
            elif paths:
                since_edit.append(call)
            if call["commits"] and paths:
                yield _Commit(Hit(session_id, call["at"], call["id"]), paths, since_edit)
                paths, since_edit = set(), []


def _skipped(
    graph: Graph, window: Window, check: Values, commits: list[_Commit]
) -> tuple[Finding, set[str]] | None:
    def is_done(call: Values) -> bool:
        return does_check(check, call["text"] if call["ran"] else None, call["text"])

    bound = [
        commit
        for commit in commits
        if commit.hit.at >= (check["since"] or commit.hit.at)
        and is_read_by(check["source"], commit.calls[-1]["agent"])
        and any(covers(entry, path) for entry in check["scope"] for path in commit.paths)
    ]
    reach = Reach(graph, window, [c.hit for c in bound if not any(map(is_done, c.calls))])
    total, limits = sum(c.hit.at >= window.start for c in bound), graph.settings.detectors
    rate = len(reach.hits) / max(total, 1)
    if len(reach.session_ids) < limits.broken_min_sessions or rate < limits.broken_min_rate:
        return None
    title = (
        f"Agents made {len(reach.hits)} of {plural(total, 'commit')} ({rate:.0%}) "
        f'without "{check["subject"]}", which {_place(check)} requires'
    )
    action = (
        f'Run "{check["subject"]}" from a pre-commit hook or the agent\'s own hooks, since the '
        "rule alone does not work. If it is too slow for each commit, change the rule."
    )
    finding = _finding(reach, check, title, action, rate)
    chances = [commit.hit for commit in bound]
    done = reach.completed(finding, chances, Clues([check["subject"]], _HOOKS), cost_usd=0)
    return done, {hit.call_id for hit in reach.hits}


def _ran(graph: Graph, window: Window, ban: Values, work: list[Values]) -> Iterator[Finding]:
    program = ban["subject"].split()[0]
    later = [call for call in work if call["ran"] and call["at"] >= (ban["since"] or call["at"])]
    later = [call for call in later if is_read_by(ban["source"], call["agent"])]
    later.sort(key=itemgetter("at"))
    chances = [Hit(call["session_id"], call["at"], call["id"]) for call in later]
    hits = [
        hit
        for hit, call in zip(chances, later, strict=True)
        if program in call["text"] and runs(call["text"], ban["subject"])
    ]
    reach = Reach(graph, window, hits)
    if len(reach.session_ids) >= graph.settings.detectors.broken_min_sessions:
        total = len({hit.session_id for hit in chances if hit.at >= window.start})
        rate = len(reach.session_ids) / total
        title = (
            f'Agents ran "{ban["subject"]}" in {len(reach.session_ids)} of '
            f"{plural(total, 'session')} ({rate:.0%}), which {_place(ban)} forbids"
        )
        action = "Deny it in the agent's permission settings, since the rule alone does not work."
        finding = _finding(reach, ban, title, action, rate)
        yield reach.completed(finding, chances, Clues([ban["subject"]], _HOOKS), cost_usd=0)


def _place(rule: Values) -> str:
    return f"{rule['source']}:{rule['line']}"


def _finding(reach: Reach, rule: Values, title: str, action: str, rate: float) -> Finding:
    words = one_line(rule["body"], 160)
    since = f" since {rule['since']:%Y-%m-%d}" if rule["since"] else ""
    return reach.finding(
        NAME,
        subject(rule["subject"]),
        title,
        title,
        detail=f'{reach.in_sessions.capitalize()}. It has said{since}: "{words}"',
        evidence={
            "file": rule["source"],
            "line": rule["line"],
            "subject": rule["subject"],
            "times": len(reach.hits),
            "rate": round(rate, 2),
        },
        suggested_action=action,
        nodes=[rule["id"]],
    )
