telemetry: {enabled: false}
nux: {enabled: false}
# Builds take the project's own lock, so runs may overlap. A killed run keeps its place in this
# count until the monitor fails it, which is why the count is not 1.
concurrency: {runs: {max_concurrent_runs: 4}}
# This limit is for backfills and stories. The jobs that start by themselves set one of an hour.
run_monitoring: {enabled: true, max_runtime_seconds: 604800}
retention:
  sensor: {purge_after_days: {skipped: 1, failure: 30, success: 30}}
python_logs: {python_log_level: INFO}
# Steps print nothing, and capturing their output starts two processes for each.
compute_logs: {module: dagster._core.storage.noop_compute_log_manager, class: NoOpComputeLogManager}
