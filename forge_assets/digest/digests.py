"""Computes the digest for a window or for calendar days, and keeps the daily files up to date."""

from datetime import date, datetime, timedelta
from pathlib import Path

import msgspec

from forge_assets.digest import build_digest
from forge_assets.engine.service import GraphService
from forge_assets.model import times
from forge_assets.model.errors import StoreError, UsageError
from forge_assets.model.results import Digest, Values
from forge_assets.model.times import Window
from forge_assets.store.files import digest_of, read_cached, write_json
from forge_assets.store.reader import Graph

_JUST_NOW = timedelta(minutes=10)


class _Saved(msgspec.Struct):
    """`pforge digest` writes files of the same names, but only ours have a `basis`."""

    basis: str
    """A hash of what the digest was made from."""


def asked_digest(
    service: GraphService, window: Window, day: date | str | None, save: bool, rebuild: bool
) -> Digest:
    """Of one calendar day, or else of the window. Its end stands for now."""
    now = window.end
    if day is not None:
        day = times.parse_day(day, service.workspace.settings.zone)
        if save:
            return day_digest(service, day, now)
        return window_digest(service, days_window(service, day, day, now))
    with service.pinned():
        digest = window_digest(service, window)
        if save:
            _save_yesterday(service, now, force=rebuild)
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
        if _is_theirs(path := _path(service, day)):
            service.warn(f"The digest was not saved: {path} is not ours. Delete it to get ours.")
        elif window.end >= min(whole.end, times.now() - _JUST_NOW):
            _save(service, digest, _basis(service, graph, window))
        return digest

    return service.read(build_and_save, window.end)


def _save_yesterday(service: GraphService, now: datetime, *, force: bool) -> None:
    """Save yesterday's file if it is missing or out of date. Failing to is only a warning."""
    day = service.workspace.settings.day(now) - timedelta(days=1)
    path, window = _path(service, day), days_window(service, day, day, now)
    if not force and (
        _is_theirs(path)
        or read_cached(path, _Saved) == service.read(lambda g: _Saved(_basis(service, g, window)))
    ):
        return
    try:
        day_digest(service, day, now)
    except StoreError as error:
        service.warn(f"Yesterday's digest was not saved. {error}")


def _build(service: GraphService, graph: Graph, window: Window) -> Digest:
    return build_digest(graph, window, service.workspace.root.name, service.hidden(window.end))


def _basis(service: GraphService, graph: Graph, window: Window) -> str:
    return digest_of([graph.snapshot.origin, window, service.hidden(window.end)])


def _path(service: GraphService, day: date) -> Path:
    return service.workspace.root / ".forge" / "digests" / f"{day}.json"


def _is_theirs(path: Path) -> bool:
    return path.exists() and read_cached(path, _Saved) is None


def _save(service: GraphService, digest: Digest, basis: str) -> None:
    path = service.workspace.output_folder("digests") / f"{digest.date}.json"
    saved = digest.to_dict()
    for section in saved["sections"]:
        section["items"] = [*map(_without_titles, section["items"])]
    write_json(path, saved | {"basis": basis}, private=True)


def _without_titles(item: Values) -> Values:
    """Session titles quote prompts, so an item that has a public form is saved in that form."""
    if "publicText" not in item:
        return item
    kept = {key: value for key, value in item.items() if not key.startswith("sessionTitle")}
    return kept | {"text": item["publicText"] or item["person"] or "Someone"}
