"""A Markdown document as a flat list of text blocks. Code, comments and images are left out."""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.token import Token

_PARSER = MarkdownIt("commonmark").enable("table")
_FIELD = re.compile(r"status|date|deciders?|authors?|owners?|super[sc]ede", re.I)
_MAX_LINE = 5000


@dataclass(eq=False)
class Block:
    """Compared by identity, so that a set can hold it."""

    headings: list[str]
    """The headings above it, outermost first. A heading's own block ends with itself."""
    is_heading: bool = False
    depth: int = 0
    """How many lists it is inside."""
    text: str = ""
    links: list[tuple[int, str, str]] = field(default_factory=list)
    """Where each link starts in the text, what it shows, and where it points."""

    def under(self, pattern: str) -> bool:
        """Whether it is in a section whose heading starts so. The title does not count."""
        starts = (heading[:200] for heading in self.headings)
        return not self.is_heading and any(re.match(pattern, start, re.I) for start in starts)


def parse_blocks(text: str) -> tuple[str | None, list[Block]]:
    """The first top-level heading, and the blocks. A table row is one: `cell: cell`."""
    text = "\n".join(line[:_MAX_LINE] for line in text.split("\n"))
    blocks: list[Block] = []
    headings: dict[int, str] = {}
    labels: list[str] = []
    title, depth, level, in_row = None, 0, 0, False
    for token in _PARSER.parse(text):
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        elif token.type in ("heading_open", "heading_close"):
            level = int(token.tag[1]) if token.nesting > 0 else 0
        elif token.type == "thead_close":
            header = blocks[-1].text.split(": ")
            across = sum(bool(_FIELD.match(cell)) for cell in header) > 1
            labels = [*header] if across else []
            if across:
                blocks.pop()
        elif token.type == "td_open" and labels:  # the fields run across: one block for each
            blocks.append(Block(list(headings.values()), text=labels.pop(0)))
        elif token.type in ("tr_open", "tr_close"):
            in_row = token.nesting > 0
            if in_row:
                blocks.append(Block(list(headings.values())))
        elif token.type == "inline":
            if not in_row:
                blocks.append(Block(list(headings.values()), bool(level), depth))
            block = blocks[-1]
            if block.text:
                block.text = block.text.rstrip(":") + ": "
            _append_inline(block, token.children or [])
            if level == 1 and title is None:
                title, headings = block.text.strip(), {}
            elif level:
                headings = {k: h for k, h in headings.items() if k < level}
                headings[level] = block.text.strip()
                block.headings = list(headings.values())
    return title, [block for block in blocks if block.text.strip()]


def _append_inline(block: Block, children: list[Token]) -> None:
    text, start, target = block.text, 0, ""  # Python grows a local string without copying it
    for child in children:
        if child.type == "link_open":
            start, target = len(text), str(child.attrs.get("href", ""))
        elif child.type == "link_close":
            block.links.append((start, text[start:], target))
        elif child.type == "code_inline":
            text += f"`{child.content}`"
        elif child.type in ("softbreak", "hardbreak"):
            text += "\n"
        elif child.type == "text":
            text += child.content
    block.text = text
