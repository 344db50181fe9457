"""Chooses one version of each plan: the file that exists, else the last one that we saw."""

import re
from datetime import datetime
from typing import Annotated

from msgspec.structs import asdict

from forge_assets.code.files import FileNames
from forge_assets.delivery.sources import plans as plan_files
from forge_assets.delivery.sources.plans import Plan, PlanFile
from forge_assets.delivery.steps.git_lookups import DeletedPlan
from forge_assets.engine.source import ReadFile
from forge_assets.engine.step import Rows, step
from forge_assets.model.bookkeeping import Reject
from forge_assets.model.paths import plan_name
from forge_assets.model.settings import Settings
from forge_assets.model.table import Row
from forge_assets.text.patterns import lazy

_NOT_A_PLAN = lazy(r"(?:[-_/](?:outline|template|retro)\.md$|/(?:examples|templates)/)", re.I)


class CurrentPlan(Plan, kw_only=True):
    """The version of a plan that counts."""

    table = "current_plans"
    retired: bool
    first_seen_at: datetime | None


class RenamedPlan(Row):
    """A plan's old name, which its earlier runs still use."""

    table = "renamed_plans"
    old: str
    new: str


def is_plan_path(path: str, settings: Settings) -> bool:
    in_folder = any(path.startswith(f"{folder}/") for folder in settings.plan_folders)
    return in_folder and path.lower().endswith(".md") and not _NOT_A_PLAN.search(path)


@step(writes=(CurrentPlan, RenamedPlan), adds=(Reject,))
def current_plans(
    own: list[PlanFile],
    archived: list[Plan],
    deleted: list[DeletedPlan],
    files: Annotated[list[ReadFile], plan_files.SOURCE],
    names: FileNames,
    settings: Settings,
) -> Rows:
    ours = {file.source: file.plan for file in own}
    # A file that has lost its slices is a plan no longer. One that cannot be read may still be.
    present = {*ours, *(file.name for file in files if file.rejects)}
    seen = [ours.get(plan.path, plan) for plan in archived]
    gone = [row.plan for row in deleted if row.plan and row.plan.path not in present]
    plans = [plan for plan in (*gone, *seen) if is_plan_path(plan.path, settings)]
    in_use = {plan.name.lower() for plan in plans if plan.path in present}
    renamed = {
        plan_name(old): plan_name(new)
        for old, new in names.renamed.items()
        if is_plan_path(old, settings)
        and plan_name(old).lower() not in in_use
        and plan_name(old).lower() != plan_name(new).lower()
    }
    yield from (RenamedPlan(*pair) for pair in renamed.items())
    chosen: dict[str, Plan] = {}
    outdated = set(map(str.lower, renamed))
    for plan in sorted(plans, key=lambda p: (p.path not in present, p.path.count("/"))):
        if plan.name.lower() in outdated:
            continue
        first = chosen.setdefault(plan.name.lower(), plan)
        if first is not plan and plan.path in present:
            yield Reject(plan.path, None, f"its id collides with {first.path}; rename one of them")
    for plan in sorted(chosen.values(), key=lambda plan: plan.name):
        retired = plan.path not in present or "/archive" in plan.path.lower()
        first_seen_at = names.first_seen_at(names.known(plan.path))
        yield CurrentPlan(**asdict(plan), retired=retired, first_seen_at=first_seen_at)
