"""Runs the same assets on Celery workers. It needs the `celery` extra."""

import dagster as dg


def celery_workers() -> dg.ExecutorDefinition:
    from dagster_celery import celery_executor

    broker = {"env": "FORGE_ASSETS_CELERY_BROKER"}
    return celery_executor.configured({"broker": broker, "backend": broker}, name="celery")
