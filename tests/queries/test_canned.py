"""Canned queries, traversal and export, against the ground truth of `forge-written`."""

import json
from xml.etree import ElementTree

import pandas as pd
import pytest

from forge_assets import UsageError
from forge_assets.catalog import TABLES
from forge_assets.knowledge.names import resolve
from forge_assets.model.edges import EDGE_ENDS
from forge_assets.model.table import tables_by_node_type
from forge_assets.queries.canned import QUERIES
from tests.logs import ago, invoke, passed, tuples
from tests.samples import AS_OF


def rows(shop, name, *keys, **options):
    found = shop.query(name, **{"as_of": AS_OF} | options).rows
    return [tuple(row[key] for key in keys) for row in found]


def test_hot_files(shop):
    found = rows(shop, "hot-files", "file", "failedSlices")
    assert found[:2] == [("src/orders/repository.js", 4), ("src/billing/tax.js", 2)]
    assert {count for _, count in found[2:]} == {1}


def test_bug_clusters(shop):
    assert rows(shop, "bug-clusters", "subject", "bugs")[0] == (
        "src/orders/repository.js",
        ["bug-2026-05-20-001", "bug-2026-06-05-001", "bug-2026-06-20-001"],
    )


def test_model_leaderboard(shop):
    assert rows(shop, "model-leaderboard", "model", "passed", "samples", domain="Integration") == [
        ("claude-opus-4.7", 9, 9),
        ("claude-sonnet-4.6", 15, 19),
        ("claude-haiku-4.5", 1, 7),
    ]
    assert ("claude-opus-4.7", 12, 13) in rows(
        shop, "model-leaderboard", "model", "passed", "samples"
    )


def test_slice_history(shop):
    found = rows(shop, "slice-history", "phase", "executions", "firstTry", slice=4)
    assert (len(found), sum(count for _, count, _ in found)) == (11, 18)
    assert {phase for phase, _, first_try in found if first_try} == {
        f"Phase-{n}" for n in (7, 10, 18, 29)
    }


def test_phase_roi(shop):
    keys = "runs costUsd durationMs commits files linesAdded bugsRaised bugsClosed".split()
    assert rows(shop, "phase-roi", *keys, phase="Phase-19") == [
        (3, 0.59, 1_717_558, 4, 7, 69, 1, 0)
    ]
    assert rows(shop, "phase-roi", "bugsClosed", "timeToFixMs", phase="17") == [(1, 334_746_227)]
    assert rows(shop, "phase-roi", "phase", phase="Phase-3") == [("Phase-3",)]
    assert rows(shop, "phase-roi", "bugsClosed", phase="17", as_of="2026-05-29T11:00Z") == [(0,)]


def test_cost_trend_and_churn(shop):
    assert rows(shop, "cost-trend", "slices", "baselineMedianUsd", "ratio") == [(16, 0.1, 1.46)]
    assert rows(shop, "churn-vs-cost", "file")[0] == ("src/orders/repository.js",)
    [(spent,)] = tuples(
        shop,
        "SELECT sum(cost_usd) FROM cost_samples WHERE slice_id IN "
        "(SELECT src FROM edges JOIN changes ON commit_id = dst)",
    )
    shared = sum(cost for (cost,) in rows(shop, "churn-vs-cost", "costUsd"))
    assert shared == pytest.approx(spent, abs=0.01)


def test_blast_radius(shop):
    found = rows(shop, "blast-radius", "name", "relation", bug="bug-2026-05-25-001")
    assert found[:5] == [
        ("src/billing/tax.js", "affected by the bug"),
        ("Phase-4:2", "raised the bug"),
        ("45075a8", "fixed the bug"),
        ("Phase-17:1", "fixed the bug"),
        ("inc-1779962407563", "names the bug"),
    ]


def test_every_slice_commit_is_linked_even_where_its_run_was_pruned(shop):
    unlinked = (
        "title LIKE '%(slice-%' AND id NOT IN (SELECT dst FROM edges WHERE type = 'produced')"
    )
    assert tuples(shop, f"SELECT title FROM commits WHERE {unlinked}") == []


@pytest.mark.parametrize(
    "query", [q for q in QUERIES if "bug" not in q.needs], ids=lambda q: q.name
)
def test_a_query_says_why_it_has_no_rows(empty, query):
    result = empty.query(query.name, **dict.fromkeys(query.needs, "4"))
    assert (result.rows, result.note.startswith("No ")) == ([], True)
    assert list(result.to_frame().columns) == result.columns != []


def test_help_lists_the_queries():
    listed = invoke("graph", "query", "--help").stdout
    assert all(query.name in listed for query in QUERIES)


