"""Hides and shows findings and digest items by id."""

import re
from datetime import timedelta

from forge_assets.digest import build_digest
from forge_assets.graph.service import GraphService
from forge_assets.model.errors import UsageError, unknown_name
from forge_assets.model.results import Suppression
from forge_assets.model.text import printable
from forge_assets.model.times import Window, now, parse_duration
from forge_assets.store.suppressions import hidden_ids, set_suppression

_KIND_AND_SUBJECT = re.compile(r"[a-z]+(?:-[a-z]+)*:.{1,1000}")


def suppress(service: GraphService, typed: str, days: float) -> Suppression:
    until = now() + parse_duration(f"{days:f}d")
    window = Window.ending(now(), timedelta(days=30))
    digest = service.read(lambda graph: build_digest(graph, window, "", ()), window.end)
    current = [item["id"] for section in digest.sections for item in section.items]
    item_id = _full_id(typed, current)
    if item_id not in current:  # it may still show in a longer window, or at another time
        service.warn(f"{item_id} is not among the findings or digest items of the last 30 days.")
    set_suppression(service.workspace, item_id, until)
    return Suppression(item_id, until)


def unsuppress(service: GraphService, typed: str) -> Suppression:
    item_id = _full_id(typed, hidden_ids(service.workspace, now(), service.warn))
    if not set_suppression(service.workspace, item_id, None):
        service.warn(f"{item_id} was not suppressed.")
    return Suppression(item_id, None)


def _full_id(typed: str, known: list[str]) -> str:
    """Accept an id, or a part of one, such as a bug's id, that fits only one."""
    typed = printable(typed).strip()
    part = re.compile(rf"(?:^|:){re.escape(typed)}(?:$|[-:])", re.I)
    fits = [typed] if typed in known else sorted({item for item in known if part.search(item)})
    if len(fits) > 1:
        raise UsageError(f"{typed!r} fits several ids: {', '.join(fits[:10])}.")
    if not fits and not _KIND_AND_SUBJECT.fullmatch(typed):
        raise unknown_name("finding or digest item", typed, known)
    return fits[0] if fits else typed
