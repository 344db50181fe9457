"""Where each agent's instruction files are, what they cover, and what they import."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

from forge_assets.model.paths import posix
from forge_assets.text.patterns import lazy

EVERYTHING = "**"
CONSTITUTION = ".specify/memory/constitution.md"
_NAMES = (
    r"(?:\.claude/)?claude\.md|agents(?:\.override)?\.md|gemini\.md|\.claude/rules/.+\.md"
    r"|\.github/copilot-instructions\.md|\.github/instructions/.+\.instructions\.md"
    r"|\.cursor/rules/.+\.mdc?|\.windsurf/rules/.+\.md|\.(?:cursor|windsurf|cline)rules"
    r"|(?:\.clinerules|\.cline/rules|\.kiro/steering)/.+\.md|openspec/project\.md"
    rf"|{re.escape(CONSTITUTION)}"
)
_PLACE = lazy(rf"((?:[^/]+/)*?)(?:{_NAMES})", re.I)
_FENCED = lazy(r"^ *(```+|~~~+)[\s\S]*?(?:^ *\1|\Z)|`[^`\n]*`|<!--[\s\S]*?(?:-->|\Z)", re.M)
_IMPORT = lazy(r"(?<![\w/])@([\w./-]+\.(?:md|mdx|markdown|txt))\b|\A\s*([\w./-]+\.md)\s*\Z", re.I)
_MATTER = lazy(r"(?:\A\s*|^)---[ \t]*\n((?:.*\n){0,60}?)---[ \t]*(?:\n|\Z)", re.M)
_GLOBS = lazy(r"^(?:paths|globs|applyTo|fileMatchPattern):(.*(?:\n[ \t]*-(?!--).*)*)", re.M | re.I)
_ON_REQUEST = lazy(
    r"^(?:alwaysApply: *false|(?:trigger|inclusion): *(?:manual|model_decision))", re.M | re.I
)
_ALWAYS = lazy(r"^(?:alwaysApply: *true|trigger: *always_on)", re.M | re.I)
_FOLDER = lazy(
    r"(?i)(?:^|\(|^(?:\w+ )?(?:in|for|under) |^\w+(?::| [—–-]) )"
    r"`?(?:\./)?(\w[\w./-]*/)(?:\*\*)?`?\)?:?$"
)


@lru_cache(maxsize=50_000)
def home_of(path: str) -> str | None:
    """The folder that an instruction file speaks for, with its last `/`. None for other files."""
    found = _PLACE.fullmatch(path) if path.lower().endswith((".md", ".mdc", "rules")) else None
    return found[1] if found else None


def overridden_by(path: str) -> str | None:
    """For an `AGENTS.override.md`, the path of the `AGENTS.md` that it hides, in lower case."""
    folder, slash, name = path.lower().rpartition("/")
    return f"{folder}{slash}agents.md" if name == "agents.override.md" else None


def scope_of(path: str, text: str) -> list[str]:
    """Empty for a file that an agent reads only on request."""
    home = home_of(path) or ""
    blocks = [
        found[1]
        for found in _MATTER.finditer(text)
        if not found.start() or found.end() >= len(text.rstrip())
    ]
    matter = "\n".join(blocks)
    listed = ",".join(_GLOBS.findall(matter)).replace("\n", ",")
    globs = [g for part in re.findall(r"(?:\{[^{}]*\}|[^,])+", listed) for g in _expanded(part)]
    if globs and not _ALWAYS.search(matter):
        return [home + glob for glob in globs]
    is_manual = _ON_REQUEST.search(matter) or (matter and path.endswith(".mdc"))
    return [] if is_manual and not _ALWAYS.search(matter) else [home or EVERYTHING]


def _expanded(glob: str) -> Iterator[str]:
    glob = glob.strip().removeprefix("-").strip(" \t\"'[]").removeprefix("./").lstrip("/")
    if (choice := re.search(r"\{([^{}]*)\}", glob)) and glob.count("{") <= 3:
        for option in choice[1].split(",")[:20]:
            yield from _expanded(glob.replace(choice[0], option.strip(), 1))
    elif glob:
        yield glob if "/" in glob or glob == EVERYTHING else f"**/{glob}"


def folder_in(heading: str) -> str | None:
    """The folder that a section is for, as in "Frontend (`web/`)"."""
    found = _FOLDER.search(heading)
    return found[1] if found and not re.search(r"(?i)\b(?:outside|except|not)\b", heading) else None


def imports_of(path: str, text: str) -> Iterator[str]:
    """The files in the repository that it pulls in, or that it is only a pointer to."""
    for named, pointed in _IMPORT.findall(_FENCED.sub("", text)):
        target = posix(posixpath.join(posixpath.dirname(path), named or pointed))
        if not target.startswith(("/", "../")):
            yield target
