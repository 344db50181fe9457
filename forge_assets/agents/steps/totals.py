"""Completes each session's facts with what only other sessions and git can tell."""

from msgspec.structs import asdict

from forge_assets.agents.steps.sessions import SessionFacts
from forge_assets.agents.tables import Session
from forge_assets.engine.step import Rows, step


@step(publishes=(Session,))
def sessions(facts: list[SessionFacts]) -> Rows:
    return [Session(**asdict(session)) for session in facts]
