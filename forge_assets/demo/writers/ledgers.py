"""The records of runs that Plan Forge keeps after it prunes their directories."""

from pathlib import Path

from forge_assets.demo import product
from forge_assets.demo.story import Execution, Record, Run, Story
from forge_assets.demo.writers import accounting
from forge_assets.demo.writers.files import file_stamp, iso, write_json, write_jsonl, write_text


def write_ledgers(forge: Path, story: Story) -> None:
    runs = story.runs
    write_json(forge / "cost-history.json", [_cost(run) for run in runs])
    write_jsonl(forge / "team-activity.jsonl", map(_activity, runs))
    performance = [_performance(run, execution) for run in runs for execution in run.executions]
    write_json(forge / "model-performance.json", performance)
    for run in runs:
        name = f"postmortem-{file_stamp(run.ended_at)}.json"
        write_json(forge / "plans" / run.plan.name / name, _postmortem(run))
        for execution in run.executions:
            if not execution.failure:
                path = forge / "trajectories" / run.plan.name / f"slice-{execution.slice.id}.md"
                write_text(path, _trajectory(execution))


def _cost(run: Run) -> Record:
    return {
        "date": iso(run.ended_at),
        "plan": run.plan.path,
        "sliceCount": len(run.plan.slices),
        "status": accounting.run_status(run),
        **accounting.totals(run.executions),
        "duration_ms": accounting.duration_ms(*run.executions),
    }


def _activity(run: Run) -> Record:
    return {
        "timestamp": iso(run.ended_at),
        "run_id": accounting.run_id(run),
        "plan": run.plan.path,
        "status": accounting.run_status(run),
        "slice_count": len(run.plan.slices),
        "duration_ms": accounting.duration_ms(*run.executions),
        "cost_usd": accounting.cost_usd(*run.executions),
        "operator": product.MAINTAINER,
        "version": "1.0",
    }


def _performance(run: Run, execution: Execution) -> Record:
    return {
        "date": iso(execution.ended_at),
        "plan": run.plan.name,
        "sliceId": execution.slice.id,
        "sliceTitle": execution.slice.title,
        "sliceType": "test" if execution.slice.title.startswith("Test") else "execute",
        "model": execution.model,
        "status": accounting.slice_status(execution),
        "attempts": accounting.logged_attempts(execution),
        "duration_ms": accounting.duration_ms(execution),
        "cost_usd": accounting.cost_usd(execution),
    }


def _postmortem(run: Run) -> Record:
    retried = [e for e in run.executions if len(e.attempts) > 1]
    return {
        "planBasename": run.plan.name,
        "createdAt": iso(run.ended_at),
        "status": accounting.run_status(run),
        "totalDurationMs": accounting.duration_ms(*run.executions),
        "retriesPerSlice": {e.slice.id: accounting.logged_attempts(e) - 1 for e in retried},
        "gateFlaps": sum(not e.failure for e in retried),
        "topFailureReason": run.failure.command if run.failure else None,
        "costDelta": {"before": None, "after": accounting.cost_usd(*run.executions), "delta": None},
        "driftDelta": None,
    }


def _trajectory(execution: Execution) -> str:
    slice_ = execution.slice
    note = f"Started in `{slice_.scope[0]}` and worked through: {'; '.join(slice_.tasks).lower()}."
    if failure := execution.attempts[0].failure:
        note += f" The first try failed `{failure.command}`, so I read that test before editing."
    return f"{note}\n"
