"""Masks secrets. All text passes through here before it is stored."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from forge_assets.model.text import printable

MASK = "****"
Span = tuple[int, int]
_LOOKAHEAD = 400
"""How far past its limit a preview is read, so that a secret across the cut is seen whole."""
_MAX_CACHED_LENGTH = 40
_MAX_ROUNDS = 8
_PROVIDER_ID = re.compile("(?:toolu|msg|call)_[A-Za-z0-9]{22,24}")
_LONG_RUN = re.compile("[A-Za-z0-9]{16,}")


def mask(text: str, found: set[str] | None = None) -> str:
    """Make text printable, and replace each secret and e-mail name in it with `****`.

    The secrets are added to `found`.
    """
    masked, secrets = (_mask if len(text) > _MAX_CACHED_LENGTH else _mask_short)(text)
    if found is not None:
        found.update(secrets)
    return masked


def _mask(text: str) -> tuple[str, list[str]]:
    text, secrets = printable(text), list[str]()
    find_secrets, find_emails = _finders()
    # A mask can change how its neighbours read, so go on until nothing changes.
    for _ in range(_MAX_ROUNDS):
        spans = find_secrets(text)
        secrets += (text[start:end] for start, end in spans)
        spans += find_emails(text) if "@" in text else ()
        if not spans or (masked := _masked(text, spans)) == text:
            return text, secrets
        text = masked
    # Only a long chain of labels gets here, and following it would take too long.
    return MASK, secrets


_mask_short = lru_cache(maxsize=1024)(_mask)  # models, statuses and branches recur


def secret_lines(text: str, found: set[str] | None = None) -> set[int]:
    """The lines that hold a secret, counted from 0. An e-mail address is not one."""
    lines: set[int] = set()
    find_secrets, line, counted = _finders()[0], 0, 0
    for start, end in sorted(find_secrets(text)):
        line += text.count("\n", counted, start)
        counted = start
        lines.update(range(line, line + text.count("\n", start, end) + 1))
        if found is not None:
            found.add(text[start:end])
    return lines


@lru_cache(maxsize=1024)  # every line of a transcript names its session
def mask_name(name: str) -> str:
    """Clean an id or a path. Masking could break a join, so only what is surely a secret goes."""
    if _PROVIDER_ID.fullmatch(name):  # most names in a transcript are these
        return name
    name = printable(name)
    if "://" not in name and not _LONG_RUN.search(name):
        return name
    from forge_assets.text.secrets.shapes import url_secrets, vendor_keys

    return _masked(name, [*vendor_keys(name), *url_secrets(name)])


@cache
def _finders() -> tuple[Callable[[str], list[Span]], Callable[[str], Iterable[Span]]]:
    """Imported late: the patterns are slow to compile, and most commands mask nothing."""
    from forge_assets.text.secrets import secret_spans
    from forge_assets.text.secrets.shapes import email_names

    return secret_spans, email_names


def _masked(text: str, spans: Iterable[Span]) -> str:
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not parts:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join(parts) + text[done:]


def preview(text: str, limit: int, found: set[str] | None = None) -> str:
    """The start of a text, masked. It is cut after masking, so that no half secret is left."""
    if len(text) <= limit:
        return mask(text, found).strip()
    head = text[: limit + _LOOKAHEAD]
    masked = mask(head, found)
    if len(head) < len(text):  # the cut may have left a secret's start, which no rule knows
        masked = masked[: max(len(masked) - _LOOKAHEAD // 4, 0)] or MASK
    elif len(masked) <= limit:
        return masked.strip()
    return masked[: limit - 1].strip() + "…"
