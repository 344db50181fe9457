"""A quick line scan of Markdown: sections, bold labels and table rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from forge_assets.model.text import printable

MAX_LINE = 2000
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)$")
_LABEL = re.compile(r"(?:[-*>]\s+)?\*\*([^*]{1,80})\*\*((?:\s*\([^)]*\))?):?(.*)")
_ITEM = re.compile(r"\s*(?:[-*+]|\d+\.)\s|\s*\|")


@dataclass
class Section:
    """A heading and the lines under it. Lines of fenced code, and only those, start with a tab."""

    level: int
    heading: str
    lines: list[str] = field(default_factory=list)


def sections(text: str) -> list[Section]:
    found = [Section(0, "")]
    fence = ""
    for line in text.split("\n"):
        line = printable(line[:MAX_LINE])
        marker = _FENCE.match(line) if "```" in line or "~~~" in line else None
        if fence:
            if marker and marker[1].startswith(fence) and not marker[2].strip():
                fence = ""
            else:
                found[-1].lines.append("\t" + line)
        elif marker:
            fence = marker[1]
        elif "#" in line and (heading := _HEADING.match(line)):
            found.append(Section(len(heading[1]), heading[2].rstrip("# \t")))
        else:
            found[-1].lines.append(line.expandtabs(4).rstrip())
    return found


def labelled(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each bold label in lower case, with the rest of its line and the block below it."""
    for index, line in enumerate(lines):
        if "**" in line and (label := _LABEL.match(line)):
            body = [label[3]]
            for position in range(index + 1, min(index + 1000, len(lines))):
                below = lines[position]
                if _LABEL.match(below) and not re.match(r"\W*\*\*`", below):
                    break
                if below.startswith("\t") or _ITEM.match(below):
                    body.append(below)
                elif len(body) > 1 if not below else not below.startswith(" "):
                    break
            yield label[1].lower().strip(), body


def table_cells(line: str) -> list[str]:
    line = line.strip()
    return [cell.strip() for cell in line.strip("|").split("|")] if line.startswith("|") else []
