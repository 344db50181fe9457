"""The mirrored rows of instruction files, specs and ordinary docs."""

import re
from datetime import datetime

import msgspec

from forge_assets.knowledge.tables import IN_FORCE, Origin, Stance, Standing, SubjectKind
from forge_assets.model.edges import KnowledgeType
from forge_assets.model.table import Row
from forge_assets.store.files import digest_of

TEXT_LIMIT = 1200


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
    mentions: list[Mention] = msgspec.field(default_factory=list)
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
