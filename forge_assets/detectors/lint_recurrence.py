"""A linter, type checker or formatter that keeps catching agents, or one rule of it."""

import re
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter

from forge_assets.detectors.advice import reported
from forge_assets.detectors.base import detector
from forge_assets.detectors.causes import Cause, grouped, stored_lines
from forge_assets.detectors.evidence import listed
from forge_assets.detectors.survey import Survey
from forge_assets.detectors.troubles import LINT
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural
from forge_assets.text.templates import shape_of

_FRAME = (
    r"^\S+[:(]\d+\S* +(?:- )?|^\d+:\d+ +\w+ +|\b(?:error|warning)(?: \w+)?:? +|\s+\(\w+\)$| \[.*\]$"
)
_PARTICULARS = r"^((?:\S+ ){4,}?\S+): .*"
_WEIGHT = 0.3
"""Most of the calls after a lint run are the work itself, and would be made anyway."""


@detector(LINT)
def detect(survey: Survey) -> Iterator[Finding]:
    limits = survey.limits
    for lines in grouped(stored_lines(survey, LINT), attrgetter("said.wording")):
        rules = [Cause(survey, group) for group in grouped(lines, attrgetter("hit.cause"))]
        rules = [rule for rule in rules if len(rule.sessions) >= min(2, limits.lint_min_sessions)]
        rules.sort(key=lambda rule: (-len(rule.sessions), rule.subject))
        counts = [*(len(rule.sessions) for rule in rules), 0, 0]
        if counts[0] >= max(limits.lint_min_sessions, 2 * counts[1]):
            yield _one_rule(rules.pop(0))
        met = set[str]().union(*(rule.sessions for rule in rules))
        is_habit = any(len(rule.sessions) >= limits.command_min_sessions for rule in rules)
        if is_habit and len(met) >= limits.lint_min_sessions:
            yield _linter(survey, rules) if rules[1:] else _one_rule(rules[0])


def _one_rule(cause: Cause) -> Finding:
    rule, message = cause.subject, _message(cause)
    title = f"The {rule} rule caught agents {cause.reach.in_sessions}"
    return reported(
        cause,
        title,
        weight=_WEIGHT,
        public_title=title,  # a rule's name is the linter's word, not the team's
        detail=_runs(cause) + (f' Most often: "{message}".' if message else ""),
        evidence={"rule": rule, "commonError": message},
        suggested_action=f"State the {rule} rule in the instructions, or turn it off.",
        suggested_rule=f"Write code that passes the `{rule}` rule the first time."
        + (f' It reports: "{message}".' if message else ""),
    )


def _linter(survey: Survey, rules: list[Cause]) -> Finding:
    lines = sorted((line for rule in rules for line in rule.ever), key=attrgetter("hit.at"))
    cause, names = Cause(survey, lines), [rule.subject for rule in rules]
    assert cause.wording
    title = f"{cause.wording.title} caught agents {cause.reach.in_sessions}, with {listed(names)}"
    shown = [(rule, _message(rule)) for rule in rules[: survey.limits.lint_max_rules]]
    told = [f"{rule.subject} in {len(rule.sessions)}{_aside(said)}" for rule, said in shown]
    asked = [f"`{rule.subject}`{_aside(said)}" for rule, said in shown[:3]]
    finding = reported(
        cause,
        title,
        id=f"{LINT}:{cause.wording.id}",
        weight=_WEIGHT,
        public_title=title,
        detail=f"{_runs(cause)} By sessions: {'; '.join(told)}.",
        evidence={"rules": [{"rule": r.subject, "sessions": len(r.sessions)} for r in rules]},
        suggested_action="State the commonest rules in the instructions, or turn them off.",
        suggested_rule=f"Write code that passes these rules the first time: {'; '.join(asked)}.",
    )
    # Hiding one rule must not hide the others.
    finding.member_ids, finding.evidence["partIds"] = [], finding.member_ids
    return finding


def _aside(message: str) -> str:
    return f' ("{one_line(message, 70)}")' if message else ""


def _runs(cause: Cause) -> str:
    checked = {*cause.survey.tried(cause.programs), *cause.sessions}
    share = f"{len(cause.sessions)} of the {plural(len(checked), 'session')} that ran it"
    return f"{plural(len(cause.failures), 'run')} of {listed(cause.programs, 2)}, in {share}."


def _message(cause: Cause) -> str:
    lines = (said.line for said in cause.said if said.line[0] not in "*=")
    messages = Counter(re.sub(_PARTICULARS, r"\1", re.sub(_FRAME, "", line)) for line in lines)
    message = max(messages, key=messages.__getitem__, default="")
    # Some linters put only the rule and the place on that line.
    message = re.sub(rf"(?<!\S)\W?{re.escape(cause.subject)}(?:/\S+|\W?)(?!\S)|[━─]+", "", message)
    return one_line(message, 140) if shape_of(message) else ""
