"""Phases and slices: how far each has got, and when."""

import re
from collections import Counter
from datetime import datetime

from forge_assets.delivery.sources.trajectories import Trajectory
from forge_assets.delivery.steps.outline import Outline, PhaseOutline, SliceOutline, slice_id
from forge_assets.delivery.steps.plans import CurrentPlan
from forge_assets.delivery.steps.slice_commits import SliceCommits
from forge_assets.delivery.tables import DONE_SLICE_STATUSES, Execution, Phase, Slice, SliceStatus
from forge_assets.engine.step import Rows, step
from forge_assets.model.bookkeeping import Alias, StatusChange, statuses
from forge_assets.model.edges import Edge, link
from forge_assets.model.paths import slice_key
from forge_assets.model.table import grouped
from forge_assets.model.times import earliest, latest
from forge_assets.text.patterns import lazy

Timeline = list[tuple[datetime | None, SliceStatus]]
_SAYS_OVER = lazy(r"\W*(complete|shipped|done|released|cancel|abandon|supersed)", re.I)


@step(publishes=(Phase, Slice), adds=(Edge, StatusChange, Alias))
def progress(
    outline: Outline,
    plans: list[CurrentPlan],
    executions: list[Execution],
    commits: SliceCommits,
    notes: list[Trajectory],
) -> Rows:
    results = grouped(executions, lambda execution: execution.slice_id)
    by_path = {plan.path: plan for plan in plans}
    note_of = {(note.plan_folder.lower(), slice_key(note.slice_id)): note.note for note in notes}
    uses = Counter(phase.name.lower() for phase in outline.phases.values())
    for draft in outline.phases.values():
        pieces = outline.slices[draft.id]
        timelines = {key: _timeline(p, results[p.id], commits) for key, p in pieces.items()}
        # A slice since cut from the plan is not owed.
        owed = [timelines[key] for key, piece in pieces.items() if piece.planned or not draft.path]
        name = draft.name if uses[draft.name.lower()] == 1 else draft.plan
        yield (phase := _phase(draft, name, by_path.get(draft.path or ""), owed))
        steps = [(phase.started_at, "started"), (phase.shipped_at, "shipped")]
        yield from statuses(phase.id, [(None, "planned"), *(step for step in steps if step[0])])
        folder = re.sub(r"[^a-z0-9._-]", "_", phase.plan.lower())  # of its trajectory notes
        for position, (key, piece) in enumerate(pieces.items()):
            yield Slice(
                id=piece.id,
                name=f"{phase.name}:{piece.number}",
                title=piece.title or f"Slice {piece.number}",
                occurred_at=phase.occurred_at,
                source=piece.source,
                phase_id=phase.id,
                number=piece.number,
                position=position,
                status=timelines[key][-1][1],
                domain=piece.domain,
                complexity=piece.complexity,
                note=note_of.get((folder, key)),
                gate=piece.planned.gate if piece.planned else None,
            )
            yield from statuses(piece.id, timelines[key])
            yield link(phase.id, "contains", piece.id, phase.occurred_at, "plan")
    for plan in outline.renamed:
        for found in outline.named(plan.old)[:1]:
            yield Alias(Phase.id_of(plan.old), found.id)
            for piece in outline.slices[found.id].values():
                yield Alias(slice_id(plan.old, piece.number), piece.id)


def _timeline(piece: SliceOutline, runs: list[Execution], commits: SliceCommits) -> Timeline:
    committed_at = earliest(*commits.of(piece.id).values())
    start: Timeline = [(None, "ticked" if piece.planned and piece.planned.ticked else "planned")]
    results: Timeline = [(execution.occurred_at, execution.status) for execution in runs]
    return start + (results or ([(committed_at, "committed")] if committed_at else []))


def _phase(
    draft: PhaseOutline, name: str, plan: CurrentPlan | None, timelines: list[Timeline]
) -> Phase:
    size = max(draft.size, len(timelines))
    started_at = earliest(draft.first_run_at, *(at for line in timelines for at, _ in line))
    done = [[at for at, status in line if status in DONE_SLICE_STATUSES] for line in timelines]
    all_done = sum(map(bool, done)) == size
    shipped_at = latest(*(earliest(*times) for times in done)) if all_done else None
    # Even an aborted run marks a plan complete, so the mark counts only if nothing ever ran.
    is_over = plan and not draft.first_run_at and _SAYS_OVER.match(plan.status or "")
    return Phase(
        id=draft.id,
        name=name,
        title=plan.title if plan else draft.plan,
        occurred_at=earliest(plan.first_seen_at if plan else None, started_at),
        source=draft.source,
        plan=draft.plan,
        path=draft.path,
        status="shipped" if shipped_at else "started" if started_at else "planned",
        retired=bool(is_over or (plan and plan.retired)),
        slice_count=size,
        started_at=started_at,
        shipped_at=shipped_at,
    )
