"""The files that an instruction file covers, as its own agent reads its front matter."""

import re
from collections.abc import Iterator
from contextlib import suppress
from textwrap import dedent

from forge_assets.engine.source import BadRecordError
from forge_assets.knowledge.sources.instruction_files import EVERYTHING, home_of
from forge_assets.model.paths import BUT_NOT, can_meet, covers
from forge_assets.text.patterns import lazy

_KEYS = {
    ".claude/rules/": ("paths", ""),
    ".clinerules": ("paths", ""),
    ".cline/rules/": ("paths", ""),
    ".cursor/rules/": ("globs", "alwaysApply"),
    ".github/instructions/": ("applyTo", ""),
    ".kiro/steering/": ("fileMatchPattern", "inclusion"),
    ".windsurf/rules/": ("globs", "trigger"),
}
"""The keys for the globs and for the mode. An agent ignores the keys of the others."""
_BLOCK = r"---[ \t]*\n((?:(?!---).*\n){0,500})---"
_MATTER = lazy(rf"\A\s*{_BLOCK}|^{_BLOCK}\s*\Z", re.M)  # some are stranded at the end
_BRACES = lazy(r"(?<!\\)\{([^{}]*)\}")
_NEGATED = lazy(r"!(?!\()")
_MAX_GLOBS, _MAX_LEFT_OUT, _MAX_LENGTH = 1000, 100, 300


def front_matter(text: str) -> str:
    return "".join(dedent(first or last) for first, last in _MATTER.findall(text))


def scope_of(path: str, matter: str) -> list[str]:
    """Empty for a file that an agent reads only on request."""
    home = home_of(path) or ""
    name = path.removeprefix(home).lower()
    keys = next((keys for place, keys in _KEYS.items() if name.startswith(place)), ("", ""))
    listed, mode = _values(matter, keys[0]), "".join(_values(matter, keys[1])).lower()
    if mode in ("true", "always", "always_on"):
        return [home or EVERYTHING]
    if mode in ("manual", "model_decision", "auto"):
        return []
    globs = _entries(home, listed)
    needs_globs = name.endswith(".mdc") or mode in ("glob", "filematch")
    return globs if globs or needs_globs else [home or EVERYTHING]


def _entries(home: str, listed: list[str]) -> list[str]:
    """Each glob carries what is left out of it, so the scopes of several files can be joined."""
    kept, left_out = dict[str, int](), dict[str, int]()
    for place, item in enumerate(listed):
        is_negated = bool(_NEGATED.match(item))
        for glob in (home + g for one in _expanded(item[is_negated:]) for g in _placed(one)):
            if is_negated:
                left_out[f"{glob}**" if glob.endswith("/") else glob] = place
            else:
                kept[glob] = place
    outs = [*left_out.items()][:_MAX_LEFT_OUT]

    def entry(glob: str, place: int) -> str:
        """As in `.gitignore`, a later glob may take back some of what was left out."""
        unless = (out for out, at in outs if at > place or not covers(out, glob))
        return BUT_NOT.join([glob, *(out for out in unless if can_meet(glob, out))])

    kept = kept or ({home or EVERYTHING: -1} if outs else {})
    return [entry(*pair) for pair in [*kept.items()][:_MAX_GLOBS]]


def _values(matter: str, key: str) -> list[str]:
    """Each key is read alone, as Cursor writes values that are not YAML, such as `*.ts`."""
    entry = rf"(?im)^[\"']?{key}[\"']? *:(.*(?:\n(?![\"']?\w+[\"']? *:).*)*)"
    if not (found := key and re.search(entry, matter)):
        return []
    from forge_assets.knowledge.sources.recorded import load_yaml

    with suppress(BadRecordError):
        # YAML would take a bare `!` for a tag, so a full-width one stands in for it.
        value = load_yaml(f"key: {found[1].replace('!', '！')}").get("key", [])
        items = value if isinstance(value, list) else [value]
        if all(isinstance(item, str) for item in items):
            return [part for item in items for part in _parts(item.replace("！", "!"))]
    bare = re.sub(r"(?m)(?:^|[ \t])#.*|^[ \t]*- ", "", found[1]).strip()
    return [*_parts(bare[1:-1] if bare.startswith("[") and bare.endswith("]") else bare)]


def _parts(text: str) -> Iterator[str]:
    """Split at each line, and at the commas outside braces."""
    for line in text.split("\n"):
        part = ""
        for piece in line.split(","):
            part += f"{piece},"
            if part.count("{") <= part.count("}") or len(part) > _MAX_LENGTH:
                yield part[:-1].strip(" \t\"'")[:_MAX_LENGTH]
                part = ""
        if part:  # a brace that is never closed
            yield part[:-1].strip(" \t\"'")


def _expanded(glob: str) -> list[str]:
    """Innermost braces first. Past the limit, the rest of the choices are lost."""
    globs = [glob]
    for _ in range(glob.count("{")):
        globs = [*dict.fromkeys(one for glob in globs for one in _choices(glob))][:_MAX_GLOBS]
    return globs


def _choices(glob: str) -> list[str]:
    if not (found := _BRACES.search(glob)):
        return [glob]
    before, after = glob[: found.start()], glob[found.end() :]
    return [before + one.strip() + after for one in found[1].split(",")]


def _placed(glob: str) -> list[str]:
    """As in `.gitignore`, a pattern with no `/` fits at any depth."""
    if "/" in glob or glob in ("", EVERYTHING):
        glob = glob.removeprefix("./").lstrip("/")
        is_folders = glob.endswith("/") and re.search(r"[*?\[]", glob)
        return [f"{glob}**" if is_folders else glob] if glob else []
    may_be_folder = not re.search(r"\*|.\.", glob)
    return [f"**/{glob}", f"**/{glob}/**"] if may_be_folder else [f"**/{glob}"]
