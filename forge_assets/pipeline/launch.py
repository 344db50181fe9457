"""Runs the rebuild job in this process, and records it in the project's Dagster instance."""

from pathlib import Path

import dagster as dg

from forge_assets.model.errors import CheckError, ForgeAssetsError
from forge_assets.pipeline.build import own_definitions
from forge_assets.pipeline.failures import failure_cause
from forge_assets.pipeline.instance import dagster_home
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.rebuild import to_visit
from forge_assets.pipeline.staleness import FULL_TAG, NARROWED_TAG
from forge_assets.store.workspace import Workspace

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def rebuild_now(workspace: Workspace, *, full: bool = False) -> None:
    job = own_definitions(workspace).resolve_job_def("rebuild")
    with workspace.locked():  # two processes that create the instance at once can corrupt it
        instance = _open_instance(dagster_home(workspace))
    with instance:
        result = job.execute_in_process(
            _QUIET,
            instance,
            raise_on_error=False,
            asset_selection=None if full else to_visit(instance, workspace, Names()),
            tags={FULL_TAG if full else NARROWED_TAG: "true"},
        )
    failures = result.get_step_failure_events()
    errors = (event.step_failure_data.error for event in failures)
    if any(error and error.cls_name == "DagsterExecutionInterruptedError" for error in errors):
        raise KeyboardInterrupt  # Dagster catches Ctrl-C itself, so that it can record the run
    checks = result.get_asset_check_evaluations()
    if failed := [c for c in checks if not c.passed and c.severity == dg.AssetCheckSeverity.ERROR]:
        causes = "; ".join(f"{check.check_name}: {check.description}" for check in failed)
        raise CheckError(f"A check failed, so the last good snapshot stays in service. {causes}.")
    if not result.success:
        raise ForgeAssetsError(failure_cause(failures))


def _open_instance(home: Path) -> dg.DagsterInstance:
    try:
        return dg.DagsterInstance.from_config(str(home))
    except Exception as error:  # its storage raises whatever its driver does
        raise ForgeAssetsError(
            f"The Dagster instance in {home} cannot be opened ({type(error).__name__}). Check that "
            "the disk has space and is writable. Else fix its dagster.yaml, or move the folder "
            "aside: it holds only the history of runs."
        ) from None
