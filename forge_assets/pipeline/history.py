"""Keeps Dagster's run history small, and clears it of rows that were forgotten or masked anew."""

import sqlite3
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path

import dagster as dg

from forge_assets.catalog import SOURCES, STEPS, TABLES
from forge_assets.detectors import DETECTORS
from forge_assets.engine.history import stale_history
from forge_assets.pipeline.keys import Names
from forge_assets.store.files import remove
from forge_assets.store.workspace import Workspace

MAX_PRUNED = 50
"""A long history shrinks over several runs, so that none of them is held up."""
CLEAN_TAG = "forge-assets/clean-since"
"""Marks a run that began before the archive was masked anew, but that showed only the result."""
JOBS = ("rebuild", "standup", "digests", "stories")
"""Each may preview rows, as any of them builds a snapshot if there is none."""
_OVER = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")]
_ASSET_EVENTS = {dg.DagsterEventType[f"ASSET_MATERIALIZATION{end}"] for end in ("", "_PLANNED")}
_OTHER_ASSETS = ("nodes", "edges", "snapshot", "findings", "rules", "digest")


def tidy_history(instance: dg.DagsterInstance, workspace: Workspace, names: Names) -> None:
    """Do this before asking what is stale, as an asset is stale once its last event has gone."""
    if stale := stale_history(workspace):
        _drop_runs(instance, names, stale.before)
    _prune_runs(instance, names, workspace.settings.pipeline.kept_runs)


def _prune_runs(instance: dg.DagsterInstance, names: Names, kept: int) -> None:
    """Delete all but the latest rebuilds and stand-ups."""
    for job in ("rebuild", "standup"):
        finished = dg.RunsFilter(job_name=names(job), statuses=_OVER)
        for run in reversed(instance.get_runs(finished, limit=kept + MAX_PRUNED)[kept:]):
            # A shared instance may have a job of the same name.
            if names.key("snapshot") in _assets_of(instance, run):
                _report_days(instance, _delete(instance, run))


def _drop_runs(instance: dg.DagsterInstance, names: Names, before: datetime) -> None:
    """Delete the runs of our assets that began before a time, and all that they left on disk."""
    keys = {*map(names.key, [*_OTHER_ASSETS, *(source.name for source in SOURCES)])}
    keys |= {*map(names.finding, DETECTORS), *map(names.table, TABLES)}
    keys |= {key for step in STEPS for key in names.of_step(step)}
    stale = [
        run
        for run in instance.get_runs(dg.RunsFilter(created_before=before, statuses=_OVER))
        if run.tags.get(CLEAN_TAG) != before.isoformat()
        and run.job_name in (*map(names, JOBS), "__ASSET_JOB")
        and not keys.isdisjoint(_assets_of(instance, run))
    ]
    if stale:
        instance.wipe_assets([*keys])
        _report_days(instance, [day for run in stale for day in _delete(instance, run)])
        _compact(instance)


def _assets_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> set[dg.AssetKey | None]:
    events = instance.all_logs(run.run_id, _ASSET_EVENTS)
    return {event.dagster_event.asset_key for event in events if event.dagster_event}


def _delete(instance: dg.DagsterInstance, run: dg.DagsterRun) -> list[dg.AssetMaterialization]:
    """Returns the digests that it made."""
    made = [event.asset_materialization for event in instance.all_logs(run.run_id, _ASSET_EVENTS)]
    instance.delete_run(run.run_id)
    # SQLite storage empties a run's own file, and leaves it at its full size.
    for path in Path(instance.root_directory, "history", "runs").glob(f"{run.run_id}.db*"):
        remove(path)
    return [event for event in made if event and event.partition]


def _report_days(instance: dg.DagsterInstance, days: list[dg.AssetMaterialization]) -> None:
    """A day that no other run has made still shows as made, but with no preview."""
    for day in days:
        if day.partition not in instance.get_materialized_partitions(day.asset_key):
            bare = dg.AssetMaterialization(day.asset_key, partition=day.partition)
            instance.report_runless_asset_event(bare)


def _compact(instance: dg.DagsterInstance) -> None:
    """SQLite keeps the bytes of deleted rows until it writes the file anew."""
    for name in ("runs.db", "runs/index.db", "runs/.db"):
        if (path := Path(instance.root_directory, "history", name)).is_file():
            with closing(sqlite3.connect(path, timeout=30)) as database:
                database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")


if __name__ == "__main__":
    with dg.DagsterInstance.from_config(sys.argv[1]) as opened:
        if sys.argv[3] == "True":  # in our own instance, every event outside a run is a digest's
            opened.event_log_storage.delete_events("")
        _drop_runs(opened, Names(), datetime.fromisoformat(sys.argv[2]))
