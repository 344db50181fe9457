"""People's and agents' Markdown as HTML. It can hold no tag, link or image of theirs."""

import re
from functools import lru_cache

from markdown_it import MarkdownIt
from markupsafe import Markup

_RULES = ["heading", "list", "fence", "table", "blockquote", "backticks", "emphasis", "newline"]
_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(_RULES)
_HAS_MARKUP = re.compile(
    r"^(?:#{1,6} |```|\|[-:| ]+\|$|[-*] \S|1\. )|(?:^| )(?:`[^`\s]|\*\*\w)", re.M
)
_LONGEST = 30_000


@lru_cache(maxsize=4096)
def prose(text: str) -> Markup:
    """Text with no sign of Markdown keeps its spaces, as it may be a pasted log."""
    if len(text) > _LONGEST or not _HAS_MARKUP.search(text):
        return Markup('<div class="text">{}</div>').format(text)
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        token.tag = "h4" if token.type.startswith("heading") else token.tag  # below the page's own
        for part in token.children or ():
            if part.markup in ("*", "_", "__"):  # more often a glob or a name than emphasis
                part.type, part.content = "text", part.markup
    html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return Markup(f'<div class="prose">{html}</div>')


def unmarked(text: str) -> str:
    """For an excerpt on one line, where the marks would only be noise."""
    return re.sub(r"(?m)^#{1,6} |^```.*|^\|[-:| ]+$|^\| | \|$|\*\*(?![/*])(?<!/\*\*)", "", text)
