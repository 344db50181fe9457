"""Whether Dagster has recorded an asset as it is now. A rebuild materializes only the others."""

from collections.abc import Iterable, Mapping

import dagster as dg

from forge_assets.pipeline.metadata import Materialized

REBUILD_TAG = "forge-assets/rebuild"
"""Set on a job, its runs materialize only what is stale."""
FULL_TAG = "forge-assets/full"
"""Set on a run, it reads every file, runs every step and suite, and materializes every asset."""
NARROWED_TAG = "forge-assets/narrowed"
"""Marks a run whose assets we selected. Those that a person selects are always materialized."""
_NO_EVENT = {"__source_asset_observation__": True}
"""Dagster records nothing for an output with this metadata. Yielding no output at all would make
it skip everything downstream, including what is stale for another reason."""


class Recorded:
    """The latest materializations of some assets and of their inputs."""

    def __init__(self, instance: dg.DagsterInstance, specs: Iterable[dg.AssetSpec]) -> None:
        keys = {key for spec in specs for key in (spec.key, *inputs_of(spec))}
        entries = (record.asset_entry for record in instance.get_asset_records([*keys]))
        events = {e.asset_key: e.last_materialization for e in entries if e.last_materialization}
        # An asset's record outlives the run that made it, but the UI then has nothing to show.
        ids = [*{event.run_id for event in events.values()}]
        runs = {run.run_id for run in instance.get_runs(dg.RunsFilter(ids))} if ids else set()
        self._tags = {
            key: event.asset_materialization.tags or {}
            for key, event in events.items()
            if event.run_id in runs and event.asset_materialization
        }

    def is_stale(self, spec: dg.AssetSpec, versions: Mapping[dg.AssetKey, str]) -> bool:
        """`versions` has the asset's data version, and those of inputs that may have changed."""
        made_from = dg.DataProvenance.from_tags(self._tags.get(spec.key, {}))
        if not made_from or spec.code_version not in (None, made_from.code_version):
            return True
        then = {key: version.value for key, version in made_from.input_data_versions.items()}
        now = {key: versions.get(key) or self._version(key) for key in inputs_of(spec)}
        return then != now or versions[spec.key] != self._version(spec.key)

    def _version(self, key: dg.AssetKey) -> str | None:
        return self._tags.get(key, {}).get("dagster/data_version")


def inputs_of(spec: dg.AssetSpec) -> list[dg.AssetKey]:
    return [dep.asset_key for dep in spec.deps]


def is_full(context: dg.AssetExecutionContext) -> bool:
    return context.run.tags.get(FULL_TAG) == "true"


def if_stale(context: dg.AssetExecutionContext, result: Materialized) -> Materialized:
    """The result. In a rebuild that has nothing new to say of the asset, one that has no event."""
    run, key, version = context.run, result.asset_key, result.data_version
    is_rebuild = REBUILD_TAG in run.tags and not is_full(context)
    is_asked_for = run.asset_selection and NARROWED_TAG not in run.tags
    if is_rebuild and not is_asked_for and key and version:
        spec = context.assets_def.get_asset_spec(key)
        if not Recorded(context.instance, [spec]).is_stale(spec, {key: version.value}):
            return dg.MaterializeResult(asset_key=key, metadata=_NO_EVENT)
    return result
