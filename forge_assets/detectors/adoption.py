"""The rule that a team already has against a problem, and how sessions fared before and after."""

import re
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from forge_assets.detectors.evidence import fisher_exact
from forge_assets.detectors.survey import LONG_AGO, TALK, Reach
from forge_assets.knowledge.words import stems
from forge_assets.model.results import Finding, Rate
from forge_assets.model.text import plural
from forge_assets.store.reader import Graph
from forge_assets.text.clauses import is_negative

_RULES = """
SELECT k.id, k.source, k.line, k.body, k.scope, k.occurred_at AS since
FROM knowledge k WHERE origin = 'instructions' AND type = 'Constraint' AND status = 'accepted'
ORDER BY contains(k.source, '/'), k.source, k.line
"""
BY_CHANCE = 0.05
"""What would happen by chance less often than this is taken as shown."""
_CODE = r"`([^`]+)`"
_REASON = r'(?<=\S)(?:, to |: | \().*|"[^"]*"'
Events = Iterable[tuple[datetime, str]]


class Rule(Struct, eq=False):
    id: str
    source: str
    line: int
    body: str
    scope: list[str]
    since: datetime | None


def rules_in_force(graph: Graph) -> list[Rule]:
    return graph.keep(_RULES, lambda: graph.rows_as(Rule, _RULES))


def covering(graph: Graph, suggested: str) -> Rule | None:
    """It has the suggestion's words, or names the same things in the same sense."""
    named, wanted = re.findall(_CODE, suggested), _gist(suggested)
    for rule in rules_in_force(graph):
        if suggested.rstrip(".").replace("*", "") in rule.body.replace("*", ""):
            return rule
        if all(f"`{name}`" in rule.body for name in named):
            for sentence in re.split(r"(?<=[.;!])\s", rule.body):
                shared = len(wanted.intersection(stems(sentence)))
                is_about = not named or f"`{named[0]}`" in sentence
                is_alike = shared >= max(len(wanted) * (0.6 if named else 0.8), 0 if named else 3)
                if is_about and is_alike and _forbids(sentence) == _forbids(suggested):
                    return rule
    return None


def _gist(suggested: str) -> set[str]:
    return {*stems(re.sub(_REASON, "", re.sub(_CODE, "it", suggested)))}


def _forbids(text: str) -> bool:
    return is_negative(re.sub(_REASON, "", re.sub(_CODE, "it", text)))


def rates(
    hits: Events, work: Events, since: datetime | None, until: datetime | None = None
) -> tuple[Rate, Rate]:
    """Before and after. A session counts where it began the work, as it read its rules by then."""
    hits, began = [hit for hit in hits if not until or hit[0] <= until], dict[str, datetime]()
    for at, node_id in sorted([*hits, *work]):
        began.setdefault(node_id, at)
    met = {node_id for _, node_id in hits}
    counted = {node_id for node_id, at in began.items() if not until or at <= until}
    after = {node_id for node_id in counted if began[node_id] > (since or LONG_AGO)}
    return Rate(counted - after, met - after), Rate(after, met & after)


def has_fallen(before: Rate, after: Rate) -> bool:
    """By half, and by more than chance would give: Fisher's exact test."""
    earlier, later = ((side["hit"], side["sessions"]) for side in (before, after))
    is_halved = 2 * after["hit"] * before["sessions"] <= before["hit"] * after["sessions"]
    return is_halved and fisher_exact(later, earlier) <= BY_CHANCE


def work_under(rule: Rule, work: list[str]) -> list[str]:
    """Under a ban on the work itself, any session is a chance to go wrong."""
    banned = re.findall(_CODE, rule.body)[:1] if _forbids(rule.body) else []
    is_banned = any(f"{name} ".startswith(f"{ban} ") for ban in banned for name in work)
    return [*work, TALK] if is_banned else work


def cite(reach: Reach, finding: Finding, rule: Rule, work: list[str]) -> None:
    """The rule is suggested no more, and the advice turns to whether it is followed."""
    hits, place = [(hit.at, hit.node_id) for hit in reach.ever], f"{rule.source}:{rule.line}"
    before, after = rates(hits, reach.survey.chances(work), rule.since)
    finding.suggested_rule, finding.nodes = None, [rule.id, *finding.nodes]
    finding.covered_by = {
        **{"id": rule.id, "path": rule.source, "line": rule.line, "text": rule.body},
        **{"since": rule.since, "before": before, "after": after},
    }
    met = f"{after['hit']} of {plural(after['sessions'], 'session')}"
    if finding.caused_by and not finding.caused_by["removedAt"]:
        return  # the line that it contradicts is still the thing to correct
    if not after["sessions"]:
        advice = f"{place} now covers this. No session has done that work since."
    elif not after["hit"] or has_fallen(before, after):
        advice = f"{place} now covers this, and {met} have met it since."
    else:
        finding.title += f", though {place} has a rule for it"
        advice = (
            f"The rule at {place} is not being followed, in {met} since. Enforce it with a hook or "
            "a permission rule, or move it to where the work is done."
        )
    finding.suggested_action = f"{finding.remedy or ''} {advice}".strip()
