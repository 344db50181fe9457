"""Says in a sentence why a run failed."""

from collections.abc import Sequence

import dagster as dg


def failure_cause(events: Sequence[dg.DagsterEvent]) -> str:
    for event in events:
        failure = event.step_failure_data
        if failure.user_failure_data and failure.user_failure_data.description:
            return failure.user_failure_data.description
        if failure.error:
            error = failure.error.cause or failure.error
            return f"Step {event.step_key} failed: {error.message.strip()}"
    return "It was killed, or did not start."


def was_interrupted(events: Sequence[dg.DagsterEvent]) -> bool:
    """Dagster catches Ctrl-C itself, so that it can record the run."""
    errors = (event.step_failure_data.error for event in events)
    return any(error and error.cls_name == "DagsterExecutionInterruptedError" for error in errors)
