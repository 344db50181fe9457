"""The edge table, and which node types each edge type joins."""

from datetime import datetime
from typing import Annotated, Literal, Self, get_args

from forge_assets.model.table import Between, NodeId, Row
from forge_assets.model.times import earliest

KnowledgeType = Literal[
    "Decision",
    "Criterion",
    "Constraint",
    "Assumption",
    "Requirement",
    "Entity",
    "APIContract",
    "TestScenario",
    "Learning",
    "Alternative",
    "Note",
]
KNOWLEDGE_TYPES: tuple[str, ...] = get_args(KnowledgeType)
KnowledgeEdge = Literal[
    "supersedes",
    "contradicts",
    "derives_from",
    "relates_to",
    "mentions",
    "depends_on",
    "violates",
    "implements",
    "tests",
    "validates",
]
_DeliveryEdge = Literal[
    "contains", "executed_by", "produced", "touched", "found", "fixed_by", "affects"
]
_TranscriptEdge = Literal["drove", "read", "wrote", "edited", "deleted"]
EdgeType = Literal[_DeliveryEdge, _TranscriptEdge, KnowledgeEdge]
KNOWLEDGE_EDGES: tuple[str, ...] = get_args(KnowledgeEdge)


class Edge(Row):
    """A link between two nodes."""

    table = "edges"
    key = ("src", "dst", "type")
    src: Annotated[NodeId, "Where it starts."]
    dst: Annotated[NodeId, "Where it ends."]
    type: Annotated[EdgeType, "What it means."]
    occurred_at: Annotated[datetime | None, "When it first held, in UTC."]
    rule: Annotated[str, "How it is known."]
    confidence: Annotated[float, Between(0, 1), "1 when a record states it; less when inferred."]

    def absorb(self, twin: Self) -> None:
        """An edge that is known twice keeps the surest rule and the earliest time."""
        self.occurred_at = earliest(self.occurred_at, twin.occurred_at)
        if twin.confidence > self.confidence:
            self.rule, self.confidence = twin.rule, twin.confidence


def link(
    src: str, kind: EdgeType, dst: str, at: datetime | None, rule: str, confidence: float = 1.0
) -> Edge:
    return Edge(src, dst, kind, at, rule, confidence)


def _pairs(sources: str, targets: str) -> list[tuple[str, str]]:
    return [(source, target) for source in sources.split() for target in targets.split()]


_KNOWLEDGE = " ".join(KNOWLEDGE_TYPES)
_BINDING = "Decision Constraint Requirement Assumption"

EDGE_ENDS: dict[str, list[tuple[str, str]]] = {
    "contains": _pairs("Phase", "Slice") + _pairs("Session", "Prompt"),
    "executed_by": _pairs("Slice", "Run"),
    "produced": _pairs("Slice Session Prompt", "Commit") + _pairs("Run", "CostSample"),
    "touched": _pairs("Commit Slice", "File"),
    "found": _pairs("Slice", "Bug") + _pairs("Bug", "Incident"),
    "fixed_by": _pairs("Bug", "Commit"),
    "affects": _pairs("Bug Incident", "File"),
    "drove": _pairs("Prompt", "ToolCall"),
    "read": _pairs("ToolCall", "File"),
    "wrote": _pairs("ToolCall", "File"),
    "edited": _pairs("ToolCall", "File"),
    "deleted": _pairs("ToolCall", "File"),
    "supersedes": [(kind, kind) for kind in KNOWLEDGE_TYPES] + _pairs("Decision", "Constraint"),
    "contradicts": _pairs(_BINDING, _BINDING),
    "derives_from": _pairs(_KNOWLEDGE, f"{_KNOWLEDGE} Phase Bug Incident Session Prompt"),
    "relates_to": _pairs(_KNOWLEDGE, f"{_KNOWLEDGE} Phase Slice Commit Bug Incident"),
    "mentions": _pairs(f"{_KNOWLEDGE} Bug", "Entity File"),
    "depends_on": _pairs(f"{_BINDING} Phase Slice", "Decision Assumption")
    + _pairs("Slice", "Slice"),
    "violates": _pairs("Bug Decision Slice Commit", "Constraint Requirement Criterion"),
    "implements": _pairs("APIContract Slice Commit", "Requirement Constraint Decision"),
    "tests": _pairs("TestScenario", "Criterion Requirement APIContract Decision Constraint Slice"),
    "validates": _pairs("Learning", "Bug") + _pairs("Run", "Criterion"),
}


# How a link is known, in words, where its rule's name does not say so plainly.
RULE_WORDS = {
    "scope": "covers it",
    "git": "git log",
    "git-blame": "git blame",
    "parent-chain": "drove an edit",
    "turn-order": "drove an edit",
    "earlier-in-file": "probably drove an edit",
    "parent-session": "probably drove a subagent's edit",
    "time": "by time alone",
    "checkpoint": "recorded in the commit's trailer",
    "commit-output": "made the commit",
    "commit-message": "wrote the commit's message",
    "commit-time": "was committing at that time",
    "same-lines": "wrote lines of the commit",
    "exact": "its edit added exactly this",
    "whole-file": "it wrote the whole file, with this in it",
    "moved": "its edit added this to another file",
    "reformatted": "its edit added this, in another layout",
    "neighbours": "its edit added the lines beside this common one",
    "undated": "its edit added this, but its log has no times",
    "common-line": "a guess: its edit added such a line just before the commit",
    "edited-files": "edited the commit's files",
    "open-session": "a guess: open at the time",
    "auto-commit": "logged by the run",
    "message-and-run": "commit message and run time",
    "message-names-phase": "commit message",
    "message-title": "commit message",
    "message-and-context": "a guess from the commit message",
    "names-path": "names the file",
    "names-folder": "names its folder",
    "listed-files": "lists the file",
    "stack-trace": "in its stack trace",
    "logged-files": "logged by the run",
    "orphans": "left it uncommitted",
    "declared-scope": "in its declared scope",
}


def grouped_ends(edge: str) -> list[tuple[str, str]]:
    """An edge type's pairs as `(sources, targets)`, with a row for each set of targets."""
    pairs = EDGE_ENDS[edge]
    targets = {a: ", ".join(b for source, b in pairs if source == a) for a, _ in pairs}
    shared = dict.fromkeys(targets.values())
    return [(", ".join(a for a in targets if targets[a] == ends), ends) for ends in shared]
