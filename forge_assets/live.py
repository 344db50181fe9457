"""The facade as the servers use it: always open, and refreshed in the background. Internal."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from forge_assets.delivery.snapshot_json import leave_snapshot_json
from forge_assets.engine.service import GraphService
from forge_assets.model.errors import ForgeAssetsError, reporting_no_memory
from forge_assets.model.messages import caused
from forge_assets.project import Project

REFRESH_SECONDS = 30


class LiveProject(Project):
    def __init__(self, folder: Path | None = None) -> None:
        super().__init__(folder, refresh=False, on_warning=self._note)
        self._service.build_if_missing = True
        self.after_refresh: Callable[[], object] = lambda: None
        """Runs in the background, so that what requests will need can be made ready."""
        self._local = threading.local()
        self._background: list[str] = []
        self._caught_up, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._starting = threading.Lock()

    @property
    def service(self) -> GraphService:
        return self._service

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
                self._note(caused("The graph could not be refreshed.", error))
            finally:
                self._background = self._local.warnings
                self._caught_up.set()
            with suppress(ForgeAssetsError, OSError):  # the request that needs it will report it
                self.after_refresh()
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
