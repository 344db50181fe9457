"""Helpers for naming a finding and summing up its evidence."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from math import comb

from forge_assets.model.text import one_line
from forge_assets.store.files import digest_of
from forge_assets.text.templates import template_of

_SOUNDS_WRONG = r"(?i)error|fail|exception|cannot|not found|not recogni|denied|expected"
_SAYS_NOTHING = r"(?i)command failed|npm (?:err|error)\b|exit code|traceback|\W*$|>"
_EVERYDAY = (
    r"git|gh|go|cargo|npm|npx|pnpm|yarn|bun|node|uv|pip|python3?|make|mise|docker|kubectl|mvn|gradle"
    r"|dotnet|bundle|pytest|ruff|mypy|tsc|eslint|vitest|jest|golangci-lint|rm|curl"
    r"|add|api|build|checkout|commit|compose|create|diff|install|lint|merge|pr|push|reset|run|test"
    r"|Read|Write|Edit|Grep|Glob|Skill|Agent|Task|WebFetch|SendMessage"
)


def subject(text: str, variant: str = "") -> str:
    """Free text as a stable id that needs no quoting in a shell. Suppressions store these."""
    slug = re.sub(r"[^\w.]+", "-", text, flags=re.ASCII).strip("-")[:50].rstrip("-")
    return f"{slug}-{digest_of(text + variant)[:6]}"


def common_error(outputs: Iterable[tuple[str, str | None]]) -> str | None:
    """The line shared by the most places' output, ignoring paths and numbers."""
    places: dict[str, set[str]] = defaultdict(set)
    example: dict[str, str] = {}
    for place, output in outputs:
        for line in (output or "").splitlines():
            shape = template_of(line)
            places[shape].add(place)
            example.setdefault(shape, line.strip())

    def worth(shape: str) -> tuple[bool, bool, int]:
        line = example[shape]
        is_telling = not re.match(_SAYS_NOTHING, line)
        return is_telling, bool(re.search(_SOUNDS_WRONG, line)), len(places[shape])

    return one_line(example[max(places, key=worth)], 300) or None if places else None


def median(values: Iterable[float]) -> float:
    """As in `statistics`, which is too slow to import for every command."""
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[~(len(ordered) // 2)]) / 2


def listed(names: list[str], limit: int = 3) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def public_name(program: str | None) -> str | None:
    """As much of a command as is made of everyday tools' own words, and so reveals nothing."""
    words = (program or "").split()
    return " ".join(takewhile(re.compile(_EVERYDAY).fullmatch, words)) or None


def fisher_exact(better: tuple[int, int], worse: tuple[int, int]) -> float:
    """Each is failures and tries. This is the chance of so many failures on the worse side."""
    failed, tries = better[0] + worse[0], better[1] + worse[1]
    counts = range(worse[0], min(failed, worse[1]) + 1)
    return sum(comb(worse[1], n) * comb(better[1], failed - n) for n in counts) / comb(
        tries, failed
    )
