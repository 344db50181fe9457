"""An error or a warning that agents meet in session after session, whatever the exit code."""

import re
from collections import Counter
from collections.abc import Iterator

from forge_assets.agents.tables import SymptomKind
from forge_assets.detectors import troubles
from forge_assets.detectors.advice import reported
from forge_assets.detectors.base import detector
from forge_assets.detectors.causes import WRONG_FOLDER, Cause, faults
from forge_assets.detectors.changes import is_wrapper
from forge_assets.detectors.evidence import listed, public_name
from forge_assets.detectors.origins import Origin, origins
from forge_assets.detectors.survey import Survey
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural
from forge_assets.text.templates import shape_of

_PUBLIC: dict[SymptomKind, str] = {
    "missing": "A tool or module was missing",
    "flag": "Agents passed a flag that does not exist",
    "path": "Agents used a path that was not there",
    "denial": "The sandbox or the system denied agents access",
    "blocked": "A hook or a permission rule blocked one kind of call",
    "too-large": "A file was too large for agents to read",
    "error": "One error kept stopping agents",
    "test": "One test kept failing",
    "warning": "One warning kept filling agents' output",
}
_IF_BLOCKED = (
    "If the block is meant, say so in the instructions, and have it give its reason. If not, "
    "narrow the rule."
)


def traced(survey: Survey) -> list[tuple[Cause, Origin | None]]:
    found = survey.once(traced, lambda: origins(survey, faults(survey)))
    return [(cause, found.get(cause)) for cause in faults(survey)]


def is_stale_instruction(cause: Cause, origin: Origin) -> bool:
    """An instruction in force names the very thing that is not there."""
    return bool(origin.given.node_id) and origin.culprit == cause.subject


@detector(troubles.COMMAND_FAILURE, in_session=troubles.find)
def detect(survey: Survey) -> Iterator[Finding]:
    for cause, origin in traced(survey):
        is_enough = len(cause.reach.node_ids) >= survey.limits.command_min_sessions
        if is_enough and not (origin and is_stale_instruction(cause, origin)):
            yield _finding(cause, origin)


def _finding(cause: Cause, origin: Origin | None) -> Finding:
    reach, last = cause.reach, cause.said[-1]
    wording = None if cause.pool else cause.wording
    advice, rule = (wording.advice, wording.rule) if wording else ("", "")
    if cause.kind == "blocked":
        advice, is_banned = _IF_BLOCKED, last.is_shell and _is_always_blocked(cause)
        rule = "Do not run `{subject}`: it is blocked here." if is_banned else ""
    if cause.kind == "test":
        advice = "Mend it, or say in the instructions what it needs: each session stops to look."
    if cause.kind == "flag" and not re.search(rf"{re.escape(cause.subject)}\b", last.input):
        advice = rule = ""  # the program misread the command, or its flag is in a script
    words = {"subject": cause.subject, "program": cause.programs[0]}
    public = (
        "Commands ran from the wrong folder" if cause.pool == WRONG_FOLDER else _PUBLIC[cause.kind]
    )
    using = f", using {name}" if (name := public_name(cause.program)) else ""
    return reported(
        cause,
        f"{public if cause.pool else _headline(cause)} {reach.in_sessions}",
        origin,
        weight=wording.weight if wording else 1,
        public_title=f"{public} {reach.in_sessions}{using}",
        detail=_detail(cause),
        evidence={"command": last.input, "commonError": cause.quote, "kind": cause.kind},
        suggested_action=advice.format(**words),
        suggested_rule=rule.format(**words) or None,
    )


def _is_always_blocked(cause: Cause) -> bool:
    """A hook may block only some uses of a program, and then no rule may ban them all."""
    since = cause.lines[0].hit.at
    tried = {session for at, session in cause.survey.chances([cause.subject]) if at >= since}
    return tried <= cause.sessions


def _headline(cause: Cause) -> str:
    if cause.kind == "blocked":
        what = f'"{cause.subject}"' if cause.said[-1].is_shell else f"the {cause.subject} tool"
        return f"A hook, a rule or a sandbox blocked {what}"
    if cause.kind == "test":
        return f'The test "{one_line(cause.subject, 120)}" was failing'
    if cause.wording and cause.wording.title:
        return cause.wording.title.format(subject=cause.subject, quote=one_line(cause.quote, 80))
    if _omits_subject(cause):
        found = f"Agents could not find {cause.subject}"
        return found if cause.kind in ("path", "missing") else f'Agents met "{cause.subject}"'
    said, program, remedy = f'"{one_line(cause.quote, 140)}"', cause.program, cause.remedy
    if program and remedy and remedy.dropped and is_wrapper(remedy.dropped):
        program = f"{remedy.dropped.what} {remedy.program}"
    return f"{program} said {said}" if program else f"Agents met {said}"


def _omits_subject(cause: Cause) -> bool:
    """Its lines are worded so differently that no one of them can stand for it."""
    if cause.kind in ("error", "test", "warning"):
        return False
    shapes = Counter(said.shape for said in cause.said)
    is_named = cause.subject.lower().lstrip("-") in cause.quote.lower().replace("\\", "/")
    return not is_named or (2 * max(shapes.values()) <= shapes.total() and cause.kind != "flag")


def _detail(cause: Cause) -> str:
    last, files = cause.said[-1], Counter(said.file for said in cause.said if said.file)
    calls = plural(len(cause.failures), "call")
    calls += f" of {listed(cause.programs)}" if cause.programs[1:] else ""
    if files and files.most_common(1)[0][1] > 2 and cause.kind == "error":
        calls += f", most often on {listed([name for name, _ in files.most_common(2)])}"
    sentences = [f'{calls}, last "{last.input}".' if last.input and not last.file else f"{calls}."]
    told = {shape_of(cause.quote)}
    if last.line and (cause.kind == "blocked" or cause.pool or _omits_subject(cause)):
        sentences.append(f'It said "{one_line(last.line, 160)}".')
        told = {shape_of(last.line)}
    others = {shape_of(echo.quote): echo.quote for echo in cause.echoes if echo.kind != "blocked"}
    quotes = [f'"{one_line(quote, 160)}"' for shape, quote in others.items() if shape not in told]
    if quotes:
        sentences.append(f"It also showed as {' and '.join(quotes[:2])}.")
    return " ".join(sentences)
