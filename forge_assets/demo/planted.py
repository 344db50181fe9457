"""The stories in the last weeks that give each detector and digest section something to find.

Gate errors and complexity live only in run directories, so these must total at most 50 runs.
"""

from datetime import datetime, timedelta

from forge_assets.demo import chats, product
from forge_assets.demo.product import LARGE_MODEL, MEDIUM_MODEL, PREVIEW_MODEL, SMALL_MODEL
from forge_assets.demo.story import GateFailure, Plan
from forge_assets.demo.team import Team
from forge_assets.demo.writers.quality import incident, meta_bug_call, probe_call

PLANS = 10
WINDOW = timedelta(days=19)
DAY = timedelta(days=1)
HOUR = timedelta(hours=1)

HOT_FILE = product.SHARED_FILES["dock"]
TYPE_ERROR = GateFailure(
    product.TYPECHECK,
    f"{product.GEO_FILE}(1,14): error TS2742: The inferred type of 'latitude' cannot be named.",
)


def plant(team: Team, now: datetime) -> None:
    dock_plans = [
        _small_model_struggles(team, now - 19 * DAY, "reservations"),
        _small_model_struggles(team, now - 17 * DAY, "waitlist"),
        _small_model_struggles(team, now - 15 * DAY, "overflow", endpoint_passes=True),
        _small_model_struggles(team, now - 13 * DAY, "rebalancing"),
    ]
    _bugs_cluster(team, now, dock_plans)
    _slice_flaps(team, now - 11 * DAY)
    _gate_keeps_failing(team, now - 9 * DAY)
    _phase_stalls(team, now - 5 * DAY - 6 * HOUR)
    team.plan(now - 2 * DAY, "rider", "passes")  # never started
    _costly_run_ships(team, now - 9 * HOUR)
    _drift_drops(team, now - 4 * HOUR)
    _model_disappears(team, now - 2 * HOUR)
    chats.plant(team, now)


def _small_model_struggles(
    team: Team, at: datetime, topic: str, *, endpoint_passes: bool = False
) -> Plan:
    """The small model passes easy slices and fails hard ones, leaving the hot file dirty."""
    plan = team.plan(at, "dock", topic)
    storage, endpoint = plan.slices[3:5]
    at = team.run(plan, at, plan.slices[:4], model=SMALL_MODEL, failure=team.failed_test(storage))
    at = team.run(plan, at, [storage], model=LARGE_MODEL)
    if endpoint_passes:
        at = team.run(plan, at, plan.slices[4:], model=SMALL_MODEL)
    else:
        at = team.run(plan, at, [endpoint], model=SMALL_MODEL, failure=team.failed_test(endpoint))
        at = team.run(plan, at, plan.slices[4:], model=LARGE_MODEL)
    team.ship(plan, at)
    return plan


def _bugs_cluster(team: Team, now: datetime, plans: list[Plan]) -> None:
    """Four bugs in the hot file: two old and unresolved, one fixed after an incident, one new."""
    reports = [
        (18, "free a dock when its hold expires", "high"),
        (16, "offer a dock to one waiting rider only", "medium"),
        (12, "never count more bikes than docks", "critical"),
        (3, "skip a dock that is out of order", "medium"),
    ]
    _, in_fix, fixed, _ = (
        team.report_bug(now - days * DAY, plan, plan.slices[3], HOT_FILE, test_name, severity)
        for plan, (days, test_name, severity) in zip(plans, reports, strict=True)
    )
    in_fix.status = "in-fix"
    team.fix_bug(fixed, fixed.at + 26 * HOUR)
    description = f"Riders were sent to full stations ({fixed.id})"
    began, ended = fixed.at + 5 * HOUR, fixed.at + 27 * HOUR
    team.story.incidents.append(incident(began, ended, description, HOT_FILE))


def _slice_flaps(team: Team, at: datetime) -> None:
    plan = team.plan(at, "trip", "receipts")
    workflow = plan.slices[-1]
    at = team.run(plan, at, plan.slices)
    team.ship(plan, at)
    timeout = GateFailure(workflow.gates[0], "Error: Test timed out in 5000ms.")
    at = team.run(plan, at + DAY, [workflow], failure=timeout)
    team.run(plan, at + 4 * HOUR, [workflow])


def _gate_keeps_failing(team: Team, at: datetime) -> None:
    """One type error stops three slices of two plans. The second also has a rescued retry."""
    plan = team.plan(at, "fare", "capping")
    at = team.run(plan, at, plan.slices[:2], failure=TYPE_ERROR)
    at = team.run(plan, at, plan.slices[1:3], failure=TYPE_ERROR)
    title = "The typecheck gate covers files outside the slice"
    symptom = f"Slices fail on {product.GEO_FILE}, which they may not edit"
    team.story.tool_calls.append(meta_bug_call(at + HOUR, plan, plan.slices[2], title, symptom))
    team.ship(plan, team.run(plan, at + HOUR, plan.slices[2:]))

    at += 2 * DAY
    plan = team.plan(at, "station", "closures")
    at = team.run(plan, at, plan.slices[:2], failure=TYPE_ERROR)
    failure = team.failed_test(plan.slices[-1])
    team.ship(plan, team.run(plan, at, plan.slices[1:], failure=failure, rescuer=LARGE_MODEL))


def _phase_stalls(team: Team, at: datetime) -> None:
    plan = team.plan(at, "battery", "swaps")
    team.run(plan, at, plan.slices[:3], failure=team.failed_test(plan.slices[2]))


def _costly_run_ships(team: Team, at: datetime) -> None:
    plan = team.plan(at, "bike", "recovery")
    team.ship(plan, team.run(plan, at, plan.slices, model=LARGE_MODEL, effort=4), polish_hours=5)


def _drift_drops(team: Team, at: datetime) -> None:
    team.commit(at, "chore: vendor the city's feed parser", product.VENDORED_FILE)
    team.story.drift_reports.append((at + HOUR, 19))


def _model_disappears(team: Team, at: datetime) -> None:
    for days in range(14, -1, -1):
        available = {MEDIUM_MODEL: True, LARGE_MODEL: True, PREVIEW_MODEL: days > 0}
        team.story.tool_calls.append(probe_call(at - days * DAY, available))
