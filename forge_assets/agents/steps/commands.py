"""How each shell command went, what went wrong in any call, and which calls people refused."""

from collections.abc import Iterator

from forge_assets.agents.records import OUTSIDE, CallRecord, CommandRun
from forge_assets.agents.steps.drivers import Calls
from forge_assets.agents.steps.sessions import Owners, Prompts
from forge_assets.agents.tables import Command, Outcome, Prompt, Refusal, Session, Symptom, ToolCall
from forge_assets.engine.step import Rows, step


@step(publishes=(Command, Refusal, Symptom), per_shard=True)
def commands(calls: Calls, prompts: Prompts, owners: Owners) -> Rows:
    for call in (call for call in calls.in_order if call.commands or call.is_error):
        runs = [*_commands(call)]
        yield from runs if call.commands else ()
        if call.refusal is None:
            yield from _symptoms(call, runs, owners.sessions[call.session_id].checkout)
        else:
            at = call.ended_at or call.at
            after = prompts.first_after(call.session_id, at)
            ids = ToolCall.id_of(call.id), Session.id_of(call.session_id)
            yield Refusal(*ids, at, call.refusal or None, after and Prompt.id_of(after))


def _commands(call: CallRecord) -> Iterator[Command]:
    """Where no output was kept, the error stands in for it."""
    from forge_assets.agents.commands.symptoms import programs_of
    from forge_assets.agents.commands.verdicts import judge

    stand_in = [CommandRun(call.input, call.error, True)] if call.uses_shell else []
    for position, run in enumerate(call.commands or stand_in):
        kind, outcome = judge(run.command, run.output or "", bool(run.failed))
        # Without an exit code, it may not have ended, or never have run.
        if run.failed is None and (outcome == "passed" or call.is_error):
            outcome = "unknown"
        place = (ToolCall.id_of(call.id), position, Session.id_of(call.session_id), call.at)
        has_run = run.output is not None and not (call.is_error and outcome == "unknown")
        is_check = kind != "other" and outcome != "unknown"
        yield Command(
            *place,
            run.command,
            run.output,
            kind,
            outcome,
            programs_of(run.command),
            has_run,
            is_check,
        )


def outcome_of(call: CallRecord) -> Outcome:
    outcomes = {run.outcome for run in _commands(call)} if call.commands else set()
    if outcomes:
        return (
            "failed" if "failed" in outcomes else "unknown" if "unknown" in outcomes else "passed"
        )
    return "unknown" if call.is_error is None else "failed" if call.is_error else "passed"


def _symptoms(call: CallRecord, runs: list[Command], checkout: str | None) -> Iterator[Symptom]:
    from forge_assets.agents.commands.symptoms import command_symptoms, tool_symptoms

    seen = [
        (sighting, run.programs)
        for run in runs
        for sighting in command_symptoms(run.command, run.output or "", run.kind, run.outcome)
    ]
    if call.error and not runs:
        path, is_edit = _file_of(call, checkout), any(use.op != "read" for use in call.files)
        seen = [
            (s, [call.tool]) for s in tool_symptoms(call.tool, call.error, path, is_edit=is_edit)
        ]
    first = {sighting[:2]: (sighting.line, programs) for sighting, programs in reversed(seen)}
    for (kind, subject), said in sorted(first.items()):
        yield Symptom(
            ToolCall.id_of(call.id), kind, subject, Session.id_of(call.session_id), call.at, *said
        )


def _file_of(call: CallRecord, checkout: str | None) -> str | None:
    """Its first file, by a name that is the same in every clone and through a share."""
    if not call.files:
        return call.input if call.input.startswith(OUTSIDE) else None
    return "/".join(call.files[0].path.removeprefix(f"{checkout}/").split("/")[-2:])
