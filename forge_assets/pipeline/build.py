"""Puts one project's assets, checks and jobs together."""

import warnings

import dagster as dg

from forge_assets.pipeline import assets
from forge_assets.pipeline.assets import Names
from forge_assets.pipeline.resources import ProjectResource
from forge_assets.store.workspace import Workspace

FIRST_DAY = "2025-01-01"
"""The first digest partition. It is fixed, so that partitions never vanish from the UI."""


def project_definitions(workspace: Workspace, prefix: str = "") -> dg.Definitions:
    project = ProjectResource(root=str(workspace.root), data=str(workspace.data))
    names = Names(prefix)
    days = dg.DailyPartitionsDefinition(start_date=FIRST_DAY, timezone=str(workspace.settings.zone))
    rebuilt = [
        assets.ingest_assets(project, names),
        assets.graph_assets(project, names),
        assets.snapshot_asset(project, names),
        assets.findings_asset(project, names),
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.BetaWarning)  # a backfill in a single run
        digest = assets.digest_asset(project, names, days)
    return dg.Definitions(
        assets=[*rebuilt, digest],
        asset_checks=[assets.graph_checks(project, names)],
        jobs=[
            dg.define_asset_job(
                names("rebuild"), rebuilt, description="From the logs to findings."
            ),
            dg.define_asset_job(names("digests"), [digest], description="Save days' digests."),
        ],
        # The default starts an interpreter for each step, which takes far longer than the work.
        executor=dg.in_process_executor,
    )
