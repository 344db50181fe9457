"""The requirements and decisions of spec-kit, OpenSpec and Kiro."""

import re
from collections.abc import Iterator

from forge_assets.knowledge.sources.outline import Piece, outline
from forge_assets.knowledge.sources.passages import TEXT_LIMIT, Passage
from forge_assets.model.edges import KnowledgeType
from forge_assets.model.masking import preview

_NUMBERED = re.compile(r"(?P<kind>N?FR|SC)-\d+\w?:")
_DECISION = re.compile(r"(?i)decision(?: \d+)?: *(.+?)(?: rationale: *(.+?))?(?: alternatives.*)?$")
_UNFILLED = re.compile(r"\[(?:NEEDS CLARIFICATION|specific |[a-z ]+, e\.g\.)")


def read_spec(text: str) -> Iterator[Passage]:
    pieces = [p for p in outline(text) if p.form != "fence" and not _UNFILLED.search(p.text)]
    for piece, after in zip(pieces, [*pieces[1:], None], strict=False):
        heading = piece.headings[-1] if piece.headings else ""
        if any(h.startswith(("REMOVED", "RENAMED")) for h in piece.headings):
            continue
        if decided := _DECISION.match(piece.text):
            why = after.text if after and re.match(r"(?i)rationale:", after.text) else decided[2]
            decision = _passage("Decision", decided[1], piece)
            decision.rationale = why and preview(re.sub(r"(?i)^rationale:", "", why), TEXT_LIMIT)
            yield decision
        elif numbered := _NUMBERED.match(piece.text):
            yield _passage(
                "Criterion" if numbered["kind"] == "SC" else "Requirement", piece.text, piece
            )
        elif (piece.form, heading.partition(":")[0].lower()) in (
            ("paragraph", "requirement"),
            ("bullet", "acceptance criteria"),
        ):
            yield _passage("Requirement", piece.text, piece)


def _passage(kind: KnowledgeType, text: str, piece: Piece) -> Passage:
    heading = preview(" › ".join(piece.headings[1:]), 300)
    return Passage(kind, preview(text, TEXT_LIMIT), piece.line, heading)
