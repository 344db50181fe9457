"""Hides and shows findings and digest items by id."""

from datetime import timedelta

from forge_assets.detectors.ids import full_id
from forge_assets.digest import build_digest
from forge_assets.engine.service import GraphService
from forge_assets.model.errors import UsageError
from forge_assets.model.results import Suppression
from forge_assets.model.times import MAX_DAYS, Window, now
from forge_assets.store.suppressions import set_suppression


def suppress(service: GraphService, typed: str, days: float) -> Suppression:
    if not 0 < days <= MAX_DAYS:
        raise UsageError(f"The number of days must be above 0 and at most {MAX_DAYS:,}.")
    until = now() + timedelta(days=days)
    ever = Window.ending(now(), timedelta(days=MAX_DAYS))
    digest = service.read(lambda graph: build_digest(graph, ever, "", ()), ever.end)
    current = [item["id"] for section in digest.sections for item in section.items]
    item_id = full_id(typed, current)
    if item_id not in current:  # it may still show in another window
        service.warn(f"{item_id} is not a known finding or digest item. It is hidden anyway.")
    set_suppression(service.workspace, item_id, until)
    return Suppression(item_id, until)


def unsuppress(service: GraphService, typed: str) -> Suppression:
    item_id = full_id(typed, service.hidden(now()))
    if not set_suppression(service.workspace, item_id, None):
        service.warn(f"{item_id} was not suppressed.")
    return Suppression(item_id, None)
