"""The SDK's own client, against the server over stdio."""

import asyncio
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from forge_assets import Project, live
from forge_assets.demo.planted import HOT_FILE
from forge_assets.mcp import build_server
from tests.logs import ago, passed

READS = {
    "forge_briefing": {"task": "Let a hold last 30 minutes", "files": [HOT_FILE, "new.ts"]},
    "forge_graph_query": {"query": "slice-history", "slice": 4, "windowDays": 90},
    "forge_patterns_list": {"windowDays": 30, "limit": 2},
    "forge_digest": {},
    "forge_rules": {},
    "forge_recall": {"text": "Cannot connect to the Docker daemon"},
    "forge_spend": {"by": "model"},
    "forge_hot_spots": {},
    "forge_blame": {"path": HOT_FILE},
    "forge_review": {"range": "HEAD~3..HEAD"},
    "forge_why": {"path": HOT_FILE, "line": 3},
    "forge_commit_plan": {"files": [HOT_FILE]},
    "forge_sessions": {},
    "forge_sql": {"sql": "FROM nodes", "limit": 1000},
    "kg_query_natural": {"nl_query": "dock holds"},
    "kg_query_global": {"nlQuery": "dock holds"},
    "kg_find_similar_decisions": {"topic": "dock holds"},
    "kg_find_contradictions": {"text": "A hold lasts 30 minutes"},
    "kg_get_supersedence_chain": {"decisionId": "ADR-2"},
    "kg_get_related_context": {"artifactId": "Redis"},
    "kg_explain_constraint": {"constraintId": "A hold must last at most 10 minutes."},
    "kg_get_decision_history": {"topic": "dock holds"},
    "kg_list_alternatives": {"decisionId": "ADR-4"},
    "kg_get_learning_from_bugs": {"area": "dock"},
    "kg_schema_info": {},
    "kg_health": {},
    "kg_dead_letter_list": {},
}


def connect(root, *flags):
    arguments = ["-m", "forge_assets", "mcp", "--project", str(root), *flags]
    return Client(
        StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    )


