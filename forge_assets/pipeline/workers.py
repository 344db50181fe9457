"""Where the steps run: in one process, or on Celery workers if a broker is set."""

import os
from importlib.util import find_spec

import dagster as dg

from forge_assets.model.errors import UsageError

BROKER_VARIABLE = "FORGE_ASSETS_CELERY_BROKER"


def require_extra() -> None:
    if not (find_spec("dagster_celery") and find_spec("redis")):
        raise UsageError(
            "Celery workers need the `celery` extra. Install forge-assets[celery], "
            f"or unset {BROKER_VARIABLE} to build on this machine."
        )


def executor() -> dg.ExecutorDefinition:
    if not os.environ.get(BROKER_VARIABLE):
        # The default starts an interpreter for each step, which takes far longer than the work.
        return dg.in_process_executor
    require_extra()
    from dagster_celery import celery_executor

    broker = {"env": BROKER_VARIABLE}  # by name, since the URL may hold a password
    return celery_executor.configured({"broker": broker, "backend": broker}, name="celery")
