"""Hides and shows findings and digest items by id."""

import re
from datetime import timedelta

from forge_assets.digest import build_digest
from forge_assets.engine.service import GraphService
from forge_assets.model.errors import UsageError, unknown_name
from forge_assets.model.results import Suppression
from forge_assets.model.text import printable
from forge_assets.model.times import MAX_DAYS, Window, now
from forge_assets.store.suppressions import set_suppression

_KIND_AND_SUBJECT = re.compile(r"[a-z]+(?:-[a-z]+)*:.{1,1000}")


def suppress(service: GraphService, typed: str, days: float) -> Suppression:
    if not 0 < days <= MAX_DAYS:
        raise UsageError(f"The number of days must be above 0 and at most {MAX_DAYS:,}.")
    until = now() + timedelta(days=days)
    ever = Window.ending(now(), timedelta(days=MAX_DAYS))
    digest = service.read(lambda graph: build_digest(graph, ever, "", ()), ever.end)
    current = [item["id"] for section in digest.sections for item in section.items]
    item_id = _full_id(typed, current)
    if item_id not in current:  # it may still show in another window
        service.warn(f"{item_id} is not a known finding or digest item. It is hidden anyway.")
    set_suppression(service.workspace, item_id, until)
    return Suppression(item_id, until)


def unsuppress(service: GraphService, typed: str) -> Suppression:
    item_id = _full_id(typed, service.hidden(now()))
    if not set_suppression(service.workspace, item_id, None):
        service.warn(f"{item_id} was not suppressed.")
    return Suppression(item_id, None)


def _full_id(typed: str, known: list[str]) -> str:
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
