"""How each shell command went, and which calls people refused."""

from forge_assets.agents.steps.drivers import Calls
from forge_assets.agents.steps.sessions import Prompts
from forge_assets.agents.tables import Command, Prompt, Refusal, Session, ToolCall
from forge_assets.engine.step import Rows, step


@step(publishes=(Command, Refusal), per_shard=True)
def commands(calls: Calls, prompts: Prompts) -> Rows:
    from forge_assets.agents.commands.verdicts import judge

    for call in (call for call in calls.in_order if call.commands or call.refusal is not None):
        call_id, session_id = ToolCall.id_of(call.id), Session.id_of(call.session_id)
        for position, run in enumerate(call.commands or ()):
            kind, outcome = judge(run.command, run.output or "", bool(run.failed))
            # Without an exit code, it may not have ended, or never have run.
            if run.failed is None and (outcome == "passed" or call.is_error):
                outcome = "unknown"
            what = (run.command, run.output, kind, outcome)
            yield Command(call_id, position, session_id, call.at, *what)
        if call.refusal is not None:
            at = call.ended_at or call.at
            after = prompts.first_after(call.session_id, at)
            yield Refusal(
                call_id, session_id, at, call.refusal or None, after and Prompt.id_of(after)
            )
