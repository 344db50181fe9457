"""The requirements and decisions of spec-kit, OpenSpec and Kiro."""

import re
from collections.abc import Iterator

from forge_assets.knowledge.sources.instructions import pieces_of
from forge_assets.knowledge.sources.rows import TEXT_LIMIT, Passage
from forge_assets.model.edges import KnowledgeType
from forge_assets.text.markdown import Block
from forge_assets.text.masking import preview

_NUMBERED = re.compile(r"(?P<kind>N?FR|SC)-\d+\w?:")
_DECISION = re.compile(r"(?i)decision(?: \d+)?: *(.+?)(?: rationale: *(.+?))?(?: alternatives.*)?$")
_UNFILLED = re.compile(r"\[(?:NEEDS CLARIFICATION|specific |[a-z ]+, e\.g\.)")


def read_spec(text: str) -> Iterator[Passage]:
    pieces = [p for p in pieces_of(text) if p.form != "fence" and not _UNFILLED.search(p.text)]
    for piece, after in zip(pieces, [*pieces[1:], None], strict=False):
        heading = piece.headings[-1] if piece.headings else ""
        if any(h.startswith(("REMOVED", "RENAMED")) for h in piece.headings):
            if piece.form == "heading" and heading.lower().startswith("requirement:"):
                how = "Removed" if "REMOVED" in " ".join(piece.headings) else "Renamed"
                yield _passage("Requirement", f"{how} r{heading[1:]}", piece)
        elif decided := _DECISION.match(piece.text):
            why = after.text if after and re.match(r"(?i)rationale:", after.text) else decided[2]
            decision = _passage("Decision", decided[1], piece)
            decision.rationale = why and preview(re.sub(r"(?i)^rationale:", "", why), TEXT_LIMIT)
            yield decision
        elif numbered := _NUMBERED.match(piece.text):
            yield from _items("Criterion" if numbered["kind"] == "SC" else "Requirement", piece)
        elif (piece.form, heading.partition(":")[0].lower()) in (
            ("paragraph", "requirement"),
            ("bullet", "acceptance criteria"),
        ) and not (piece.lead and piece.lead.form == "bullet" and piece.lead.text.endswith(":")):
            yield from _items("Requirement", piece)


def _items(kind: KnowledgeType, piece: Block, lead: str = "") -> Iterator[Passage]:
    """A statement that ends in a colon is completed by each of the bullets under it."""
    text = lead + piece.text
    listed = [item for item in piece.followers if item.form == "bullet" and text.endswith(":")]
    if not (listed or _UNFILLED.search(text)):
        yield _passage(kind, text, piece)
    for item in listed:
        yield from _items(kind, item, f"{text} ")


def _passage(kind: KnowledgeType, text: str, piece: Block) -> Passage:
    heading = preview(" › ".join(piece.headings[1:]), 300)
    return Passage(kind, preview(text, TEXT_LIMIT), piece.line, heading)
