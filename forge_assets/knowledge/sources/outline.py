"""A Markdown file as paragraphs, bullets, rows and fences, each with its line and its lead-in."""

import re
from dataclasses import dataclass, field
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from forge_assets.knowledge.mentioned import is_adverse

STRUCK = "~~"
"""The text of a piece that is struck out."""
_PARSER = MarkdownIt("commonmark", {"maxNesting": 100})
_PARSER.enable("table").disable(["inline", "html_block"])
# The parser drops what is nested too deeply, so such bullets become siblings.
_DEEP = re.compile(r"^(?: {41,}|\t{11,})(?=[-*+] |\d+[.)] )", re.M)
_STRIKE = re.compile(r"(`+).*?\1|(?P<struck>~~.+?~~|<(del|s|strike)>.*?</\3>)", re.S)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?:.*\n){0,60}?---[ \t]*$", re.M)
_HIDDEN = re.compile(
    r"^(```+|~~~+)[\s\S]*?(?:^\1|\Z)|`[^`\n]*`|(?P<comment><!--[\s\S]*?(?:-->|\Z))", re.M
)
_TAG_LINE = re.compile(r"^ {0,3}<(/?)([\w-]+)(?: [^<>\n]*)?>[ \t]*$", re.M)
_MARKUP = re.compile(
    r"(`+).*?\1|(?P<stars>\*\*|(?<!\w)__|__(?!\w))|!?\[(?P<link>[^][]*)\]\([^()]*\)"
)
_MAX_LINE = 5000
Form = Literal["heading", "paragraph", "bullet", "row", "fence"]


@dataclass(eq=False)
class Piece:
    form: Form
    text: str
    """Without emphasis and link targets. A row reads `header: cell; header: cell`."""
    line: int
    headings: tuple[str, ...]
    """Outermost first. A heading's own ends with itself."""
    lead: "Piece | None" = None
    """The bullet that holds it, or the paragraph just before its list, table or fence."""
    language: str = ""
    followers: list["Piece"] = field(default_factory=list)
    """The pieces that it is the lead of."""

    @property
    def is_struck(self) -> bool:
        is_own = self.text == STRUCK or STRUCK in self.headings
        return is_own or (self.lead is not None and self.lead.is_struck)


def outline(text: str) -> list[Piece]:
    walk, text = _Walk(), _visible(text)
    tokens = _PARSER.parse(_TAG_LINE.sub("", text))
    for before, token in zip([None, *tokens], tokens, strict=False):
        walk.take(token, before)
    tags = _adverse_tags(text)
    for piece in walk.pieces:
        if piece.line in tags and piece.form != "heading":
            piece.headings += (tags[piece.line],)
    return [piece for piece in walk.pieces if not piece.is_struck]


def _adverse_tags(text: str) -> dict[int, str]:
    """A tag such as `<forbidden>` is a heading to the lines that it wraps."""
    tags, opened = {}, ""
    for number, line in enumerate(text.split("\n"), 1):
        if (tag := _TAG_LINE.match(line)) and is_adverse(name := re.sub("[-_]", " ", tag[2])):
            opened = "" if tag[1] else name.capitalize()
        elif opened:
            tags[number] = opened
    return tags


def _visible(text: str) -> str:
    """Without front matter and comments. Every line keeps its number."""

    def blanked(found: re.Match[str]) -> str:
        return "\n" * found[0].count("\n")

    text = "\n".join(line[:_MAX_LINE] for line in _FRONT_MATTER.sub(blanked, text).split("\n"))
    if "<" in text:
        text = _HIDDEN.sub(lambda found: blanked(found) if found["comment"] else found[0], text)
    return _DEEP.sub(" " * 40, text)


def plain(text: str) -> str:
    kept = _STRIKE.sub(lambda m: "" if m["struck"] else m[0], text)
    shown = _MARKUP.sub(
        lambda m: "" if m["stars"] else m[0] if m["link"] is None else m["link"], kept
    )
    if kept != text and re.fullmatch(r"\W*(?:\(.*\)\W*)?", shown):
        return STRUCK
    return " ".join(shown.split())


class _Walk:
    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self._headings: dict[str, str] = {}
        self._leads: list[Piece | None] = [None]
        """The last paragraph at the top, and then in each open list item."""
        self._header: list[str] = []
        self._cells: list[str] = []
        self._row_line = 0

    def take(self, token: Token, before: Token | None) -> None:
        line, opened = token.map[0] + 1 if token.map else 0, before.type if before else ""
        if token.type == "list_item_open":
            self._leads.append(None)
        elif token.type == "list_item_close":
            self._leads.pop()
        elif token.type == "fence":
            self._add("fence", token.content, line, self._leads[-1]).language = token.info.strip()
        elif token.type == "tr_open":
            self._cells, self._row_line = [], line
        elif token.type == "thead_open":
            self._header = []
        elif token.type == "tr_close" and any(self._cells):
            pairs = zip(self._header, self._cells, strict=False)
            text = "; ".join(f"{name}: {cell}".lstrip(": ") for name, cell in pairs if cell)
            self._add("row", text, self._row_line, self._leads[-1])
        elif opened in ("th_open", "td_open"):
            (self._header if opened == "th_open" else self._cells).append(plain(token.content))
        elif before and opened == "heading_open":
            self._headings = {tag: name for tag, name in self._headings.items() if tag < before.tag}
            self._headings[before.tag] = plain(token.content)
            self._leads = [None] * len(self._leads)
            self._add("heading", plain(token.content), line, None)
        elif opened == "paragraph_open":
            is_first_of_item = len(self._leads) > 1 and self._leads[-1] is None
            lead = self._leads[-2] if is_first_of_item else None
            form: Form = "bullet" if is_first_of_item else "paragraph"
            self._leads[-1] = self._add(form, plain(token.content), line, lead)

    def _add(self, form: Form, text: str, line: int, lead: Piece | None) -> Piece:
        self.pieces.append(Piece(form, text, line, tuple(self._headings.values()), lead))
        if lead:
            lead.followers.append(self.pieces[-1])
        return self.pieces[-1]
