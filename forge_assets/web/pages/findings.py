"""What keeps going wrong, and what is the evidence?"""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial
from math import ceil

from forge_assets.detectors import (
    DETECTORS,
    cost_anomaly,
    findings_in,
    report_patterns,
    session_cost,
)
from forge_assets.detectors.survey import Hit, Survey
from forge_assets.model.errors import UsageError
from forge_assets.model.results import Finding, Patterns, Values
from forge_assets.model.table import grouped, type_of
from forge_assets.model.text import printable
from forge_assets.model.times import Window, now, parse_day, parse_duration
from forge_assets.store.suppressions import set_suppression
from forge_assets.web.counts import finding_links
from forge_assets.web.course import Mark, hits_of, marks_of, sessions_plot
from forge_assets.web.pages.decisions import standings
from forge_assets.web.pages.home import digest_of, patch_for
from forge_assets.web.pages.plans import attempts_of
from forge_assets.web.pages.sessions import all_sessions, latest_first
from forge_assets.web.period import Period
from forge_assets.web.plots import MAX_BARS, Bar, by_time
from forge_assets.web.site import Page, Paged, Query, Site, kept
from forge_assets.web.words import short_day, url

SUPPRESSED_DAYS = 7
_CALLS = """
SELECT c.id, c.session_id, c.occurred_at AS "at", tool, is_shell, input, error, c.prompt_id,
    p.title AS prompt, r.call_id NOT NULL AS is_refused, coalesce(r.reason, later.title) AS reason,
    (SELECT string_agg(output, chr(10) ORDER BY position) FROM commands WHERE call_id = c.id)
        AS output
FROM (FROM tool_calls WHERE id IN (SELECT unnest($ids))) c
    LEFT JOIN prompts p ON p.id = c.prompt_id LEFT JOIN refusals r ON r.call_id = c.id
    LEFT JOIN prompts later ON later.id = r.next_prompt_id
ORDER BY "at" DESC, c.id
"""
_TURNS = """
SELECT id, p.session_id, p.occurred_at AS "at", text, reply
FROM prompts p LEFT JOIN turns ON prompt_id = id
WHERE id IN (SELECT unnest($ids)) ORDER BY "at" DESC
"""
_NAMED = "SELECT id, type, name, title FROM nodes WHERE id IN (SELECT unnest($ids)) ORDER BY id"
_RUN_COSTS = """
SELECT id, occurred_at, cost_usd / slices_run AS cost FROM runs
WHERE cost_usd > 0 AND slices_run > 0 AND occurred_at BETWEEN $start AND $end ORDER BY occurred_at
"""
_COST_BY_TURN = """
SELECT prompt_id, sum(cost_usd) AS cost, min(occurred_at) AS began FROM responses
WHERE session_id = $id GROUP BY ALL ORDER BY began
"""


def patterns_in(site: Site, window: Window) -> Patterns:
    """Suppressed ones too."""
    return _patterns(site, window, frozenset(site.hidden()))


@kept
def _patterns(site: Site, window: Window, hidden: frozenset[str]) -> Patterns:
    return site.read(lambda g: report_patterns(g, window, hidden, lists_hidden=True), window.end)


def _period(site: Site, query: Query) -> Period:
    if query.get("from") or query.get("to"):
        return site.period(query, days=30)
    days = ceil(parse_duration(query.get("since") or "30d") / timedelta(days=1))
    return site.period({"date": query.get("date", "")}, days=1).ending(days)


def patterns(site: Site, query: Query) -> Page:
    period, hidden = _period(site, query), site.hidden()
    found = patterns_in(site, period.window)
    titles = _titles(site, found.patterns, hidden)
    return Page(
        "patterns",
        {
            "period": period,
            "findings": [finding for finding in found.patterns if not finding.is_among(hidden)],
            "links_of": partial(finding_links, period),
            "note": found.note,
            "suppressed": [(key, titles[key], until) for key, until in hidden.items()],
        },
    )


def _titles(site: Site, findings: list[Finding], ids: Iterable[str]) -> dict[str, str]:
    """What is suppressed may be another window's finding, or an item of a digest."""
    titles = {key: f.title for f in findings for key in (*f.member_ids, f.id)}
    if any(key not in titles for key in ids):
        whole = site.whole_period()
        digest = digest_of(site, Period(whole.first, site.day(now()), site.zone), frozenset())
        items = (item for section in digest.sections for item in section.items)
        titles = {i["id"]: i["title"] if "detector" in i else i["text"] for i in items} | titles
    gone = "A “{}” item that no longer comes up"
    return {key: titles.get(key) or gone.format(type_of(key).replace("-", " ")) for key in ids}


@kept
def _detected(
    site: Site, finding_id: str, window: Window, hidden: frozenset[str]
) -> Finding | None:
    """An id starts with its detector's name, so only that one is asked."""
    detectors = [each for each in DETECTORS if each.name == type_of(finding_id)]
    found = site.read(lambda g: findings_in(g, window, hidden, detectors), window.end)
    return next((finding for finding in found if finding.is_among([finding_id])), None)


def asked_finding(site: Site, query: Query) -> tuple[Finding, Period]:
    """In the days that were asked for, or else in all the records."""
    for period in (_period(site, query), site.whole_period()):
        if found := _detected(site, query.get("id", ""), period.window, frozenset(site.hidden())):
            return found, period
    raise UsageError("That finding is not in the records. See the Findings page.")