@pytest.mark.slow
def test_every_tool(own_demo):
    async def scenario():
        async with connect(own_demo) as client:
            called = set()

            async def call(name, **arguments):
                called.add(name)
                result = await client.call_tool(name, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            async def record(title, kind="Decision", edge=None, end=None):
                session = {"sessionId": (await call("kg_begin_consolidation"))["sessionId"]}
                await call(
                    "kg_add_node_candidate", **session, nodeType=kind, title=title, candidateId="n"
                )
                if edge:
                    await call(
                        "kg_add_edge_candidate", **session, edgeType=edge, fromId="n", toId=end
                    )
                await call("kg_get_similar_nodes", **session, candidateId="n")
                assert (await call("kg_propose_reconciliation", **session))["file"] is None
                return (await call("kg_commit_consolidation", **session))["ids"]["n"]

            old = await record("Invoices are sent weekly")
            new = await record("Invoices are sent monthly", edge="supersedes", end=old)
            rows = {
                row["id"]: row
                for row in (await call("kg_query_natural", nlQuery="invoices"))["rows"]
            }
            assert (rows[new]["inForce"], rows[old]["inForce"], rows[old]["replacedBy"]) == (
                True,
                False,
                [new],
            )
            path = {
                "start": {"type": "File", "path": HOT_FILE},
                "follow": ["affects<-Bug"],
                "return": ["Bug.id"],
            }
            bug = (await call("forge_graph_query", **path))["rows"][0]["Bug.id"]
            await record("Lock before offering", "Learning", "validates", bug)
            await call(
                "kg_abort_consolidation",
                sessionId=(await call("kg_begin_consolidation"))["sessionId"],
            )
            await call("kg_dead_letter_reprocess")

            answers = {name: await call(name, **arguments) for name, arguments in READS.items()}
            assert [name for name, answer in answers.items() if answer.get("rows") == []] == [
                "kg_dead_letter_list"
            ]
            assert all(
                answers["forge_briefing"][key]
                for key in ("decisions", "openBugs", "recurringFailures")
            )
            assert answers["kg_find_contradictions"]["rows"][0]["verdict"] == "conflict"
            assert (answers["forge_sql"]["truncated"], len(str(answers["forge_sql"])) < 45_000) == (
                True,
                True,
            )
            small = await call(
                "forge_briefing",
                **READS["forge_briefing"] | {"files": [HOT_FILE]},
                maxCharacters=700,
            )
            assert (small["truncated"], len(str(small)) <= 700) == (True, True)

            rebuild = asyncio.create_task(
                asyncio.to_thread(Project(own_demo).knowledge.backfill, apply=True)
            )
            while not rebuild.done():
                during = await asyncio.gather(*(call("forge_hot_spots") for _ in range(8)))
                assert all(
                    answer["rows"] == answers["forge_hot_spots"]["rows"] for answer in during
                )
            await rebuild
            assert (await call("kg_tick_run_now"))["nodes"]["Learning"] == 1

            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == called
            assert all(tool.output_schema for tool in tools)
            assert {tool.name for tool in tools if tool.annotations.read_only_hint} >= READS.keys()

    asyncio.run(scenario())


def test_errors_say_how_to_fix_the_call_and_read_only_hides_writing(logs):
    wrong = [
        ("forge_patterns_list", {"windowDay": 7}, "Did you mean 'windowDays'"),
        ("forge_graph_query", {"query": "hot-file"}, "Did you mean 'hot-files'"),
        ("forge_graph_query", {}, "Give `query`"),
        ("forge_patterns_list", {"windowDays": -1}, "windowDays: Input should be greater"),
        ("forge_sql", {"sql": "DROP TABLE edges"}, "read-only"),
        ("kg_begin_consolidation", {}, "Unknown tool"),
    ]

    async def scenario():
        async with connect(logs.root, "--read-only") as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == READS.keys()
            for name, arguments, message in wrong:
                result = await client.call_tool(name, arguments)
                assert (result.is_error, message in result.content[0].text) == (True, True), result

    asyncio.run(scenario())


def test_it_follows_the_sources_by_itself(logs, monkeypatch):
    monkeypatch.setattr(live, "REFRESH_SECONDS", 0.05)
    project = live.LiveProject(logs.root)

    async def scenario():
        async with Client(build_server(project)) as client, asyncio.timeout(60):
            assert (await client.call_tool("forge_sql", {"sql": "FROM bugs"})).structured_content[
                "rows"
            ] == []
            logs.bug("b1", ago(1))
            while not (
                await client.call_tool("forge_sql", {"sql": "FROM bugs"})
            ).structured_content["rows"]:
                await asyncio.sleep(0.05)

    asyncio.run(scenario())
    project.close()


@pytest.mark.slow
def test_nothing_is_made_before_a_call_and_reading_writes_only_our_own_folders(logs):
    logs.bug("b1", ago(1))

    def made():
        return {path.name for path in (logs.root / ".forge").iterdir()} - {"bugs"}

    async def scenario():
        async with connect(logs.root) as client:
            await client.list_tools()
            before = made()
            for arguments in ({}, {"date": "2026-09-01"}):
                assert not (await client.call_tool("forge_digest", arguments)).is_error
            return before

    assert (asyncio.run(scenario()), made()) == (set(), {"assets", "assets-data"})
    logs.project.stats()
    logs.bug("b2", ago(1))
    asyncio.run(scenario())
    exported = logs.root / ".forge/graph/snapshot.json"
    assert "Bug:b2" not in exported.read_text("utf-8")
    logs.project.stats()
    assert "Bug:b2" in exported.read_text("utf-8")


def test_advice_names_arguments_and_tools_and_users_text_stays(logs):
    logs.run("A", ago(400), passed())
    logs.bug("b1", ago(1), title="It broke. Try --since.")
    logs.write(".forge/incidents.jsonl", "{oops\n")

    async def scenario():
        async with connect(logs.root) as client:
            found = (await client.call_tool("forge_patterns_list", {})).structured_content
            assert found["note"].endswith("Try a longer `windowDays`.")
            assert found["warnings"] == ["1 record was rejected. See kg_dead_letter_list."]
            for name, arguments, is_kept in (
                ("forge_graph_query", {"query": "slice-history"}, False),
                ("forge_sql", {"sql": "SELECT title AS note FROM bugs"}, True),
                ("forge_sql", {"sql": "SELECT error('Oh. Try --since.')"}, True),
            ):
                text = (await client.call_tool(name, arguments)).content[0].text
                assert ("--s" in text) == is_kept, text

    asyncio.run(scenario())
