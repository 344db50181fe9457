"""The snapshot's tables about the graph itself."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated, Literal

from forge_assets.model.table import Count, NodeId, Row

NoticeKind = Literal["schema-drift", "share-unreachable", "left-out", "other"]
SCHEMA_DRIFT = "schema drift"
"""The `file` of a notice about transcript lines of an unknown type."""


class StatusChange(Row):
    """A node took a status. `--as-of` reads statuses from here."""

    table = "status_changes"
    key = ("node_id", "position")
    node_id: Annotated[NodeId, "The node."]
    position: Annotated[Count, "Its place among that node's changes."]
    occurred_at: Annotated[datetime | None, "Null for a status held from the start."]
    status: Annotated[str, "The new status."]


class Alias(Row):
    """An old id that still resolves, as after a rename."""

    table = "aliases"
    key = ("alias",)
    alias: Annotated[str, "The old id."]
    node_id: Annotated[NodeId, "The node that it now names."]


class Reject(Row):
    """A record that could not be ingested."""

    table = "rejects"
    key = ("file", "line", "cause")
    file: Annotated[str, "The file that holds it."]
    line: Annotated[Count | None, "Null when the whole file is at fault."]
    cause: Annotated[str, "What is wrong. It never quotes the record."]
    attempts: Annotated[Count, "How often it has been read."] = 1
    is_about_a_field: Annotated[bool, "A field was missing, or of the wrong type."] = False


class Notice(Row):
    """Something that `health` should show, such as a reference that resolves to nothing."""

    table = "notices"
    key = ("file", "message")
    file: Annotated[str, "The file that it is about."]
    message: Annotated[str, "What to know."]
    kind: Annotated[NoticeKind, "For programs, as the wording may change."] = "other"


def statuses(node: str, changes: Iterable[tuple[datetime | None, str]]) -> Iterator[StatusChange]:
    """A node's statuses, in order and without repeats."""
    previous = None
    for position, (at, status) in enumerate(changes):
        if status != previous:
            yield StatusChange(node, position, at, status)
        previous = status
