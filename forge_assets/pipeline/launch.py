"""Runs the rebuild job in this process, and records it in the project's Dagster instance."""

from collections.abc import Sequence

import dagster as dg

from forge_assets.model.errors import CheckError, ForgeAssetsError
from forge_assets.pipeline.assets import FULL_TAG
from forge_assets.pipeline.build import project_definitions
from forge_assets.store.workspace import Workspace

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def rebuild_now(workspace: Workspace, *, full: bool = False) -> None:
    job = project_definitions(workspace).resolve_job_def("rebuild")
    result = job.execute_in_process(
        _QUIET, raise_on_error=False, tags={FULL_TAG: str(full).lower()}
    )
    failed = [check for check in result.get_asset_check_evaluations() if not check.passed]
    if failed:
        causes = "; ".join(f"{check.check_name}: {check.description}" for check in failed)
        raise CheckError(f"A check failed, so the last good snapshot stays in service. {causes}.")
    if not result.success:
        raise ForgeAssetsError(failure_cause(result.get_step_failure_events()))


def failure_cause(events: Sequence[dg.DagsterEvent]) -> str:
    for event in events:
        failure = event.step_failure_data
        if failure.user_failure_data and failure.user_failure_data.description:
            return failure.user_failure_data.description
        if failure.error:
            error = failure.error.cause or failure.error
            return f"Step {event.step_key} failed: {error.message.strip()}"
    return "The run failed."
