"""The sensor, the schedule, backfills and several projects."""

import json
import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import dagster as dg
import pytest

from forge_assets.model.settings import SensorSettings
from forge_assets.model.times import now
from forge_assets.pipeline.instance import dagster_home
from forge_assets.pipeline.resources import SlackResource
from forge_assets.pipeline.triggers import Watch, days_to_report
from forge_assets.store.migrations import tidy_files
from forge_assets.store.workspace import Workspace
from tests.logs import NOW, Logs, ago, passed
from tests.pipeline.jobs import END, START, definitions, run_job, shown


def requests_at(changes, until):
    """The seconds at which a sensor that ticks every 10 would ask for a rebuild."""
    watch, requested = Watch(seen="0"), []
    for second in range(1000, until, 10):
        watch.observe(str(sum(change <= second for change in changes)), second)
        if watch.is_due(second, SensorSettings()):
            watch.request(second)
            requested.append(second)
    return requested


@pytest.mark.parametrize(
    ("changes", "requested"),
    [
        ([], []),
        ([1000, 1005, 1015], [1040]),
        ([1000, 1030], [1020, 1080]),
        (range(1000, 1400, 5), [1300, 1420]),
    ],
    ids=["quiet", "a burst", "the minimum interval", "the maximum wait"],
)
def test_the_sensor_waits_for_changes_to_settle(changes, requested):
    assert requests_at(changes, 2000) == requested


def test_the_sensor_sees_sources_and_not_our_own_output(logs):
    logs.commit("start")
    defs = definitions(logs)

    def seen():
        context = dg.build_sensor_context(instance=dg.DagsterInstance.ephemeral(), definitions=defs)
        return json.loads(defs.resolve_sensor_def("sources_changed").evaluate_tick(context).cursor)[
            "seen"
        ]

    before = seen()
    logs.project.digest()
    logs.project.suppress("drift-trend:score")
    assert seen() == before
    logs.run("A", ago(1), passed())
    assert seen() != before


def scheduled(defs, moment):
    context = dg.build_schedule_context(
        scheduled_execution_time=moment, repository_def=defs.get_repository_def()
    )
    [request] = defs.resolve_schedule_def("standup_schedule").evaluate_tick(context).run_requests
    return request


def test_the_schedule_keeps_nine_oclock_across_a_daylight_saving_change(logs):
    logs.write("forge-assets.toml", 'timezone = "America/New_York"')
    defs = definitions(logs)
    schedule = defs.get_repository_def().get_schedule_def("standup_schedule")
    from dagster._utils.schedules import schedule_execution_time_iterator

    start = datetime(2026, 10, 30, tzinfo=UTC).timestamp()
    ticks = schedule_execution_time_iterator(
        start, schedule.cron_schedule, schedule.execution_timezone
    )
    friday, monday = next(ticks), next(ticks)
    assert [f"{tick.astimezone(UTC):%a %H:%M}" for tick in (friday, monday)] == [
        "Fri 13:00",
        "Mon 14:00",
    ]
    tags = scheduled(defs, monday).tags
    assert (tags[START], tags[END]) == ("2026-10-30", "2026-11-01")


def test_the_time_and_days_are_settings(logs):
    logs.write("forge-assets.toml", '[schedule]\ntime = "4:30 PM"\ndays = ["Sunday", "wed"]')
    assert (
        definitions(logs).resolve_schedule_def("standup_schedule").cron_schedule == "30 16 * * 0,3"
    )
    assert days_to_report(date(2026, 9, 30), ["sun", "wed"]) == (
        date(2026, 9, 27),
        date(2026, 9, 29),
    )


def saved_days(logs):
    return sorted(path.stem[-2:] for path in (logs.root / ".forge/digests").glob("*.json"))


@pytest.mark.slow
def test_mondays_run_saves_three_days_and_posts_one_message(logs, slack):
    logs.run("Friday-PLAN", NOW.replace(day=25), passed())
    logs.run("Sunday-PLAN", NOW.replace(day=27), passed())
    defs = definitions(logs)
    request = scheduled(defs, datetime(2026, 9, 28, 9, tzinfo=ZoneInfo("UTC")))
    result = defs.resolve_job_def("standup").execute_in_process(
        request.run_config, tags=request.tags
    )
    assert (result.success, saved_days(logs)) == (True, ["25", "26", "27"])
    [message] = map(json.dumps, slack.messages)
    assert "Friday: $0.10" in message
    assert "Sunday: $0.10" in message
    assert slack.TOKEN not in str([result.dagster_run, result.all_events])


def test_a_tick_that_has_not_come_is_skipped_with_its_reason(logs):
    defs = definitions(logs)
    context = dg.build_schedule_context(
        scheduled_execution_time=now() + timedelta(days=1), repository_def=defs.get_repository_def()
    )
    tick = defs.resolve_schedule_def("standup_schedule").evaluate_tick(context)
    assert (tick.run_requests, "is not over yet" in tick.skip_message) == ([], True)


