"""Detectors: each stores occurrences in a step, and sums them up for a window. Internal."""

from collections.abc import Collection, Iterable

from forge_assets.detectors import (
    broken_instruction,
    ci_failure,
    command_recurrence,
    context_spend,
    cost_anomaly,
    edit_loop,
    false_done,
    flaky_test,
    gate_recurrence,
    lint_recurrence,
    model_complexity,
    repeated_correction,
    repeated_refusal,
    repeated_request,
    session_cost,
    skipped_check,
    slice_flap,
    stale_instruction,
    stale_knowledge,
)
from forge_assets.detectors.base import Detector
from forge_assets.detectors.course import aged
from forge_assets.detectors.survey import Survey
from forge_assets.model.messages import Message
from forge_assets.model.results import Finding, Patterns
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

DETECTORS = (
    gate_recurrence.detect,
    model_complexity.detect,
    slice_flap.detect,
    cost_anomaly.detect,
    command_recurrence.detect,
    lint_recurrence.detect,
    stale_instruction.detect,
    broken_instruction.detect,
    skipped_check.detect,
    flaky_test.detect,
    repeated_refusal.detect,
    repeated_correction.detect,
    repeated_request.detect,
    false_done.detect,
    ci_failure.detect,
    context_spend.detect,
    edit_loop.detect,
    session_cost.detect,
    stale_knowledge.detect_dependencies,
    stale_knowledge.detect_contradictions,
)


def findings_in(
    graph: Graph,
    window: Window,
    hidden: Collection[str] = (),
    detectors: Iterable[Detector] = DETECTORS,
) -> list[Finding]:
    """The most harmful first, and those that have stopped last. Those that are `hidden` are
    among them, but are no part of any other."""
    return _ranked(Survey(graph, window, hidden), detectors)


def _ranked(survey: Survey, detectors: Iterable[Detector]) -> list[Finding]:
    findings = [aged(survey, finding) for each in detectors for finding in each.report(survey)]
    grades = ("high", "medium", "low")
    return sorted(
        findings, key=lambda f: (f.state == "stopped", grades.index(f.severity), -f.harm, f.id)
    )


def report_patterns(
    graph: Graph,
    window: Window,
    hidden: Collection[str],
    limit: int | None = None,
    *,
    lists_hidden: bool = False,
) -> Patterns:
    found = _ranked(survey := Survey(graph, window, hidden), DETECTORS)
    shown = [finding for finding in found if lists_hidden or not finding.is_among(hidden)]
    note = (None if found else _why_none(graph, window)) or " ".join(survey.notes) or None
    return Patterns(
        window.end, window.days, len(shown), shown[:limit], len(found) - len(shown), note
    )


def _why_none(graph: Graph, window: Window) -> str | None:
    """Tell a clean record from an empty one."""
    [row] = graph.rows(
        "SELECT max(occurred_at) AS last FROM "
        "(SELECT occurred_at FROM executions UNION ALL SELECT occurred_at FROM tool_calls)"
    )
    if row["last"] is None:
        fact = "There are no runs to look at, nor sessions."
        return Message.of("no-records", fact, "See `forge-assets health`.")
    if row["last"] < window.start:
        fact = f"Nothing ran in this window, or after {graph.settings.day(row['last'])}."
        return Message.of("empty-window", fact, "Try --since.")
    return None
