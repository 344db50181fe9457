"""The figures that run directories and ledgers both report, so that they always agree."""

from collections.abc import Sequence

from forge_assets.demo.story import Execution, Record, Run
from forge_assets.demo.writers.files import file_stamp, millis

USD_PER_REQUEST = 0.01


def run_id(run: Run) -> str:
    return f"{file_stamp(run.started_at)}_{run.plan.name}"


def run_status(run: Run) -> str:
    return "failed" if run.failure else "completed"


def slice_status(execution: Execution) -> str:
    return "failed" if execution.failure else "passed"


def logged_attempts(execution: Execution) -> int:
    """Plan Forge counts one attempt too many when the retries run out."""
    return len(execution.attempts) + bool(execution.failure)


def duration_ms(*executions: Execution) -> int:
    return sum(millis(e.ended_at - e.started_at) for e in executions)


def cost_usd(*executions: Execution) -> float:
    return round(sum(e.premium_requests for e in executions) * USD_PER_REQUEST, 2)


def usage(*executions: Execution) -> Record:
    return {
        "tokens_in": sum(e.tokens_in for e in executions),
        "tokens_out": sum(e.tokens_out for e in executions),
        "cost_usd": cost_usd(*executions),
    }


def totals(executions: Sequence[Execution]) -> Record:
    by_model: dict[str, list[Execution]] = {}
    for execution in executions:
        by_model.setdefault(execution.model, []).append(execution)
    return {
        **{f"total_{name}": value for name, value in usage(*executions).items()},
        "by_model": {m: {**usage(*used), "slices": len(used)} for m, used in by_model.items()},
    }
