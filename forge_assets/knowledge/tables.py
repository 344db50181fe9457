"""The snapshot's knowledge tables: what was decided, required, ruled out and learnt."""

from typing import Annotated, Literal

from forge_assets.model.edges import KnowledgeType
from forge_assets.model.table import DATED_STATUS, Node, NodeId, Row, node_id

Standing = Literal["accepted", "proposed", "superseded", "rejected", "deprecated", "ended"]
Origin = Literal["adr", "plan", "recorded", "mention"]
IN_FORCE: Standing = "accepted"
PARTIAL = "partial"
"""The rule of a `supersedes` edge that leaves the old node in force."""


def entity_id(name: str) -> str:
    return node_id("Entity", " ".join(name.lower().split()))


class Knowledge(Node, kw_only=True):
    """A statement from a decision record, a plan or a recorded file, or a thing that they name."""

    table = "knowledge"
    type: Annotated[KnowledgeType, "What kind of statement it is."]
    status: Annotated[
        Standing, DATED_STATUS, "Only `accepted` is in force. `ended` went with its plan."
    ]
    written_status: Annotated[str | None, "The status as its record words it."] = None
    body: Annotated[str, "What it says."]
    rationale: Annotated[str | None, "Why; for an alternative, why not."] = None
    context: Annotated[str | None, "The situation that led to it."] = None
    origin: Annotated[Origin, "The kind of source."]
    part_of: Annotated[NodeId | None, "The decision whose record it was taken from."] = None
    phase_id: Annotated[NodeId | None, "The plan that it is from."] = None
    paths: Annotated[list[str], "The files, folders and globs that it names."]


class Dismissal(Row):
    """A suspected contradiction that someone has ruled out."""

    table = "dismissals"
    key = ("first", "second")
    first: Annotated[NodeId, "The lesser id of the pair."]
    second: Annotated[NodeId, "The greater."]
