"""Puts the assets, checks, jobs and triggers of one or several projects together."""

import os
import warnings
from contextlib import suppress

import dagster as dg

from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.settings import Settings
from forge_assets.pipeline import assets, triggers
from forge_assets.pipeline.assets import Names
from forge_assets.pipeline.resources import ProjectResource, SlackResource
from forge_assets.pipeline.story_assets import story_assets
from forge_assets.pipeline.suites import Validator, validate_snapshot
from forge_assets.pipeline.workers import BROKER_VARIABLE, celery_workers
from forge_assets.store.workspace import Workspace


def deployment_definitions(workspace: Workspace) -> dg.Definitions:
    """A project, and those that its settings list."""
    parts = [own_definitions(workspace)]
    for name, folder in workspace.listed_projects().items():
        project, settings = ProjectResource(root=str(folder), listed=True), Settings()
        with suppress(ForgeAssetsError):  # a broken project still loads, and its runs say why
            settings = project.find().settings
        parts.append(_project(project, Names(name), settings, validate_snapshot))
    return dg.Definitions.merge(*parts)


def own_definitions(
    workspace: Workspace, validate: Validator = validate_snapshot
) -> dg.Definitions:
    own = _project(ProjectResource(root=str(workspace.root)), Names(), workspace.settings, validate)
    shared = dg.Definitions(resources={"slack": SlackResource()}, executor=_executor())
    return dg.Definitions.merge(shared, own)


def _executor() -> dg.ExecutorDefinition:
    if os.environ.get(BROKER_VARIABLE):
        return celery_workers()
    # The default starts an interpreter for each step, which takes far longer than the work.
    return dg.in_process_executor


def _project(
    project: ProjectResource, names: Names, settings: Settings, validate: Validator
) -> dg.Definitions:
    first_day = settings.schedule.first_day.isoformat()
    days = dg.DailyPartitionsDefinition(start_date=first_day, timezone=str(settings.zone))
    rebuilt = [
        assets.ingest_assets(project, names),
        assets.graph_assets(project, names),
        assets.snapshot_asset(project, names),
        assets.findings_asset(project, names),
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.BetaWarning)  # a backfill in a single run
        digest = assets.digest_asset(project, names, days)
    stories = story_assets(project, names)
    jobs = {
        "rebuild": (rebuilt, "From the logs to the findings."),
        "digests": ([digest], "Saves the digests of any days. It never posts."),
        "standup": ([*rebuilt, digest], "Both. It posts when the schedule starts it."),
        "stories": (stories, "Extracts and the wiki. It calls a model, and nothing triggers it."),
    }
    return dg.Definitions(
        assets=[*rebuilt, digest, *stories],
        asset_checks=[assets.graph_checks(project, names, validate)],
        jobs=[
            dg.define_asset_job(names(n), parts, description=doc)
            for n, (parts, doc) in jobs.items()
        ],
        schedules=[triggers.standup_schedule(names, settings)],
        sensors=[
            triggers.sources_sensor(project, names, settings),
            triggers.failure_alert(project, names),
        ],
    )
