"""What shipped, and who committed what?"""

from forge_assets.queries.commits import landed_in, written_in
from forge_assets.web.site import Page, Paged, Query, Site


def commits(site: Site, query: Query) -> Page:
    period, person = site.period(query, days=7), query.get("person") or None
    shown = "written" if query.get("show", "written" if person else "") == "written" else "shipped"
    values = {"period": period, "person": person, "shown": shown}
    if shown == "written":
        written = site.read(lambda graph: written_in(graph, period.window))
        paged = Paged.of([row for row in written if person in (None, row.person)], query)
        return Page("commits", values | {"paged": paged})
    landed = site.read(lambda graph: landed_in(graph, period.window))
    rows = [row for row in reversed(landed) if person in (None, *row.authors)]
    counted = {"paged": Paged.of(rows, query), "pull_requests": sum(bool(r.number) for r in rows)}
    return Page("commits", values | counted)
