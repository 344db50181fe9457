"""How did Plan Forge's plans, runs and slices go?"""

from datetime import timedelta

import msgspec

from forge_assets.delivery.tables import RESOLVED_BUG_STATUSES
from forge_assets.delivery.trials import TRIALS
from forge_assets.model.results import Values
from forge_assets.model.times import Window, now
from forge_assets.web.pages.spend import cost_by_day
from forge_assets.web.plots import by_time
from forge_assets.web.site import Page, Query, Site
from forge_assets.web.words import url

_ATTEMPTS = """
SELECT a.slice_id, s.name AS slice, s.title, a.number, a.occurred_at AS "at", a.model, a.passed,
    a.failed_command, a.error, x.run_id, x.id AS execution_id, x.reason, x.cost_usd, x.duration_ms,
    x.status
FROM attempts a JOIN slices s ON s.id = a.slice_id JOIN executions x ON x.id = a.execution_id
WHERE list_contains($slices, a.slice_id) ORDER BY "at", x.id, a.number
"""
_EXECUTIONS = """
SELECT x.*, s.name, s.title FROM executions x JOIN slices s ON s.id = slice_id
WHERE run_id = $id ORDER BY x.occurred_at, x.id
"""
_SLICES = """
SELECT s.id, s.name, s.title, s.status, count(execution_id) AS attempts,
    count(*) FILTER (NOT passed) AS failures
FROM slices s LEFT JOIN attempts ON slice_id = s.id WHERE phase_id = $id
GROUP BY s.id, s.name, s.title, s.status, s.position ORDER BY s.position
"""
_RUNS = """
SELECT r.id, r.occurred_at AS "at", r.status, r.cost_usd, r.duration_ms, r.slices_run, p.title,
    (SELECT arg_max(s.number, x.occurred_at) FROM executions x JOIN slices s ON s.id = slice_id
        WHERE run_id = r.id AND x.status = 'failed') AS failed_slice
FROM runs r JOIN phases p ON p.id = r.phase_id WHERE r.phase_id = coalesce($plan, r.phase_id)
ORDER BY "at" DESC, r.id LIMIT 200
"""
_COSTS = """
SELECT * FROM (
    SELECT r.id, r.occurred_at AS "at", p.name AS phase, cost_usd / slices_run AS cost,
        median(cost_usd / slices_run) OVER (
            ORDER BY r.occurred_at RANGE BETWEEN to_days($days) PRECEDING AND CURRENT ROW
        ) AS median
    FROM runs r JOIN phases p ON p.id = r.phase_id WHERE cost_usd > 0 AND slices_run > 0
) WHERE "at" >= $start ORDER BY "at"
"""
_FAILURE_RATES = f"""
SELECT model, complexity, avg(failed::INT) AS rate, count(*) AS samples
FROM {TRIALS} WHERE complexity IS NOT NULL GROUP BY ALL ORDER BY ALL
"""
_DRIFT = "FROM drift_reports WHERE occurred_at <= $end ORDER BY occurred_at DESC LIMIT 10"
_LISTS = {
    "plans": "FROM phases WHERE status <> 'planned' ORDER BY started_at DESC, id LIMIT 200",
    "bugs": f"FROM bugs WHERE status NOT IN {RESOLVED_BUG_STATUSES} ORDER BY occurred_at LIMIT 200",
    "self_repairs": "FROM meta_bugs ORDER BY occurred_at DESC LIMIT 50",
    "probes": "FROM model_probes QUALIFY occurred_at = max(occurred_at) OVER (PARTITION BY model) "
    "ORDER BY available, model",
}


def attempts_of(site: Site, slices: list[str]) -> list[Values]:
    return site.rows(_ATTEMPTS, slices=slices)


def slice_values(site: Site, node: Values) -> Values:
    return {"attempts": attempts_of(site, [node["id"]])}


def run_values(site: Site, node: Values) -> Values:
    executions = site.rows(_EXECUTIONS, id=node["id"])
    attempts = attempts_of(site, [row["slice_id"] for row in executions]) if executions else []
    failures = [a for a in attempts if a["run_id"] == node["id"] and a["status"] == "failed"]
    return {"executions": executions, "attempts": failures}


def plan_values(site: Site, node: Values) -> Values:
    return {"slices": site.rows(_SLICES, id=node["id"]), "runs": site.rows(_RUNS, plan=node["id"])}


def plots(site: Site, query: Query) -> Page:
    period, limits = site.period({}, days=30), site.service.workspace.settings.detectors
    window = Window.ending(period.window.end, timedelta(days=limits.model_lookback_days))
    costs = site.rows(_COSTS, start=window.start, days=limits.cost_baseline_days)
    series = {
        "costs": [
            run | {"at": f"{run['at'].astimezone(site.zone):%Y-%m-%d %H:%M}"} for run in costs
        ],
        "failureRates": site.rows(_FAILURE_RATES, start=window.start),
        "hotFiles": site.project.query("hot-files", limit=10, as_of=window.end).rows,
    }
    spent = cost_by_day(site, period)
    bars = by_time(period, spent, lambda span: url("/sessions", span.query, sort="-cost"))
    lists = {name: site.rows(select) for name, select in _LISTS.items()}
    values = {
        "series": msgspec.to_builtins(series),
        "bars": bars if spent else [],
        "period": period,
        "drift": site.rows(_DRIFT, end=site.period(query, 1).window.end if query else now()),
    }
    return Page("plots", lists | values | {"runs": site.rows(_RUNS, plan=None)})
