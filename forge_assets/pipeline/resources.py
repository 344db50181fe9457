"""The resource that tells the assets which project they build."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from forge_assets.graph.service import GraphService
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.store.workspace import Workspace


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """A project's folder, and where its archive is."""

    root: str
    data: str

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        """Open the project. An error of ours fails the step with its message alone."""
        try:
            yield Workspace.find(self.root, Path(self.data))
        except ForgeAssetsError as error:
            raise dg.Failure(str(error)) from None

    @contextmanager
    def published(self) -> Iterator[GraphService]:
        """Read the published snapshot. In a run, only the snapshot asset may replace it."""
        with self.workspace() as workspace:
            yield GraphService(workspace, auto_refresh=False, warn=dg.get_dagster_logger().warning)
