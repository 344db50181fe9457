import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_assets.detectors.evidence import common_error, fisher_exact
from forge_assets.detectors.model_complexity import Tally
from tests.logs import NOW, ago, failed, passed


def found(logs, detector, **options):
    patterns = logs.project.patterns(as_of=NOW, **options).patterns
    return [finding for finding in patterns if finding.detector.startswith(detector)]


@pytest.mark.parametrize(
    ("failures", "fires"),
    [
        ([("A", "1", 3), ("A", "2", 2), ("B", "1", 1)], True),
        ([("A", "1", 3), ("A", "2", 2), ("A", "3", 1)], False),
        ([("A", "1", 3), ("A", "1", 2), ("B", "1", 1)], False),
        ([("A", "1", 31), ("A", "2", 2), ("B", "1", 1)], False),
    ],
    ids=["three slices, two plans", "one plan", "one slice twice", "one is too old"],
)
def test_gate_recurrence(logs, failures, fires):
    for plan, number, days in failures:
        logs.run(plan, ago(days), failed(number))
    assert len(found(logs, "gate")) == fires


def test_thresholds_are_settings_and_ids_outlast_counts(logs):
    logs.write("forge-assets.toml", "[detectors]\ngate-min-slices = 1\ngateMinPlans = 1\n")
    logs.run("A", ago(3), failed())
    [first] = found(logs, "gate")
    logs.run("B", ago(2), failed())
    [second] = found(logs, "gate", since="7d")
    assert (second.id, len(second.evidence["slices"])) == (first.id, 2)


def test_common_error_is_the_telling_line_that_most_slices_share():
    outputs = [
        ("a", "> tsc\nsrc/a.ts:1 error TS1: no alias\nCommand failed: tsc"),
        ("b", "> tsc\nsrc/b.ts:7 error TS2: other\nsrc/b.ts:9 error TS1: no alias"),
    ]
    assert common_error(outputs) == "src/a.ts:1 error TS1: no alias"


@pytest.mark.parametrize(
    ("statuses", "fires"),
    [("pfp", True), ("pffp", True), ("fpfp", True), ("fp", False), ("pf", False), ("ffpp", False)],
)
def test_flap(logs, statuses, fires):
    for day, status in enumerate(statuses):
        logs.run("A", ago(10 - day), passed() if status == "p" else failed())
    assert len(found(logs, "slice-flap")) == fires


@pytest.mark.parametrize(
    ("simple", "hard", "fires"),
    [("p" * 10, "ffffffp", True), ("p" * 10, "fff", False), ("ffppfp", "ffpfpf", False)],
    ids=["steep", "small sample", "flat"],
)
def test_model_failure_rate_looks_back_past_the_window(logs, simple, hard, fires):
    for score, statuses in ((2, simple), (8, hard)):
        makers = (passed if status == "p" else failed for status in statuses)
        results = [make(str(n), complexityScore=score) for n, make in enumerate(makers)]
        logs.run(f"Plan-{score}", ago(150), *results)
    assert len(found(logs, "model")) == fires


@given(st.integers(1, 30), st.integers(1, 30), st.data())
def test_fisher_exact_is_a_chance_that_falls_as_failures_move_to_the_hard_side(low, high, data):
    a, b = data.draw(st.integers(1, low)), data.draw(st.integers(0, high - 1))
    moved = fisher_exact(Tally(a - 1, low), Tally(b + 1, high))
    assert 0 < moved <= fisher_exact(Tally(a, low), Tally(b, high)) <= 1


def test_fisher_exact_matches_the_tea_tasting_table():
    assert fisher_exact(Tally(1, 4), Tally(3, 4)) == pytest.approx(17 / 70)


def usual_runs(logs, count=5, **fields):
    tokens = {"tokens_in": 1000, "tokens_out": 100}
    for day in range(count):
        logs.run(f"Old-{day}", ago(40 + day), passed(tokens=tokens, **fields))


@pytest.mark.parametrize(
    ("fields", "suspect"),
    [
        ({"cost_usd": 0.25, "tokens": {"tokens_in": 3000, "tokens_out": 100}}, "tokens"),
        ({"cost_usd": 0.3, "attempts": 3}, "retries"),
        ({"cost_usd": 0.3, "model": "big"}, "model"),
        ({"quorum": {"reviewerCost": 0.4}}, "reviewers"),
        ({"cost_usd": 0.24}, None),
        ({"cost_usd": 0.9, "worker": "api-xai"}, None),
    ],
    ids=["tokens", "retries", "model", "reviewers", "under the ratio", "another kind of worker"],
)
def test_cost_anomaly(logs, fields, suspect):
    usual_runs(logs)
    logs.run("New", ago(1), passed(**fields), size=9)
    assert [f.evidence["primarySuspect"] for f in found(logs, "cost")] == [suspect] * bool(suspect)


@pytest.mark.parametrize(("count", "cost"), [(4, 0.1), (8, 0)], ids=["few runs", "zero median"])
def test_cost_anomaly_needs_a_baseline(logs, count, cost):
    usual_runs(logs, count, cost_usd=cost)
    logs.run("New", ago(1), passed(cost_usd=5))
    assert found(logs, "cost") == []
