"""Stores each line that may say why a call went wrong, with how the agent got past it."""

import re
from collections.abc import Iterator

import msgspec

from forge_assets.agents.tables import Kind, SymptomKind
from forge_assets.detectors.changes import inside
from forge_assets.detectors.evidence import subject
from forge_assets.detectors.inputs import Call, Work
from forge_assets.detectors.recovery import SOON, Failure, Recovery, Trail
from forge_assets.detectors.tables import Chance, Occurrence, first_and_last, occurrence
from forge_assets.detectors.ways_round import skipped_check
from forge_assets.engine.step import Rows
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line
from forge_assets.text.shell import without_cd
from forge_assets.text.templates import shape_number, shape_of

COMMAND_FAILURE = "command-failure-recurrence"
LINT, SKIPPED = "lint-rule-recurrence", "skipped-check"
_ONLY_ASKS = r"(?<!\S)(?:--dry-run|--help|-h|--version)\b|\bgh (?:run|pr checks)\b"
# A line or a sentence that opens with an order, or with "to …:" above a command.
_HINT = (
    r"(?im)(?:^(?:\w+: )?|(?<=[.;!] ))((?:please |you (?:can|may|must) |to \w+ \w+, )?"
    r"(?:did you mean|try|use|(?:re-?)?run) (?!of |failed).*)"
    r"|(?:^|(?<=[.;!] ))(to [\w ]{3,30}:\n.+)"
)
_SHORT_OUTPUT, _FIRST_LINES, _FEW_TESTS = 6, 3, 5


class Said(msgspec.Struct, omit_defaults=True, gc=False):
    """The details of a symptom's occurrence."""

    kind: SymptomKind
    line: str
    program: str
    input: str
    is_shell: bool = True
    wording: str | None = None
    shape: int = 0
    rank: int = 0
    """Its place among the call's suspect lines, the likeliest first."""
    check: Kind = "other"
    is_flagged: bool = True
    """The log marks the call as an error."""
    has_passed: bool = False
    """Neither that nor its verdict shows that the call went wrong."""
    file: str = ""
    hint: str = ""
    """What the tool itself said to do."""
    recovery: Recovery | None = None

    @property
    def work(self) -> str:
        """The program, by the name that it had when it worked."""
        return self.recovery.program if self.recovery else self.program


def find(work: Work) -> Rows:
    yield from first_and_last(
        Chance(name, *call.event)
        for call in work.calls
        for name in (call.row.tool, *(name for run in call.commands for name in run.programs))
    )
    trail = Trail(work)
    for position, call in enumerate(work.calls):
        if call.symptoms or call.row.outcome == "failed":
            yield from _of_failure(trail, position)
        elif _is_soon_run_again(call, work.calls[position + 1 : position + 1 + SOON]):
            yield from _of_retried(trail, position)


def _of_failure(trail: Trail, position: int) -> Iterator[Occurrence]:
    call = trail.calls[position]
    faults = [seen for seen in call.symptoms if seen.kind != "warning"]
    faults.sort(key=lambda seen: seen.wording is None)
    named, line = (faults[0].subject, faults[0].line) if faults else ("", "")
    failure = Failure(trail, position, named, line)
    has_failed = call.has_run and bool(faults or call.row.outcome == "failed")
    recovery = failure.recovery() if has_failed else None
    # Where many tests fail at once, no one of them is the cause.
    is_mass = sum(seen.kind == "test" for seen in call.symptoms) > _FEW_TESTS
    for rank, seen in enumerate(s for s in call.symptoms if s.kind != "test" or not is_mass):
        said = _said(failure, seen.kind, seen.line, rank)
        said.wording, said.recovery = seen.wording, None if seen.kind == "warning" else recovery
        key = subject(seen.subject) if seen.kind == "lint" else subject(seen.subject, seen.kind)
        # Lines that differ only in what they name are taken for one cause.
        is_line = seen.kind == "error" and seen.subject != seen.wording
        cause = (is_line and shape_of(seen.line)) or seen.subject
        finding = f"{LINT if seen.kind == 'lint' else COMMAND_FAILURE}:{key}"
        yield occurrence(finding, cause, call.event, said, work=_work(said))
    if recovery and (way := skipped_check(failure.program, call.output, recovery.changes)):
        event = call.row.session_id, recovery.call_id, recovery.at
        said = _said(failure, "error", line)
        yield occurrence(f"{SKIPPED}:{subject(way)}", way, event, said, work=[failure.program])


def _is_soon_run_again(call: Call, soon: list[Call]) -> bool:
    """A quick look, which spares most calls a closer one."""
    if not (call.commands and 0 < len(call.commands[-1].shapes) <= _SHORT_OUTPUT):
        return False
    run = call.commands[-1]
    words = {program.rpartition(" ")[2] for program in run.programs}
    return any(
        not {*run.shapes} <= {*again.shapes} and any(word in again.command for word in words)
        for later in soon
        for again in later.commands
    )


def _of_retried(trail: Trail, position: int) -> Iterator[Occurrence]:
    """With no exit code and no known word, only this shows a failure: the agent soon ran the same
    program again, and the line was gone."""
    from forge_assets.agents.commands.symptoms import lines_of, unnamed

    call = trail.calls[position]
    run = call.commands[-1]
    lines = [] if re.search(_ONLY_ASKS, run.command) else lines_of(run.output or "")
    for rank, seen in enumerate(unnamed(lines, is_sure=True)[:_FIRST_LINES]):
        failure = Failure(trail, position, "", seen.line)
        recovery = failure.recovery() if failure.is_soon_redone else None
        if recovery and _shows_failure(recovery, run.output or ""):
            said = _said(failure, "error", seen.line, rank)
            said.recovery, key = recovery, f"{COMMAND_FAILURE}:{subject(seen.subject, 'error')}"
            yield occurrence(key, shape_of(seen.line), call.event, said, work=_work(said))


def _shows_failure(recovery: Recovery, output: str) -> bool:
    """The same job was soon done another way. To swap a flag that was not blamed is a new job."""
    flags = [c.what for c in recovery.changes if c.kind == "without" and c.what.startswith("-")]
    is_mended = any(change.kind not in ("again", "instead") for change in recovery.changes)
    is_soon = recovery.is_same_job and recovery.calls <= SOON
    return is_mended and is_soon and all(flag in output for flag in flags)


def _work(said: Said) -> list[str]:
    return sorted({said.program, said.work})


def _said(failure: Failure, kind: SymptomKind, line: str, rank: int = 0) -> Said:
    call, root = failure.call, failure.root
    hint = None if rank or kind == "lint" else re.search(_HINT, call.output)
    return Said(
        kind,
        inside(line, root),
        failure.program,
        one_line(inside(without_cd(call.row.input), root), 100),
        is_shell=call.row.is_shell,
        shape=shape_number(line),
        rank=rank,
        check=next((run.kind for run in call.commands if run.kind != "other"), "other"),
        is_flagged=failure.is_flagged,
        has_passed=call.row.outcome == "passed",
        file=key_of(call.ops[0].file_id) if call.ops else "",
        hint=one_line(inside(hint[1] or hint[2], root)) if hint else "",
    )