@pytest.mark.slow
@pytest.mark.parametrize(("post", "line"), [(False, "set `post: true`"), (True, "Slack: posted.")])
def test_a_standup_by_hand_posts_if_asked_and_says_whether_it_did(logs, slack, post, line):
    instance, config = (
        dg.DagsterInstance.ephemeral(),
        {"ops": {"digest": {"config": {"post": post}}}},
    )
    result = run_job(
        logs, "standup", instance=instance, run_config=config, partition_key="2026-09-25"
    )
    assert any(line in entry.user_message for entry in instance.all_logs(result.run_id))
    assert len(slack.messages) == post


@pytest.mark.slow
def test_a_backfill_shows_each_day_as_it_was_and_never_posts(logs, slack):
    logs.bug("b1", ago(30), status="fixed", updatedAt="2026-09-26T10:00:00Z")
    tags = {
        START: "2026-09-25",
        END: "2026-09-26",
        "forge-assets/post": "true",
        "dagster/backfill": "b",
    }
    assert definitions(logs).resolve_job_def("digests").execute_in_process(tags=tags).success
    texts = [(logs.root / f".forge/digests/2026-09-{day}.json").read_text() for day in (25, 26)]
    assert (["bugs:b1" in text for text in texts], slack.calls) == ([True, False], [])


@pytest.mark.slow
def test_with_no_slack_settings_the_digest_is_still_saved(logs):
    job = definitions(logs).resolve_job_def("digests")
    assert job.execute_in_process(
        partition_key="2026-09-25", tags={"forge-assets/post": "true"}
    ).success
    assert saved_days(logs) == ["25"]


@pytest.mark.slow
def test_a_refused_post_fails_the_run_and_a_scheduled_failure_sends_one_alert(logs, slack):
    slack.faults = [(200, {"ok": False, "error": "is_archived"}, {})]
    defs, instance = definitions(logs), dg.DagsterInstance.ephemeral()
    tags = {"forge-assets/post": "true", "dagster/schedule_name": "standup_schedule"}
    result = defs.resolve_job_def("digests").execute_in_process(
        instance=instance, partition_key="2026-09-25", tags=tags, raise_on_error=False
    )
    assert (result.success, saved_days(logs)) == (False, ["25"])
    assert re.match("The post failed.*is_archived", shown(result)["2026-09-25"]["slack"])
    context = dg.build_run_status_sensor_context(
        "standup_failed",
        result.get_run_failure_event(),
        instance,
        result.dagster_run,
        resources={"slack": SlackResource()},
    )
    defs.resolve_sensor_def("standup_failed")(context.for_run_failure())
    assert ["is_archived" in json.dumps(message) for message in slack.messages] == [True]
    slack.faults = [(200, {"ok": False, "error": "is_archived"}, {})]
    with pytest.raises(dg.Failure, match="The alert was not sent"):
        defs.resolve_sensor_def("standup_failed")(context.for_run_failure())


@pytest.mark.slow
def test_each_listed_project_has_its_own_parts_and_a_broken_one_stops_no_other(logs, tmp_path):
    good, broken = Logs(tmp_path / "good"), Logs(tmp_path / "broken")
    good.write("forge-assets.toml", 'timezone = "Asia/Tokyo"')
    good.bug("b1", ago(1))
    broken.write("forge-assets.toml", "[oops")
    logs.write("forge-assets.toml", 'projects = ["../broken", "../good", "../gone"]')
    defs = definitions(logs)
    dg.Definitions.validate_loadable(defs)
    assert defs.resolve_schedule_def("good_standup_schedule").execution_timezone == "Asia/Tokyo"
    assert defs.resolve_sensor_def("good_sources_changed").job_name == "good_rebuild"
    results = [
        defs.resolve_job_def(f"{name}_rebuild").execute_in_process(raise_on_error=False)
        for name in ("broken", "good")
    ]
    assert [result.success for result in results] == [False, True]
    assert (
        "forge-assets.toml"
        in results[0].get_step_failure_events()[0].step_failure_data.error.message
    )
    assert "Bug:b1" in (good.root / ".forge/graph/snapshot.json").read_text()


def test_only_the_jobs_that_start_by_themselves_are_limited_to_an_hour(logs):
    jobs = map(definitions(logs).resolve_job_def, ("rebuild", "standup", "digests", "stories"))
    assert [int(job.run_tags["dagster/max_runtime"]) // 3600 for job in jobs] == [1, 1, 168, 168]
    config = dagster_home(Workspace.find(logs.root)) / "dagster.yaml"
    current = config.read_text()
    released = re.sub("# This limit.*\n", "", current).replace("604800", "3600")
    for text, kept in ((released, current), (f"{released}# mine\n",) * 2):
        config.write_text(text)
        tidy_files(Workspace.find(logs.root), [])
        assert (dagster_home(Workspace.find(logs.root)) / "dagster.yaml").read_text() == kept
