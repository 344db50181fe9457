"""What should be fixed this week, and what happened on a day or in any range?"""

from typing import get_args

import msgspec

from forge_assets.detectors.base import FINDINGS_SPAN
from forge_assets.digest import build_digest
from forge_assets.digest.render import busy_sections, quiet_note
from forge_assets.memory.patch import patch_of
from forge_assets.model.results import Digest, Finding, Patch, Severity, Values
from forge_assets.web.counts import finding_links
from forge_assets.web.pages.spend import NONE, cost_by_day
from forge_assets.web.period import Period
from forge_assets.web.plots import by_time
from forge_assets.web.site import Page, Query, Site, kept
from forge_assets.web.words import url

_PLOTTED_DAYS, _TO_FIX = 28, 3
_WHAT_HAPPENED = ("shipped", "plans-shipped", "people", "spend", "agent-activity")
_LISTS = {
    "shipped": "/commits",
    "people": "/commits",
    "spend": "/spend",
    "agent-activity": "/sessions",
}


@kept
def digest_of(site: Site, period: Period, hidden: frozenset[str]) -> Digest:
    window = period.window
    return site.read(lambda g: build_digest(g, window, site.root.name, hidden), window.end)


def patch_for(site: Site, finding: Finding, period: Period) -> Patch:
    """It is never kept, as it must apply to the files as they are now."""
    return site.survey(period, lambda survey: patch_of(survey, site.root, [finding]))


def home(site: Site, query: Query) -> Page:
    period = site.period(query, days=1)
    digest = digest_of(site, period, frozenset(site.hidden()))
    counted = period.ending(max(period.days, FINDINGS_SPAN.days))
    findings = counted.scope
    shown = [item for section in digest.sections for item in section.items if "detector" in item]
    ranked = msgspec.convert(sorted(shown, key=_by_urgency), list[Finding])
    stopped = [finding for finding in ranked if finding.state == "stopped"]
    live = [finding for finding in ranked if finding.state != "stopped"][:_TO_FIX]
    above = {finding.id for finding in (*live, *stopped)}
    sections: list[Values] = [
        {
            "section": section,
            "href": _list_of(section.id, period, findings),
            "links": [
                (item, _link(section.id, item, period, findings))
                for item in sorted(section.items, key=_by_urgency)
                if item["id"] not in above
            ],
        }
        for section in busy_sections(digest)
        if not section.items or any(item["id"] not in above for item in section.items)
    ]
    plotted = period.ending(max(period.days, _PLOTTED_DAYS))
    costs = cost_by_day(site, plotted)
    bars = by_time(plotted, costs, lambda span: url("/", span.query), marked=period)
    return Page(
        "home",
        {
            "period": period,
            "digest": digest,
            "to_fix": [(f, patch_for(site, f, period), finding_links(counted, f)) for f in live],
            "stopped": sorted(stopped, key=lambda finding: finding.last_seen, reverse=True),
            "scope": findings,
            "by_id": {section.id: section for section in digest.sections},
            "happened": [each for each in sections if each["section"].id in _WHAT_HAPPENED],
            "needs_a_look": [each for each in sections if each["section"].id not in _WHAT_HAPPENED],
            "quiet": quiet_note(digest),
            "open_findings": [item for item in shown if item["state"] != "stopped"],
            "findings_href": url("/patterns", findings),
            "plotted": plotted,
            "bars": bars if costs else [],
        },
    )


def _by_urgency(item: Values) -> tuple[bool, int, float]:
    """The gravest findings come first, and those that stopped last. Other items stay in order."""
    if "detector" not in item:
        return False, 0, 0
    return item["state"] == "stopped", get_args(Severity).index(item["severity"]), -item["harm"]


def _list_of(section_id: str, period: Period, findings: Values) -> str:
    if section_id in ("patterns", "cost-anomaly"):
        return url("/patterns", findings)
    if section_id in ("decisions", "rules"):
        return f"/{section_id}"
    if section_id in _LISTS:
        return url(_LISTS[section_id], period.query)
    return f"{url('/plots', period.query)}#{section_id}"


def _link(section_id: str, item: Values, period: Period, findings: Values) -> str:
    if "detector" in item:
        return url("/finding", findings, id=item["id"])
    if section_id == "people":
        route = "/sessions" if item["sessions"] else "/commits"
        return url(route, period.query, person=item["person"] or NONE)
    if section_id == "shipped" and item["kind"] != "commit":
        return url("/review", range=item["nodes"][0].removeprefix("Commit:"))
    if section_id == "open-work":
        return f"{url('/node', id=item['sessionId'])}#{item['promptId']}"
    if item.get("nodes"):
        return url("/node", id=item["nodes"][0])
    return _list_of(section_id, period, findings)
