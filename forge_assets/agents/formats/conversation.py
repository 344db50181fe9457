"""What a reader remembers of a session as it goes through the log."""

from datetime import datetime

from forge_assets.agents.events import Driver, Moment, Prompted, Replied
from forge_assets.agents.tables import PromptKind


class Conversation:
    def __init__(self, session_id: str, cwd: str | None = None) -> None:
        self.id, self.cwd = session_id, cwd
        self.branch: str | None = None
        self.driver = Driver()
        """The latest prompt."""
        self.reply: str | None = None
        """What the agent last said to the person."""

    def moment(self, at: datetime) -> Moment:
        return Moment(self.id, at, self.cwd, self.branch)

    def prompted(self, key: str, kind: PromptKind, text: str) -> Prompted:
        self.driver = Driver(key, "turn-order")
        return Prompted(key, kind, text, self.reply)

    def replied(self, text: str) -> Replied:
        self.reply = text or self.reply
        return Replied(text)
