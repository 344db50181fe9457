"""How a model is judged, in the leaderboard, the detector and the plot alike."""

# A model has one trial per execution that it worked on, and fails it if another had to take over.
# Only the last attempt's cost is logged, so a model that was replaced has none for that trial.
TRIALS = """(
    SELECT a.model, e.slice_id, e.complexity, e.occurred_at, e.first_try, NOT a.passed AS failed,
        e.id AS execution_id, if(a.last = e.attempts, e.worker_cost_usd, NULL) AS cost_usd
    FROM executions e JOIN (
        SELECT execution_id, model, bool_or(passed) AS passed, max(number) AS last FROM attempts
        WHERE model IS NOT NULL AND occurred_at >= $start GROUP BY ALL
    ) a ON a.execution_id = e.id
)"""
