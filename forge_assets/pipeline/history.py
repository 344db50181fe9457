"""Keeps Dagster's run history small."""

from pathlib import Path

import dagster as dg

from forge_assets.pipeline.keys import Names
from forge_assets.store.files import remove

MAX_PRUNED = 50
"""A long history shrinks over several runs, so that none of them is held up."""
_OVER = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")]
_ASSET_EVENTS = {dg.DagsterEventType[f"ASSET_MATERIALIZATION{end}"] for end in ("", "_PLANNED")}


def prune_runs(instance: dg.DagsterInstance, names: Names, kept: int) -> None:
    """Delete all but the latest rebuilds and stand-ups. Each day's digest keeps its event."""
    for job in ("rebuild", "standup"):
        finished = dg.RunsFilter(job_name=names(job), statuses=_OVER)
        for run in reversed(instance.get_runs(finished, limit=kept + MAX_PRUNED)[kept:]):
            events = instance.all_logs(run.run_id, _ASSET_EVENTS)
            keys = {event.dagster_event.asset_key for event in events if event.dagster_event}
            if names.key("snapshot") in keys:  # a shared instance may have a job of the same name
                _delete(instance, run.run_id, [e.asset_materialization for e in events])


def _delete(
    instance: dg.DagsterInstance, run_id: str, made: list[dg.AssetMaterialization | None]
) -> None:
    instance.delete_run(run_id)
    # Its events went with it, so report again each day that no other run has made.
    for day in (event for event in made if event and event.partition):
        if day.partition not in instance.get_materialized_partitions(day.asset_key):
            instance.report_runless_asset_event(day)
    # SQLite storage empties a run's own file, and leaves it at its full size.
    for path in Path(instance.root_directory, "history", "runs").glob(f"{run_id}.db*"):
        remove(path)
