"""Computes the digest for a window or for calendar days, and keeps the daily files up to date."""

from datetime import date, datetime, timedelta

from forge_assets.digest import build_digest
from forge_assets.digest.saved import digest_path, is_saved, is_theirs, save_digest
from forge_assets.engine.service import GraphService
from forge_assets.model import times
from forge_assets.model.errors import StoreError, UsageError
from forge_assets.model.results import Digest
from forge_assets.model.times import Window
from forge_assets.store.files import digest_of
from forge_assets.store.reader import Graph

_JUST_NOW = timedelta(minutes=10)


def asked_digest(
    service: GraphService,
    since: timedelta | str | None,
    day: date | str | None,
    now: datetime,
    save: bool,
    rebuild: bool,
) -> Digest:
    """Of one calendar day, or else of the window that ends now."""
    if since is not None and day is not None:
        raise UsageError("Give a window or a date, not both.")
    if day is not None:
        day = times.parse_day(day, service.workspace.settings.zone)
        if save:
            return day_digest(service, day, now)
        return window_digest(service, days_window(service, day, day, now))
    window = Window.ending(now, times.parse_duration("24h" if since is None else since))
    with service.pinned():
        digest = window_digest(service, window)
        if save:
            save_yesterday(service, now, force=rebuild)
    return digest


def window_digest(service: GraphService, window: Window) -> Digest:
    return service.read(lambda graph: _build(service, graph, window), window.end)


def days_window(service: GraphService, first: date, last: date, now: datetime) -> Window:
    window = Window.of_days(first, last, service.workspace.settings.zone)
    if window.start > now:
        raise UsageError(f"{first} is in the future. Give a day that has begun.")
    return Window(window.start, min(window.end, now))


def day_digest(service: GraphService, day: date, now: datetime) -> Digest:
    """The digest of one calendar day.

    It is saved, unless `now` looks back into the day or the day's file is not ours.
    """
    whole = Window.of_days(day, day, service.workspace.settings.zone)
    window = days_window(service, day, day, now)

    def build_and_save(graph: Graph) -> Digest:
        digest = _build(service, graph, window)
        if is_theirs(service.workspace, day):
            path = digest_path(service.workspace, day)
            service.warn(f"The digest was not saved: {path} is not ours. Delete it to get ours.")
        elif window.end >= min(whole.end, times.now() - _JUST_NOW):
            save_digest(service.workspace, digest, _basis(service, graph, window))
        return digest

    return service.read(build_and_save, window.end)


def save_yesterday(service: GraphService, now: datetime, *, force: bool) -> None:
    """Save yesterday's file if it is missing or out of date. Failing to is only a warning."""
    day = now.astimezone(service.workspace.settings.zone).date() - timedelta(days=1)
    window = days_window(service, day, day, now)
    if is_theirs(service.workspace, day) and not force:
        return
    if force or not is_saved(
        service.workspace, day, service.read(lambda g: _basis(service, g, window))
    ):
        try:
            day_digest(service, day, now)
        except StoreError as error:
            service.warn(f"Yesterday's digest was not saved. {error}")


def _build(service: GraphService, graph: Graph, window: Window) -> Digest:
    return build_digest(graph, window, service.workspace.root.name, service.hidden(window.end))


def _basis(service: GraphService, graph: Graph, window: Window) -> str:
    return digest_of([graph.snapshot.origin, window, service.hidden(window.end)])
