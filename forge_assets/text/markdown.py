"""Markdown as a flat list of blocks. One walk serves three ways to read it.

- `outline` keeps the words as they are typed, for an agent reads an instruction file so.
- `rendered` gives what a person sees, with its links, as a decision record needs.
- `sections` finds only headings and fences, and is as lenient with them as real plans need.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from forge_assets.model.text import printable
from forge_assets.text.patterns import lazy

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

_MAX_LINE, _MAX_PLAN_LINE = 5000, 2000
_STRUCK = "~~"
"""The text of a block that is struck out."""
# The parser drops what is nested too deeply, so such bullets become siblings.
_DEEP = lazy(r"^(?: {41,}|\t{11,})(?=[-*+] |\d+[.)] )", re.M)
_STRIKE = lazy(r"(?P<code>(`+).*?\2)|~~.+?~~|<(del|s|strike)>.*?</\3>", re.S)
_FRONT_MATTER = lazy(r"\A\s*---[ \t]*\n(?:.*\n){0,60}?---[ \t]*$", re.M)
_HIDDEN = lazy(
    r"^(```+|~~~+)[\s\S]*?(?:^\1|\Z)|`[^`\n]*`|(?P<comment><!--[\s\S]*?(?:-->|\Z))", re.M
)
_TAG_LINE = lazy(r"^ {0,3}<(/?)([\w-]+)(?: [^<>\n]*)?>[ \t]*$", re.M)
_MARKUP = lazy(r"(?P<code>(`+).*?\2)|\*\*|(?<!\w)__|__(?!\w)|!?\[(?P<link>[^][]*)\]\([^()]*\)")
_FENCE_OR_HEADING = lazy(r"^(```+|~~~+)[\s\S]*?(?:^\1|\Z)|(?<=\n)(?=#{1,6} )", re.M)
Part = tuple[int, list["Token"]]
"""How many lines come before a part of a text, and its tokens."""
Form = Literal["heading", "paragraph", "bullet", "header", "row", "fence", "html"]


class Words(NamedTuple):
    text: str
    links: tuple[tuple[int, str, str], ...] = ()
    """Where each link starts in the text, what it shows, and where it points."""


class Block(Struct, eq=False):
    """Compared by identity, so that a set can hold it."""

    form: Form
    text: str
    links: tuple[tuple[int, str, str], ...]
    line: int
    last_line: int
    headings: tuple[str, ...]
    """Those above it, outermost first. A heading's own end with itself."""
    depth: int
    """How many lists it is inside."""
    lead: "Block | None"
    """The bullet that holds it, or the paragraph just before its list, table or fence."""
    followers: list["Block"] = field(default_factory=list)
    """The blocks that it is the lead of."""
    level: int = 0
    language: str = ""
    cells: list[Words] = field(default_factory=list)

    @property
    def is_heading(self) -> bool:
        return self.form == "heading"

    def under(self, pattern: str) -> bool:
        """Whether it is in a section whose heading starts so."""
        starts = (heading[:200] for heading in self.headings)
        return not self.is_heading and any(re.match(pattern, start, re.I) for start in starts)


def _walk(parts: Iterable[Part], read: Callable[["Token"], Words]) -> list[Block]:
    blocks, headings = list[Block](), dict[int, str]()
    leads: list[Block | None] = [None]  # the last paragraph at the top, then in each open item

    def add(form: Form, words: Words, lead: Block | None) -> Block:
        above, depth = tuple(headings.values()), len(leads) - 1
        blocks.append(Block(form, words.text, words.links, start + 1, end, above, depth, lead))
        if lead:
            lead.followers.append(blocks[-1])
        return blocks[-1]

    steps = ((at, *pair) for at, tokens in parts for pair in pairwise([*tokens, *tokens[-1:]]))
    for offset, token, after in steps:
        start, end = token.map or (0, 0)
        start, end = start + offset, end + offset
        match token.type:
            case "list_item_open":
                leads.append(None)
            case "list_item_close":
                leads.pop()
            case "fence":
                add("fence", Words(token.content), leads[-1]).language = token.info.strip()
            case "html_block":
                add("html", Words(""), None)
            case "tr_open" if after.type == "th_open":
                add("header", Words(""), None)
            case "tr_open":
                add("row", Words(""), leads[-1])
            case "th_open" | "td_open":
                blocks[-1].cells.append(read(after))
            case "heading_open":
                level, words = int(token.tag[1]), read(after)
                headings = {outer: name for outer, name in headings.items() if outer < level}
                headings[level], leads = words.text.strip(), [None] * len(leads)
                add("heading", words, None).level = level
            case "paragraph_open" if len(leads) > 1 and leads[-1] is None:
                leads[-1] = add("bullet", read(after), leads[-2])
            case "paragraph_open":
                leads[-1] = add("paragraph", read(after), None)
    return blocks


