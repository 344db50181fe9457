"""Hashes of lines, which let an edit be matched to a file without storing its text."""

from collections import Counter
from zlib import crc32

from forge_assets.text.masking import secret_lines

SPACES = b" \t\r\f\v"
TELLING = 12
"""A line of fewer characters, spaces aside, is too common to say who wrote it."""


def line_hashes(text: str, secrets: set[str] | None = None) -> list[int]:
    """A hash of each line, spaces aside. Blank lines and lines that hold a secret have none."""
    lines = text.encode(errors="replace").translate(None, SPACES).split(b"\n")
    for number in secret_lines(text, secrets):
        lines[number] = b""
    return list(map(crc32, filter(None, lines)))


def changed_lines(
    old: str, new: str, secrets: set[str] | None = None
) -> tuple[list[int], list[int]]:
    """The lines added and those removed, in order. One that is on both sides is neither."""
    if not old:
        return line_hashes(new, secrets), []
    before, after = line_hashes(old, secrets), line_hashes(new, secrets)
    return _without(after, before), _without(before, after)


def _without(lines: list[int], others: list[int]) -> list[int]:
    left, kept = Counter(others), []
    for line in lines:
        if left.get(line):
            left[line] -= 1
        else:
            kept.append(line)
    return kept


def squeezed(line: str) -> bytes:
    """A line as it is hashed."""
    return line.encode(errors="replace").translate(None, SPACES)
