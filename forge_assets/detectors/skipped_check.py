"""Agents that get past a failure by skipping the check, forcing the command or deleting a test."""

from collections import Counter
from collections.abc import Iterator

from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, followed, weighed
from forge_assets.detectors.survey import Survey
from forge_assets.detectors.troubles import SKIPPED, Said
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural


@detector(SKIPPED)
def detect(survey: Survey) -> Iterator[Finding]:
    for reach in survey.reaches(SKIPPED):
        if len(reach.node_ids) >= survey.limits.broken_min_sessions:
            failures, way = reach.details(Said), reach.cause
            programs = [name for name, _ in Counter(s.program for s in failures).most_common()]
            is_flag, error = way.startswith("`"), one_line(failures[-1].line, 160)
            finding = reach.finding(
                f"Agents got past a failing {programs[0]} {'with' if is_flag else 'by'} {way} "
                f"{reach.in_sessions}",
                public_title=f"Agents skipped or forced a failing check {reach.in_sessions}",
                detail=f"They did so {plural(len(failures), 'time')}."
                + (f' The last failure said "{error}".' if error else ""),
                evidence={"command": failures[-1].input, "commonError": error},
                suggested_action="Review what got through, and mend what makes the check fail.",
                suggested_rule=f"When `{programs[0]}` fails, mend the cause or ask. "
                f"Do not get past it {'with' if is_flag else 'by'} {way}.",
            )
            yield followed(reach, weighed(reach, finding, 1.5), Clues([way.strip("`")]), programs)
