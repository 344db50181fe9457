"""A linter, type checker or formatter that keeps catching agents, or one rule of it.

A linter is one finding, and a rule with twice the sessions of the next has its own.
"""

import re
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter

from forge_assets.detectors.advice import reported
from forge_assets.detectors.base import detector
from forge_assets.detectors.causes import GATES, Cause, stored_lines
from forge_assets.detectors.evidence import listed, subject
from forge_assets.detectors.survey import Survey
from forge_assets.detectors.troubles import COMMAND_FAILURE, LINT
from forge_assets.model.results import Finding
from forge_assets.model.table import grouped
from forge_assets.model.text import one_line, plural
from forge_assets.text.templates import shape_of

_FRAME = (
    r"^(?:\[\S+\] )?\S+[:(]\d+\S* +(?:- )?|^\d+:\d+ +\w+ +"
    r"|\b(?:error|warning)(?: \w+)?:? +|\s+\(\w+\)$| \[.*\]$"
)
_PARTICULARS = r"^((?:\S+ ){4,}?\S+): .*"
_WEIGHT = 0.3
"""Most of the calls after a lint run are the work itself, and would be made anyway."""


@detector(LINT)
def detect(survey: Survey) -> Iterator[Finding]:
    limits = survey.limits
    # What a linter that is not known shares with the compiler is code that does not build yet.
    failures = (line.said for line in stored_lines(survey, COMMAND_FAILURE))
    built = {said.shape for said in failures if said.check in ("build", "test")}
    every = [x for x in stored_lines(survey, LINT) if x.said.wording or x.said.shape not in built]
    for lines in grouped(every, lambda line: line.said.wording or line.said.program).values():
        rules = [Cause(survey, group) for group in grouped(lines, attrgetter("hit.cause")).values()]
        rules = [rule for rule in rules if len(rule.sessions) >= min(2, limits.lint_min_sessions)]
        rules.sort(key=lambda rule: (-len(rule.sessions), rule.subject))
        yield from (_one_rule(rule) for rule in rules if rule.ids[0] in survey.hidden)
        rules = [rule for rule in rules if rule.ids[0] not in survey.hidden]
        counts = [*(len(rule.sessions) for rule in rules), 0, 0]
        if counts[0] >= max(limits.lint_min_sessions, 2 * counts[1]):
            yield _one_rule(rules.pop(0))
        met = set[str]().union(*(rule.sessions for rule in rules))
        # Many rules that each catch a few sessions are ordinary work, unless they stop commits.
        is_habit = any(
            len(rule.sessions) >= limits.lint_min_sessions
            or rule.mostly(lambda s: s.program in GATES)
            for rule in rules
        )
        if is_habit and len(met) >= limits.lint_min_sessions:
            yield _linter(survey, rules) if rules[1:] else _one_rule(rules[0])


def _one_rule(cause: Cause) -> Finding:
    rule, message, where = cause.subject, _message(cause), cause.reach.in_sessions
    # A rule's name is the linter's word, but its message may quote the team's code.
    public = f"{f'The {rule}' if cause.wording else 'One lint'} rule caught agents {where}"
    return reported(
        cause,
        public if cause.wording else f'{cause.programs[0]} said "{message}" {where}',
        weight=_WEIGHT,
        public_title=public,
        detail=_runs(cause) + (f' Most often: "{message}".' if message and cause.wording else ""),
        evidence={"rule": rule, "commonError": message},
        suggested_action="State the rule in the instructions, or turn it off.",
        suggested_rule=f"Write code that passes this lint rule the first time: {_told(cause)}.",
    )


def _linter(survey: Survey, rules: list[Cause]) -> Finding:
    lines = sorted((line for rule in rules for line in rule.ever), key=attrgetter("hit.at"))
    cause = Cause(survey, lines)
    wording, program, where = cause.wording, cause.programs[0], cause.reach.in_sessions
    names = listed([rule.subject for rule in rules]) if wording else plural(len(rules), "rule")
    caught = f"caught agents {where}, with {names}"
    shown = rules[: survey.limits.lint_max_rules]
    told = "; ".join(f"{_told(rule)} in {len(rule.sessions)}" for rule in shown)
    asked = "; ".join(map(_told, shown[:3]))
    finding = reported(
        cause,
        f"{wording.title if wording else program} {caught}",
        id=f"{LINT}:{wording.id if wording else subject(program)}",
        weight=_WEIGHT,
        public_title=f"{wording.title if wording else 'One linter'} {caught}",
        detail=f"{_runs(cause)} By sessions: {told}.",
        evidence={"rules": [{"rule": r.subject, "sessions": len(r.sessions)} for r in rules]},
        suggested_action="State the commonest rules in the instructions, or turn them off.",
        suggested_rule=f"Write code that passes these lint rules the first time: {asked}.",
    )
    # Hiding one rule must not hide the others.
    finding.member_ids, finding.evidence["partIds"] = [], finding.member_ids
    return finding


def _told(rule: Cause) -> str:
    message = one_line(_message(rule), 80)
    if not rule.wording:
        return f'"{message}"'
    return f'`{rule.subject}` ("{message}")' if message else f"`{rule.subject}`"


def _runs(cause: Cause) -> str:
    checked = {*cause.survey.tried(cause.programs), *cause.sessions}
    share = f"{len(cause.sessions)} of the {plural(len(checked), 'session')} that ran it"
    return f"{plural(len(cause.failures), 'run')} of {listed(cause.programs, 2)}, in {share}."


def _message(cause: Cause) -> str:
    lines = (said.line for said in cause.said if said.line[0] not in "*=")
    if not cause.wording:
        return one_line(cause.quote, 140)
    messages = Counter(re.sub(_PARTICULARS, r"\1", re.sub(_FRAME, "", line)) for line in lines)
    message = max(messages, key=messages.__getitem__, default="")
    # Some linters put only the rule and the place on that line.
    message = re.sub(rf"(?<!\S)\W?{re.escape(cause.subject)}(?:/\S+|\W?)(?!\S)|[━─]+", "", message)
    return one_line(message, 140) if shape_of(message) else ""
