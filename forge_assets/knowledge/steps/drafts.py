"""What each kind of record contributes. `standing` then settles what is in force."""

from datetime import datetime

from forge_assets.knowledge.tables import IN_FORCE, Knowledge, Origin, Standing
from forge_assets.model.edges import Edge, EdgeType, KnowledgeType
from forge_assets.model.table import Row, node_id
from forge_assets.model.text import one_line
from forge_assets.model.times import latest
from forge_assets.store.files import digest_of


class Draft(Knowledge, kw_only=True):
    """A statement as its own record has it."""

    table = "drafts"
    key = ()
    ending: Standing | None = None
    """How its record says that it stopped being in force."""
    ended_at: datetime | None = None


class FullDraft(Draft):
    """Each statement once, with the paths that it names, and each entity."""

    table = "full_drafts"


class StatedEdge(Edge):
    """An edge as one record has it. Several may state the same one."""

    table = "stated_edges"


class Supersession(Row):
    table = "supersessions"
    new_id: str
    old_id: str
    partial: bool
    recorded_at: datetime | None = None


def draft(
    kind: KnowledgeType, key: str, text: str, at: datetime | None, source: str, origin: Origin
) -> Draft:
    return Draft(
        id=node_id(kind, key),
        name=key,
        title=one_line(text, 200),
        occurred_at=at,
        source=source,
        type=kind,
        body=text,
        status=IN_FORCE,
        origin=origin,
        paths=[],
    )


def stated(
    src: str, kind: EdgeType, dst: str, at: datetime | None, rule: str, confidence: float = 1.0
) -> StatedEdge:
    return StatedEdge(src, dst, kind, at, rule, confidence)


def between(src: Draft, kind: EdgeType, dst: Draft, rule: str) -> StatedEdge:
    return stated(src.id, kind, dst.id, latest(src.occurred_at, dst.occurred_at), rule)


def part_key(owner: str, text: str) -> str:
    """By its text, so that the id outlasts the addition of other items."""
    return f"{owner}#{digest_of(text)[:8]}"
