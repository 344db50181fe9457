"""Says in a sentence why a run failed."""

from collections.abc import Sequence

import dagster as dg

from forge_assets.model.errors import NO_MEMORY, NO_MEMORY_ERRORS


def failure_cause(events: Sequence[dg.DagsterEvent]) -> str:
    for event in events:
        failure = event.step_failure_data
        if failure.user_failure_data and failure.user_failure_data.description:
            return failure.user_failure_data.description
        if failure.error:
            error = failure.error.cause or failure.error
            is_memory = (error.cls_name or "").endswith(NO_MEMORY_ERRORS)
            cause = NO_MEMORY if is_memory else error.message.strip()
            return f"Step {event.step_key} failed: {cause}"
    return "It was killed, or did not start."
