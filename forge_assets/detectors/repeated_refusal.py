"""One kind of call that people keep refusing.

Kinds that are refused in under a third of sessions are one finding. A "no" to a plan or a question
is no refusal.
"""

from collections.abc import Iterator
from itertools import starmap
from typing import NamedTuple

from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, followed, weighed
from forge_assets.detectors.evidence import listed, public_name, subject
from forge_assets.detectors.inputs import Call, Work
from forge_assets.detectors.survey import Reach, Survey
from forge_assets.detectors.tables import Chance, first_and_last, occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural
from forge_assets.text.shell import Program, is_viewer

NAME = "repeated-refusal"
EDITS = "edits"
_STANDS_OUT = 1 / 3
_ACTION = "Put any preference that recurs in their reasons in the instructions."


class _Refused(NamedTuple):
    is_shell: bool
    reason: str


def find(work: Work) -> Rows:
    calls = [(what, call) for call in work.calls if (what := _kind_of(call))]
    yield from first_and_last(Chance(f"call:{what}", *call.event) for what, call in calls)
    typed = {prompt.id: prompt.text for prompt in work.prompts}
    for what, call in calls:
        for refusal in call.refusals:
            reason = refusal.reason or typed.get(refusal.next_prompt_id or "", "")
            key = f"{NAME}:{subject(what)}"
            said = _Refused(call.row.is_shell, one_line(reason, 300))
            yield occurrence(key, what, call.event, said, work=[f"call:{what}"])


def _kind_of(call: Call) -> str | None:
    """A command line is refused for what it ends in: `git add . && git commit` for the commit."""
    if call.row.is_question:  # "no" is an answer, and not a refusal
        return None
    if call.row.is_shell:
        return next((name for run in call.commands[:1] for name in run.programs[-1:]), None)
    # A refused edit changed nothing, so `is_change` cannot tell it.
    return EDITS if any(op.op != "read" for op in call.ops) else call.row.tool


@detector(NAME, in_session=find)
def detect(survey: Survey) -> Iterator[Finding]:
    limits, occasional = survey.limits, list[tuple[Reach, int]]()
    for reach in survey.reaches(NAME):
        if len(reach.node_ids) >= limits.refusal_min_sessions:
            tried = len({*survey.tried(reach.hits[-1].work), *reach.node_ids})
            if len(reach.node_ids) < limits.refusal_min_rate * tried:
                continue
            if len(reach.node_ids) >= _STANDS_OUT * tried or reach.hits[0].finding in survey.hidden:
                yield _finding(reach, tried)
            else:
                occasional.append((reach, tried))
    yield from [_together(survey, occasional)] if occasional[1:] else starmap(_finding, occasional)


def _together(survey: Survey, kinds: list[tuple[Reach, int]]) -> Finding:
    """People may refuse a call only to say something, so what they mostly allow needs no rule."""
    kinds = sorted(kinds, key=lambda kind: (-len(kind[0].node_ids), kind[0].cause))
    reach = survey.reach_of(hit for each, _ in kinds for hit in each.hits)
    times = plural(len(reach.hits), "time")
    title = f"People refused {len(kinds)} kinds of call {times}, {reach.in_sessions}"
    told = [f"{each.cause} in {len(each.node_ids)} of {tried}" for each, tried in kinds]
    finding = reach.finding(
        title,
        id=f"{NAME}:several",
        public_title=title,
        detail=f"By sessions: {listed(told, 8)}.",
        evidence={
            "refusals": len(reach.hits),
            "partIds": [each.hits[0].finding for each, _ in kinds],
        },
        suggested_action=_ACTION,
    )
    work = [name for each, _ in kinds for name in each.hits[0].work]
    return followed(reach, weighed(reach, finding, 0.3), Clues(), work)


def _finding(reach: Reach, tried: int) -> Finding:
    what, refused = reach.cause, reach.details(_Refused)
    is_shell, said = refused[0].is_shell, [call.reason for call in reversed(refused) if call.reason]
    reasons = list(dict.fromkeys(reason for reason in said if not reason.startswith("/")))
    # A reason that is short but a whole thought quotes best.
    quoted = sorted(reasons, key=lambda reason: not 20 <= len(reason) <= 120)[:3]
    how_often = (
        f"{plural(len(refused), 'time')}, in {len(reach.node_ids)} of {plural(tried, 'session')}"
    )
    shown = f'"{what}"' if is_shell else f"agents' {what}" if what == EDITS else what
    public = shown if what in (EDITS, public_name(what)) else "one kind of call"
    # Nobody objects to `cat` as such, only to what it was used for.
    has_rule = is_shell and not is_viewer(Program(what.split()[0], tuple(what.split()[1:])))
    finding = reach.finding(
        f"People refused {shown} {how_often}",
        public_title=f"People refused {public} {how_often}",
        detail="They said: " + "; ".join(f'"{one_line(reason, 120)}"' for reason in quoted)
        if quoted
        else "They gave no reason.",
        evidence={"call": what, "refusals": len(refused), "reasons": reasons[:20]},
        suggested_action=_ACTION,
        suggested_rule=f"Do not run `{what}` unless you are asked to." if has_rule else None,
    )
    return followed(reach, weighed(reach, finding, 0.6), Clues([what] if is_shell else []))
