"""How each shell command went, what went wrong in any call, and which calls people refused."""

from forge_assets.agents.records import CallFacts, CallRecord
from forge_assets.agents.steps.sessions import Prompts
from forge_assets.agents.tables import Command, Prompt, Refusal, Session, Symptom, ToolCall
from forge_assets.engine.step import Rows
from forge_assets.engine.versions import code_version


def facts_of(call: CallRecord, checkout: str | None) -> CallFacts | None:
    """Those that its reader derived, unless the rules or its text have changed since."""
    if not (call.commands or call.is_error):
        return None
    if call.facts and call.facts.version == code_version("forge_assets.agents.commands.facts"):
        return call.facts
    from forge_assets.agents.commands.facts import derive

    return derive(call, checkout)


def command_rows(call: CallRecord, facts: CallFacts, prompts: Prompts) -> Rows:
    call_id, session_id = ToolCall.id_of(call.id), Session.id_of(call.session_id)
    for position, (run, judged) in enumerate(zip(call.commands or (), facts.runs, strict=False)):
        is_check = judged.kind != "other" and judged.outcome != "unknown"
        how = (judged.kind, judged.outcome, judged.programs, judged.has_run, is_check)
        printed = judged.shapes or [], bool(judged.is_piped)
        yield Command(
            call_id, position, session_id, call.at, run.command, run.output, *how, *printed
        )
    for seen in facts.symptoms:
        yield Symptom(
            call_id,
            seen.kind,
            seen.subject,
            session_id,
            call.at,
            seen.line,
            seen.programs,
            seen.wording,
        )
    if call.refusal is not None:
        at = call.ended_at or call.at
        after = prompts.first_after(call.session_id, at)
        yield Refusal(call_id, session_id, at, call.refusal or None, after and Prompt.id_of(after))