def test_an_ambiguous_short_form_lists_its_candidates(logs):
    for plan in ("Phase-3-A", "Phase-3-B", "Phase-31-C", "Phase-3.1-D"):
        logs.run(plan, ago(1), passed("02"))
    with pytest.raises(UsageError, match=r"could be Phase:Phase-3-A, Phase:Phase-3-B\.$"):
        logs.project.query("phase-roi", phase="Phase-3")
    assert (
        logs.project._service.read(lambda graph: resolve(graph, "phase-31:2"))
        == "Slice:Phase-31-C:02"
    )


REQUEST = {
    "start": {"type": "File", "path": "src/orders/repository.ts"},
    "follow": ["touches<-Commit", "produced<-Slice", "raised->Bug"],
    "filter": {"Bug.status": "open"},
    "return": ["Bug.id", "Bug.title", "Slice.id", "Phase.id"],
    "limit": 25,
}


def test_plan_forges_documented_traversal(shop):
    assert shop.traverse(json.dumps(REQUEST)).rows == []
    found = shop.traverse(
        REQUEST | {"start": {"type": "File", "path": "src\\orders\\repository.js"}}
    )
    assert {
        "Bug.id": "Bug:bug-2026-06-05-001",
        "Bug.title": "order total includes discounts",
        "Slice.id": "Slice:Phase-19-ORDERS-PLAN:2",
        "Phase.id": "Phase:Phase-19-ORDERS-PLAN",
    } in found.rows


@pytest.fixture
def pinned(shop):
    """Reads do not each look for changes to the sources."""
    with shop._service.pinned():
        yield


@pytest.mark.usefixtures("pinned")
def test_every_type_and_edge_can_be_traversed(shop):
    counts = shop.stats()
    for kind in tables_by_node_type(TABLES):
        assert len(shop.traverse({"start": {"type": kind}}).rows) == counts.nodes.get(kind, 0)
    for edge, pairs in EDGE_ENDS.items():
        requests = [
            {
                "start": {"type": b},
                "follow": [f"{edge}<-{a}"],
                "return": [f"{edge}.src", f"{edge}.dst"],
            }
            for a, b in pairs
        ]
        assert sum(len(shop.traverse(r).rows) for r in requests) == counts.edges.get(edge, 0)


def test_filters_limits_and_repeated_types(shop):
    request = {
        "start": {"type": "Bug", "id": "bug-2026-05-20-001"},
        "follow": ["affects->File", "affects<-Bug"],
        "filter": {"Bug.occurredAt": {"gt": "1 June 2026"}, "Bug.status": ["open", "in-fix"]},
        "return": ["Bug#1.name", "Bug.name"],
        "limit": 1,
    }
    result = shop.traverse(request)
    assert result.rows == [{"Bug#1.name": "bug-2026-05-20-001", "Bug.name": "bug-2026-06-05-001"}]
    assert result.truncated
    assert shop.traverse({"start": {"type": "Bug", "title": "x' OR '1'='1"}}).rows == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start": {"type": "Flie"}}, "Did you mean 'File'"),
        ({"follow": ["touchd<-Commit"]}, "Did you mean 'touched'"),
        ({"follow": ["touched->Commit"]}, "Did you mean 'touched<-Commit'"),
        ({"filter": {"Bug.staus": "open"}}, "Did you mean 'status'"),
        ({"return": ['Bug.id" FROM bugs --']}, "is not like"),
        ({"filter": {"Slice.position": "first"}}, "holds a bigint"),
        ({"folow": []}, "Did you mean 'follow'"),
        ({"follow": ["touched<-Commit", "touched->File"] * 5}, "length <= 8"),
    ],
)
def test_a_bad_traversal_suggests_the_fix(shop, change, message):
    with pytest.raises(UsageError, match=message):
        shop.traverse(REQUEST | change)


def test_exports_hold_the_whole_graph(logs, tmp_path):
    logs.run("A", ago(1), passed(title='<b> & "é" \uffff'))
    stats = logs.project.stats()
    size = (sum(stats.nodes.values()), sum(stats.edges.values()))
    for form in ("graphml", "json", "parquet"):
        assert logs.json("graph", "export", "--to", form, tmp_path / form)["nodes"] == size[0]
    tree, document = (
        ElementTree.parse(tmp_path / "graphml"),
        json.loads((tmp_path / "json").read_bytes()),
    )
    assert (len(tree.findall(".//{*}node")), len(tree.findall(".//{*}edge"))) == size
    assert '<b> & "é" ' in [data.text for data in tree.findall(".//{*}data")]
    assert (len(document["nodes"]), len(document["edges"])) == size
    nodes, edges = (
        pd.read_parquet(tmp_path / "parquet" / f"{n}.parquet") for n in ("nodes", "edges")
    )
    assert (len(nodes), len(edges), str(edges.occurred_at.dt.tz)) == (*size, "UTC")


def test_every_result_is_a_frame(shop):
    assert len(shop.patterns(as_of=AS_OF).to_frame()) == 4
    assert "aging-bugs" in set(shop.digest(as_of=AS_OF).to_frame()["section"])
    assert shop.stats().to_frame().set_index("type")["count"]["Phase"] == 32
