"""The resources of the assets: the project that they build, and Slack."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from forge_assets.engine.service import GraphService
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.notify.slack import Slack
from forge_assets.store.workspace import Workspace


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """A project's folder. A listed project is one that another's settings name."""

    root: str
    listed: bool = False

    @property
    def name(self) -> str:
        return Path(self.root).name

    def find(self) -> Workspace:
        return Workspace.find(self.root, listed=self.listed)

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        """Open the project. An error of ours fails the step with its message alone."""
        try:
            yield self.find()
        except ForgeAssetsError as error:
            raise dg.Failure(str(error)) from None

    @contextmanager
    def service(self, *, refresh: bool = False) -> Iterator[GraphService]:
        with self.workspace() as workspace:
            yield GraphService(workspace, refresh, dg.get_dagster_logger().warning)


class SlackResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Slack, set up by the environment. It has no config, so no token can reach a run's."""

    def destination(self) -> Slack | None:
        return Slack.from_environment()