@cache
def _parser(way: Literal["outline", "rendered", "sections"]) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # here, as every read command imports this module
    from markdown_it.rules_block import html_block

    def comment(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
        """Other HTML hides no heading, and nor does a comment that is never closed."""
        at = state.bMarks[line]
        is_comment = state.src.startswith("<!--", at) and at < state.env["last_close"]
        return is_comment and html_block(state, line, end, silent)

    if way == "rendered":
        return MarkdownIt("commonmark").enable("table")
    if way == "outline":
        parser = MarkdownIt("commonmark", {"maxNesting": 100})
        return parser.enable("table").disable(["inline", "html_block"])
    parser = MarkdownIt("zero", {"html": True}).enable(["heading", "fence"]).disable("inline")
    parser.block.ruler.before("heading", "comment", comment, {"alt": ["paragraph"]})
    return parser


def _cut(text: str) -> str:
    return "\n".join(line[:_MAX_LINE] for line in text.split("\n"))


def outline(text: str, is_label: Callable[[str], bool]) -> list[Block]:
    """Without emphasis, link targets and what is struck out. A row is `header: cell; header: cell`.

    A tag such as `<forbidden>` is a heading to the lines that it wraps, if its name `is_label`.
    """
    text = _visible(text)
    blocks = _walk(_parts(_TAG_LINE.sub("", text)), _typed)
    labels, header = dict(_labelled_lines(text, is_label)), list[str]()
    for block in blocks:
        if block.form == "header":
            header = [cell.text for cell in block.cells]
        elif block.form == "row":
            pairs = zip(header, [cell.text for cell in block.cells], strict=False)
            block.text = "; ".join(f"{name}: {cell}".lstrip(": ") for name, cell in pairs if cell)
        if block.line in labels and not block.is_heading:
            block.headings += (labels[block.line],)
    return [block for block in blocks if (block.text or not block.cells) and not _is_struck(block)]


def _parts(text: str) -> Iterator[Part]:
    """Parse from heading to heading, as each version of a file repeats most of the last."""
    start = offset = 0
    for end in (found.start() for found in _FENCE_OR_HEADING.finditer(text) if not found[0]):
        tokens = _tokens(f"{text[start:end]}# Next")
        if tokens[-1].type != "heading_close":  # it was in a fence after all
            break
        yield offset, tokens[:-3]
        start, offset = end, offset + text.count("\n", start, end)
    yield offset, _tokens(text[start:])


@lru_cache(maxsize=256)
def _tokens(text: str) -> list["Token"]:
    return _parser("outline").parse(text)


def _visible(text: str) -> str:
    """Without front matter and comments. Every line keeps its number."""

    def blanked(found: re.Match[str]) -> str:
        return "\n" * found[0].count("\n")

    text = _cut(_FRONT_MATTER.sub(blanked, text))
    if "<" in text:
        text = _HIDDEN.sub(lambda found: blanked(found) if found["comment"] else found[0], text)
    return _DEEP.sub(" " * 40, text)


def _labelled_lines(text: str, is_label: Callable[[str], bool]) -> Iterator[tuple[int, str]]:
    opened = ""
    for number, line in enumerate(text.split("\n"), 1):
        if (tag := _TAG_LINE.match(line)) and is_label(name := re.sub("[-_]", " ", tag[2])):
            opened = "" if tag[1] else name.capitalize()
        elif opened:
            yield number, opened


def _typed(inline: "Token") -> Words:
    """Code spans stay as they are, and a link leaves its text."""
    kept = _STRIKE.sub(r"\g<code>", inline.content)
    shown = _MARKUP.sub(r"\g<code>\g<link>", kept)
    is_struck = kept != inline.content and re.fullmatch(r"\W*(?:\(.*\)\W*)?", shown)
    return Words(_STRUCK if is_struck else " ".join(shown.split()))


def _is_struck(block: Block) -> bool:
    is_own = block.text == _STRUCK or _STRUCK in block.headings
    return is_own or (block.lead is not None and _is_struck(block.lead))


def rendered(text: str, is_field: Callable[[str], object]) -> list[Block]:
    """Without code, comments and images. A row is `cell: cell`.

    Where several of a table's headers name fields, its first row gives a block for each field.
    """
    blocks, fields = list[Block](), list[Words]()
    for block in _walk([(0, _parser("rendered").parse(_cut(text)))], _shown):
        if block.form == "header" and sum(bool(is_field(cell.text)) for cell in block.cells) > 1:
            fields = block.cells
        elif block.form == "row" and fields:
            blocks += [_row(block, pair) for pair in zip(fields, block.cells, strict=False)]
            fields = []
        elif block.form != "fence":
            blocks.append(_row(block, block.cells) if block.cells else block)
            fields = []
    return [block for block in blocks if block.text.strip()]


def _row(row: Block, cells: Iterable[Words]) -> Block:
    text, links = "", list[tuple[int, str, str]]()
    for cell in cells:
        text = text and f"{text.rstrip(':')}: "
        links += [(len(text) + start, shown, target) for start, shown, target in cell.links]
        text += cell.text
    return replace(row, text=text, links=tuple(links), depth=0)


def _shown(inline: "Token") -> Words:
    text, links, start, target = "", [], 0, ""
    for child in inline.children or []:
        if child.type == "link_open":
            start, target = len(text), str(child.attrs.get("href", ""))
        elif child.type == "link_close":
            links.append((start, text[start:], target))
        elif child.type == "code_inline":
            text += f"`{child.content}`"
        elif child.type in ("softbreak", "hardbreak"):
            text += "\n"
        elif child.type == "text":
            text += child.content
    return Words(text, tuple(links))


class Section(Struct):
    """A heading and the lines under it. Lines of fenced code, and only those, start with a tab."""

    level: int
    heading: str
    lines: list[str]


def sections(text: str) -> list[Section]:
    source = [printable(line[:_MAX_PLAN_LINE]) for line in text.split("\n")]
    prose = [line.expandtabs(4).rstrip() for line in source]
    found, position = [Section(0, "", [])], 0
    # Real plans indent a fence under a list item but not the code in it, and CommonMark would end
    # the fence there. So the parser sees no lists and no indents.
    flat = "".join(f"{line.lstrip()}\n" for line in source)
    tokens = _parser("sections").parse(flat, {"last_close": flat.rfind("-->")})
    for block in _walk([(0, tokens)], lambda inline: Words(inline.content)):
        is_code = prose[block.line - 1].startswith("    ")
        if block.form in ("fence", "html") or (block.is_heading and block.text and not is_code):
            code = source[block.line : block.line + block.text.count("\n")]
            found[-1].lines += [*prose[position : block.line - 1], *(f"\t{line}" for line in code)]
            found += [Section(block.level, block.text, [])] if block.is_heading else []
            position = block.last_line
    found[-1].lines += prose[position:]
    return found


def table_cells(line: str) -> list[str]:
    """The cells of a section's line, if it is a row. Plans' tables are too loose for the parser."""
    line = line.strip()
    return [cell.strip() for cell in line.strip("|").split("|")] if line.startswith("|") else []
