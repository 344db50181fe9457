"""An error or a warning that agents meet in session after session, whatever the exit code."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from forge_assets.agents.tables import SymptomKind
from forge_assets.detectors.base import detector
from forge_assets.detectors.causes import COMMAND_FAILURE, FAULTS, Cause, Said, faults
from forge_assets.detectors.course import Clues, followed, weighed
from forge_assets.detectors.evidence import listed, public_name, subject
from forge_assets.detectors.inputs import Work
from forge_assets.detectors.survey import Survey
from forge_assets.detectors.tables import Chance, first_and_last, occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural
from forge_assets.text.shell import without_cd

_FILLER = r"(?i)exit code|hint|usage|caused by|[^a-z]*$|.*does not exist"
_MANIFESTS = (
    r"(?:package\.json|\.toml|requirements[\w-]*\.txt|Gemfile|go\.mod|Dockerfile|Makefile)$"
)
_PERMISSIONS = r"^\.(?:claude|codex)/.*(?:settings|hook|config)"


class _Advice(NamedTuple):
    """`{subject}` is what is at fault, and `{program}` what met it."""

    public: str
    action: str
    rule: str | None
    fixed_in: str = ""


_ADVICE: dict[SymptomKind, _Advice] = {
    "missing": _Advice(
        "A tool or module was missing",
        "Install {subject} where agents work, or tell them how this project runs it.",
        "`{subject}` is not installed globally. Run it through the project's own environment.",
        _MANIFESTS,
    ),
    "flag": _Advice(
        "Agents passed a flag that does not exist",
        "Tell agents that {program} has no {subject} here, or install what provides it.",
        "Do not pass `{subject}` to `{program}`: it has no such option here.",
    ),
    "path": _Advice(
        "Agents used a path that was not there",
        "Find what sends agents to {subject}. If it exists, their shell is in another folder.",
        "Check the working folder before using `{subject}`, and give paths from the repository "
        "root.",
    ),
    "denial": _Advice(
        "The sandbox or the system denied agents access",
        "Allow this in the agent's sandbox settings, or tell agents to ask for access first.",
        'On "{subject}", do not retry: ask to run the command outside the sandbox.',
        _PERMISSIONS,
    ),
    "blocked": _Advice(
        "A hook or a permission rule blocked one kind of call",
        "If that is meant, say so in the instructions and make the denial give its reason. "
        "If not, narrow the rule.",
        "Do not run `{subject}`: it is blocked here. Ask a person instead.",
        _PERMISSIONS,
    ),
    "too-large": _Advice(
        "A file was too large for agents to read",
        "Split {subject}, or tell agents to search it and read it in parts.",
        "`{subject}` is too large to read whole. Search it, and read it by ranges.",
    ),
    "error": _Advice(
        "One error kept stopping agents",
        "Fix what makes {program} say this, or tell agents what to do instead.",
        None,
    ),
    "warning": _Advice(
        "One warning kept filling agents' output",
        "Fix it or silence it once, so that agents stop reading it on each run of {program}.",
        None,
    ),
}


def find(work: Work) -> Rows:
    yield from first_and_last(
        Chance(name, *call.event)
        for call in work.calls
        for name in (call.row.tool, *(name for run in call.commands for name in run.programs))
    )
    for call in work.calls:
        for seen in (symptom for symptom in call.symptoms if symptom.kind in FAULTS):
            command = one_line(without_cd(call.row.input), 100)
            lines = call.output.splitlines() if seen.kind in ("error", "path", "missing") else []
            others = [line for line in dict.fromkeys(lines) if not re.match(_FILLER, line)]
            said = Said(seen.kind, seen.line, command, call.row.is_shell, others)
            key = f"{COMMAND_FAILURE}:{subject(seen.subject, seen.kind)}"
            yield occurrence(key, seen.subject, call.event, said, work=seen.programs)


@detector(COMMAND_FAILURE, in_session=find)
def detect(survey: Survey) -> Iterator[Finding]:
    for cause, instruction in faults(survey, survey.limits.command_min_sessions):
        if instruction is None:  # otherwise it is a stale instruction
            yield _finding(cause)


def _finding(cause: Cause) -> Finding:
    advice, reach, program = _ADVICE[cause.kind], cause.reach, cause.program
    words = {"subject": cause.subject, "program": program or "the command"}
    command, also = cause.said[-1].command, _also_said(cause)
    public = public_name(program)
    is_tool = cause.kind == "blocked" and not cause.said[-1].is_shell
    finding = reach.finding(
        f"{_headline(cause)} {reach.in_sessions}",
        public_title=f"{advice.public} {reach.in_sessions}{f', using {public}' if public else ''}",
        detail=_detail(cause, command, also),
        evidence={
            "command": command,
            "commonError": cause.quote,
            "failures": len(cause.said),
            "kind": cause.kind,
        },
        suggested_action=advice.action.format(**words),
        suggested_rule=advice.rule.format(**words) if advice.rule and not is_tool else None,
    )
    named = re.findall(r"[\w.-]*\w[./][\w./-]*\w|\.\w{4,}", f"{cause.quote} {also}")
    # A tool's own name, such as `Write`, is too common a word to tell a fix by.
    named += [] if is_tool or cause.kind in ("error", "warning") else [cause.subject]
    # A change to a path that agents could not find, or to a long file, is everyday work.
    causing = named if cause.kind in ("error", "warning") else []
    files = "|".join(filter(None, [advice.fixed_in, *(f"{re.escape(word)}$" for word in causing)]))
    is_warning = cause.kind == "warning"
    weighed(reach, finding, 0.4 if is_warning else 1, retried=not is_warning)
    return followed(reach, finding, Clues(named, files), cause.programs)


def _detail(cause: Cause, command: str, also: str | None) -> str:
    calls = plural(len(cause.said), "call")
    calls += f" of {listed(cause.programs)}" if cause.programs and not cause.program else ""
    sentences = [f'{calls}, last "{command}".' if command else f"{calls}."]
    if cause.kind in ("missing", "path") and _says_little(cause):
        sentences.append(f'It said "{one_line(cause.said[-1].line, 160)}".')
    if also:
        sentences.append(f'It also says "{one_line(also, 160)}".')
    return " ".join(sentences)


def _says_little(cause: Cause) -> bool:
    """Its lines are worded so differently that what they share is no sentence."""
    return cause.subject not in cause.quote or not re.search(r"\w \w", cause.quote)


def _headline(cause: Cause) -> str:
    if cause.kind == "blocked":
        return f'"{cause.subject}" was blocked ("{one_line(cause.quote, 60)}")'
    if cause.kind == "too-large":
        return f"{cause.subject} was too large to read"
    if cause.kind == "path" and _says_little(cause):
        return f"Agents could not find {cause.subject}"
    if cause.kind == "missing" and _says_little(cause):
        return f"{cause.subject} was not found"
    said = f'"{one_line(cause.quote or cause.subject, 140)}"'
    return f"{cause.program} said {said}" if cause.program else f"Agents met {said}"


def _also_said(cause: Cause) -> str | None:
    """Another line that most of its calls printed. It often names what the first is about."""
    lines = Counter(line for said in cause.said for line in said.others)
    common = (line for line, count in lines.most_common() if 2 * count > len(cause.said))
    return next((line for line in common if all(s.line not in line for s in cause.said)), None)
