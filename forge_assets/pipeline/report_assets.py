"""An asset for each detector, all their findings, and the daily digest."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta

import dagster as dg
from msgspec.structs import fields
from pydantic import Field

from forge_assets.catalog import SOURCES
from forge_assets.detectors import DETECTORS, in_order
from forge_assets.detectors.base import LATEST, Detector, Found
from forge_assets.digest import where_to_read, without_transcript_text
from forge_assets.digest.digests import day_digest, days_window, window_digest
from forge_assets.digest.render import digest_markdown
from forge_assets.engine.listing import list_files
from forge_assets.engine.service import GraphService
from forge_assets.model.results import Finding
from forge_assets.model.text import markdown_text
from forge_assets.model.times import Window, now
from forge_assets.notify.posts import post_digest
from forge_assets.notify.slack import WHAT_TO_SET
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.metadata import ROW_COUNT, Materialized, materialized
from forge_assets.pipeline.resources import SlackResource, project_of
from forge_assets.pipeline.table_assets import publish_checked

POST_TAG = "forge-assets/post"
"""Set by the schedule, it makes the digest asset post."""
RANGE_TAGS = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
_FINDING = dg.TableSchema(
    [dg.TableColumn(f.encode_name, getattr(f.type, "__name__", "str")) for f in fields(Finding)]
)


class Delivery(dg.Config):
    post: bool = Field(default=False, description="Post one message for the run's days to Slack.")


@contextmanager
def published(context: dg.AssetExecutionContext, names: Names) -> Iterator[GraphService]:
    """The snapshot in service. If there is none, one is built and checked first."""
    with project_of(context, names).service() as service:
        if service.usable_snapshot() is None:
            publish_checked(context, names)
        with service.pinned():
            yield service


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
    return materialized(context.asset_key, len(shown), "\n".join(lines) or "No findings.", shown)


def _public_text(finding: Finding) -> str:
    if finding.public_title:
        return where_to_read(finding.public_title, finding.id)
    return f"{finding.title}. {finding.suggested_action}"


def digest_asset(names: Names, days: dg.DailyPartitionsDefinition) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.key("digest"),
        description="What was true on each calendar day, saved under .forge/digests/.",
        deps=[names.key("findings")],
        group_name=names("reports"),
        partitions_def=days,
        backfill_policy=dg.BackfillPolicy.single_run(),
        required_resource_keys={names("project"), "slack"},
    )
    def digest(context: dg.AssetExecutionContext, config: Delivery) -> Iterator[Materialized]:
        chosen = [date.fromisoformat(key) for key in context.partition_keys]
        with published(context, names) as service:
            if not service.is_current(
                service.usable_snapshot(), list_files(service.workspace, SOURCES)
            ):
                context.log.warning(
                    "The sources have changed since the snapshot. Rebuild to see it."
                )
            for day in chosen:
                shown = without_transcript_text(day_digest(service, day, now()), with_ids=True)
                metadata = {
                    ROW_COUNT: sum(len(section.items) for section in shown.sections),
                    "days": len(chosen),
                    "preview_day": shown.date,
                    "preview": dg.MetadataValue.md("###" + digest_markdown(shown)),  # a small title
                }
                context.add_asset_metadata(metadata, partition_key=day.isoformat())
            yield dg.MaterializeResult()
            context.log.info(_post(context, config, service, chosen))

    return digest


def _post(
    context: dg.AssetExecutionContext, config: Delivery, service: GraphService, days: list[date]
) -> str:
    slack: SlackResource = context.resources.slack
    if "dagster/backfill" in context.run.tags:
        return "The digests are saved. A backfill never posts."
    if not (config.post or POST_TAG in context.run.tags):
        return "The digest is saved, but not posted. To post, set `post: true` in the launchpad."
    if (destination := slack.destination()) is None:
        return f"The digest is saved, but not posted. {WHAT_TO_SET}"
    digest = window_digest(service, days_window(service, days[0], days[-1], now()))
    return f"Slack: {post_digest(service.workspace, destination, digest)}."
