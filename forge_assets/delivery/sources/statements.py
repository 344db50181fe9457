"""The decisions, constraints, criteria and lessons that a plan's sections hold."""

import re
from collections.abc import Iterator

import msgspec

from forge_assets.text.markdown import Section, table_cells
from forge_assets.text.masking import preview
from forge_assets.text.patterns import lazy

FORBIDDEN, OUT_OF_SCOPE, OPEN = "forbidden", "out of scope", "open"
_MAX_STATEMENTS = 500
_BULLET = lazy(r" ?(?:[-*+]|\d+\.)\s+(?:\[[ xX]\]\s*)?(.+)")
_SECTIONS = (
    (r"forbidden", "Constraint", FORBIDDEN),
    (r"out of scope", "Constraint", OUT_OF_SCOPE),
    (r"stop conditions?", "Constraint", "stop condition"),
    (r"core principles|quality non-negotiables|constraints", "Constraint", ""),
    (r"in scope", "Requirement", ""),
    (r"acceptance criteria|definition of done", "Criterion", ""),
    (r"prerequisites|assumptions", "Assumption", ""),
    (r"open decisions", "Decision", OPEN),
    (
        r"(required |resolved |architectural |design |key )?decisions|technology commit",
        "Decision",
        "",
    ),
    (r"what went|what worked|friction|lessons|learnings", "Learning", ""),
)
_NOT_CONTENT = ("#", "id", "no", "no.", "status")


class Statement(msgspec.Struct, gc=False):
    type: str
    text: str
    rationale: str | None = None
    flavour: str = ""
    rejected: str | None = None
    """The alternatives that a commitment turned down."""


def statement(kind: str, text: str, rationale: str = "", flavour: str = "") -> Statement:
    plain = re.sub(r"(`[^`]*`)|\*\*", r"\1", text)
    shown = preview(" ".join(plain.split()), 1500)
    return Statement(kind, shown, preview(rationale, 1000) or None, flavour)


def plan_statements(parts: list[Section]) -> list[Statement]:
    found: list[Statement] = []
    level, kind, flavour = 0, "", ""
    for part in parts:
        if part.level > 1 and (holds := _kind_under(part.heading)):
            level, (kind, flavour) = part.level, holds
        elif part.level <= level:
            kind = ""
        if kind:
            found += [*_bullets(part, kind, flavour), *_rows(part, kind, flavour)]
    real = [s for s in found if len(s.text) > 3 and not s.text.startswith("(e.g.")]
    return real[:_MAX_STATEMENTS]


def _kind_under(heading: str) -> tuple[str, str] | None:
    """The type and flavour of the statements that a heading announces."""
    title = re.sub(r"^[\W\d]+", "", heading)
    found = ((kind, flavour) for words, kind, flavour in _SECTIONS if re.match(words, title, re.I))
    return next(found, None)


def _bullets(part: Section, kind: str, flavour: str) -> Iterator[Statement]:
    items: list[str] = []
    goes_on = False
    for line in part.lines:
        if bullet := _BULLET.match(line):
            items.append(bullet[1])
        elif goes_on and line.startswith("  "):
            items[-1] += line
        goes_on = bool(bullet) or (goes_on and line.startswith("  "))
    return (statement(kind, item, flavour=flavour) for item in items)


def _rows(part: Section, kind: str, flavour: str) -> Iterator[Statement]:
    header, *rows = [cells for line in part.lines if (cells := table_cells(line))] or [[]]
    for cells in rows[1:]:  # the first is the rule under the header
        row = dict(zip((name.strip("* ").lower() for name in header), cells, strict=False))
        why = next(
            (row.pop(name) for name in list(row) if re.match("rationale|why|reason", name)), ""
        )
        rejected = row.pop("alternatives rejected", "")
        content = [cell for name, cell in row.items() if cell and name not in _NOT_CONTENT]
        if content and not any(cell.startswith("(e.g.") for cell in content):
            undecided = re.match(r"\W*(open|tbd|pending)\b", row.get("status") or content[-1], re.I)
            made = statement(kind, ": ".join(content[:2]), why, OPEN if undecided else flavour)
            made.rejected = preview(rejected, 300) if re.search(r"\w\w", rejected) else None
            yield made
