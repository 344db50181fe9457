"""Makes the counts in a sentence lead to the rows that they count.

A finding or a rule holds only the numbers before and after a line. So its sessions are counted
again here, and a number becomes a link only if both counts agree.
"""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from operator import itemgetter

import msgspec
from markupsafe import Markup

from forge_assets.detectors import broken_instruction
from forge_assets.detectors.adoption import rates, rules_in_force, work_under
from forge_assets.detectors.survey import Survey
from forge_assets.model.results import Finding, Values
from forge_assets.model.table import grouped, type_of
from forge_assets.model.text import plural
from forge_assets.web.course import hits_of
from forge_assets.web.period import Period
from forge_assets.web.site import Site
from forge_assets.web.words import url, with_code

LINES = ("caused_by", "covered_by")
SIDES, COUNTS = ("before", "after"), ("hit", "sessions")
Behind = dict[tuple[str, str], set[str]]
"""The sessions of each side and count."""
Links = dict[str, Markup]
"""A phrase, and the same with its links."""
_LINK = Markup('<a href="{}">{}</a>')
_TRIED = "SELECT work, list(node_id) AS ids FROM chances WHERE contains(work, $rule) GROUP BY work"


def behind_line(site: Site, period: Period, finding: Finding, which: str) -> Behind | None:
    """For the line that caused a finding, or the rule that covers it."""
    line = getattr(finding, which)
    return line and _agreeing(site, period, line, lambda survey: _by_line(survey, finding, line))


def behind_rule(site: Site, row: Values) -> Behind | None:
    """For a rule that requires or forbids a command."""
    if not row["after"]:
        return None
    return _agreeing(site, site.whole_period(), row, lambda survey: _by_command(survey, row["id"]))


def _agreeing(
    site: Site, period: Period, line: Values, recounts: Callable[[Survey], Iterator[Behind]]
) -> Behind | None:
    def first(survey: Survey) -> Behind | None:
        for behind in recounts(survey):
            if all(len(ids) == line[side][count] for (side, count), ids in behind.items()):
                return behind
        return None

    return site.survey(period, first)


def _by_line(survey: Survey, finding: Finding, line: Values) -> Iterator[Behind]:
    """The work that counts is that of the last occurrence, or of them all."""
    hits = [hit for hit in hits_of(survey, finding) if type_of(hit.node_id) == "Session"]
    hits.sort(key=lambda hit: hit.at)
    met = grouped(((hit.at, hit.node_id) for hit in hits), itemgetter(1))
    rules = [rule for rule in rules_in_force(survey.graph) if line is finding.covered_by]
    rule = next((rule for rule in rules if rule.id == line["id"]), None)
    # A finding of a digest has its times as text.
    since, until = (msgspec.convert(line.get(k), datetime | None) for k in ("since", "removedAt"))
    for some in (hits[-1:], hits) if hits else ():
        work = sorted({name for hit in some for name in hit.work})
        tried = grouped(survey.chances(work_under(rule, work) if rule else work), itemgetter(1))
        each: dict[str, Values] = {}
        for key in {*met, *tried}:
            own = rates(met[key], tried[key], since, until)
            each[key] = dict(zip(SIDES, own, strict=True))
        yield {(s, c): {key for key in each if each[key][s][c]} for s in SIDES for c in COUNTS}


def _by_command(survey: Survey, rule_id: str) -> Iterator[Behind]:
    """One rule may name several."""
    tried = {row["work"]: {*row["ids"]} for row in survey.graph.rows(_TRIED, rule=f":{rule_id}:")}
    hits = survey.hits(broken_instruction.NAME)
    for name, later in sorted(tried.items()):
        kept, broken = (tried.get(f"{how} before {name}", set()) for how in ("kept", "broken"))
        yield {
            ("before", "hit"): broken - later,
            ("before", "sessions"): (kept | broken) - later,
            ("after", "hit"): {hit.node_id for hit in hits if hit.cause == name},
            ("after", "sessions"): later,
        }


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


def finding_links(site: Site, period: Period, finding: Finding) -> Links:
    page, links = url("/finding", period.scope, id=finding.id), {}
    if met := len({node for node in finding.nodes if type_of(node) == "Session"}):
        sessions = plural(met, "session")
        for word in ("in", "In"):
            links[f"{word} {sessions}"] = f"{word} " + _LINK.format(f"{page}#sessions", sessions)
        for unit in ("time", "call", "turn") if finding.occurrences > 1 else ():
            times = plural(finding.occurrences, unit)
            links[times] = _LINK.format(f"{page}#times", times)
    for which in LINES:
        if behind_line(site, period, finding, which):
            address = period.scope | {"id": finding.id, "line": which}
            links |= rate_links(getattr(finding, which), address)
    return links


def linked(text: str, links: Links) -> Markup:
    """A remedy's "In 3 of 4 sessions" and "took 3 calls" may have the same numbers by chance."""
    phrases = "|".join(map(re.escape, links)) or "$^"
    pattern = rf"(?<![\w,.])(?<!In )(?<!took )(?:{phrases})\b"
    return Markup(re.sub(pattern, lambda found: links.get(found[0], ""), with_code(text)))
