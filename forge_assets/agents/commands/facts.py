"""What a call did and how it went. Readers derive this, and steps do for rows that lack it."""

from collections.abc import Iterable, Iterator

from forge_assets.agents.commands.symptoms import command_symptoms, programs_of, tool_symptoms
from forge_assets.agents.commands.verdicts import judge
from forge_assets.agents.records import (
    OUTSIDE,
    CallFacts,
    CallRecord,
    CommandRun,
    RunFacts,
    SessionRecord,
    SymptomSeen,
)
from forge_assets.agents.tables import Outcome
from forge_assets.engine.versions import code_version
from forge_assets.model.table import Row

VERSION = code_version(__name__)


def with_facts(rows: Iterable[Row]) -> list[Row]:
    rows = [*rows]
    checkouts = {row.session_id: row.checkout for row in rows if isinstance(row, SessionRecord)}
    for row in rows:
        if isinstance(row, CallRecord) and (row.commands or row.is_error):
            row.facts = derive(row, checkouts.get(row.session_id))
    return rows


def derive(call: CallRecord, checkout: str | None) -> CallFacts:
    """For a call that ran a command or failed. Where no output was kept, the error stands in."""
    stand_in = [CommandRun(call.input, call.error, True)] if call.is_shell else []
    runs = [(run, _judged(run, call)) for run in call.commands or stand_in]
    outcomes = {facts.outcome for _, facts in runs} if call.commands else {"failed"}
    outcome: Outcome = "unknown" if "unknown" in outcomes else "passed"
    return CallFacts(
        version=VERSION,
        outcome="failed" if "failed" in outcomes else outcome,
        runs=[facts for _, facts in runs],
        symptoms=[*_symptoms(call, runs, checkout)] if call.refusal is None else [],
    )


def _judged(run: CommandRun, call: CallRecord) -> RunFacts:
    kind, outcome = judge(run.command, run.output or "", bool(run.failed))
    # Without an exit code, it may not have ended, or never have run.
    if run.failed is None and (outcome == "passed" or call.is_error):
        outcome = "unknown"
    has_run = run.output is not None and not (call.is_error and outcome == "unknown")
    return RunFacts(kind, outcome, programs_of(run.command), has_run)


def _symptoms(
    call: CallRecord, runs: list[tuple[CommandRun, RunFacts]], checkout: str | None
) -> Iterator[SymptomSeen]:
    seen = [
        (sighting, facts.programs)
        for run, facts in runs
        for sighting in command_symptoms(run.command, run.output or "", facts.kind, facts.outcome)
    ]
    if call.error and not runs:
        path, is_edit = _file_of(call, checkout), any(use.op != "read" for use in call.files)
        sightings = tool_symptoms(call.tool, call.error, path, is_edit=is_edit)
        seen = [(sighting, [call.tool]) for sighting in sightings]
    first = {sighting[:2]: (sighting.line, programs) for sighting, programs in reversed(seen)}
    return (SymptomSeen(*cause, *said) for cause, said in sorted(first.items()))


def _file_of(call: CallRecord, checkout: str | None) -> str | None:
    """Its first file, by a name that is the same in every clone and through a share."""
    if not call.files:
        return call.input if call.input.startswith(OUTSIDE) else None
    return "/".join(call.files[0].path.removeprefix(f"{checkout}/").split("/")[-2:])
