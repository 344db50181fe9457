"""What a worker runs: `celery -A forge_assets.pipeline.celery_app worker`."""

import os

from forge_assets.pipeline.workers import BROKER_VARIABLE, require_extra

# Without them a worker would wait on a default broker, or build whatever folder it started in.
for _name in (BROKER_VARIABLE, "FORGE_ASSETS_PROJECT"):
    if not os.environ.get(_name):
        raise SystemExit(f"A worker needs {_name}. Set it as it is where the runs start.")
require_extra()

from dagster_celery.app import app  # noqa: E402

app.conf.update(
    broker_url=os.environ[BROKER_VARIABLE],
    result_backend=os.environ[BROKER_VARIABLE],
    worker_prefetch_multiplier=1,  # steps are long, so leave the next one to an idle worker
    # Otherwise a run would wait for ever for the step that a killed worker had taken.
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    broker_transport_options=app.conf.broker_transport_options | {"visibility_timeout": 120},
)

__all__ = ["app"]
