"""The course of a problem: how much harm it does, whether it has stopped, and what stopped it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

from forge_assets.agents.tables import Response, Session
from forge_assets.code.tables import Commit
from forge_assets.knowledge.tables import Knowledge
from forge_assets.model.edges import Edge
from forge_assets.model.results import Finding, Values
from forge_assets.model.text import plural, usd
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

FIX_READS = (Commit, Edge, Knowledge)
READS = (Session, Response, *FIX_READS)
BY_CHANCE = 0.05
"""A problem has stopped when so many clean sessions in a row would be less likely than this."""
_LEAST_QUIET = timedelta(days=3)
_FIX_BEFORE, _FIX_WITHIN = timedelta(hours=1), 12
"""A fix lies between a little before the last hit and so many clean sessions after it."""
_COSTS = """
SELECT s.id, s.name, avg(cost_usd) AS cost FROM sessions s LEFT JOIN responses ON session_id = s.id
GROUP BY ALL
"""
_COMMITS = """
SELECT c.id, c.name, c.title, c.occurred_at AS "at", list(dst[6:]) AS files,
    (SELECT string_agg(body, ' ') FROM knowledge k WHERE k.origin = 'instructions'
        AND k.type = 'Constraint' AND k.occurred_at = c.occurred_at) AS rules
FROM commits c JOIN edges ON src = c.id AND edges.type = 'touched'
WHERE c.occurred_at BETWEEN $start AND $end GROUP BY c.id, c.name, c.title, c.occurred_at
ORDER BY "at", c.id
"""


class Hit(NamedTuple):
    """One time that a session, or a slice, met a problem or did the work in which it shows."""

    session_id: str
    at: datetime
    call_id: str = ""


class Clues(NamedTuple):
    """What a fix would say, and a pattern for the files that it would change."""

    words: Sequence[str] = ()
    files: str = ""


class Reach:
    """How far a problem reached in a window. `hits` go back before that, oldest first."""

    def __init__(self, graph: Graph, window: Window, hits: Sequence[Hit]) -> None:
        self._graph, self._window, self._all = graph, window, hits
        self.hits = [hit for hit in hits if hit.at >= window.start]
        self.session_ids = list(dict.fromkeys(hit.session_id for hit in self.hits))
        self.in_sessions = f"in {plural(len(self.session_ids), 'session')}"

    def completed(
        self,
        finding: Finding,
        chances: Iterable[Hit],
        clues: Clues,
        *,
        weight: float = 1,
        cost_usd: float | None = None,
    ) -> Finding:
        """Adds its harm and its course. With no `cost_usd`, a hit costs one more request."""
        sessions = {row["id"]: row for row in self._graph.kept_rows(_COSTS)}
        calls = list(dict.fromkeys(hit.call_id for hit in self.hits if hit.call_id))
        if cost_usd is None:
            cost_usd = sum(sessions[hit.session_id]["cost"] or 0 for hit in self.hits)
            if cost_usd >= 0.5:
                finding.detail += f" Trying again cost about {usd(cost_usd)}."
        finding.harm = weight * (len(self.session_ids) + len(calls) / 10) + cost_usd / 20
        finding.nodes = [*finding.nodes, *self.session_ids, *calls[-100:]]
        finding.evidence |= {
            "sessions": [sessions[key]["name"] for key in self.session_ids],
            "costUsd": round(cost_usd, 2) or None,
        }
        return with_course(self._graph, self._window, finding, self._all, chances, clues)

    def finding(
        self, name: str, subject: str, title: str, public_title: str, **rest: Any
    ) -> Finding:
        return Finding(
            id=f"{name}:{subject}",
            detector=name,
            severity="low",
            title=title,
            public_title=public_title,
            last_seen=self.hits[-1].at,
            **{"nodes": [], **rest},
        )


def with_course(
    graph: Graph,
    window: Window,
    finding: Finding,
    hits: Sequence[Hit],
    chances: Iterable[Hit],
    clues: Clues,
) -> Finding:
    """`chances` are the times that the same work was done, whether or not it went wrong."""
    first, last = hits[0], hits[-1]
    finding.first_seen, met = first.at, {hit.session_id for hit in hits}
    days = (hit.at.astimezone(graph.settings.zone).date() for hit in hits if hit.at >= window.start)
    finding.times_by_day = [{"day": str(day), "times": n} for day, n in Counter(days).items()]
    if window.end - last.at < _LEAST_QUIET:
        return finding
    during, clean = set(met), dict[str, datetime]()
    for chance in sorted(chances, key=lambda chance: chance.at):
        if first.at <= chance.at <= last.at:
            during.add(chance.session_id)
        elif last.at < chance.at <= window.end and chance.session_id not in met:
            clean.setdefault(chance.session_id, chance.at)
    if len(clean) < graph.settings.detectors.stopped_min_sessions:
        return finding
    times = [*clean.values()]
    fix, is_named = _likely_fix(graph, last.at - _FIX_BEFORE, times[:_FIX_WITHIN][-1], clues)
    rate = len(met) / (len(during) + 1)
    # Sessions come in bursts of like work, so the quiet must also be long for this problem.
    longest = max((later.at - hit.at for hit, later in pairwise(hits)), default=timedelta())
    is_lasting = (1 - rate) ** len(clean) < BY_CHANCE and times[-1] - last.at > longest
    if is_named or is_lasting:
        finding.state, finding.stopped_by = "stopped", fix
        finding.evidence["cleanSince"] = len(clean)
    return finding


def _likely_fix(
    graph: Graph, start: datetime, end: datetime, clues: Clues
) -> tuple[Values | None, bool]:
    """The first of the commits that best fit, and whether its subject or a new rule names it."""
    words = [re.escape(word) for word in clues.words if len(word) > 2]
    named = re.compile(rf"(?<![\w-])(?:{'|'.join(words)})(?![\w-])" if words else "$^", re.I)

    def fit(commit: Values) -> tuple[bool, bool]:
        in_files = any(re.search(clues.files, path) for path in commit["files"] if clues.files)
        is_named = bool(named.search(f"{commit['title']} {commit['rules'] or ''}"))
        return is_named, in_files and (is_named or len(commit["files"]) <= 10)

    best = max(graph.kept_rows(_COMMITS, start=start, end=end), key=fit, default=None)
    if best is None or not any(fit(best)):
        return None, False
    return {key: best[key] for key in ("id", "name", "title", "at")}, fit(best)[0]
