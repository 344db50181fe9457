"""Helpers for naming a finding and summing up its evidence."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from forge_assets.model.text import one_line
from forge_assets.store.files import digest_of

_SOUNDS_WRONG = re.compile(
    r"error|fail|exception|cannot|not found|not recogni|denied|expected", re.I
)
_SAYS_NOTHING = re.compile(r"command failed|npm (?:err|error)\b|exit code|traceback|\W*$|>", re.I)
_EVERYDAY = re.compile(
    r"git|gh|go|cargo|npm|npx|pnpm|yarn|bun|node|uv|pip|python3?|make|mise|docker|kubectl|mvn|gradle"
    r"|dotnet|bundle|pytest|ruff|mypy|tsc|eslint|vitest|jest|golangci-lint|rm|curl"
    r"|add|api|build|checkout|commit|compose|create|diff|install|lint|merge|pr|push|reset|run|test"
    r"|Read|Write|Edit|Grep|Glob|Skill|Agent|Task|WebFetch|SendMessage"
)
_VARYING = re.compile(r"\S*[/\\]\S*|\b\d+\b")


def subject(text: str, variant: str = "") -> str:
    """Free text as a stable id that needs no quoting in a shell."""
    slug = re.sub(r"[^\w.]+", "-", text, flags=re.ASCII).strip("-")[:50].rstrip("-")
    return f"{slug}-{digest_of(text + variant)[:6]}"


def error_shape(line: str) -> str:
    return _VARYING.sub("", line).strip()


def common_error(outputs: Iterable[tuple[str, str | None]]) -> str | None:
    """The line shared by the most places' output, ignoring paths and numbers."""
    places: dict[str, set[str]] = defaultdict(set)
    example: dict[str, str] = {}
    for place, output in outputs:
        for line in (output or "").splitlines():
            shape = error_shape(line)
            places[shape].add(place)
            example.setdefault(shape, line.strip())

    def worth(shape: str) -> tuple[bool, bool, int]:
        line = example[shape]
        return not _SAYS_NOTHING.match(line), bool(_SOUNDS_WRONG.search(line)), len(places[shape])

    return one_line(example[max(places, key=worth)], 300) or None if places else None


def listed(names: list[str], limit: int = 3) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def public_name(program: str | None) -> str | None:
    """As much of a command as is made of everyday tools' own words, and so reveals nothing."""
    words = (program or "").split()
    return " ".join(takewhile(_EVERYDAY.fullmatch, words)) or None
