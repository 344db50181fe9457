"""People's words for what the graph calls things."""

import re
from datetime import date
from urllib.parse import urlencode

from markupsafe import Markup, escape

from forge_assets.agents.formats import FORMATS
from forge_assets.knowledge.standing import UNADOPTED
from forge_assets.knowledge.tables import PARTIAL
from forge_assets.model.results import Values
from forge_assets.model.text import plural, usd

AGENTS: dict[str, str] = {form.agent: form.title or form.agent for form in FORMATS}
AGENTS["plan-forge"] = "Plan Forge"
STATUSES = {
    "accepted": "in force",
    "superseded": "replaced",
    "ended": "no longer in force",
    "ticked": "ticked off",
    "in-fix": "being fixed",
    "wont-fix": "will not be fixed",
}
_KINDS = {"Constraint": "Rule", "CostSample": "Cost", "Entity": "Technology", "Phase": "Plan"}
_RELATIONS = {  # as seen from the edge's start, and from its end
    "contains": ("Has", "Is part of"),
    "executed_by": ("Ran in", "Ran"),
    "produced": ("Made", "Was made by"),
    "touched": ("Changed", "Was changed by"),
    "found": ("Led to", "Came from"),
    "fixed_by": ("Was fixed by", "Fixed"),
    "affects": ("Affects", "Is affected by"),
    "drove": ("Led to", "Was asked for by"),
    "read": ("Read", "Was read by"),
    "wrote": ("Wrote", "Was written by"),
    "edited": ("Edited", "Was edited by"),
    "deleted": ("Deleted", "Was deleted by"),
    "supersedes": ("Replaces", "Is replaced by"),
    "contradicts": ("Contradicts", "Is contradicted by"),
    "derives_from": ("Comes from", "Is the source of"),
    "relates_to": ("Relates to", "Relates to"),
    "mentions": ("Mentions", "Is mentioned by"),
    "depends_on": ("Relies on", "Is relied on by"),
    "violates": ("Breaks", "Is broken by"),
    "implements": ("Implements", "Is implemented by"),
    "tests": ("Tests", "Is tested by"),
    "validates": ("Confirms", "Is confirmed by"),
}


def kind(node_type: str) -> str:
    spaced = re.sub(r"(?<=\w)[A-Z](?=[a-z])", lambda capital: f" {capital[0].lower()}", node_type)
    return _KINDS.get(node_type, spaced)


def relation(link: Values) -> str:
    """`start_status` is that of the edge's start. Only what was adopted replaces anything."""
    words = _RELATIONS[link["relation"]]
    if link["relation"] == "supersedes" and link["start_status"] in UNADOPTED:
        words = ("Proposes to replace", "Has a proposal to replace it")
    elif link["relation"] == "supersedes" and link["rule"] == PARTIAL:
        words = ("Replaces a part of", "Is partly replaced by")
    return words[not link["outward"]]


def duration(milliseconds: float) -> str:
    units = (("day", 86_400_000), ("hour", 3_600_000), ("minute", 60_000))
    unit, size = next((pair for pair in units if milliseconds >= 2 * pair[1]), ("second", 1000))
    count = round(milliseconds / size)
    return plural(count, unit) if count else "under a second"


def with_code(text: str) -> Markup:
    """Text as it is, but that what stands in backticks is set as code, even if it was cut short."""
    return Markup(re.sub(r"`([^`\n]{1,300})(?:`|(?<=…)$)", r"<code>\1</code>", str(escape(text))))


def money(amount: float | None) -> str:
    return "unknown" if amount is None else usd(amount)


def short_day(day: date) -> str:
    return f"{day.day} {day:%b}"


def url(route: str, *queries: Values, **query: object) -> str:
    """Later values win, and empty ones are left out."""
    merged = {key: value for each in (*queries, query) for key, value in each.items()}
    given = {key: value for key, value in merged.items() if value not in (None, "")}
    return f"{route}?{urlencode(given, safe=':/')}" if given else route
