"""Keeps Dagster's run history small."""

from pathlib import Path

import dagster as dg

from forge_assets.pipeline.keys import Names
from forge_assets.store.files import remove

MAX_PRUNED = 50
"""A long history shrinks over several runs, so that none of them is held up."""
_OVER = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")]


def prune_runs(instance: dg.DagsterInstance, names: Names, kept: int) -> None:
    """Delete all but the latest rebuilds and stand-ups. Each day's digest keeps its event."""
    for job in ("rebuild", "standup"):
        runs = instance.get_runs(
            dg.RunsFilter(job_name=names(job), statuses=_OVER), limit=kept + MAX_PRUNED
        )
        for run in reversed(runs[kept:]):
            events = instance.all_logs(run.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)
            days = [
                e.asset_materialization
                for e in events
                if e.asset_materialization and e.asset_materialization.partition
            ]
            instance.delete_run(run.run_id)
            for day in days:
                if not instance.fetch_materializations(
                    dg.AssetRecordsFilter(day.asset_key, [day.partition or ""]), 1
                ).records:
                    instance.report_runless_asset_event(day)
            # SQLite storage empties a run's own file, and leaves it at its full size.
            for path in Path(instance.root_directory, "history", "runs").glob(f"{run.run_id}.db*"):
                remove(path)