def finding(site: Site, query: Query) -> Page:
    (found, period), asked = asked_finding(site, query), _period(site, query)
    # A bar of a plot narrows the evidence to its own days.
    shown = Period.asked({"from": query.get("first", ""), "to": query.get("last", "")}, period)

    def href(span: Period) -> str:
        days = {"first": span.first, "last": span.last}
        return f"{url('/finding', asked.scope, days, id=query['id'])}#evidence"

    def course(survey: Survey) -> Values:
        hits, marks = hits_of(survey, found), marks_of(survey, found)
        # The hits of a costly session are the costs of all sessions.
        met = [] if found.detector == session_cost.NAME else hits
        met = [hit for hit in met if type_of(hit.node_id) == "Session"]
        plots = [sessions_plot(survey, met, marks, period, href)] if met else []
        plots.append(_plot(site, found, period, [] if met else marks, href))
        evidence = _evidence(site, found, met, shown, shown != period)
        calls = Paged.of(evidence["calls"], query)
        return evidence | {"plots": plots, "marks": marks, "calls": calls}

    values = {
        "finding": found,
        "period": period,
        "is_elsewhere": period != asked and "since" in query,
        "scope": asked.scope,
        "links": finding_links(period, found),
        "until": next((at for key, at in site.hidden().items() if found.is_among([key])), None),
        "patch": patch_for(site, found, period),
        "after": {quote["turn"]: quote["after"] for quote in found.evidence.get("quotes", ())},
    }
    return Page("finding", values | site.survey(period, course))


def _evidence(
    site: Site, finding: Finding, hits: list[Hit], shown: Period, is_narrowed: bool
) -> Values:
    hits = [hit for hit in hits if hit.at in shown]
    cited = [key for hit in hits for key in (hit.node_id, hit.event_id)]
    nodes = grouped(dict.fromkeys(cited if is_narrowed else [*finding.nodes, *cited]), type_of)
    sessions, statements = all_sessions(site), standings(site)
    calls = site.rows(_CALLS, ids=nodes["ToolCall"]) if nodes["ToolCall"] else []
    slices = [node for node in finding.nodes if type_of(node) == "Slice"]
    attempts = _attempts(site, finding, slices, shown.window)
    listed = ("ToolCall", "Session", "Slice", "Prompt")
    others = {node: None for node in finding.nodes if type_of(node) not in listed}
    return {
        "narrowed": shown if is_narrowed else None,
        "calls": [call | {"session": sessions.get(call["session_id"])} for call in calls],
        "turns": site.rows(_TURNS, ids=nodes["Prompt"]) if nodes["Prompt"] else [],
        "attempts": [each for each in attempts if not is_narrowed or each["at"] in shown],
        "sessions": latest_first(site, nodes["Session"]),
        "times": Counter(hit.node_id for hit in hits),
        "statements": [statements[key] for key in others if key in statements],
        "named": site.rows(_NAMED, ids=rest) if (rest := [*others.keys() - statements]) else [],
    }


def _attempts(site: Site, finding: Finding, slices: list[str], window: Window) -> list[Values]:
    """Of a slice's attempts, those that the finding is about."""
    command, model = finding.evidence.get("command"), finding.evidence.get("model")
    attempts = [a for a in attempts_of(site, slices) if a["at"] <= window.end] if slices else []
    if command:  # a pruned run's command was cut short
        failed = (a for a in attempts if a["failed_command"] and a["at"] >= window.start)
        return [a for a in failed if command.startswith(" ".join(a["failed_command"].split()))]
    return [a for a in attempts if not model or (a["model"] == model and not a["passed"])]


def _plot(
    site: Site, finding: Finding, period: Period, marks: list[Mark], href: Callable[[Period], str]
) -> Values:
    """One costly run or session stands beside the others. Anything else is counted by day."""
    subject, window = next(iter(finding.nodes), ""), period.window
    if finding.detector == cost_anomaly.NAME:
        bars = []
        for run in site.rows(_RUN_COSTS, start=window.start, end=window.end)[-MAX_BARS:]:
            day, page = short_day(site.day(run["occurred_at"])), url("/node", id=run["id"])
            bars.append(Bar(day, run["cost"], page, is_marked=run["id"] == subject))
        return {"title": "Cost of a slice, in each run", "bars": bars, "unit": "usd"}
    if finding.detector == session_cost.NAME:
        turns = site.rows(_COST_BY_TURN, id=subject)
        page = url("/node", id=subject)
        bars = [
            Bar(f"Prompt {n}", t["cost"], f"{page}#{t['prompt_id']}")
            for n, t in enumerate(turns, 1)
        ]
        return {"title": "Cost of each prompt", "bars": bars, "unit": "usd"}
    counts = {row["day"]: row["times"] for row in finding.times_by_day}
    first = max(period.first, site.whole_period().first)  # no empty months before the records
    plotted = Period(min(first, parse_day(min(counts), site.zone)), period.last, site.zone)
    title = "How often it happened" if finding.occurrences > 1 else "When it began"
    bars = by_time(plotted, counts, href, events=[mark.at for mark in marks])
    return {"title": title, "bars": bars, "unit": "time", "period": plotted}


def suppress(site: Site, form: Query) -> None:
    """A page gives the whole id, which spares the search that a part of one needs."""
    if type_of(key := form.get("id", "")) in [each.name for each in DETECTORS] and ":" in key:
        until = now() + timedelta(days=SUPPRESSED_DAYS)
        set_suppression(site.service.workspace, printable(key[:1000]), until)
    else:
        site.project.suppress(key, days=SUPPRESSED_DAYS)


def unsuppress(site: Site, form: Query) -> None:
    site.project.unsuppress(form.get("id", ""))
