"""Which rules work, which are ignored, and which do harm?"""

from datetime import date

from forge_assets.model.errors import UsageError
from forge_assets.model.results import Rules, Values
from forge_assets.model.times import now
from forge_assets.web.counts import COUNTS, LINES, SIDES, Links, rate_links
from forge_assets.web.pages.findings import asked_finding, patterns_in
from forge_assets.web.pages.sessions import latest_first
from forge_assets.web.site import Page, Query, Site, kept


@kept
def _judged(site: Site, _day: date) -> Rules:
    """A problem stops by staying away, so each day has an answer of its own."""
    return site.project.rules()


def rules(site: Site, _: Query) -> Page:
    whole = site.whole_period()  # a verdict counts all time
    found = {finding.id: finding for finding in patterns_in(site, whole.window).patterns}
    citing = {node: key for key in reversed(found) for node in found[key].nodes}

    def links_of(row: Values) -> Links:
        return rate_links(row, {"rule": row["id"], "at": row["line"]}) if row["after"] else {}

    values = {"judged": _judged(site, site.day(now())), "citing": citing, "links_of": links_of}
    return Page("rules", values | {"scope": whole.scope})


def counted(site: Site, query: Query) -> Page:
    """The sessions of one count before or after a line, which a rule or a finding gives."""
    if (which := query.get("line", "")) in LINES:
        line = getattr(asked_finding(site, query)[0], which)
    else:
        asked, rows = (query.get("rule"), query.get("at")), _judged(site, site.day(now())).rows
        line = next((row for row in rows if (row["id"], str(row["line"])) == asked), None)
    side, count = query.get("side", ""), query.get("count", "")
    if not (line and side in SIDES and count in COUNTS and line[side]):
        raise UsageError("That count is not in the records. See the Rules page.")
    behind = line[side].behind
    values = {"line": line, "side": side, "count": count, "hit": behind["hit"]}
    return Page("counted", values | {"sessions": latest_first(site, behind[count])})
