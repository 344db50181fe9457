"""The assets of a rebuild, and which of them a run has to visit."""

from functools import cache

import dagster as dg
from msgspec.structs import replace

from forge_assets.catalog import CATALOG, SOURCES, STEPS, TABLES
from forge_assets.engine.listing import list_files, source_digest
from forge_assets.engine.publish import live_origin
from forge_assets.engine.runner import Build, open_build
from forge_assets.engine.service import BRIEF_SECONDS
from forge_assets.model.edges import Edge
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.table import Node
from forge_assets.pipeline.finding_assets import finding_assets, rules_asset
from forge_assets.pipeline.history import tidy_history
from forge_assets.pipeline.ingest_assets import ingest_assets
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.source_checks import Ingested
from forge_assets.pipeline.staleness import Recorded, inputs_of
from forge_assets.pipeline.suites import standing_verdict
from forge_assets.pipeline.table_assets import snapshot_asset, table_assets, view_asset
from forge_assets.store.files import digest_of
from forge_assets.store.snapshots import read_pointer
from forge_assets.store.workspace import Workspace


@cache
def rebuilt_assets(names: Names) -> list[dg.AssetsDefinition]:
    return [
        ingest_assets(names),
        *table_assets(names),
        view_asset(names, "nodes", "Every node table, as one view.", Node),
        view_asset(names, "edges", "The links between nodes, by type.", Edge),
        snapshot_asset(names),
        *finding_assets(names),
        rules_asset(names),
    ]


def to_visit(instance: dg.DagsterInstance, workspace: Workspace, names: Names) -> list[dg.AssetKey]:
    """The assets that may be stale. A Dagster step is slow even if it materializes nothing."""
    specs = {spec.key: spec for assets in rebuilt_assets(names) for spec in assets.specs}
    tidy_history(instance, workspace, names)
    try:
        with workspace.locked(BRIEF_SECONDS, shared=True), open_build(CATALOG, workspace) as build:
            versions = _settled_versions(build, names, specs)
            settled = [table for table in TABLES if names.table(table) in versions]
            verdicts = {names.table(table): standing_verdict(build, table) for table in settled}
    except ForgeAssetsError:  # the run waits for the lock, or says what is wrong
        return [*specs]
    recorded = Recorded(instance, specs.values())
    unchecked = {key for key, verdict in verdicts.items() if not verdict or verdict.failures}
    watched = {names.key(source.name) for source in SOURCES if source.steady}  # for `not_quiet`
    sure = versions.keys() - unchecked - watched
    return [k for k, spec in specs.items() if k not in sure or recorded.is_stale(spec, versions)]


def _settled_versions(
    build: Build, names: Names, specs: dict[dg.AssetKey, dg.AssetSpec]
) -> dict[dg.AssetKey, str]:
    """The data versions of the sources and tables that no unread file can change."""
    listing, last = list_files(build.workspace, SOURCES), read_pointer(build.workspace.cache)
    live = live_origin(CATALOG, build.workspace, listing)
    if last is None or replace(last.origin, sources=live.sources) != live:
        return {}  # steps have to run, and that is the run's work
    notes = build.stores.mirror.notes
    unread = {
        names.key(s.name) for s in SOURCES if source_digest(s, listing[s]) != notes.get(s.name)
    }

    @cache
    def is_settled(key: dg.AssetKey) -> bool:
        return key not in unread and all(map(is_settled, inputs_of(specs[key])))

    tables = [(key, table, step) for step in STEPS for key, table in names.of_step(step).items()]
    return {
        key: digest_of(build.parts(table, only=step))
        for key, table, step in [*tables, *((names.table(t), t, None) for t in CATALOG.shared)]
        if is_settled(key)
    } | {
        key: digest_of(Ingested(build.stores, source).content)
        for source in SOURCES
        if is_settled(key := names.key(source.name))
    }
