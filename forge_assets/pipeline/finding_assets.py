"""An asset for each detector, and one for all their findings."""

from collections.abc import Mapping
from datetime import date, timedelta

import dagster as dg
from msgspec.structs import fields

from forge_assets.detectors import DETECTORS, in_order
from forge_assets.detectors.base import LATEST, Detector, Found
from forge_assets.digest import where_to_read
from forge_assets.digest.digests import days_window
from forge_assets.engine.service import GraphService
from forge_assets.model.results import Finding
from forge_assets.model.text import markdown_text
from forge_assets.model.times import Window, now
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.metadata import Materialized, materialized
from forge_assets.pipeline.staleness import if_stale
from forge_assets.pipeline.table_assets import published

RANGE_TAGS = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
_FINDING = dg.TableSchema(
    [dg.TableColumn(f.encode_name, getattr(f.type, "__name__", "str")) for f in fields(Finding)]
)


def _store(service: GraphService, detector: Detector, window: Window, name: str) -> Found:
    cache = service.workspace.cache
    return service.read(lambda graph: detector.store(graph, window, cache, name), window.end)


def _latest(service: GraphService, detector: Detector) -> Found:
    return _store(service, detector, Window.ending(now(), timedelta(days=1)), LATEST)


def finding_asset(names: Names, detector: Detector) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.finding(detector),
        description=detector.doc,
        deps=[names.key("snapshot"), *map(names.table, detector.reads)],
        group_name=names("detectors"),
        metadata={"dagster/column_schema": _FINDING},
        code_version=detector.version,
        required_resource_keys={names("project")},
    )
    def found(context: dg.AssetExecutionContext) -> Materialized:
        """A run that has days also stores their findings, which its digests then read."""
        with published(context, names) as service:
            for day in _days(context.run.tags):
                _store(service, detector, days_window(service, day, day, now()), day.isoformat())
            return _listed(context, service, [_latest(service, detector)])

    return found


def _days(tags: Mapping[str, str]) -> list[date]:
    """The days of a run's partition or range of partitions, if it has any."""
    first, last = (tags.get(tag) or tags.get("dagster/partition") for tag in RANGE_TAGS)
    numbers = [date.fromisoformat(end).toordinal() for end in (first, last) if end]
    return [*map(date.fromordinal, range(numbers[0], numbers[-1] + 1))] if numbers else []


def findings_asset(names: Names) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.key("findings"),
        description="What the detectors stored about the last 30 days.",
        deps=map(names.finding, DETECTORS),
        group_name=names("reports"),
        metadata={"dagster/column_schema": _FINDING},
        required_resource_keys={names("project")},
    )
    def findings(context: dg.AssetExecutionContext) -> Materialized:
        with published(context, names) as service:
            cache = service.workspace.cache
            stored = service.read(lambda g: {d: d.stored(g, cache, LATEST) for d in DETECTORS})
            return _listed(context, service, [stored[d] or _latest(service, d) for d in stored])

    return findings


def _listed(
    context: dg.AssetExecutionContext, service: GraphService, found: list[Found]
) -> Materialized:
    hidden = service.hidden(now())
    shown = in_order(f for each in found for f in each.findings if f.id not in hidden)
    lines = [f"- **{f.severity}**: {markdown_text(_public_text(f))}" for f in shown]
    preview = "\n".join(lines) or "No findings."
    return if_stale(context, materialized(context.asset_key, len(shown), preview, shown))


def _public_text(finding: Finding) -> str:
    if finding.public_title:
        return where_to_read(finding.public_title, finding.id)
    return f"{finding.title}. {finding.suggested_action}"
