"""Finds the id that a person meant."""

import re

from forge_assets.model.errors import UsageError, unknown_name
from forge_assets.model.text import printable

_KIND_AND_SUBJECT = re.compile(r"[a-z]+(?:-[a-z]+)*:.{1,1000}")


def full_id(typed: str, known: list[str]) -> str:
    """Accept an id, or a part of one, such as a bug's id, that fits only one."""
    typed = printable(typed).strip()
    part = re.compile(rf"(?:^|:){re.escape(typed)}(?:$|[-:])", re.I)
    fits = [typed] if typed in known else sorted({item for item in known if part.search(item)})
    fits = fits or sorted(
        {item for item in known if typed and typed.lower() in item.lower() and ":" not in typed}
    )
    if len(fits) > 1:
        raise UsageError(f"{typed!r} fits several ids: {', '.join(fits[:10])}.")
    if not fits and not _KIND_AND_SUBJECT.fullmatch(typed):
        raise unknown_name("finding or digest item", typed, known)
    return fits[0] if fits else typed
