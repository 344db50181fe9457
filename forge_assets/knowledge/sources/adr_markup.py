"""Turns as much of reStructuredText and AsciiDoc into Markdown as a decision record needs."""

import re

_INDENTED = r"(?:\n*\n[ \t].*)*"
_FIELD = (r"^:([\w -]+): +", r"- \1: ")
_RST_HEADING = re.compile(r"^(?:([=~^*#+\"'`-])\1{2,}\n *)?(\S.*)\n([=~^*#+\"'`-])\3{2,}$", re.M)
_RST = (
    (r"^\.\. (?:note|warning|important|attention):: *", ""),
    (rf"^\.\.(?: .*)?${_INDENTED}", ""),  # comments and directives
    (rf"::${_INDENTED}", ":"),  # code
    _FIELD,
    (r":(?:doc|ref):`([^`<]+)`", r"[\1](<\1>)"),
    (r"(?::(?:doc|ref):)?`([^`<]{1,300})\s<([^`>]+)>`_{0,2}", r"[\1](<\2>)"),
    (r"^#\. ", "1. "),
)
_ASCIIDOC = (
    (r"(?s)^(-{4,}|\.{4,}|/{4,})$.*?(?:^\1$|\Z)", ""),  # code and comments
    (r"^(?://.*|\[.*\]|[=*_]{4,}|\|===+)$", ""),
    (r"^v\d[\w.]*, *(\d{4}-\d\d-\d\d).*", r"- Created: \1"),
    (r"^=+(?= )", lambda marks: "#" * len(marks[0])),
    (r"^([*.])\1*(?= )", lambda marks: "  " * (len(marks[0]) - 1) + "-"),
    _FIELD,
    (r"^(\w[\w -]*)::\s+", r"- \1: "),
    (r"^\| *([^|\n]+)\n?\|", r"- \1: "),
    (r"\b(?:xref:|link:|(?=https?:))([^\s\[]{1,300})\[([^\]\n]{0,300})\]", r"[\2](\1)"),
    (r"<<([^,<>\n]+),? *([^<>\n]{0,300})>>", r"[\2](\1)"),
)


def as_markdown(text: str, suffix: str) -> str:
    if suffix not in (".rst", ".adoc", ".asciidoc"):
        return text
    text = "\n".join(line[:5000].rstrip() for line in text.splitlines())
    text = _rst_headings(text) if suffix == ".rst" else _with_attributes(text)
    for pattern, replacement in _RST if suffix == ".rst" else _ASCIIDOC:
        text = re.sub(pattern, replacement, text, flags=re.M)
    return text.replace("[](", "[link](")  # a link with no text would be lost


def _rst_headings(text: str) -> str:
    """Each way of underlining takes the next level when it is first used."""
    levels: dict[tuple[str | None, str], int] = {}

    def heading(found: re.Match[str]) -> str:
        return f"{'#' * levels.setdefault((found[1], found[3]), len(levels) + 1)} {found[2]}"

    return _RST_HEADING.sub(heading, text)


def _with_attributes(text: str) -> str:
    values = dict(re.findall(r"(?m)^:([\w-]+): +(.{1,200})", text))
    return re.sub(r"\{([\w-]+)\}", lambda used: values.get(used[1], used[0]), text, count=500)
