"""Makes the counts in a sentence lead to the rows that they count."""

import re

from markupsafe import Markup

from forge_assets.model.results import Finding, Values
from forge_assets.model.table import type_of
from forge_assets.model.text import plural
from forge_assets.web.period import Period
from forge_assets.web.words import url, with_code

LINES = ("caused_by", "covered_by")
SIDES, COUNTS = ("before", "after"), ("hit", "sessions")
Links = dict[str, Markup]
"""A phrase, and the same with its links."""
_LINK = Markup('<a href="{}">{}</a>')


def rate_links(line: Values, address: Values) -> Links:
    links = {}
    for side in SIDES:
        hit, total = (line[side][count] for count in COUNTS)
        texts = (hit, plural(total, "session") if side == "after" else f"{total} before")
        links[f"{texts[0]} of {texts[1]}"] = Markup(" of ").join(
            _LINK.format(url("/counted", address, side=side, count=count), text)
            if line[side][count]
            else str(text)
            for count, text in zip(COUNTS, texts, strict=True)
        )
    return links


def finding_links(period: Period, finding: Finding) -> Links:
    page, links = url("/finding", period.scope, id=finding.id), {}
    if met := len({node for node in finding.nodes if type_of(node) == "Session"}):
        sessions = plural(met, "session")
        for word in ("in", "In"):
            links[f"{word} {sessions}"] = f"{word} " + _LINK.format(f"{page}#sessions", sessions)
        for unit in ("time", "call", "turn") if finding.occurrences > 1 else ():
            times = plural(finding.occurrences, unit)
            links[times] = _LINK.format(f"{page}#times", times)
    for which in LINES:
        if line := getattr(finding, which):
            links |= rate_links(line, period.scope | {"id": finding.id, "line": which})
    return links


def linked(text: str, links: Links) -> Markup:
    """A remedy's "In 3 of 4 sessions" and "took 3 calls" may have the same numbers by chance."""
    phrases = "|".join(map(re.escape, links)) or "$^"
    pattern = rf"(?<![\w,.])(?<!In )(?<!took )(?:{phrases})\b"
    return Markup(re.sub(pattern, lambda found: links.get(found[0], ""), with_code(text)))
