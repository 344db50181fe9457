"""The things a team does, each of which adds to the story."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from random import Random

from forge_assets.demo import product
from forge_assets.demo.story import (
    Attempt,
    Bug,
    Commit,
    Execution,
    GateFailure,
    Plan,
    Run,
    Slice,
    Story,
)

SECOND = timedelta(seconds=1)


class Team:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.story = Story()

    def minutes(self, low: float, high: float) -> timedelta:
        """Return a random span in whole seconds, which is all that git can record."""
        return timedelta(seconds=round(self.rng.uniform(low, high) * 60))

    def commit(
        self, at: datetime, subject: str, *paths: str, author: str = product.MAINTAINER
    ) -> Commit:
        commit = Commit(at, author, subject, paths)
        self.story.commits.append(commit)
        return commit

    def plan(self, at: datetime, area: str, topic: str, *, slices: int = 6) -> Plan:
        number = len(self.story.plans) + 1
        plan = Plan(number, area, f"{area} {topic}", product.slices_for(area, topic)[:slices])
        self.story.plans.append(plan)
        self.commit(at, f"docs(plans): plan {plan.feature}", plan.path)
        return plan

    def run(
        self,
        plan: Plan,
        after: datetime,
        slices: Sequence[Slice],
        *,
        model: str = product.MEDIUM_MODEL,
        failure: GateFailure | None = None,
        rescuer: str | None = None,
        effort: int = 1,
    ) -> datetime:
        """Run the slices a little later than `after`, and return when the run ends.

        A `failure` strikes the last slice and its retry, unless a `rescuer` model takes the retry.
        `effort` multiplies tokens and requests.
        """
        started_at = at = after + self.minutes(15, 75)
        executions = []
        for slice_ in slices:
            attempts: tuple[Attempt, ...] = (Attempt(model),)
            if failure and slice_ is slices[-1]:
                failed = Attempt(model, failure)
                attempts = (failed, Attempt(rescuer) if rescuer else failed)
            executions.append(self._execute(slice_, at + SECOND, attempts, effort))
            at = executions[-1].ended_at + SECOND
        self.story.runs.append(Run(plan, model, started_at, at, executions))
        return at

    def _execute(
        self, slice_: Slice, at: datetime, attempts: tuple[Attempt, ...], effort: int
    ) -> Execution:
        ended_at = at + self.minutes(2, 3 + slice_.complexity) * len(attempts)
        commit = None
        if attempts[-1].failure is None:
            subject = f"feat(slice-{slice_.id}): {slice_.title}"
            commit = self.commit(ended_at, subject, *slice_.scope, author=product.AGENT)
        requests = self.rng.randint(7, 9) * effort
        tokens_in = requests * self.rng.randint(15_000, 19_000)
        tokens_out = requests * self.rng.randint(400, 700)
        return Execution(slice_, attempts, at, ended_at, requests, tokens_in, tokens_out, commit)

    def failed_test(self, slice_: Slice) -> GateFailure:
        """Return a failure of the slice's own tests, a gate that no other slice shares."""
        got = self.rng.randint(0, 20)
        error = f"FAIL {slice_.title}\nAssertionError: expected {got} to be {got + 1}"
        return GateFailure(slice_.gates[0], error)

    def ship(self, plan: Plan, after: datetime, *, polish_hours: float = 30) -> None:
        """Mark the plan complete, then make ordinary commits to its files for a while."""
        plan.shipped_at = after + self.minutes(2, 20)
        self.commit(plan.shipped_at, f"docs(plans): close {plan.feature}", plan.path)
        paths = [path for slice_ in plan.slices for path in slice_.scope]
        for _ in range(self.rng.randint(9, 15)):
            self.commit(
                plan.shipped_at + self.minutes(5, polish_hours * 60),
                self.rng.choice(product.CHORES).format(area=plan.area, feature=plan.feature),
                self.rng.choice(paths),
                author=self.rng.choice((product.MAINTAINER, product.REVIEWER)),
            )

    def report_bug(
        self, at: datetime, plan: Plan, slice_: Slice, file: str, test_name: str, severity: str
    ) -> Bug:
        prefix = f"bug-{at:%Y-%m-%d}"
        number = 1 + sum(bug.id.startswith(prefix) for bug in self.story.bugs)
        bug = Bug(f"{prefix}-{number:03}", at, plan, slice_, file, test_name, severity)
        self.story.bugs.append(bug)
        return bug

    def fix_bug(self, bug: Bug, at: datetime) -> None:
        bug.status = "fixed"
        bug.fix = self.commit(at, f"fix({bug.plan.area}): {bug.test_name} ({bug.id})", bug.file)
