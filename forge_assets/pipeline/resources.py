"""The resources of the assets, which are the project and Slack, and how an asset gets them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from forge_assets.catalog import CATALOG
from forge_assets.engine.runner import Build, open_build
from forge_assets.engine.service import GraphService
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.notify.slack import Slack
from forge_assets.pipeline.keys import Names
from forge_assets.store.workspace import Workspace

Declare = Callable[[Callable[..., Any]], dg.AssetsDefinition]


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """A project's folder. A listed project is one that another's settings name."""

    root: str
    listed: bool = False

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
    def build(self, *, shared: bool) -> Iterator[Build]:
        """Open the stores, under the lock."""
        with (
            self.workspace() as workspace,
            workspace.locked(shared=shared),
            open_build(CATALOG, workspace) as build,
        ):
            yield build

    @contextmanager
    def service(self) -> Iterator[GraphService]:
        """Read the published snapshot. It never refreshes, as that would skip the suites."""
        warn = dg.get_dagster_logger().warning
        with self.workspace() as workspace:
            yield GraphService(CATALOG, workspace, auto_refresh=False, warn=warn)


class SlackResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Slack, set up by the environment. It has no config, so no token is stored with a run."""

    def destination(self) -> Slack | None:
        return Slack.from_environment()


def project_asset(
    names: Names, key: dg.AssetKey, group: str, doc: str, *resources: str, **options: Any
) -> Declare:
    """`dg.asset`, with the project's resource and IO manager, and any other `resources`."""
    declare: Declare = dg.asset(
        key=key,
        description=doc,
        group_name=names(group),
        io_manager_key=names("tables"),
        required_resource_keys={names("project"), *resources},
        **options,
    )
    return declare


def project_assets(
    names: Names, name: str, specs: list[dg.AssetSpec], checks: list[dg.AssetCheckSpec]
) -> Declare:
    """The same for assets that one Dagster step makes. A run may select any of them."""
    return dg.multi_asset(
        name=names(name),
        specs=[spec.with_io_manager_key(names("tables")) for spec in specs],
        check_specs=checks,
        can_subset=True,
        required_resource_keys={names("project")},
    )


def project_of(context: Any, names: Names) -> ProjectResource:
    """Each project has a resource of its own: `project`, or one such as `billing_project`."""
    project: ProjectResource = getattr(context.resources, names("project"))
    return project
