"""What shipped, and who committed what?"""

from forge_assets.model.results import Values
from forge_assets.web.site import Page, Paged, Query, Site

_LANDED = """
SELECT landed_by, any_value(pull_request) AS number, any_value(l.title) AS title,
    any_value(l.occurred_at) AS "at", count(*) FILTER (NOT is_merge) AS commits,
    count(agent) FILTER (NOT is_merge) AS by_agents,
    list(DISTINCT person ORDER BY person) FILTER (NOT is_merge AND NOT is_bot) AS people
FROM landings l JOIN commits c ON c.id = commit_id JOIN authors USING (author)
WHERE l.occurred_at BETWEEN $start AND $end GROUP BY landed_by
HAVING $person IS NULL OR list_contains(people, $person) ORDER BY "at" DESC, landed_by
"""
_WRITTEN = """
SELECT c.id, c.name, c.title, c.occurred_at AS "at", person,
    (SELECT arg_max(src, confidence) FROM edges WHERE dst = c.id AND starts_with(src, 'Session:'))
        AS session_id
FROM commits c JOIN authors USING (author)
WHERE c.occurred_at BETWEEN $start AND $end AND person = coalesce($person, person)
    AND NOT starts_with(c.title, 'Merge ')
    AND c.id NOT IN (SELECT commit_id FROM landings WHERE is_merge)
ORDER BY "at" DESC, c.id
"""


def commits(site: Site, query: Query) -> Page:
    period, person = site.period(query, days=7), query.get("person") or None
    shown = "written" if query.get("show", "written" if person else "") == "written" else "shipped"
    asked = {"start": period.window.start, "end": period.window.end, "person": person}
    rows = site.rows(_WRITTEN if shown == "written" else _LANDED, **asked)
    values: Values = {"period": period, "person": person, "shown": shown}
    values["pull_requests"] = sum(bool(row.get("number")) for row in rows)
    return Page("commits", values | {"paged": Paged.of(rows, query)})
