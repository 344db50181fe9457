"""The graph agrees with files that people edit in place."""

import json
import shutil

import pytest

from forge_assets.model.times import iso
from tests.logs import ago, column, passed, tuples, whole_graph

INCIDENTS = ".forge/incidents.jsonl"


def incidents(logs, *records):
    return logs.write(INCIDENTS, "".join(json.dumps({"id": "i"} | r) + "\n" for r in records))


def test_a_reopened_bug_is_open_and_stays_so_when_its_file_goes(logs):
    select = "SELECT status, resolved_at FROM bugs"
    logs.bug("b", ago(9), status="fixed", updatedAt=iso(ago(2)))
    assert tuples(logs.project, select)[0][0] == "fixed"
    path = logs.bug("b", ago(9))
    assert tuples(logs.project, select) == [("open", None)]
    path.unlink()
    assert tuples(logs.project, select) == [("open", None)]


def test_a_bug_that_moves_between_two_lists_has_the_status_of_the_one_that_holds_it(logs):
    bug = {"id": "b", "createdAt": iso(ago(9))}
    for done, todo in (([], [bug]), ([bug | {"status": "fixed"}], []), ([], [bug])):
        logs.write(".forge/bugs/done.json", done)
        logs.write(".forge/bugs/todo.json", todo)
        assert column(logs.project, "SELECT status FROM bugs") == ["fixed" if done else "open"]


def test_an_incident_follows_each_correction(logs):
    for days, resolved in ((5, iso(ago(1))), (5, None), (3, None), (7, iso(ago(2)))):
        incidents(logs, {"capturedAt": iso(ago(days)), "resolvedAt": resolved})
        select = "SELECT day(occurred_at), status FROM incidents"
        assert tuples(logs.project, select) == [(ago(days).day, "resolved" if resolved else "open")]
        assert logs.project.rejects().rows == []
    before = whole_graph(logs.project)
    shutil.rmtree(logs.root / ".forge/assets")
    assert whole_graph(logs.project) == before


def test_a_reject_clears_with_its_cause(logs):
    logs.bug("b", ago(3))
    logs.write(".forge/bugs/z.json", {"id": "b", "createdAt": iso(ago(2))})
    incidents(logs, {"capturedAt": iso(ago(2))}, {"capturedAt": iso(ago(1))})
    undated = logs.write(".forge/runs/undated/slice-1.json", passed())
    assert len(logs.project.rejects().rows) == 3
    logs.write(".forge/bugs/z.json", {"id": "c", "createdAt": iso(ago(2))})
    incidents(logs)
    undated.unlink()
    assert logs.project.rejects().rows == []
    assert column(logs.project, "SELECT day(occurred_at) FROM bugs ORDER BY id") == [
        ago(3).day,
        ago(2).day,
    ]


def test_cost_samples_with_one_time_add_up_and_a_correction_or_copy_does_not(logs):
    def total(name, *costs):
        sample = {"timestamp": iso(ago(1)), "runId": "r", "plan": "p", "sliceId": "1"}
        logs.write(f".forge/cost/{name}.json", [sample | {"cost_usd": cost} for cost in costs])
        return column(logs.project, "SELECT cost_usd FROM runs")

    assert total("a", 1, 1, 2) == [4]
    assert total("a", 1, 8) == [9]
    assert total("b", 16) == [25]
    assert total("copy", 16) == [25]
    shutil.rmtree(logs.root / ".forge/cost")
    assert column(logs.project, "SELECT cost_usd FROM runs") == [25]


@pytest.mark.parametrize(
    ("text", "numbers", "notices"),
    [
        (
            "## Slice 1) A\n## ⏳ Slice 2.1. B\n## **Slice 3** (later) – C\n## Slice 4",
            "1 2.1 3 4",
            0,
        ),
        ("## Slice 1: A\nText\n<!-- old\n\n## Slice 2: B\n-->\n## Slice 3: C", "1 3", 0),
        ("```\n<!--\n```\n## Slice 1: A\n<!-- a -->\n<!-- open\n## Slice 2: B", "1 2", 0),
        ("## S1 — A\n## S2 — B", "1 2", 0),
        ("## Slice 1: A\n## S3: buckets", "1", 0),
        ("## Slice 1: A\n### Slice 1 notes\n## Slice 2 Billing\n##### Slice 3: C", "1", 2),
    ],
    ids=["near misses", "a comment", "no comment", "short", "not short", "unread"],
)
def test_a_slice_heading_is_read_or_named_and_never_invented(logs, text, numbers, notices):
    logs.write("docs/plans/A.md", f"# A\n{text}\n")
    assert column(logs.project, "SELECT number FROM slices ORDER BY number") == numbers.split()
    assert column(logs.project, "SELECT count(*) FROM notices") == [notices]
