"""Runs a project's jobs and assets in this process, and reads what they reported."""

import dagster as dg

from forge_assets.pipeline.build import deployment_definitions
from forge_assets.store.workspace import Workspace

START, END = (f"dagster/asset_partition_range_{end}" for end in ("start", "end"))


def definitions(logs):
    return deployment_definitions(Workspace.find(logs.root))


def run_job(logs, name="rebuild", **options):
    job = definitions(logs).resolve_job_def(name)
    return job.execute_in_process(raise_on_error=False, **options)


def materialize(logs, *keys, **options):
    job = definitions(logs).resolve_implicit_global_asset_job_def()
    selection = [dg.AssetKey.from_user_string(key) for key in keys]
    return job.execute_in_process(asset_selection=selection, **options)


def shown(result):
    """The metadata of each asset, or of each day of the digest."""
    events = [event.materialization for event in result.get_asset_materialization_events()]
    return {
        (e.partition or e.asset_key.to_user_string()): {k: v.value for k, v in e.metadata.items()}
        for e in events
    }


def failed_checks(result):
    failed = [check for check in result.get_asset_check_evaluations() if not check.passed]
    return {
        f"{c.asset_key.to_user_string()} {c.check_name}": (c.severity.value, c.description)
        for c in failed
    }
