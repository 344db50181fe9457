"""The course of a problem: how much harm it does, whether it has stopped, and what stopped it."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from forge_assets.detectors.base import FINDINGS_SPAN
from forge_assets.detectors.survey import Reach, Survey
from forge_assets.model.results import Finding, Severity
from forge_assets.model.table import type_of
from forge_assets.model.text import usd
from forge_assets.store.reader import Graph

USUAL_HARM: dict[Severity, int] = {"high": 10, "medium": 4, "low": 1}
BY_CHANCE = 0.05
"""A problem has stopped when so many clean sessions in a row would be less likely than this."""
_BY_CHANCE_IF_NAMED = 0.25
_LEAST_QUIET = timedelta(days=3)
_FIX_BEFORE, _FIX_WITHIN = timedelta(hours=1), 12
"""A fix lies between a little before the last hit and so many clean sessions after it."""
_COMMITS = """
SELECT c.id, c.name, c.title, c.occurred_at AS "at", list(dst[6:]) AS files,
    (SELECT string_agg(body, ' ') FROM knowledge k WHERE k.origin = 'instructions'
        AND k.type = 'Constraint' AND k.occurred_at = c.occurred_at) AS rules
FROM commits c JOIN edges ON src = c.id AND edges.type = 'touched'
WHERE c.occurred_at >= (SELECT min(occurred_at) FROM occurrences WHERE work <> []) - $before
GROUP BY c.id, c.name, c.title, c.occurred_at ORDER BY "at", c.id
"""


class Clues(NamedTuple):
    """What ties a commit to a cause."""

    words: Sequence[str] = ()
    """Its subject, or a rule that it adds, has one of these."""
    files: Sequence[str] = ()
    """It is small, and changes one of these, which the error names or the remedy edits."""
    commit_id: str | None = None
    """It took out the line that gave the failing command."""


class _Commit(NamedTuple):
    id: str
    name: str
    title: str
    at: datetime
    files: list[str]
    rules: str | None


def weighed(reach: Reach, finding: Finding, weight: float = 1, *, retried: bool = True) -> Finding:
    """Adds the sessions that met it, and its harm. A `retried` hit costs one more request."""
    sessions = reach.survey.sessions
    calls = [hit.event_id for hit in reach.hits if type_of(hit.event_id) == "ToolCall"]
    cost = sum(sessions[h.node_id].request_usd if retried else h.cost_usd or 0 for h in reach.hits)
    if retried and cost >= 0.5:
        finding.detail += f" Trying again cost about {usd(cost)}."
    finding.harm = weight * (len(reach.node_ids) + len(calls) / 10) + cost / 20
    finding.nodes = [*finding.nodes, *reach.node_ids, *calls[-100:]]
    finding.evidence |= {
        "sessions": [sessions[key].name for key in reach.node_ids],
        "costUsd": round(cost, 2) or None,
    }
    return finding


def followed(
    reach: Reach, finding: Finding, clues: Clues, work: Sequence[str] | None = None
) -> Finding:
    """Adds when it began, and whether the same `work` has since been done without it."""
    survey, first, last = reach.survey, reach.ever[0], reach.ever[-1]
    finding.first_seen, met = first.at, {hit.node_id for hit in reach.ever}
    if survey.window.end - last.at < _LEAST_QUIET:
        return finding
    during, clean = set(met), dict[str, datetime]()
    for at, node_id in survey.chances(last.work if work is None else work):
        if first.at <= at <= last.at:
            during.add(node_id)
        elif last.at < at and node_id not in met:
            clean.setdefault(node_id, at)
    if len(clean) < survey.limits.stopped_min_sessions:
        return finding
    times = [*clean.values()]
    fix, is_named = _likely_fix(survey.graph, last.at - _FIX_BEFORE, times[:_FIX_WITHIN][-1], clues)
    rate = len(met) / (len(during) + 1)
    # Sessions come in bursts of like work, so the quiet must also be long for this problem.
    longest = max((later.at - hit.at for hit, later in pairwise(reach.ever)), default=timedelta())
    is_lasting = (1 - rate) ** len(clean) < BY_CHANCE and times[-1] - last.at > longest
    if is_lasting or (is_named and (1 - rate) ** len(clean) < _BY_CHANCE_IF_NAMED):
        finding.state = "stopped"
        finding.stopped_by = fix and {k: getattr(fix, k) for k in ("id", "name", "title", "at")}
        finding.evidence["cleanSince"] = len(clean)
    return finding


def _likely_fix(
    graph: Graph, start: datetime, end: datetime, clues: Clues
) -> tuple[_Commit | None, bool]:
    """The first of the commits that best fit, and whether its subject or a new rule names it."""
    words = [re.escape(word) for word in clues.words if len(word) > 2]
    named = re.compile(rf"(?<![\w-])(?:{'|'.join(words)})(?![\w-])" if words else "$^", re.I)

    ends = tuple(f"/{name}" for name in clues.files)

    def fit(commit: _Commit) -> tuple[bool, bool]:
        is_named = commit.id == clues.commit_id or named.search(
            f"{commit.title} {commit.rules or ''}"
        )
        paths = commit.files if is_named or len(commit.files) <= 10 else []
        return bool(is_named), any(f"/{path}".endswith(ends) for path in paths)

    commits = graph.keep(_COMMITS, lambda: graph.rows_as(_Commit, _COMMITS, before=_FIX_BEFORE))
    best = max((commit for commit in commits if start <= commit.at <= end), key=fit, default=None)
    return (best, fit(best)[0]) if best and any(fit(best)) else (None, False)


def aged(survey: Survey, finding: Finding) -> Finding:
    """Fills in what the detector left open. Harm halves with each month of quiet."""
    finding.first_seen = finding.first_seen or finding.last_seen
    is_young = survey.window.end - finding.first_seen <= timedelta(survey.limits.new_days)
    finding.state = "new" if is_young and finding.state != "stopped" else finding.state
    months = (survey.window.end - finding.last_seen) / FINDINGS_SPAN
    is_measured = finding.harm > 0
    finding.harm = round((finding.harm or USUAL_HARM[finding.severity]) * max(0.5**months, 0.1), 2)
    if is_measured:
        finding.severity = next((s for s, h in USUAL_HARM.items() if finding.harm >= h), "low")
    return finding
