"""The course of a problem: how much harm it does, whether it has stopped, and what stopped it."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from forge_assets.detectors.adoption import BY_CHANCE, Rule, cite, covering, work_under
from forge_assets.detectors.base import FINDINGS_SPAN
from forge_assets.detectors.survey import Reach, Survey
from forge_assets.model.results import Finding, Severity
from forge_assets.model.table import type_of
from forge_assets.model.text import usd

USUAL_HARM: dict[Severity, int] = {"high": 10, "medium": 4, "low": 1}
_BY_CHANCE_IF_NAMED = 0.25
_LEAST_QUIET = timedelta(days=3)
_FIX_BEFORE, _FIX_WITHIN = timedelta(hours=1), 12
"""A fix lies between a little before the last hit and so many clean sessions after it."""
_COMMITS = """
SELECT id, name, title, occurred_at AS "at", rules FROM commits LEFT JOIN (
    SELECT occurred_at, string_agg(body, ' ') AS rules FROM knowledge
    WHERE origin = 'instructions' AND type = 'Constraint' GROUP BY ALL
) USING (occurred_at) WHERE occurred_at >= $since ORDER BY "at", id
"""
_FILES = """
SELECT src, list(dst[6:]) AS files FROM edges
WHERE type = 'touched' AND occurred_at BETWEEN $start AND $end GROUP BY src
"""


class Clues(NamedTuple):
    """What ties a commit to a cause."""

    words: Sequence[str] = ()
    """Its subject, or a rule that it adds, has one of these."""
    files: Sequence[str] = ()
    """It is small, and changes one of these, which the error names or the remedy edits."""
    commit_id: str | None = None
    """It took out the line that gave the failing command."""
    rule: Rule | None = None
    """It added this rule against the problem."""


class _Commit(NamedTuple):
    id: str
    name: str
    title: str
    at: datetime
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
    work, suggested = [*(last.work if work is None else work)], finding.suggested_rule
    if rule := clues.rule or (suggested and covering(survey.graph, suggested)):
        work, clues = work_under(rule, work), clues._replace(rule=rule)
        cite(reach, finding, rule, work)
    if survey.window.end - last.at < _LEAST_QUIET:
        return finding
    during, clean = set(met), dict[str, datetime]()
    for at, node_id in survey.chances(work):
        if first.at <= at <= last.at:
            during.add(node_id)
        elif last.at < at and node_id not in met:
            clean.setdefault(node_id, at)
    if len(clean) < survey.limits.stopped_min_sessions:
        return finding
    times, by_chance = [*clean.values()], (1 - len(met) / (len(during) + 1)) ** len(clean)
    if by_chance >= _BY_CHANCE_IF_NAMED:
        return finding
    fix, is_named = _likely_fix(survey, last.at - _FIX_BEFORE, times[:_FIX_WITHIN][-1], clues)
    # Sessions come in bursts of like work, so the quiet must also be long for this problem.
    longest = max((later.at - hit.at for hit, later in pairwise(reach.ever)), default=timedelta())
    is_lasting = by_chance < BY_CHANCE and times[-1] - last.at > longest
    if is_lasting or is_named:
        finding.state = "stopped"
        finding.stopped_by = fix and {k: getattr(fix, k) for k in ("id", "name", "title", "at")}
        finding.evidence["cleanSince"] = len(clean)
    return finding


def _likely_fix(
    survey: Survey, start: datetime, end: datetime, clues: Clues
) -> tuple[_Commit | None, bool]:
    """The first of the commits that best fit, and whether its subject or a new rule names it."""
    words = [re.escape(word) for word in clues.words if len(word) > 2]
    if not (words or clues.files or clues.commit_id or clues.rule):
        return None, False
    named = re.compile(rf"(?<![\w-])(?:{'|'.join(words)})(?![\w-])" if words else "$^", re.I)

    ends, graph = tuple(f"/{name}" for name in clues.files), survey.graph
    touched = graph.rows(_FILES, start=start, end=end) if ends else []
    files = {row["src"]: row["files"] for row in touched}

    def fit(commit: _Commit) -> tuple[bool, bool]:
        said, paths = f"{commit.title} {commit.rules or ''}", files.get(commit.id, [])
        adds_rule = clues.rule is not None and commit.at == clues.rule.since
        is_named = adds_rule or commit.id == clues.commit_id or bool(named.search(said))
        is_small = is_named or len(paths) <= 10
        return is_named, is_small and any(f"/{path}".endswith(ends) for path in paths)

    since = survey.window.start - _FIX_BEFORE
    commits = survey.once(_COMMITS, lambda: graph.rows_as(_Commit, _COMMITS, since=since))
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
