"""The daily digest: an asset with a partition for each day, which can post to Slack."""

from collections.abc import Iterator
from datetime import date

import dagster as dg
from pydantic import Field

from forge_assets.catalog import SOURCES
from forge_assets.digest import without_transcript_text
from forge_assets.digest.digests import day_digest, days_window, window_digest
from forge_assets.digest.render import digest_markdown
from forge_assets.engine.listing import list_files
from forge_assets.engine.service import GraphService
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.settings import Settings
from forge_assets.model.times import now
from forge_assets.notify.posts import post_digest
from forge_assets.notify.slack import WHAT_TO_SET
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.metadata import ROW_COUNT, Materialized
from forge_assets.pipeline.resources import SlackResource, project_asset
from forge_assets.pipeline.table_assets import published

POST_TAG = "forge-assets/post"
"""Set by the schedule, it makes the digest asset post."""


class Delivery(dg.Config):
    post: bool = Field(default=False, description="Post one message for the run's days to Slack.")


def digest_asset(names: Names, settings: Settings) -> dg.AssetsDefinition:
    first_day = settings.schedule.first_day.isoformat()

    @project_asset(
        names,
        names.key("digest"),
        "reports",
        "What was true on each calendar day, saved under .forge/digests/.",
        "slack",
        deps=[names.key("findings")],
        partitions_def=dg.DailyPartitionsDefinition(first_day, timezone=str(settings.zone)),
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def digest(context: dg.AssetExecutionContext, config: Delivery) -> Iterator[Materialized]:
        chosen = [date.fromisoformat(key) for key in context.partition_keys]
        with published(context, names) as service:
            listing = list_files(service.workspace, SOURCES)
            if not service.is_current(service.usable_snapshot(), listing):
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
            try:
                outcome = _post(context, config, service, chosen)
            except ForgeAssetsError as error:  # the days are saved, so they are still recorded
                yield dg.MaterializeResult(metadata={"slack": f"The post failed. {error}"})
                raise
            context.log.info(outcome)
            yield dg.MaterializeResult(metadata={"slack": outcome})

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
