"""A job of CI that fails after agents push, as `gh` showed it to them."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, followed, weighed
from forge_assets.detectors.evidence import subject
from forge_assets.detectors.inputs import Call, Work
from forge_assets.detectors.survey import Reach, Survey
from forge_assets.detectors.tables import Chance, first_and_last, occurrence
from forge_assets.detectors.turns import check_name
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural
from forge_assets.text.templates import shape_of

NAME, _PUSHES = "ci-failure", "git push"
_NAMED = r'"name": ?"([^"\n]+)"'
_RED = r'"(?:state|bucket|conclusion)": ?"(?i:fail|failure)"'
# For each of gh's commands, how it shows a job that failed.
_JOBS = {
    "gh pr checks": rf"(?m)^([^\t\n]+)\tfail\t|{_NAMED}[^{{}}]*?{_RED}|{_RED}[^{{}}]*?{_NAMED}",
    "gh run view": r"(?m)^X (.+?) in [\dhms]+ \(ID|^([^\t\n]+)\t[^\t\n]+\t.*##\[error\]",
    "gh run watch": r"(?m)^X (.+?) in [\dhms]+ \(ID|^Run (.+) \(\d+\) .*completed with 'failure'",
    "gh run list": r"\Acompleted\tfailure\t[^\t\n]*\t([^\t\n]+)",  # only the latest run
}
_FAILED_LOG = r"(?m)^([^\t\n]+)\t[^\t\n]+\t(?:\S+Z )?(.*)"
_COLOURS = r"\^\[\[[\d;]*m"  # gh spells out the escapes
_SAYS_WHY = r"^\W*(?:\w*(?i:error)\b|FAIL)|^\S+:\d+(?::\d+)?: "
_ONLY_ENDS = r"(?i)exit code|exited|completed with|task failed"
_KINDS = {
    "lint": r"(?i)lint|format|fmt|style|type|vet|clippy",
    "test": r"(?i)test|spec|e2e",
    "build": r"(?i)build|compile",
}
_CHECKS = """
SELECT kind, mode(programs[1]) AS name FROM commands
WHERE is_check AND len(programs) = 1 GROUP BY kind
"""


class _Red(NamedTuple):
    line: str
    checks: list[tuple[str, str]]
    """The kind and name of each that the agent then ran here, up to its next push."""


def find(work: Work) -> Rows:
    ran = [
        {name for run in call.commands if run.has_run for name in run.programs}
        for call in work.calls
    ]
    pushes = [at for at, names in enumerate(ran) if names & {_PUSHES, "gh pr create"}]
    looks = [at for at, names in enumerate(ran) if pushes and names & _JOBS.keys()]
    yield from first_and_last(Chance("ci:", *work.calls[at].event) for at in looks)
    for at in looks:
        call, until = work.calls[at], next((push for push in pushes if push > at), len(ran))
        runs = (run for later in work.calls[at:until] for run in later.commands if run.is_check)
        checks = list(dict.fromkeys((str(run.kind), check_name(run)) for run in runs))
        for job, line in _failed_jobs(call, ran[at]).items():
            yield occurrence(
                f"{NAME}:{subject(job)}", job, call.event, _Red(line, checks), work=["ci:"]
            )


def _failed_jobs(call: Call, programs: set[str]) -> dict[str, str]:
    """Each job, whatever its matrix, with the first line of its log that says why."""
    found = (
        m for name in sorted(programs & _JOBS.keys()) for m in re.finditer(_JOBS[name], call.output)
    )
    jobs = dict.fromkeys((_job(match[match.lastindex or 0]) for match in found), "")
    for job, line in (
        re.findall(_FAILED_LOG, call.output) if "--log-failed" in call.row.input else ()
    ):
        line = re.sub(_COLOURS, "", line).removeprefix("##[error]").strip()
        is_why = re.search(_SAYS_WHY, line) and shape_of(line) and not re.search(_ONLY_ENDS, line)
        jobs[_job(job)] = jobs.get(_job(job)) or (line if is_why else "")
    return jobs


def _job(name: str) -> str:
    return re.sub(r" \(.*\)$", "", name.strip())


@detector(NAME, in_session=find)
def detect(survey: Survey) -> Iterator[Finding]:
    reported = set[str]()
    for reach in sorted(
        survey.reaches(NAME), key=lambda reach: (-len(reach.node_ids), reach.cause)
    ):
        is_new = 2 * len(reach.events & reported) <= len(reach.events)  # or it fails with another
        if is_new and len(reach.node_ids) >= survey.limits.ci_min_sessions:
            reported |= reach.events
            yield _finding(reach)


def _finding(reach: Reach) -> Finding:
    job, reds = one_line(reach.cause, 80), reach.details(_Red)
    shapes = Counter(shape_of(red.line) for red in reds if red.line)
    line = next(
        (r.line for r in reversed(reds) if shape_of(r.line) in dict(shapes.most_common(1))), ""
    )
    check, sessions = _local_check(reach, reds)
    action = "No local command is known to cover it. Name one in the instructions."
    if check:
        then = f"In {sessions} of {plural(len(reach.node_ids), 'session')}, agents then ran"
        lead = then if sessions else "The same kind of check runs here as"
        action = f"{lead} `{check}`. Run it from a pre-push hook."
    finding = reach.finding(
        f'The CI job "{job}" failed after a push {reach.in_sessions}',
        public_title=f"One CI job failed after a push {reach.in_sessions}",
        detail=f"Agents saw it fail {plural(len(reds), 'time')}."
        + (f' Its log said "{one_line(line, 160)}".' if line else ""),
        evidence={"job": job, "commonError": line or None, "check": check},
        suggested_action=action,
        suggested_rule=check
        and f'Run `{check}` before you push, to catch what fails CI\'s "{job}" job.',
    )
    return followed(reach, weighed(reach, finding, 1.5, retried=False), Clues())


def _local_check(reach: Reach, reds: list[_Red]) -> tuple[str | None, int]:
    """What agents ran to mend it, and in how many sessions; or else the usual check of its kind."""
    kind = next((kind for kind, words in _KINDS.items() if re.search(words, reach.cause)), None)
    pairs = zip(reach.hits, reds, strict=True)
    ran = {
        (hit.node_id, name): 0
        for hit, red in pairs
        for its, name in red.checks
        if kind in (None, its)
    }
    for name, sessions in Counter(name for _, name in ran).most_common(1):
        if kind or sessions > 1:
            return name, sessions
    graph = reach.survey.graph
    usual = graph.keep(_CHECKS, lambda: graph.rows(_CHECKS)) if kind else []
    return next((row["name"] for row in usual if row["kind"] == kind), None), 0
