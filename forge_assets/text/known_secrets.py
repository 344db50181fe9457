"""Masks a value that was found to be a secret wherever else it stands, with no label."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from forge_assets.model.edges import KNOWLEDGE_TYPES
from forge_assets.text.masking import MASK, mask

T = TypeVar("T")
MAX_VALUES = 500
_SHORTEST, _SHORTEST_WORD, _LONGEST, _SHORTEST_START = 6, 8, 500, 4
_DEFAULT = re.compile(
    r"(?i)(?:[\W_]|password|passwd|secret|token|key|api|test|example|dummy|fake|mock|invalid|valid"
    r"|admin|root|user|guest|default|local|dev|access|refresh|postgres|mysql|redis|mongo)+"
)
"""Made-up and default passwords are also the names of ordinary things."""
DERIVED = "facts"
"""A field that was made from a row's text. It is dropped, and made again when it is needed."""
_JOINING = re.compile(
    r"id|\w+_id|source|path|plan|fix_plan|cwd|searched|checkout|worktrees|other_repositories|files|orphans"
    r"|scope|context_files|sha|commit|agent|kind|op|root"
)
"""These fields join rows, name files or have fixed values. Masking one would break the row."""


def distinctive(values: Iterable[str], names: str) -> set[str]:
    """The values that mean nothing else. `names` holds the paths and other names in use."""
    return {
        value
        for value in values
        if (_SHORTEST_WORD if value.isalpha() else _SHORTEST) <= len(value) <= _LONGEST
        and not (MASK in value or value in names or _DEFAULT.fullmatch(value))
    }


class KnownSecrets:
    def __init__(self, values: Iterable[str]) -> None:
        self._values = sorted(values, key=lambda value: (-len(value), value))[:MAX_VALUES]

    def mask(self, text: str) -> str:
        for value in self._values:
            if value[:_SHORTEST_START] in text:
                text = _without_cut_start(text.replace(value, MASK), value)
        return text


def secrets_of(document: str) -> KnownSecrets:
    """A document is stored in parts, and a part may lack the label that gives its secret away."""
    found = (value for section in document.split("\n#") for value in _secrets_in(section))
    return KnownSecrets(distinctive(found, " ".join(KNOWLEDGE_TYPES)))  # a part keeps its type


@lru_cache(maxsize=1024)  # each version of a file repeats most sections of the last
def _secrets_in(section: str) -> list[str]:
    """Line by line, as a private key is read."""
    mask(section, found := set[str]())
    return [line.strip() for value in found for line in value.split("\n")]


def _without_cut_start(text: str, value: str) -> str:
    """A text that was cut short may end in the start of a secret."""
    *pieces, last = text.split("…")
    for number, piece in enumerate(pieces):
        start = piece.rfind(value[:_SHORTEST_START])
        if start >= 0 and value.startswith(piece[start:]):
            pieces[number] = piece[:start] + MASK
    return "…".join([*pieces, last])


def with_texts(value: T, change: Callable[[str], str], kept: tuple[str, ...] = ()) -> T:
    """A copy of a row or of JSON, with each free text changed. The fields `kept` are not text."""
    plain = _changed(msgspec.to_builtins(value, builtin_types=[datetime]), change, kept)
    return msgspec.convert(plain, type(value))


def _changed(value: Any, change: Callable[[str], str], kept: tuple[str, ...] = ()) -> Any:
    if isinstance(value, dict):
        return {
            name: inner if name in kept or _JOINING.fullmatch(name) else _changed(inner, change)
            for name, inner in value.items()
            if name != DERIVED
        }
    if isinstance(value, list):
        return [_changed(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value
