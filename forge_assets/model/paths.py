"""Paths as logs and people spell them, on any system."""

import fnmatch
import os
import posixpath
import re
from functools import lru_cache
from pathlib import Path
from unicodedata import normalize

OUTSIDE_FILE_ID = "File:(/|-|[A-Za-z]:/)"
"""Matches the id of a file that is not in the project, which only transcripts name."""
BUT_NOT = " !"
"""Comes before each glob that an entry leaves out, as in `src/** !src/gen/**`."""
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_GLOB_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_GLOB_PART = r"(\*\*/|\*\*|\*|\?|\\[][(){}?]|\[[^/][^]/]*\])"
_MAX_WILDCARDS = 6


def posix(path: str) -> str:
    """Use `/`, and drop `./` and doubled separators. A folder keeps its last `/`."""
    path = path.strip().replace("\\", "/")
    if path.startswith("//?/"):  # Windows puts this before a path that may be long
        path = path.replace("//?/UNC/", "//").removeprefix("//?/")
    return posixpath.normpath(path) + ("/" if path.endswith("/") and path != "/" else "")


def composed(path: str) -> str:
    """The graph's spelling of accents. macOS often writes `é` as `e` and a combining mark."""
    return normalize("NFC", path)


def folded(path: str) -> str:
    """A path as Windows and macOS compare it."""
    return composed(path).lower()


def resolved(path: Path | str) -> Path:
    """A local path, with `~` and links followed. Pathlib crashes on a loop of links."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def is_absolute(path: str) -> bool:
    return _ABSOLUTE.match(path) is not None


def joined(folder: str, path: str) -> str:
    """A logged path, from the folder that it is relative to."""
    if not folder or not path:
        return posix(folder or path) if folder or path else ""
    path, folder = posix(path), posix(folder)
    return path if is_absolute(path) else posix(f"{folder}/{path}")


def plan_name(path: str) -> str:
    """A plan's file name without `.md`."""
    name = re.split(r"[/\\]", path.strip())[-1]
    return name[:-3] if name.lower().endswith(".md") else name


@lru_cache(maxsize=4096)
def slice_key(number: str) -> str:
    """Make `04.1` equal `4.1`, and `2b` equal `2B`."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", number.strip()).upper()


@lru_cache(maxsize=4096)
def glob_pattern(glob: str) -> re.Pattern[str]:
    """Compile a glob for `fullmatch`, in any case. `*` stays inside a folder and `**` does not."""
    if len(re.findall(r"\*+", glob)) > _MAX_WILDCARDS:  # more could take very long to fail
        return re.compile(re.escape(glob))
    parts = re.split(_GLOB_PART, re.sub(r"\*{3,}", "**", glob))
    pieces = (_wildcard(part) if n % 2 else re.escape(part) for n, part in enumerate(parts))
    return re.compile("".join(pieces), re.I | re.S)


def _wildcard(part: str) -> str:
    """Brackets also match themselves, as people name a route `app/[id]/**` without escapes."""
    if part.startswith("["):
        one_of = fnmatch.translate(part.replace("[^", "[!", 1))[:-2]  # less its anchor
        return f"(?:(?!/){one_of}|{re.escape(part)})"
    return _GLOB_PARTS.get(part) or re.escape(part[1:])


def covers(entry: str, path: str) -> bool:
    """Whether a file, folder or glob, as a plan or a decision names it, takes in a path."""
    (entry, *left_out), path = composed(entry).split(BUT_NOT), composed(path)
    if any(covers(glob, path.rstrip("/") + end) for glob in left_out for end in ("", "/")):
        return False
    if "*" in entry:
        return glob_pattern(entry).fullmatch(path) is not None
    if ("[" in entry or "?" in entry or "\\" in entry) and not entry.endswith("/"):
        return glob_pattern(f"{entry}/**").fullmatch(f"{path}/") is not None
    return path == entry or path.startswith(entry.rstrip("/") + "/")


def can_meet(one: str, other: str) -> bool:
    """Whether some file could be in both of two files, folders or globs."""

    def names(entry: str) -> tuple[str, ...]:
        is_folder = "*" not in entry and not posixpath.splitext(entry)[1]
        spelt = re.sub(r"\*\*(?=[^/])", "**/*", entry.rstrip("/"))  # as in `src/**.ts`
        return tuple((f"{spelt}/**" if is_folder else spelt).split("/"))

    (a, *not_a), (b, *not_b) = one.split(BUT_NOT), other.split(BUT_NOT)
    if any(covers(glob, b) for glob in not_a) or any(covers(glob, a) for glob in not_b):
        return False
    return covers(a, b) or covers(b, a) or _meet(names(a), names(b))


@lru_cache(maxsize=4096)
def _meet(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    if not (a and b):
        return not (a or b)
    if "**" in (a[0], b[0]):
        return _meet(a[1:], b) or _meet(a, b[1:]) or _meet(a[1:], b[1:])
    x, y = re.split(_GLOB_PART, a[0]), re.split(_GLOB_PART, b[0])
    if len(x) == 1 or len(y) == 1:
        fits = covers(a[0], b[0]) or covers(b[0], a[0])
    else:  # of two patterns, only the plain starts and ends are compared
        heads, tails = sorted((x[0], y[0]), key=len), sorted((x[-1], y[-1]), key=len)
        fits = heads[1].startswith(heads[0]) and tails[1].endswith(tails[0])
    return fits and _meet(a[1:], b[1:])
