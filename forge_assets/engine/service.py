"""Serves the current snapshot to readers, and refreshes it first if it is stale."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

import duckdb

from forge_assets.engine.history import drop_stale_history
from forge_assets.engine.listing import Listing, list_files
from forge_assets.engine.publish import live_origin, refresh
from forge_assets.engine.step import Catalog
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.messages import Message, caused
from forge_assets.model.settings import load_settings
from forge_assets.model.text import plural
from forge_assets.model.times import iso
from forge_assets.store.reader import Graph, OpenSnapshot, is_damage
from forge_assets.store.snapshots import Snapshot, discard_builds, read_pointer
from forge_assets.store.suppressions import suppressions_in_force
from forge_assets.store.workspace import PATIENT_SECONDS, Workspace

T = TypeVar("T")
MANY_READS = 10
"""A snapshot that is read this often is worth loading into memory."""
BRIEF_SECONDS = 3.0
"""How long a reader waits for the lock when it has an older snapshot to answer from."""


class _Pin(threading.local):
    snapshot: Snapshot | None = None


class GraphService:
    def __init__(
        self,
        catalog: Catalog,
        workspace: Workspace,
        auto_refresh: bool,
        warn: Callable[[str], None],
    ) -> None:
        self.catalog = catalog
        self.workspace = workspace
        self.auto_refresh = auto_refresh
        self.warn = warn
        self.build_if_missing = self.in_memory = False
        self._open: OpenSnapshot | None = None
        self._reads = 0
        self._announced: Snapshot | None = None
        self._switching = threading.Lock()
        self._pin = _Pin()

    def read(self, answer: Callable[[Graph], T], as_of: datetime | None = None) -> T:
        """Answer from the current snapshot. A damaged one is rebuilt, as it is only a cache."""
        snapshot = self._snapshot()
        try:
            return self._answer(snapshot, answer, as_of)
        except duckdb.Error as error:
            if not is_damage(error):
                raise
        with self.workspace.locked():
            # If a newer snapshot is in service, the files were only pruned, and all is well.
            if read_pointer(self.workspace.cache) == snapshot:
                discard_builds(self.workspace.cache)
        snapshot = self.usable_snapshot() or self.refresh_if_stale()
        if self._pin.snapshot:
            self._pin.snapshot = snapshot
        return self._answer(snapshot, answer, as_of)

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """Make this thread's reads share one refresh and one snapshot."""
        outer = self._pin.snapshot
        self._pin.snapshot = self._snapshot()
        try:
            yield
        finally:
            self._pin.snapshot = outer

    def hidden(self, as_of: datetime) -> list[str]:
        """The ids of the findings and digest items that are suppressed."""
        return sorted(suppressions_in_force(self.workspace, as_of, self.warn))

    def current_workspace(self) -> Workspace:
        """The workspace, with its settings read again."""
        self.workspace = replace(self.workspace, settings=load_settings(self.workspace.root))
        return self.workspace

    def _snapshot(self) -> Snapshot:
        if self._pin.snapshot:
            return self._pin.snapshot
        return self.refresh_if_stale() if self.auto_refresh else self._last_snapshot()

    def refresh(
        self, *, retry_rejects: bool = False, full: bool = False, with_shares: bool = True
    ) -> None:
        """Wait for the lock, and raise if the snapshot cannot be brought up to date."""
        workspace = self.current_workspace()
        with workspace.locked():
            listing = list_files(workspace, self.catalog.sources)
            if retry_rejects or full or not self.is_current(self.usable_snapshot(), listing):
                refresh(self.catalog, workspace, listing, retry_rejects=retry_rejects, full=full)
        drop_stale_history(workspace, self.warn)
        if with_shares:
            self.catalog.after_refresh(self.catalog, workspace, self.warn)

    def is_current(self, snapshot: Snapshot | None, listing: Listing) -> bool:
        origin = live_origin(self.catalog, self.workspace, listing)
        is_exported = self.catalog.is_exported(self.workspace)
        return snapshot is not None and snapshot.origin == origin and is_exported

    def refresh_if_stale(self, *, patiently: bool = False) -> Snapshot:
        snapshot = self._refreshed(patiently)
        drop_stale_history(self.workspace, self.warn)
        self.catalog.after_refresh(self.catalog, self.workspace, self.warn)
        return snapshot

    def _refreshed(self, patiently: bool) -> Snapshot:
        workspace, snapshot = self.current_workspace(), self.usable_snapshot()
        try:
            listing = list_files(workspace, self.catalog.sources)
            if snapshot and self.is_current(snapshot, listing):
                return snapshot
            with workspace.locked(BRIEF_SECONDS if snapshot and not patiently else PATIENT_SECONDS):
                newer = self.usable_snapshot()
                if not newer or newer != snapshot:  # another process may have refreshed meanwhile
                    listing = list_files(workspace, self.catalog.sources)
                    if newer and self.is_current(newer, listing):
                        return newer
                return refresh(self.catalog, workspace, listing)
        except ForgeAssetsError as error:
            if snapshot is None:
                raise
            self.warn(
                caused(f"This answer is from the snapshot of {iso(snapshot.built_at)}.", error)
            )
            return snapshot

    def _last_snapshot(self) -> Snapshot:
        snapshot = self.usable_snapshot()
        if snapshot is None and self.build_if_missing:
            return self.refresh_if_stale()
        if snapshot is None:
            raise ForgeAssetsError(
                "There is no snapshot to answer from. Drop --no-refresh, or run "
                "`forge-assets graph rebuild`."
            )
        return snapshot

    def usable_snapshot(self) -> Snapshot | None:
        """The snapshot in service, unless another release made it: its tables may differ."""
        snapshot = read_pointer(self.workspace.cache)
        return snapshot if snapshot and snapshot.origin.code == self.catalog.version else None

    def _answer(
        self, snapshot: Snapshot, answer: Callable[[Graph], T], as_of: datetime | None
    ) -> T:
        if snapshot.rejects and snapshot != self._announced:
            self._announced = snapshot
            fact = f"{plural(snapshot.rejects, 'record was', 'records were')} rejected."
            self.warn(Message.of("rejects", fact, "See `forge-assets rejects list`."))
        with self._opened(snapshot).view(self.workspace.settings, as_of) as graph:
            return answer(graph)

    def _opened(self, snapshot: Snapshot) -> OpenSnapshot:
        with self._switching:
            is_new = self._open is None or self._open.snapshot != snapshot
            self._reads = 1 if is_new else self._reads + 1
            is_busy = self._reads == MANY_READS and not self.in_memory
            if self._open is None or is_new or is_busy:
                cache, tables = self.workspace.cache, self.catalog.tables
                in_memory = self.in_memory or is_busy
                self._open = OpenSnapshot(cache, snapshot, tables, in_memory=in_memory)
            return self._open
