"""Which rules work, which are ignored, and which do harm?"""

from datetime import date

from forge_assets.model.results import Rules
from forge_assets.model.times import now
from forge_assets.web.pages.findings import patterns_in
from forge_assets.web.site import Page, Query, Site, kept


@kept
def _judged(site: Site, _day: date) -> Rules:
    """A problem stops by staying away, so each day has an answer of its own."""
    return site.project.rules()


def rules(site: Site, _: Query) -> Page:
    whole = site.whole_period()
    found = patterns_in(site, whole.window).patterns
    citing = {node: finding.id for finding in reversed(found) for node in finding.nodes}
    scope = {"date": whole.last, "since": f"{whole.days}d"}  # a verdict counts all time
    return Page(
        "rules", {"judged": _judged(site, site.day(now())), "citing": citing, "scope": scope}
    )
