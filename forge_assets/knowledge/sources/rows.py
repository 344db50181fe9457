"""The mirrored rows of documents, decision records, plan notes and recorded knowledge."""

import re
from datetime import datetime

import msgspec
from msgspec import field

from forge_assets.delivery.sources.statements import Statement
from forge_assets.knowledge.tables import IN_FORCE, Origin, Stance, Standing, SubjectKind
from forge_assets.model.edges import KnowledgeType
from forge_assets.model.table import Row
from forge_assets.store.files import digest_of

KNOWLEDGE_FOLDER = "docs/knowledge"
MAX_BYTES, TEXT_LIMIT = 1_000_000, 1200


class Mention(msgspec.Struct, gc=False):
    """A command, path or name in a passage, and what is said of it."""

    stance: Stance
    kind: SubjectKind
    subject: str
    condition: str | None = None
    line: int = 0


class Passage(msgspec.Struct, gc=False):
    type: KnowledgeType
    text: str
    line: int
    heading: str
    mentions: list[Mention] = field(default_factory=list)
    rationale: str | None = None

    @property
    def key(self) -> str:
        """The same for the same words, in whichever file and markup."""
        return digest_of(re.findall(r"\w+|[<>=≤≥]", self.text.lower()))[:10]


class Document(Row):
    table = "documents"
    key = ("source",)
    source: str
    origin: Origin
    passages: list[Passage]
    modified_at: datetime
    scope: list[str]
    status: Standing = IN_FORCE


class AdrLink(msgspec.Struct):
    relation: str
    """`supersedes`, `superseded-by`, `depends-on`, or any other verb.

    Two more count only if the old record's status agrees: `superseded`, which lacks a "by", and
    `supersedes-piece`, as in "supersedes the cache rule of ADR-3".
    """
    partial: bool
    target: str
    text: str


class Adr(Row):
    table = "adrs"
    key = ("source", "anchor")
    source: str
    anchor: str
    """Its name in a file of several records. Empty if it has the file to itself."""
    number: int | None
    title: str
    status: str | None
    date: datetime | None
    decision: str
    rationale: str | None
    context: str | None
    links: list[AdrLink]
    parts: list[Statement]
    lines: list[int] = field(default_factory=list)
    """Its first and last, in a Markdown file of several."""

    @property
    def place(self) -> str:
        return f"{self.source}#{self.anchor}" if self.anchor else self.source


class PlanNote(Row):
    table = "plan_notes"
    key = ("source",)
    source: str
    statements: list[Statement]


class RecordedNode(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    type: str
    title: str
    body: str = ""
    rationale: str = ""
    status: str = IN_FORCE


class RecordedEdge(msgspec.Struct, forbid_unknown_fields=True):
    src: str
    type: str
    dst: str
    partial: bool = False


class CitedBug(msgspec.Struct, forbid_unknown_fields=True):
    """Bug ids are counted per clone, so a file keeps enough to find the bug again."""

    id: str
    title: str
    fingerprint: str = ""


class Pair(msgspec.Struct, forbid_unknown_fields=True):
    src: str
    dst: str


class KnowledgeFile(Row, forbid_unknown_fields=True):
    table = "knowledge_files"
    key = ("source",)
    source: str
    recorded_at: datetime
    summary: str = ""
    nodes: list[RecordedNode] = field(default_factory=list)
    edges: list[RecordedEdge] = field(default_factory=list)
    bugs: list[CitedBug] = field(default_factory=list)
    merges: list[Pair] = field(default_factory=list)
    dismissals: list[Pair] = field(default_factory=list)
