"""A plan's Markdown as sections, and the bold labels and table rows in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from forge_assets.model.text import printable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock

MAX_LINE = 2000
_LABEL = re.compile(r"(?:[-*>]\s+)?\*\*([^*]{1,80})\*\*((?:\s*\([^)]*\))?):?(.*)")
_ITEM = re.compile(r"\s*(?:[-*+]|\d+\.)\s|\s*\|")


@dataclass
class Section:
    """A heading and the lines under it. Lines of fenced code, and only those, start with a tab."""

    level: int
    heading: str
    lines: list[str] = field(default_factory=list)


def sections(text: str) -> list[Section]:
    source = [printable(line[:MAX_LINE]) for line in text.split("\n")]
    prose = [line.expandtabs(4).rstrip() for line in source]
    found, position = [Section(0, "")], 0
    # Real plans indent a fence under a list item but not the code in it, and CommonMark would end
    # the fence there. So the parser sees no lists and no indents.
    flat = "".join(f"{line.lstrip()}\n" for line in source)
    tokens = _parser().parse(flat, {"last_close": flat.rfind("-->")})
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "fence":
            code = source[start + 1 : start + 1 + token.content.count("\n")]
            found[-1].lines += [*prose[position:start], *(f"\t{line}" for line in code)]
            position = end
        elif token.type == "html_block":
            found[-1].lines += prose[position:start]
            position = end
        elif token.type == "heading_open":
            heading, is_code = tokens[index + 1].content, prose[start].startswith("    ")
            if heading and not is_code:
                found[-1].lines += prose[position:start]
                found.append(Section(len(token.markup), heading))
                position = end
    found[-1].lines += prose[position:]
    return found


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # here, as every read command imports this module
    from markdown_it.rules_block import html_block

    def comment(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
        """Other HTML hides no heading, and nor does a comment that is never closed."""
        at = state.bMarks[line]
        is_comment = state.src.startswith("<!--", at) and at < state.env["last_close"]
        return is_comment and html_block(state, line, end, silent)

    parser = MarkdownIt("zero", {"html": True}).enable(["heading", "fence"]).disable("inline")
    parser.block.ruler.before("heading", "comment", comment, {"alt": ["paragraph"]})
    return parser


def labelled(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each bold label in lower case, with the rest of its line and the block below it."""
    for index, line in enumerate(lines):
        if label := _LABEL.match(line):
            yield label[1].lower().strip(), [label[3], *_block(lines[index + 1 : index + 1000])]


def _block(lines: list[str]) -> list[str]:
    """The items, table rows and code under a label, up to the next label, paragraph or gap."""
    block: list[str] = []
    for line in lines:
        if _LABEL.match(line) and not re.match(r"\W*\*\*`", line):  # a bold path is no label
            break
        if line.startswith("\t") or _ITEM.match(line):
            block.append(line)
        elif (line and not line.startswith(" ")) or (block and not line):
            break
    return block


def table_cells(line: str) -> list[str]:
    line = line.strip()
    return [cell.strip() for cell in line.strip("|").split("|")] if line.startswith("|") else []
