"""How far each slice and phase has got, and when."""

import re
from collections import defaultdict
from datetime import datetime

from forge_assets.delivery.steps.outline import Catalog
from forge_assets.delivery.steps.runs import Outcome
from forge_assets.delivery.steps.slice_commits import SliceCommits
from forge_assets.delivery.tables import Phase, SliceStatus
from forge_assets.graph.builder import earliest, latest

Timeline = list[tuple[datetime | None, SliceStatus]]
_DONE = ("passed", "committed", "ticked")
_SAYS_OVER = re.compile(r"\W*(complete|shipped|done|released|cancel|abandon|supersed)", re.I)


def link_progress(catalog: Catalog, outcomes: list[Outcome], commits: SliceCommits) -> None:
    results: dict[str, Timeline] = defaultdict(list)
    for outcome in outcomes:
        results[outcome.piece.id].append((outcome.execution.occurred_at, outcome.execution.status))
    for phase in catalog.phases.values():
        timelines = {}
        for piece in catalog.slices[phase.id].values():
            planned = catalog.planned.get(piece.id)
            timeline: Timeline = [(None, "ticked" if planned and planned.ticked else "planned")]
            timeline += results[piece.id]
            if not results[piece.id] and commits.by_slice[piece.id]:
                timeline.append((min(commits.by_slice[piece.id].values()), "committed"))
            piece.status = timeline[-1][1]
            catalog.graph.statuses(piece.id, timeline)
            if planned or phase.path is None:  # a slice since cut from the plan is not owed
                timelines[piece.id] = timeline
        _settle_phase(catalog, phase, list(timelines.values()))


def _settle_phase(catalog: Catalog, phase: Phase, timelines: list[Timeline]) -> None:
    plan = catalog.plans.get(phase.id)
    # Even an aborted run marks a plan complete, so the mark counts only if nothing ever ran.
    if plan and not phase.started_at and _SAYS_OVER.match(plan.status or ""):
        phase.retired = True
    phase.slice_count = max(phase.slice_count, len(timelines))
    phase.started_at = earliest(phase.started_at, *(at for line in timelines for at, _ in line))
    phase.occurred_at = earliest(phase.occurred_at, phase.started_at)
    done = [[at for at, status in timeline if status in _DONE] for timeline in timelines]
    if sum(map(bool, done)) == phase.slice_count:
        phase.shipped_at = latest(*(earliest(*times) for times in done))
    phase.status = "shipped" if phase.shipped_at else "started" if phase.started_at else "planned"
    steps = [(phase.started_at, "started"), (phase.shipped_at, "shipped")]
    catalog.graph.statuses(phase.id, [(None, "planned"), *(step for step in steps if step[0])])
