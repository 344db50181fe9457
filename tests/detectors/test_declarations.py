"""What holds for every detector."""

import pytest

from forge_assets import Project
from forge_assets.detectors import DETECTORS, findings_in
from forge_assets.model.times import Window, now
from forge_assets.store.reader import Graph
from tests.logs import ago

STORED = "SELECT finding, event_id, detector FROM occurrences"


@pytest.mark.parametrize("detector", DETECTORS, ids=lambda detector: detector.name)
def test_a_finding_is_made_of_stored_occurrences(demo, detector):
    project, window = Project(demo), Window(ago(365), now())
    stored = project.sql(STORED, limit=100_000).rows
    for finding in project._service.read(lambda graph: findings_in(graph, window, (), [detector])):
        assert finding.detector == detector.name
        assert finding.occurrences == sum(day["times"] for day in finding.times_by_day) > 0
        calls = {node for node in finding.nodes if node.startswith("ToolCall:")}
        own = [
            row for row in stored if finding.is_among([row["finding"]]) or row["event_id"] in calls
        ]
        assert len(own) >= finding.occurrences
        assert calls <= {row["event_id"] for row in own}
        for key in {"failures", "times", "refusals", "rounds"} & finding.evidence.keys():
            assert finding.evidence[key] == finding.occurrences


def test_more_findings_and_windows_read_no_call_and_no_occurrence_again(demo, monkeypatch):
    project, queries, rows = Project(demo), [], Graph.rows
    project.stats()
    monkeypatch.setattr(Graph, "rows", lambda g, sql, **k: queries.append(sql) or rows(g, sql, **k))
    assert project.patterns().total > 10
    assert len(queries) <= 17
    assert not [sql for sql in queries if "tool_calls" in sql or "output" in sql]
    queries.clear()
    project.patterns(since="90d")
    assert not [sql for sql in queries if "occurrences" in sql or "commands" in sql]
