"""Work that agents called done, though a check had failed, none had run, or it was still broken.

A reply that admits the gap is not marked. Unchecked work counts from a third of the sessions in a
folder. The table `turns` has each mark.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, followed, weighed
from forge_assets.detectors.evidence import public_name, subject
from forge_assets.detectors.inputs import Work
from forge_assets.detectors.survey import Reach, Survey
from forge_assets.detectors.tables import Chance, FalseDone, occurrence
from forge_assets.detectors.turns import turns
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural

NAME = "false-done"
_USUAL_CHECKS = """
SELECT area, name, count(DISTINCT session_id) AS sessions
FROM (SELECT area, session_id, unnest(passed_checks) AS name FROM turns WHERE area NOT NULL)
GROUP BY ALL ORDER BY sessions DESC, name, area
"""
_SCREENS = (".tsx", ".jsx", ".vue", ".svelte", ".css", ".scss", ".html", ".erb", ".razor")
_LINT = r"lint|fmt|format|ruff|clippy|vet"
_UNCHECKED_SHARE = 1 / 3
"""A small edit may need no check. It is a habit from this share of the sessions in an area."""


class _Claim(NamedTuple):
    why: FalseDone
    passed: list[str]
    complaint: str
    is_screen: bool


def find(work: Work) -> Rows:
    next_of = dict(zip((p.id for p in work.prompts), work.prompts[1:], strict=False))
    screens = {
        c.row.prompt_id
        for c in work.calls
        for op in c.ops
        if op.is_change and op.file_id.endswith(_SCREENS)
    }
    for turn in turns(work):
        yield turn
        kinds = [
            f"done:{name}" for name in (turn.area, turn.failed_check, *turn.passed_checks) if name
        ]
        event = turn.session_id, turn.prompt_id, turn.occurred_at
        yield from (Chance(kind, *event) for kind in dict.fromkeys(kinds) if turn.claims_done)
        if why := turn.false_done:
            cause = (turn.failed_check if why == "failed-check" else turn.area) or ""
            complaint = one_line(next_of[turn.prompt_id].text, 120) if turn.shown_at else ""
            claim = _Claim(why, turn.passed_checks, complaint, turn.prompt_id in screens)
            event = *event[:2], turn.shown_at or turn.occurred_at
            key = f"{NAME}:{subject(cause, str(why == 'failed-check'))}"
            yield occurrence(key, cause, event, claim, work=[f"done:{cause}"])


@detector(NAME, in_session=find)
def detect(survey: Survey) -> Iterator[Finding]:
    least = survey.limits.false_done_min_sessions
    for reach in (reach for reach in survey.reaches(NAME) if len(reach.node_ids) >= least):
        claims = reach.details(_Claim)
        shown = {
            hit.node_id for hit, c in zip(reach.hits, claims, strict=True) if c.why != "unchecked"
        }
        claimed = len({*survey.tried(reach.hits[-1].work), *reach.node_ids})
        if len(shown) >= least or len(reach.node_ids) >= _UNCHECKED_SHARE * claimed:
            yield _finding(reach, claims, claimed)


def _finding(reach: Reach, claims: list[_Claim], claimed: int) -> Finding:
    counts, where = Counter(claim.why for claim in claims), reach.in_sessions
    area = "the top folder" if reach.cause == "." else f"{reach.cause}/"
    check = reach.cause if counts["failed-check"] else _missed_check(reach, claims)
    if counts["failed-check"]:
        what = f"while {check} was failing"
    elif 2 * counts["still-broken"] >= len(claims):
        what = f"in {area} that was still broken"
    else:
        what = f"in {area} with no check after their last edit"
    complaints = [f'"{claim.complaint}"' for claim in claims if claim.complaint][-3:]
    share = f"{len(reach.node_ids)} of the {plural(claimed, 'session')} that claimed such work"
    detail = f"{plural(len(claims), 'turn')}, in {share}."
    if counts["unchecked"]:
        detail += f" In {counts['unchecked']}, nothing was run after the last edit."
    if complaints:
        detail += f" People then said {'; '.join(complaints)}."
    action, rule = _advice(check, claims, area)
    finding = reach.finding(
        f"Agents called work done {what}, {where}",
        public_title=f"Agents called work done too early {where}"
        + (f", without {name}" if (name := public_name(check)) else ""),
        detail=detail,
        evidence={"check": check, "area": None if counts["failed-check"] else reach.cause}
        | dict(counts.items()),
        suggested_action=action,
        suggested_rule=rule,
        nodes=[hit.event_id for hit in reach.hits[-100:]],
    )
    weight = 0.4 if 2 * counts["unchecked"] > len(claims) else 1.5
    return followed(reach, weighed(reach, finding, weight, retried=False), Clues())


def _missed_check(reach: Reach, claims: list[_Claim]) -> str | None:
    """The check that is most run on that area, or else anywhere, and that these turns left out."""
    graph, ran = reach.survey.graph, Counter(name for claim in claims for name in claim.passed)
    rows = graph.keep(_USUAL_CHECKS, lambda: graph.rows(_USUAL_CHECKS))
    rows = [row for row in rows if row["area"] == reach.cause] or rows
    # People often name the check that fails.
    said = " ".join(claim.complaint for claim in claims).lower()
    rows = sorted(rows, key=lambda row: -said.count(row["name"].split()[-1]))
    if all(claim.why == "still-broken" for claim in claims):  # lint seldom shows what people saw
        rows = [r for r in rows if not re.search(_LINT, r["name"]) or re.search(_LINT, said)]
    return next((row["name"] for row in rows if 3 * ran[row["name"]] < len(claims)), None)


def _advice(check: str | None, claims: list[_Claim], area: str) -> tuple[str, str | None]:
    if claims[0].why == "failed-check":
        return (
            f"Run `{check}` from a hook when the agent stops, so that it cannot end on a failure.",
            f"Work is not done until `{check}` passes. If it fails, say so.",
        )
    broken = [claim for claim in claims if claim.why == "still-broken"]
    if 2 * sum(claim.is_screen for claim in broken) > len(claims):
        return (
            "Tests and lint do not show what is on the screen. Have agents check in a browser.",
            f"After a change in {area}, look at it in a browser before you say that it is done.",
        )
    if check:
        return (
            f"Other sessions check this with `{check}`. Run it from a hook when the agent stops.",
            f"After a change in {area}, run `{check}` before you say that it is done.",
        )
    if any(claim.passed for claim in broken):
        return (
            "The usual checks passed, so none covers this. Add one that does what the people did.",
            f"After a fix in {area}, repeat the steps that failed before you say that it is done.",
        )
    return (
        f"No session checked such work. Add a check for {area}, and name it in the instructions.",
        None,
    )
