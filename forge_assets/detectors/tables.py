"""What detectors store: each time that a problem showed, and the times that it could have."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Annotated, Literal

import msgspec

from forge_assets.model.table import KnownAt, NodeId, Row, Usd, type_of


class Occurrence(Row):
    """A time that a problem showed, or a sample for a statistical test.

    A finding sums up those of a window, if they pass its detector's thresholds.
    """

    table = "occurrences"
    key = ("finding", "cause", "event_id")
    finding: Annotated[str, "The id of the finding that it counts towards."]
    detector: Annotated[str, "The detector that saw it."]
    cause: Annotated[str, "What it shares with the others: an error, a rule, a test, a command."]
    node_id: Annotated[NodeId, "The session, slice, run or statement that met it."]
    event_id: Annotated[str, "The call, response, execution or link in which it showed."]
    occurred_at: Annotated[datetime | None, "When. Null if its record has no date."]
    cost_usd: Annotated[Usd | None, "What it cost, where that is measured."]
    work: Annotated[list[str], "The kinds of work, as in `chances`, that it came from."]
    details: Annotated[str, "JSON for its detector's wording. The keys may change."]


class Chance(Row):
    """A time that some work was done, well or not. It tells whether a problem has stopped.

    For most kinds of work, only a session's first and last time of each day are kept.
    """

    table = "chances"
    key = ("work", "event_id")
    work: Annotated[str, "A program or a tool, or a name with a colon that a detector gives."]
    node_id: Annotated[NodeId, "The session or slice that did it."]
    event_id: Annotated[str, "The call, response or execution."]
    occurred_at: Annotated[datetime, "When."]


FalseDone = Literal["failed-check", "unchecked", "still-broken"]


class Turn(Row):
    """How the agent's work on one prompt ended. A prompt that it did nothing for has no row."""

    table = "turns"
    key = ("prompt_id",)
    prompt_id: Annotated[NodeId, "The prompt."]
    session_id: Annotated[NodeId, "Its session."]
    occurred_at: Annotated[datetime, "Its last call, or else the prompt."]
    reply: Annotated[str | None, "The end of the agent's last message, masked."]
    area: Annotated[str | None, "The folder, two deep, in which the session last edited most code."]
    passed_checks: Annotated[list[str], "Those that passed after its last edit of code."]
    failed_check: Annotated[str | None, "The last check after that edit, if it failed."]
    claims_done: Annotated[
        bool, "After code was edited or checked, the reply says that all is well."
    ]
    false_done: Annotated[FalseDone | None, KnownAt("shown_at"), "What speaks against that claim."]
    shown_at: Annotated[
        datetime | None, KnownAt("shown_at"), "When a person said that it was still broken."
    ]
    asks: Annotated[bool, "The reply ends in a question that is no mere offer."]


def occurrence(
    finding: str,
    cause: str,
    event: tuple[str, str, datetime | None],
    details: object = None,
    *,
    work: Sequence[str] = (),
    cost_usd: float | None = None,
) -> Occurrence:
    """`event` is its node, its id and its time. `Reach.details` gives `details` back."""
    said = msgspec.json.encode(details).decode()
    return Occurrence(finding, type_of(finding), cause, *event, cost_usd, [*work], said)


def first_and_last(chances: Iterable[Chance]) -> list[Chance]:
    """Of one session's chances, oldest first, the two ends of each day for each kind of work."""
    ends: dict[tuple[str, date], list[Chance]] = {}
    for chance in chances:
        ends.setdefault((chance.work, chance.occurred_at.date()), [chance])[1:] = [chance]
    return [chance for pair in ends.values() for chance in pair]
