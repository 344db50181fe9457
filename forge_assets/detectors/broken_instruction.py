"""A rule that agents break: they commit without its check, or run what it forbids.

A check counts if it ran between a session's first edit and its commit. One that a git hook runs
unseen does not. A rule in one agent's own file, such as `GEMINI.md`, binds only that agent.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from forge_assets.agents.compliance import does_check, runs
from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, followed, weighed
from forge_assets.detectors.evidence import subject
from forge_assets.detectors.inputs import BindingRule, Call, Work
from forge_assets.detectors.survey import LONG_AGO, Reach, Survey
from forge_assets.detectors.tables import Chance, first_and_last, occurrence
from forge_assets.engine.step import Rows
from forge_assets.knowledge.rules import RuledSubject, is_code, is_read_by, required_checks
from forge_assets.model.paths import covers
from forge_assets.model.results import Finding, Rate
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line, plural

NAME = "broken-instruction"
_BANS = """
SELECT k.id, k.source, d.line, k.body, k.scope, k.occurred_at AS since, d.kind, d.subject
FROM directives d JOIN knowledge k ON k.id = node_id
WHERE k.status = 'accepted' AND stance = 'forbids' AND d.kind = 'command' AND condition IS NULL
    AND list_contains(scope, '**')
QUALIFY row_number() OVER (PARTITION BY subject ORDER BY since, k.source, d.line) = 1
"""
_MET, _MISSED = "kept before ", "broken before "
_CHANCES = """
SELECT work, node_id, occurred_at AS "at" FROM chances
WHERE regexp_matches(work, '^(\\w+ before )?(ban|check):') AND occurred_at <= $end
"""


class Record(NamedTuple):
    """How sessions kept to one thing that a rule requires or forbids."""

    subject: str
    is_ban: bool
    before: Rate
    after: Rate
    applied: int
    broken: int
    """These two count the sessions of the window."""
    is_habit: bool


class _Commit(NamedTuple):
    """A call that committed, with what its session did from its first edit since the last one."""

    call: Call
    paths: set[str]
    calls: list[Call]


def find(work: Work) -> Rows:
    rules = [rule for rule in work.rules if is_read_by(rule.source, work.session.agent)]
    if not (rules and work.session.has_evidence):
        return
    commits = list(_commits(work.calls))
    for rule in rules:
        name = _name(rule.id, rule.subject, is_ban=rule.is_ban)
        judged = [*(_bans(rule, work.calls) if rule.is_ban else _checks(rule, commits))]
        earlier = [pair for pair in judged if rule.since and pair[0].event[2] < rule.since]
        judged = [pair for pair in judged if _binds(rule, pair[0])]
        # What a session did before the rule was written shows whether the rule changed anything.
        for call, is_broken in sorted(earlier, key=lambda pair: not pair[1])[:1]:
            yield Chance(f"{_MISSED if is_broken else _MET}{name}", *call.event)
        chances = [Chance(name, *call.event) for call, _ in judged]
        yield from first_and_last(chances) if rule.is_ban else chances  # each commit is counted
        for call in (call for call, is_broken in judged if is_broken):
            yield occurrence(f"{NAME}:{subject(rule.subject)}", name, call.event, work=[name])


def _name(rule_id: str, named: str, *, is_ban: bool) -> str:
    return f"{'ban' if is_ban else 'check'}:{rule_id}:{named}"


def _binds(rule: BindingRule, call: Call) -> bool:
    at = call.event[2]
    return (rule.since or at) <= at <= (rule.until or at)


def _bans(rule: BindingRule, calls: list[Call]) -> Iterator[tuple[Call, bool]]:
    """Each call that ran a command, and whether it was the forbidden one."""
    for call in calls:
        ran = [command.command for command in call.commands if command.has_run]
        if ran:
            yield call, any(runs(command, rule.subject) for command in ran)


def _checks(rule: BindingRule, commits: list[_Commit]) -> Iterator[tuple[Call, bool]]:
    """Each commit that the rule covers, and whether it lacked the check."""
    for call, paths, since_edit in commits:
        if any(covers(e, path) for e in rule.scope for path in paths):
            yield call, not any(_is_check(rule, earlier) for earlier in reversed(since_edit))


def _is_check(rule: BindingRule, call: Call) -> bool:
    texts = [(c.command if c.has_run else None, c.command) for c in call.commands]
    return any(does_check(rule.kind, rule.subject, *t) for t in texts or [(None, call.row.input)])


def _commits(calls: list[Call]) -> Iterator[_Commit]:
    paths, since_edit = set[str](), list[Call]()
    for call in calls:
        paths |= {key_of(o.file_id) for o in call.ops if o.is_change and is_code(key_of(o.file_id))}
        if paths and (call.commands or not call.ops):
            since_edit.append(call)
        if (
            paths
            and not call.row.is_error
            and any("git commit" in c.programs for c in call.commands)
        ):
            yield _Commit(call, paths, since_edit)
            paths, since_edit = set(), []


@detector(NAME, in_session=find)
def detect(survey: Survey) -> Iterator[Finding]:
    graph, reported = survey.graph, set[str]()
    broken = {reach.cause: reach for reach in survey.reaches(NAME) if _is_habit(reach)}

    def among(rules: list[RuledSubject], *, is_ban: bool) -> list[tuple[Reach, RuledSubject]]:
        named = {_name(rule["id"], rule["subject"], is_ban=is_ban): rule for rule in rules}
        return [(broken[name], rule) for name, rule in named.items() if name in broken]

    # Only a rule that is in force counts, and of several that say the same, only one.
    kinds = {name.partition(":")[0] for name in broken}
    skipped = among(required_checks(graph), is_ban=False) if "check" in kinds else []
    for reach, rule in sorted(skipped, key=lambda pair: -len(pair[0].hits)):
        total = len(survey.tried([reach.cause]))
        rate = len(reach.hits) / total
        # Commits that lack one check often lack them all. That is one habit, so one finding.
        if 2 * len(reach.events & reported) <= len(reach.hits):
            reported |= reach.events
            title = (
                f"Agents made {len(reach.hits)} of {plural(total, 'commit')} ({rate:.0%}) "
                f'without "{rule["subject"]}", which {_place(rule)} requires'
            )
            action = (
                f'Run "{rule["subject"]}" from a pre-commit hook or the agent\'s own hooks, since '
                "the rule alone does not work. If it is too slow for each commit, change the rule."
            )
            yield _finding(reach, rule, title, action, rate)
    for reach, rule in (
        among(graph.rows_as(RuledSubject, _BANS), is_ban=True) if "ban" in kinds else ()
    ):
        total = len({*survey.tried([reach.cause]), *reach.node_ids})
        rate = len(reach.node_ids) / total
        title = (
            f'Agents ran "{rule["subject"]}" in {len(reach.node_ids)} of '
            f"{plural(total, 'session')} ({rate:.0%}), which {_place(rule)} forbids"
        )
        action = "Deny it in the agent's permission settings, since the rule alone does not work."
        yield _finding(reach, rule, title, action, rate)


def records(survey: Survey) -> dict[str, list[Record]]:
    """By the rule's id."""
    tried, found = defaultdict[str, dict[str, datetime]](dict), defaultdict(list)
    for row in survey.graph.rows(_CHANCES, end=survey.window.end):
        tried[row["work"]][row["node_id"]] = row["at"]
    reaches = {reach.cause: reach for reach in survey.reaches(NAME, LONG_AGO)}
    for name in sorted(work for work in tried if not work.startswith((_MET, _MISSED))):
        kind, node_type, key, named = name.split(":", 3)
        ever, later = reaches[name].ever if name in reaches else [], {*tried[name]}
        missed, met = ({*tried.get(side + name, ())} - later for side in (_MISSED, _MET))
        reach = Reach(survey, ever, survey.window.start) if ever else None
        found[f"{node_type}:{key}"].append(
            Record(
                named,
                kind == "ban",
                Rate(missed | met, missed),
                Rate(later, {hit.node_id for hit in ever}),
                sum(at >= survey.window.start for at in tried[name].values()),
                len(reach.node_ids) if reach else 0,
                bool(reach and _is_habit(reach)),
            )
        )
    return found


def _is_habit(reach: Reach) -> bool:
    survey = reach.survey
    least = survey.limits.broken_min_rate * len(survey.tried([reach.cause]))
    is_often = reach.cause.startswith("ban:") or len(reach.hits) >= least
    return is_often and len(reach.node_ids) >= survey.limits.broken_min_sessions


def _place(rule: RuledSubject) -> str:
    return f"{rule['source']}:{rule['line']}"


def _finding(reach: Reach, rule: RuledSubject, title: str, action: str, rate: float) -> Finding:
    words = one_line(rule["body"], 160)
    since = f" since {reach.survey.graph.settings.day(rule['since'])}" if rule["since"] else ""
    finding = reach.finding(
        title,
        public_title=title,
        detail=f'{reach.in_sessions.capitalize()}. It has said{since}: "{words}"',
        evidence={
            "file": rule["source"],
            "line": rule["line"],
            "subject": rule["subject"],
            "times": len(reach.hits),
            "rate": round(rate, 2),
        },
        suggested_action=action,
        nodes=[rule["id"]],
    )
    return followed(reach, weighed(reach, finding, retried=False), Clues([rule["subject"]]))
