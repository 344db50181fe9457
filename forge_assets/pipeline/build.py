"""Puts the assets, checks, jobs and triggers of one or several projects together."""

import warnings
from contextlib import suppress

import dagster as dg

from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.settings import Settings
from forge_assets.pipeline import triggers
from forge_assets.pipeline.digest_asset import digest_asset
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.loader import Loader
from forge_assets.pipeline.rebuild import rebuilt_assets
from forge_assets.pipeline.resources import ProjectResource, SlackResource
from forge_assets.pipeline.staleness import REBUILD_TAG
from forge_assets.pipeline.story_assets import story_assets
from forge_assets.pipeline.workers import executor
from forge_assets.store.workspace import Workspace

_REBUILD = {"dagster/max_runtime": str(3600), REBUILD_TAG: "true"}
_WEEK = {"dagster/max_runtime": str(7 * 24 * 3600)}


def deployment_definitions(workspace: Workspace) -> dg.Definitions:
    """A project, and those that its settings list."""
    parts = [own_definitions(workspace)]
    for name, folder in workspace.listed_projects().items():
        project, settings = ProjectResource(root=str(folder), listed=True), Settings()
        with suppress(ForgeAssetsError):  # a broken project still loads, and its runs say why
            settings = project.find().settings
        parts.append(_project(project, Names(name), settings))
    return dg.Definitions.merge(*parts)


def own_definitions(workspace: Workspace) -> dg.Definitions:
    own = _project(ProjectResource(root=str(workspace.root)), Names(), workspace.settings)
    shared = dg.Definitions(resources={"slack": SlackResource()}, executor=executor())
    return dg.Definitions.merge(shared, own)


def _project(project: ProjectResource, names: Names, settings: Settings) -> dg.Definitions:
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        digest = digest_asset(names, settings)  # its single-run backfills are in beta
    rebuilt, stories = rebuilt_assets(names), story_assets(names)
    both = [*rebuilt, digest]
    about_stories = "Extracts and the wiki. It calls a model, and nothing triggers it."
    jobs = {
        "rebuild": (rebuilt, _REBUILD, "From the logs to the findings."),
        "digests": ([digest], _WEEK, "Saves the digests of any days. It never posts."),
        "standup": (both, _REBUILD, "Both. It posts if scheduled, or with `post: true`."),
        "stories": (
            stories,
            _WEEK,
            about_stories,
        ),
    }
    return dg.Definitions(
        assets=[*both, *stories],
        resources={names("project"): project, names("tables"): Loader(project, names)},
        jobs=[
            dg.define_asset_job(names(n), parts, description=doc, run_tags=tags)
            for n, (parts, tags, doc) in jobs.items()
        ],
        schedules=[triggers.standup_schedule(names, settings)],
        sensors=[
            triggers.sources_sensor(project, names, settings),
            triggers.failure_alert(project, names),
        ],
    )
