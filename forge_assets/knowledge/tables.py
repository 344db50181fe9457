"""The snapshot's knowledge tables: what was decided, required, ruled out and learnt."""

from datetime import datetime
from typing import Annotated, Literal

from forge_assets.model.edges import KnowledgeType
from forge_assets.model.table import DATED_STATUS, Count, KnownAt, Node, NodeId, Row, node_id

Standing = Literal["accepted", "proposed", "superseded", "rejected", "deprecated", "ended"]
Origin = Literal["adr", "plan", "recorded", "mention", "instructions", "spec", "doc"]
Stance = Literal["requires", "forbids", "names"]
SubjectKind = Literal["command", "path", "name"]
IN_FORCE: Standing = "accepted"
PARTIAL = "partial"
"""The rule of a `supersedes` edge that leaves the old node in force."""


def entity_id(name: str) -> str:
    return node_id("Entity", " ".join(name.lower().split()))


class Knowledge(Node, kw_only=True):
    """A statement from an instruction file, a spec or a record, or a thing that they name."""

    table = "knowledge"
    type: Annotated[KnowledgeType, "What kind of statement it is."]
    status: Annotated[
        Standing,
        DATED_STATUS,
        "Only `accepted` is in force. `ended` went with its plan, or left its file.",
    ]
    written_status: Annotated[str | None, "The status as its record words it."] = None
    body: Annotated[str, "What it says."]
    rationale: Annotated[str | None, "Why; for an alternative, why not."] = None
    context: Annotated[str | None, "The situation that led to it."] = None
    origin: Annotated[Origin, "The kind of source."]
    part_of: Annotated[NodeId | None, "The decision whose record it was taken from."] = None
    phase_id: Annotated[NodeId | None, "The plan that it is from."] = None
    paths: Annotated[list[str], "The files, folders and globs that it names."]
    line: Annotated[Count | None, "Where it starts in its file."] = None
    heading: Annotated[str | None, "The headings above it there."] = None
    scope: Annotated[list[str] | None, "The folders and globs that a rule covers; `**` is all."] = (
        None
    )


class Directive(Row):
    """A command, path or name in an instruction file, and what the file says of it."""

    table = "directives"
    key = ("node_id", "position")
    node_id: Annotated[NodeId, "The rule, or the note on the rest of the file."]
    position: Annotated[Count, "Its place among that node's."]
    line: Annotated[Count, "Its line in that node's file."]
    stance: Annotated[Stance, "Only a rule requires or forbids."]
    kind: Annotated[SubjectKind, "A `name` is a package, a tool or a piece of code."]
    subject: Annotated[str, "As it is written."]
    condition: Annotated[str | None, "The words that limit it, such as `before committing`."]


class Guide(Row):
    """An instruction file, skill, command file or hook that git has today."""

    table = "guides"
    key = ("path",)
    path: Annotated[str, "The file."]
    occurred_at: Annotated[datetime, "When it was first committed."]
    description: Annotated[str | None, "What its front matter says that it does, masked."]


class Prescription(Row):
    """A line with a command or a path, in the instructions, a skill, a command file or a hook."""

    table = "prescriptions"
    key = ("path", "text")
    path: Annotated[str, "The file."]
    text: Annotated[str, "The line, masked, and cut at 300 characters."]
    line: Annotated[Count, "Its number in the last commit that had it."]
    commit_id: Annotated[NodeId, "The commit that added it."]
    occurred_at: Annotated[datetime, "That commit's date."]
    removed_at: Annotated[datetime | None, KnownAt("removed_at"), "When it went."] = None
    removed_by: Annotated[str | None, KnownAt("removed_at"), "The commit that took it out."] = None


class DeadReference(Row):
    """A path in an instruction file that git has had, and no longer has."""

    table = "dead_references"
    key = ("node_id", "position")
    node_id: Annotated[NodeId, "The rule or note."]
    position: Annotated[Count, "Its row in `directives`."]
    occurred_at: Annotated[datetime, "When the path went."]
    commit_id: Annotated[NodeId, "The commit that removed or renamed it."]
    moved_to: Annotated[str | None, "Its new name."]


class Dismissal(Row):
    """A suspected contradiction that someone has ruled out."""

    table = "dismissals"
    key = ("first", "second")
    first: Annotated[NodeId, "The lesser id of the pair."]
    second: Annotated[NodeId, "The greater."]
