"""A finding's course: its sessions over time, and the commits that began or ended it."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from forge_assets.detectors.adoption import rules_in_force
from forge_assets.detectors.survey import TALK, Hit, Survey
from forge_assets.model.results import Finding, Values
from forge_assets.model.table import type_of
from forge_assets.web.period import Period
from forge_assets.web.plots import Bar, spans

_LEAD_IN = timedelta(days=7)
_COMMIT = "SELECT id, title FROM commits WHERE occurred_at = $at ORDER BY id"


class Mark(NamedTuple):
    at: datetime
    what: str
    commit: Values | None
    line: Values | None = None
    """The instruction, with the sessions before and after it."""


def hits_of(survey: Survey, finding: Finding) -> list[Hit]:
    """Of all time up to the window's end, since a rule is judged by what came before it too."""
    ids = {finding.id, *finding.member_ids, *finding.evidence.get("partIds", ())}
    stored = (hit for detector in sorted({*map(type_of, ids)}) for hit in survey.hits(detector))
    # One event may be stored under several of its ids, and a like finding may count some of them.
    window, own = survey.window, {*finding.nodes}
    hits = {hit.event_id: hit for hit in stored if hit.finding in ids and hit.at <= window.end}
    return [hit for hit in hits.values() if hit.at < window.start or hit.node_id in own]


def marks_of(survey: Survey, finding: Finding) -> list[Mark]:
    marks, graph = [], survey.graph
    if line := finding.caused_by:
        marks.append(Mark(line["since"], "The instruction was added", line["commit"], line))
        marks.append(Mark(line["removedAt"], "The instruction was removed", None))
    covered = finding.covered_by
    cited = [covered["id"]] if covered else [] if line else finding.nodes  # a rule that is broken
    if rule := next((each for each in rules_in_force(graph) if each.id in cited), None):
        commit = next(iter(graph.rows(_COMMIT, at=rule.since)), None)
        marks += [Mark(rule.since, "The rule was added", commit, covered)] if rule.since else []
    if (fix := finding.stopped_by) and all(mark.at != fix["at"] for mark in marks if mark.commit):
        marks.append(Mark(fix["at"], "It was likely fixed", fix))
    return sorted((mark for mark in marks if mark.at), key=lambda mark: mark.at)


def sessions_plot(
    survey: Survey, hits: list[Hit], marks: list[Mark], end: Period, href: Callable[[Period], str]
) -> Values:
    """The sessions that met it, among all that ran. It starts before the first hit or mark."""
    met = [(hit.at, hit.node_id) for hit in hits]
    ran = [*survey.chances([TALK]), *met]
    marked = [mark.at for mark in marks]
    start = min([max(min(ran)[0], min([min(met)[0], *marked]) - _LEAD_IN), *marked])
    period = Period(start.astimezone(end.zone).date(), end.last, end.zone)
    days = [[(at.astimezone(end.zone).date(), key) for at, key in each] for each in (met, ran)]
    bars = []
    for label, span in spans(period):
        hit, out_of = (
            len({k for day, k in each if span.first <= day <= span.last}) for each in days
        )
        flags = [number for number, mark in enumerate(marks, 1) if mark.at in span]
        bars.append(Bar(label, hit, href(span), out_of=out_of, flags=flags))
    return {"title": "Sessions that met it", "bars": bars, "unit": "session", "period": period}
