"""What starts runs unattended: the sensor on the sources, and the stand-up schedule."""

import time
from datetime import date, timedelta
from pathlib import Path

import dagster as dg
import msgspec

from forge_assets.catalog import SOURCES
from forge_assets.engine.listing import list_files, listing_digest
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.settings import WEEKDAYS, SensorSettings, Settings
from forge_assets.model.times import now as current_time
from forge_assets.notify.blocks import alert_message
from forge_assets.pipeline.digest_asset import POST_TAG
from forge_assets.pipeline.failures import failure_cause
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.rebuild import to_visit
from forge_assets.pipeline.resources import ProjectResource, SlackResource
from forge_assets.pipeline.staleness import NARROWED_TAG
from forge_assets.store.files import digest_of

RANGE_TAGS = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
_UNDER_WAY = [
    dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")
]


class Watch(msgspec.Struct):
    """The sensor's cursor: how the sources last looked, and what has been requested."""

    seen: str = ""
    changed_at: float = 0
    waiting_since: float | None = None
    requested_at: float = 0

    def observe(self, fingerprint: str, now: float) -> None:
        if fingerprint != self.seen:
            self.seen, self.changed_at = fingerprint, now
            self.waiting_since = self.waiting_since or now

    def is_due(self, now: float, limits: SensorSettings) -> bool:
        if self.waiting_since is None or now - self.requested_at < limits.min_interval_seconds:
            return False
        settled = now - self.changed_at >= limits.settle_seconds
        return settled or now - self.waiting_since >= limits.max_wait_seconds

    def request(self, now: float) -> None:
        self.waiting_since, self.requested_at = None, now


def sources_sensor(
    project: ProjectResource, names: Names, settings: Settings
) -> dg.SensorDefinition:
    @dg.sensor(
        name=names("sources_changed"),
        job_name=names("rebuild"),
        description="Rebuilds once a burst of changes to the sources has settled.",
        minimum_interval_seconds=min(10, settings.sensor.settle_seconds),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sources_changed(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        watch, now = msgspec.json.decode(context.cursor or "{}", type=Watch), time.time()
        with project.workspace() as workspace:
            # Only sources are listed, so nothing that we write can wake the sensor.
            sources = listing_digest(list_files(workspace, SOURCES))
            watch.observe(digest_of([sources, workspace.settings]), now)
        limits, requests = workspace.settings.sensor, []
        if watch.is_due(now, limits) and not _is_rebuilding(context.instance, names, limits):
            watch.request(now)
            keys = to_visit(context.instance, workspace, names)
            requests.append(dg.RunRequest(asset_selection=keys, tags={NARROWED_TAG: "true"}))
        idle = "Waiting for changes to settle." if watch.waiting_since else "No source has changed."
        cursor = msgspec.json.encode(watch).decode()
        return dg.SensorResult(requests, None if requests else idle, cursor)

    return sources_changed


def _is_rebuilding(instance: dg.DagsterInstance, names: Names, limits: SensorSettings) -> bool:
    """A killed run still looks started, so a run stops counting after the longest wait."""
    under_way = dg.RunsFilter(job_name=names("rebuild"), statuses=_UNDER_WAY)
    oldest = time.time() - limits.max_wait_seconds
    return any(r.create_timestamp.timestamp() > oldest for r in instance.get_run_records(under_way))


def days_to_report(today: date, weekdays: list[str]) -> tuple[date, date]:
    """From the last stand-up's day to yesterday: on Monday, Friday to Sunday."""
    earlier = (today - timedelta(days=back) for back in range(1, 8))
    return next(day for day in earlier if WEEKDAYS[day.weekday()] in weekdays), today - timedelta(1)


def standup_schedule(names: Names, settings: Settings) -> dg.ScheduleDefinition:
    when = settings.schedule
    numbers = ",".join(str((WEEKDAYS.index(day) + 1) % 7) for day in when.days)  # Sunday is 0
    weekdays = "1-5" if numbers == "1,2,3,4,5" else numbers

    @dg.schedule(
        name=names("standup_schedule"),
        job_name=names("standup"),
        description="Rebuilds, saves the digests since the last stand-up, and posts one message.",
        cron_schedule=f"{when.clock.minute} {when.clock.hour} * * {weekdays}",
        execution_timezone=str(settings.zone),
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def standup(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        today = context.scheduled_execution_time.astimezone(settings.zone).date()
        first, last = days_to_report(today, when.days)
        if last >= current_time().astimezone(settings.zone).date():  # a tick that was previewed
            return dg.SkipReason(f"The stand-up of {today} covers {last}, which is not over yet.")
        if last < when.first_day:
            return dg.SkipReason(f"Digests start on {when.first_day}, by the first_day setting.")
        days = (max(first, when.first_day).isoformat(), last.isoformat())
        tags = dict(zip(RANGE_TAGS, days, strict=True)) | {POST_TAG: "true"}
        return dg.RunRequest(run_key=today.isoformat(), tags=tags)

    return standup


def failure_alert(project: ProjectResource, names: Names) -> dg.SensorDefinition:
    @dg.run_failure_sensor(
        name=names("standup_failed"),
        description="Sends one short Slack alert when a scheduled run fails.",
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def standup_failed(context: dg.RunFailureSensorContext, slack: SlackResource) -> None:
        run = context.dagster_run
        if run.tags.get("dagster/schedule_name") != names("standup_schedule"):
            return
        cause = failure_cause(context.get_step_failure_events())
        message = alert_message(f"The stand-up of {Path(project.root).name} failed. {cause}")
        try:
            if destination := slack.destination():
                destination.post(message)  # Dagster calls this once for each failed run
        except ForgeAssetsError as error:  # a failed tick shows on the sensor and on the run
            raise dg.Failure(f"The alert was not sent. {error}") from None

    return standup_failed
