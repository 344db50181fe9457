"""The facade as the servers use it: always open, and refreshed in the background. Internal."""

import threading
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from forge_assets.delivery.snapshot_json import leave_snapshot_json
from forge_assets.model.errors import ForgeAssetsError, reporting_no_memory
from forge_assets.model.text import printable
from forge_assets.project import Project
from forge_assets.queries import explore
from forge_assets.store.suppressions import suppressions_in_force

REFRESH_SECONDS = 30


class LiveProject(Project):
    def __init__(self, folder: Path | None = None) -> None:
        super().__init__(folder, refresh=False, on_warning=self._note)
        self._service.build_if_missing = True
        self._local = threading.local()
        self._background: list[str] = []
        self._caught_up, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._starting = threading.Lock()

    def start(self) -> None:
        """Begin to follow the sources. Nothing is written until this, or the first request."""
        with self._starting:
            if self._thread.ident is None:
                self._thread.start()

    def leave_exports(self) -> None:
        """From now on, a refresh writes only to our cache and archive."""
        self._service.catalog = replace(
            self._service.catalog, export=leave_snapshot_json, is_exported=lambda _: True
        )

    def _follow(self) -> None:
        while not self._closed.is_set():
            self._local.warnings = []
            try:
                with reporting_no_memory():
                    self._service.refresh_if_stale()
            except (ForgeAssetsError, OSError) as error:
                self._note(f"The graph could not be refreshed. {error}")
            finally:
                self._background = self._local.warnings
                self._caught_up.set()
            self._closed.wait(REFRESH_SECONDS)

    def close(self) -> None:
        """A refresh that is cut off harms nothing, but exiting inside DuckDB is untidy."""
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join(5)

    def begin_request(self) -> list[str]:
        """Wait for the first refresh, and return the list that gathers this request's warnings."""
        self.start()
        self._caught_up.wait()
        warnings = self._local.warnings = list(self._background)
        return warnings

    def _note(self, warning: str) -> None:
        warnings = getattr(self._local, "warnings", [])
        if warning not in warnings:
            warnings.append(warning)

    def today(self) -> datetime:
        return self._time(None).astimezone(self._workspace.settings.zone)

    def suppressions(self) -> dict[str, datetime]:
        return suppressions_in_force(self._workspace, self._time(None), self._note)

    def node(self, name: str) -> tuple[explore.NodeView, list[explore.Neighbour]]:
        return self._service.read(lambda graph: explore.node_view(graph, printable(name)))

    def find(self, text: str) -> list[explore.Found]:
        return self._service.read(lambda graph: explore.find_nodes(graph, printable(text)))

    def trends(self) -> explore.Trends:
        hot_files = self.query("hot-files", limit=10).rows
        return self._service.read(lambda graph: explore.trends(graph, hot_files))
