"""Reads the lines that commits changed, and that one revision has added to another."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.paths import composed
from forge_assets.store.git import GitError, git_bytes

PATCH = (
    *("-p", "-U0", "--inter-hunk-context=0", "-M", "-l1000", "--relative", "--no-color"),
    *("--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"),
)
_AT_ONCE = 200
# Git takes a larger file for binary, and does not read it. Such files are generated.
_SMALL_FILES = ("-c", "core.bigFileThreshold=2m")
_NAMES = re.compile(rb"^--- (.*?)\t?\n\+\+\+ (.*?)\t?\n", re.M)
_HUNK = re.compile(rb"^@@ \S+ \+(\d+)(?:,(\d+))? @@", re.M)


class FileDiff(NamedTuple):
    path: str
    hunks: bytes
    """Each of its lines follows a newline."""

    def added_numbers(self) -> Iterator[int]:
        for start, count in _HUNK.findall(self.hunks):
            yield from range(int(start), int(start) + int(count or 1))


def commit_diffs(
    root: Path, shas: list[str], folder: str | None = None
) -> Iterator[tuple[str, list[FileDiff]]]:
    log = (*_SMALL_FILES, "log", *PATCH, "--no-notes", "--format=%x00%H", "--no-walk", "--stdin")
    relative = [f"--relative={folder}"] if folder else []
    for start in range(0, len(shas), _AT_ONCE):
        text = git_bytes(root, *log, *relative, stdin="\n".join(shas[start : start + _AT_ONCE]))
        for entry in (b"\n" + text).split(b"\n\0")[1:]:
            yield entry.partition(b"\n")[0].decode(), list(_files(entry))


def range_diffs(root: Path, base: str, tip: str) -> list[FileDiff]:
    try:
        patch = git_bytes(root, *_SMALL_FILES, "diff", *PATCH, base, tip, "--")
    except GitError as error:
        raise ForgeAssetsError(f"Git cannot compare the range: {error.explained}") from None
    return [FileDiff(composed(path), hunks) for path, hunks in _files(b"\n" + patch)]


def unquoted(name: bytes) -> str:
    """Git quotes a path that has a quote or a control character."""
    raw = codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name
    return raw.decode(errors="replace")


def _files(patch: bytes) -> Iterator[FileDiff]:
    for section in patch.split(b"\ndiff --git ")[1:]:
        if names := _NAMES.search(section):
            name = names[1] if names[2] == b"/dev/null" else names[2]
            yield FileDiff(unquoted(name)[2:], section[names.end() - 1 :])
        elif renamed := re.search(rb"\nrename to (.*)", section):
            yield FileDiff(unquoted(renamed[1]), b"")
