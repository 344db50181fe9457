"""The totals and ground truth of the `forge-written` sample."""

import pytest

from tests.logs import column, section, tuples
from tests.samples import AS_OF


def findings(shop, detector, **options):
    return [f for f in shop.patterns(as_of=AS_OF, **options).patterns if f.detector == detector]


def test_totals(shop):
    nodes = shop.stats().nodes
    expected = {"Phase": 32, "Slice": 105, "Run": 54, "Commit": 165, "Bug": 7, "Incident": 2}
    assert {kind: nodes[kind] for kind in expected} == expected
    assert shop.stats().rejects == 0
    assert tuples(
        shop,
        "SELECT recovered, e.status, count(*) FROM executions e JOIN runs r ON r.id = run_id "
        "GROUP BY ALL ORDER BY ALL",
    ) == [(False, "failed", 21), (False, "passed", 94), (True, "failed", 1), (True, "passed", 6)]
    assert column(shop, "SELECT count(*) FROM edges WHERE rule = 'auto-commit'") == [92]
    assert column(shop, "SELECT score FROM drift_reports ORDER BY occurred_at") == [
        98,
        96,
        96,
        94,
        64,
    ]


def test_cost_is_counted_once(shop):
    [finished] = column(shop, "SELECT sum(cost_usd) FROM runs WHERE status <> 'unfinished'")
    assert finished == pytest.approx(12.76)
    runs, samples = (
        column(shop, f"SELECT sum(cost_usd) FROM {t}")[0] for t in ("runs", "cost_samples")
    )
    assert runs == pytest.approx(samples)


def test_killed_and_aborted_runs(shop):
    assert tuples(
        shop, "SELECT status, name FROM runs WHERE status IN ('unfinished', 'aborted')"
    ) == [
        ("unfinished", "2026-05-22T09-05-17-822Z_Phase-15-SEARCH-PLAN"),
        ("aborted", "2026-05-26T09-05-00-685Z_Phase-16-EXPORT-PLAN"),
    ]


def test_attempts_are_the_true_count_with_their_own_models(shop):
    gate_failures = "SELECT DISTINCT attempts FROM executions WHERE reason LIKE 'validation gate%'"
    assert column(shop, gate_failures) == [2]
    assert tuples(
        shop, "SELECT model, passed FROM attempts WHERE slice_id LIKE '%Phase-28-%:2'"
    ) == [
        ("claude-opus-4.7", False),
        ("claude-sonnet-4.6", True),
    ]


def test_complexity_from_the_plan_equals_the_logged_score(shop):
    pairs = "FROM executions e JOIN slices s ON s.id = e.slice_id"
    assert column(shop, f"SELECT DISTINCT e.complexity = s.complexity {pairs}") == [True]


def test_exactly_the_four_planted_patterns_are_found(shop):
    assert sorted(finding.detector for finding in shop.patterns(as_of=AS_OF).patterns) == [
        "cost-anomaly",
        "gate-failure-recurrence",
        "model-failure-rate-by-complexity",
        "slice-flap-pattern",
    ]


def test_gate_recurrence(shop):
    [finding] = findings(shop, "gate-failure-recurrence")
    assert finding.evidence["command"] == "node tools/typecheck.mjs"
    assert finding.evidence["slices"] == [
        f"Phase-{s}" for s in ("19:2", "19:4", "21:3", "24:1", "28:2")
    ]
    assert "TS2307" in finding.evidence["commonError"]
    longer = findings(shop, "gate-failure-recurrence", since="90d")
    assert [f.evidence["slices"] for f in longer if "lint" in f.title] == [
        ["Phase-6:1", "Phase-6:3", "Phase-8:1.2"]
    ]
    assert not any("contract" in f.title for f in longer)


def test_model_failure_rate(shop):
    [finding] = findings(shop, "model-failure-rate-by-complexity")
    rates = [
        (r["complexity"], r["failed"], r["total"]) for r in finding.evidence["ratesByComplexity"]
    ]
    assert (finding.evidence["model"], rates) == (
        "claude-haiku-4.5",
        [(2, 0, 18), (5, 2, 9), (7, 6, 7)],
    )
    assert finding.evidence["betterModel"] == "claude-opus-4.7"


def test_flap_and_cost_anomaly(shop):
    [flap], [cost] = findings(shop, "slice-flap-pattern"), findings(shop, "cost-anomaly")
    assert flap.evidence["slices"] == ["Phase-23:2"]
    assert [(step["at"].day, step["status"]) for step in flap.evidence["timeline"]] == [
        (12, "passed"),
        (13, "failed"),
        (15, "passed"),
    ]
    shown = [cost.evidence[key] for key in ("phase", "observedUsd", "medianUsd", "primarySuspect")]
    assert shown == ["Phase-31", 0.34, 0.1, "tokens"]


def test_digest_of_the_last_day(shop):
    digest = shop.digest(as_of=AS_OF)

    def items(section_id, *keys):
        return [tuple(item[key] for key in keys) for item in section(digest, section_id).items]

    assert items("plans-shipped", "name", "costUsd", "firstTry") == [("Phase-31", 1.02, 3)]
    assert items("aging-bugs", "bugId", "ageDays", "stateUnknown") == [
        ("bug-2026-05-20-001", 41, False),
        ("bug-2026-06-05-001", 25, False),
        ("bug-2026-06-09-001", 21, False),
        ("issue-17", 26, True),
    ]
    assert items("stalled-phases", "name", "failedSlice") == [("Phase-26", "3")]
    assert items("probe-deltas", "model", "status") == [
        ("gpt-5.3-codex", "unavailable"),
        ("gpt-5.4-mini", "unavailable"),
    ]
    assert items("drift-trend", "previousScore", "score") == [(94, 64)]
    assert items("cost-anomaly", "plan", "multiplier") == [("Phase-31", 3.4)]
    assert len(section(digest, "patterns").items) == 3
    opening, rest = digest.sections[:4], digest.sections[4:]
    assert [part.id for part in opening] == ["shipped", "plans-shipped", "people", "spend"]
    urgency = [("alert", "warn", "info").index(part.severity) for part in rest]
    assert urgency == sorted(urgency)


def test_digest_of_the_last_week(shop):
    shipped = section(shop.digest(since="7d", as_of=AS_OF), "plans-shipped")
    assert [item["name"] for item in shipped.items] == ["Phase-31", "Phase-29", "Phase-28"]
    assert shipped.totals == {"count": 3, "totalCostUsd": 2.25, "firstTryRate": round(14 / 15, 4)}


def test_nothing_later_leaks_into_an_earlier_time(shop):
    assert [f.detector for f in shop.patterns(as_of="2026-06-14", since="10d").patterns].count(
        "slice-flap-pattern"
    ) == 0
    digest = shop.digest(date="2026-05-25")
    assert [item["name"] for item in section(digest, "stalled-phases").items] == []
    assert section(digest, "drift-trend").items == []
    assert shop.stats(as_of="2026-05-24").nodes["Bug"] == 2
    assert "Incident" not in shop.stats(as_of="2026-05-24").nodes
