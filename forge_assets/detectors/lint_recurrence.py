"""One lint, type or format rule that keeps catching agents."""

import re
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter

from forge_assets.detectors.base import detector
from forge_assets.detectors.causes import Cause, Said, causes
from forge_assets.detectors.course import Clues, followed, weighed
from forge_assets.detectors.evidence import subject
from forge_assets.detectors.inputs import Work
from forge_assets.detectors.survey import Survey
from forge_assets.detectors.tables import occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural

NAME = "lint-rule-recurrence"
_FRAME = r"^\S+[:(]\d+\S* +(?:- )?|^\d+:\d+ +\w+ +|\b(?:error|warning): +|\s+\(\w+\)$"
_PARTICULARS = r"^((?:\S+ ){4,}?\S+): .*"
_CONFIGS = r"(?i)lint|golangci|clippy|ruff|biome|tsconfig"


def find(work: Work) -> Rows:
    for call in work.calls:
        for seen in (symptom for symptom in call.symptoms if symptom.kind == "lint"):
            key, said = f"{NAME}:{subject(seen.subject)}", Said(seen.kind, seen.line)
            yield occurrence(key, seen.subject, call.event, said, work=seen.programs)


@detector(NAME, in_session=find, most=attrgetter("lint_max_rules"))
def detect(survey: Survey) -> Iterator[Finding]:
    return map(_finding, causes(survey, NAME, survey.limits.lint_min_sessions))


def _finding(cause: Cause) -> Finding:
    rule, reach = cause.subject, cause.reach
    checked = {*reach.survey.tried(cause.programs), *reach.node_ids}
    lines = (said.line for said in cause.said if said.line[0] not in "*=")
    messages = Counter(re.sub(_PARTICULARS, r"\1", re.sub(_FRAME, "", line)) for line in lines)
    message = one_line(max(messages, key=messages.__getitem__, default=""), 140)
    share = f"{len(reach.node_ids)} of the {plural(len(checked), 'session')} that ran it"
    title = f"The {rule} rule caught agents {reach.in_sessions}"
    finding = reach.finding(
        title,
        public_title=title,  # a rule's name is the linter's word, not the team's
        detail=f"{plural(len(reach.hits), 'run')}, in {share}."
        + (f' Most often: "{message}".' if message else ""),
        evidence={"rule": rule, "commonError": message, "failures": len(reach.hits)},
        suggested_action=f"Fix any standing {rule} reports, and state the rule in the instructions "
        "so that agents write it right the first time. If it is not worth that, turn it off.",
        suggested_rule=f"Write code that passes the `{rule}` rule the first time."
        + (f' It reports: "{message}".' if message else ""),
    )
    return followed(reach, weighed(reach, finding, 0.6), Clues([rule], _CONFIGS), cause.programs)
