"""The whole history: uneventful work at a steady pace, then the planted weeks."""

from datetime import datetime, timedelta
from itertools import cycle
from random import Random

from forge_assets.demo import decisions, planted, product
from forge_assets.demo.story import Plan, Story
from forge_assets.demo.team import Team

MIN_PLANS = planted.PLANS + 2
MIN_DAYS = 101
PLANS_PER_YEAR = 250
# Together these give about 2.4 runs per plan.
FAILURE_RATE = 0.05
PAUSE_RATE = 0.2
BUG_RATE = 0.1


def build_story(*, plans: int, seed: int, now: datetime) -> Story:
    """Return a story whose runs and commits are in time order."""
    team = Team(Random(seed))
    start = now - timedelta(days=max(MIN_DAYS, plans * 365 // PLANS_PER_YEAR))
    files = (*product.STARTER_FILES, *product.SHARED_FILES.values(), product.GEO_FILE)
    team.commit(start, "chore: start the Spokes service", *files)

    features = [(area, topic) for area in product.SHARED_FILES for topic in product.TOPICS]
    team.rng.shuffle(features)
    routine_plans = plans - planted.PLANS
    slot_minutes = (now - planted.WINDOW - start) // timedelta(minutes=routine_plans)
    for slot, (area, topic) in zip(range(routine_plans), cycle(features)):
        at = start + timedelta(minutes=slot * slot_minutes) + team.minutes(30, slot_minutes / 4)
        _deliver(team, team.plan(at, area, topic, slices=team.rng.randint(5, 7)), at)

    for week in range((now - start).days // 7, 0, -1):
        at = now - timedelta(weeks=week) + team.minutes(60, 600)
        team.story.drift_reports.append((at, team.rng.randint(1, 3)))

    planted.plant(team, now)
    for path, (age, _) in decisions.RECORDS.items():
        number = path.removeprefix("docs/adr/")[:4]
        team.commit(now - age, f"docs: add decision {number}", path)
    team.story.runs.sort(key=lambda run: run.started_at)
    team.story.commits.sort(key=lambda commit: commit.at)
    return team.story


def _deliver(team: Team, plan: Plan, at: datetime) -> None:
    """Ship a plan in a few sittings, with failures too rare and scattered to form a pattern."""
    model = team.rng.choice((product.MEDIUM_MODEL, product.MEDIUM_MODEL, product.LARGE_MODEL))
    first = 0
    for index, slice_ in enumerate(plan.slices):
        if team.rng.random() < FAILURE_RATE:
            failure = team.failed_test(slice_)
            at = team.run(plan, at, plan.slices[first : index + 1], model=model, failure=failure)
            first = index
        if slice_ is plan.slices[-1] or team.rng.random() < PAUSE_RATE:
            at = team.run(plan, at, plan.slices[first : index + 1], model=model)
            first = index + 1
    team.ship(plan, at)

    if team.rng.random() < BUG_RATE:
        slice_ = team.rng.choice(plan.slices[:5])
        test_name = f"count a cancelled trip once in {plan.feature}"
        at += team.minutes(60, 600)
        bug = team.report_bug(at, plan, slice_, slice_.scope[0], test_name, "low")
        team.fix_bug(bug, at + team.minutes(120, 2880))
