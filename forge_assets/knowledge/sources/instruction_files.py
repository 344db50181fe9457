"""Where each agent's instruction files are, and what they import."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

from forge_assets.knowledge.sources.documents import is_ours
from forge_assets.model.paths import posix
from forge_assets.text.patterns import lazy

EVERYTHING = "**"
CONSTITUTION = ".specify/memory/constitution.md"
_NAMES = (
    r"(?:\.claude/)?claude\.md|agents(?:\.override)?\.md|gemini\.md|\.claude/rules/.+\.md"
    r"|\.github/copilot-instructions\.md|\.github/instructions/.+\.instructions\.md"
    r"|\.cursor/rules/.+\.mdc|\.windsurf/rules/.+\.md|\.(?:cursor|windsurf|cline)rules"
    r"|(?:\.clinerules|\.cline/rules|\.kiro/steering)/.+\.md|openspec/project\.md"
    rf"|{re.escape(CONSTITUTION)}"
)
_PLACE = lazy(rf"((?:[^/]+/)*?)(?:{_NAMES})", re.I)
_FENCED = lazy(r"^ *(```+|~~~+)[\s\S]*?(?:^ *\1|\Z)|`[^`\n]*`|<!--[\s\S]*?(?:-->|\Z)", re.M)
_IMPORT = lazy(r"(?<![\w/])@((?:[\w./-]|\\ )*\w)|\A\s*([\w./-]+\.md)\s*\Z", re.I)
# Code, settings and licences can be imported too, but their lines are not rules.
_PROSE = lazy(
    r".*\.(?:md[cx]?|markdown|txt|rst|adoc|\w*rules)|(?!licen[cs]e|copying)[^.]+(?<!file)", re.I
)
_FOLDER = lazy(
    r"(?i)(?:^|\(|^(?:\w+ )?(?:in|for|under) |^\w+(?::| [—–-]) )"
    r"`?(?:\./)?(\.?\w[\w.@/-]*/[\w.-]*)(?:\*\*)?`?\)?:?$"
)


@lru_cache(maxsize=50_000)
def home_of(path: str) -> str | None:
    """The folder that an instruction file speaks for, with its last `/`. None for other files."""
    found = _PLACE.fullmatch(path) if path.lower().endswith((".md", ".mdc", "rules")) else None
    return found[1] if found and is_ours(path) else None


def overridden_by(path: str) -> str | None:
    """For an `AGENTS.override.md`, the path of the `AGENTS.md` that it hides, in lower case."""
    folder, slash, name = path.lower().rpartition("/")
    return f"{folder}{slash}agents.md" if name == "agents.override.md" else None


def folder_in(heading: str) -> str | None:
    """The folder that a section is for, as in "Frontend (`web/`)".

    With no `/` at its end it may be something else, as in "Tests (unit/e2e)".
    """
    found = _FOLDER.search(heading)
    return found[1] if found and not re.search(r"(?i)\b(?:outside|except|not)\b", heading) else None


def imports_of(path: str, text: str) -> Iterator[str]:
    """The files in the repository that it pulls in, or that it is only a pointer to."""
    for named, pointed in _IMPORT.findall(_FENCED.sub("", text)):
        name = named.replace("\\ ", " ") or pointed
        target = posix(posixpath.join(posixpath.dirname(path), name))
        if not target.startswith(("/", "../")) and _PROSE.fullmatch(posixpath.basename(target)):
            yield target
