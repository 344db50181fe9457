"""What any finding about a failure says beyond its title: its cost, its origin and its remedy."""

import re
from collections import Counter
from typing import Any

from forge_assets.detectors.causes import Cause
from forge_assets.detectors.course import Clues, followed
from forge_assets.detectors.evidence import median
from forge_assets.detectors.examples import best_example, tools_hint
from forge_assets.detectors.origins import Origin
from forge_assets.knowledge.rules import is_code
from forge_assets.model.results import Finding
from forge_assets.model.settings import Settings
from forge_assets.model.table import grouped
from forge_assets.model.text import plural, usd

_MOST_CALLS, _MOST_MINUTES = 20, 10
"""A session counts for no more than these, as agents also do other work before they try again."""


def reported(
    cause: Cause, title: str, origin: Origin | None = None, *, weight: float = 1, **fields: Any
) -> Finding:
    """`fields` may give the `suggested_action` and `suggested_rule` that hold with no remedy."""
    reach, remedy = cause.reach, cause.remedy
    advice, rule = fields.pop("suggested_action", ""), fields.pop("suggested_rule", None)
    told = remedy and remedy.told(len(reach.node_ids))
    if remedy and remedy.is_unsafe:
        action = (
            f"{told} That skips a check or destroys something, so it is no rule: mend the cause."
        )
    elif remedy and told:
        fields["remedy"] = action = told
        is_absent = cause.kind == "missing" and remedy.change.kind == "without"
        rule = (is_absent and rule) or remedy.rule(cause.quote)
    elif cause.kind in ("warning", "blocked", "lint"):
        action = advice
    elif origin and not origin.given.removed_at:
        action, rule = "", None  # it would contradict that line
    else:
        action = _without_remedy(cause, advice)
    if origin and not origin.given.removed_at:
        action = f"{action} Correct {origin.place}, which gives `{origin.culprit}`.".strip()
    finding = reach.finding(
        title,
        **{"id": cause.ids[0]} | fields,
        member_ids=cause.ids,
        suggested_action=action,
        suggested_rule=rule,
        caused_by=origin and origin.as_values(cause),
    )
    _add_cost(cause, finding, weight)
    if origin:
        finding.detail += _since(origin, cause.survey.graph.settings)
    # A path that is still named, and still not there, will mislead the next agent too.
    is_latent = origin and cause.kind == "path" and not origin.given.removed_at
    return followed(reach, finding, _clues(cause, origin), [] if is_latent else cause.work)


def _without_remedy(cause: Cause, advice: str) -> str:
    hint, example = tools_hint(cause), best_example(cause)
    if advice or hint:
        return " ".join(filter(None, (advice, hint, "The sessions agree on no remedy.", example)))
    latest = cause.survey.sessions[cause.reach.hits[-1].node_id].name
    return f"No remedy is known. {example or f'The latest example is in session {latest}.'}"


def _add_cost(cause: Cause, finding: Finding, weight: float) -> None:
    """A session that mends it in one call counts for about a quarter of one that takes ten."""
    sessions, reach = cause.survey.sessions, cause.reach
    failures = [] if cause.kind == "warning" else cause.failures
    episodes = grouped(failures, lambda line: line.episode).values()
    calls, minutes, stepped_in = Counter[str](), dict[str, float](), set[str]()
    for episode in episodes:
        hit, recovery = episode[0].hit, episode[0].said.recovery
        calls[hit.node_id] += recovery.calls if recovery else len(episode)
        waited = (recovery.at - hit.at).total_seconds() / 60 if recovery else 0
        minutes[hit.node_id] = minutes.get(hit.node_id, 0) + min(max(waited, 0), _MOST_MINUTES)
        stepped_in |= {hit.node_id} if recovery and recovery.needed_person else set()
    cost = sum(sessions[key].request_usd * count for key, count in calls.items())
    toil = sum(
        min(calls[key], _MOST_CALLS) / 5 + min(minutes[key], _MOST_MINUTES) / 20 for key in calls
    )
    finding.harm = weight * (len(reach.node_ids) / 2 + toil + 2 * len(stepped_in)) + cost / 20
    finding.nodes = [*finding.nodes, *reach.node_ids, *(hit.event_id for hit in reach.hits[-100:])]
    taken = [line.said.recovery.calls for line, *_ in episodes if line.said.recovery]
    finding.evidence |= {
        "sessions": [sessions[key].name for key in reach.node_ids],
        "failures": len(reach.hits),
        "callsLost": calls.total(),
        "minutesLost": round(sum(minutes.values())),
        "steppedIn": len(stepped_in),
        "costUsd": round(cost, 2) or None,
    }
    if taken:
        finding.detail += f" Getting past it usually took {plural(round(median(taken)), 'call')}"
        finding.detail += f", about {usd(cost)} in all." if cost >= 0.5 else "."
    if stepped_in:
        finding.detail += f" A person had to step in, in {plural(len(stepped_in), 'session')}."


def _since(origin: Origin, settings: Settings) -> str:
    given, before, after = origin.given, origin.before, origin.after
    said = f" {origin.place} {'gave' if given.removed_at else 'gives'} `{origin.culprit}`"
    if not (given.name and given.since):
        return f"{said}."
    earlier = (
        f", against {before['hit']} of {before['sessions']} before" if before["sessions"] else ""
    )
    return (
        f"{said}. Since {given.name} added that on {settings.day(given.since)}, it failed in "
        f"{after['hit']} of {plural(after['sessions'], 'session')}{earlier}."
    )


def _clues(cause: Cause, origin: Origin | None) -> Clues:
    """A bare word, such as a tool's name, is too common in commits to tell a fix by."""
    named = [cause.subject] if cause.kind != "error" and not cause.pool else []
    files = re.findall(r"[\w.-]*\w[./][\w./-]*\w|\.\w{4,}", cause.quote)
    words = [
        word
        for word in [*named, *files]
        if cause.kind == "lint" or word not in " ".join(cause.programs).split()
    ]
    change = cause.remedy and cause.remedy.change
    edited = [change.what] if change and change.kind == "edited" else []
    # A change to code, to a path that agents could not find or to a long file is everyday work.
    files = [name for name in files if cause.kind in ("error", "warning") and not is_code(name)]
    return Clues(words, [*edited, *files], origin and origin.given.removed_by)
