"""Logs that are rewritten, nested, relayed or unknown still count each thing once."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from forge_assets import Project
from forge_assets.agents.steps.prices import rates_of
from tests.logs import ago, column, tuples
from tests.transcripts import Claude, Codex, opted_in

IDS = [f"019d000{n}-0000-7000-8000-000000000000" for n in range(4)]
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "transcripts-1"


def totals(project):
    status = project.transcripts.status()
    return status.prompts, status.tokens["output"]


@pytest.mark.parametrize(
    "record",
    [{"role": "user", "text": "hi"}, {"type": "user", "message": {"parts": []}}, "not a record"],
)
def test_a_log_in_no_known_format_is_a_reject(logs, record):
    folder = Claude(logs, "empty").path.parent
    (folder / "other.jsonl").write_text(json.dumps(record) + "\n")
    Claude(logs, "silent").append({"type": "summary"})
    [reject] = opted_in(logs, all_sessions=True).rejects().rows
    assert (Path(reject["file"]).name, "no known" in reject["cause"]) == ("other.jsonl", True)
    assert logs.project.transcripts.status().sessions == 0


def test_drift_ends_when_a_later_reader_knows_the_line(logs, monkeypatch):
    log = Claude(logs, "known").prompt("hi").append({"type": "mode"})
    Claude(logs, "odd").prompt("hi").append({"type": "novelty"})
    with monkeypatch.context() as earlier:
        earlier.setattr("forge_assets.agents.formats.claude._BOOKKEEPING", frozenset())
        assert len(opted_in(logs).health().schema_drift) == 2
    log.prompt("again")
    logs.project.refresh()
    assert logs.project.health().schema_drift == ["1 line of the unknown claude-code type novelty"]


def test_current_bookkeeping_lines_are_not_drift(logs):
    Claude(logs).prompt("hi").append({"type": "relocated"}).append({"type": "worktree-state"})
    repeated = {"type": "api-request-blob", "message": {"role": "user", "content": "hi"}}
    Claude(logs, "newer").prompt("hi").append({"type": "cost-state"}).append(repeated)
    log = Codex(logs).event("tool_search_call").item("Reasoning").item("ContextCompaction")
    log.event("dynamic_tool_call_request").event("compaction")
    log.append({"type": "retained_context", "payload": {"type": "anything"}})
    assert opted_in(logs).health().schema_drift == []
    assert column(logs.project, "SELECT sum(compactions) FROM sessions") == [1]


def test_a_subagents_call_in_progress_lines_counts_once_under_its_spawners_prompt(logs):
    log = Claude(logs).prompt("explore")
    log.line("assistant", message={"content": [{"type": "tool_use", "id": "top", "name": "Task"}]})
    log.prompt("meanwhile")
    use = {"type": "tool_use", "id": "inner", "name": "Bash", "input": {"command": "pytest"}}
    done = {"type": "tool_result", "tool_use_id": "inner", "content": "no", "is_error": True}
    own_file = Claude(logs, "agent-a", start=log.at)
    for kind, block in (("assistant", use), ("assistant", use), ("user", done)):
        message = {"content": [block]}
        data = {"agentId": "a", "message": {"type": kind, "message": message}}
        log.line("progress", data=data, parentToolUseID="top")
        own_file.line(kind, message=message, sessionId=log.session, isSidechain=True, agentId="a")
    select = "SELECT c.name, is_error, text FROM tool_calls c JOIN prompts p ON p.id = prompt_id"
    assert sorted(tuples(opted_in(logs), select)) == [
        ("inner", True, "explore"),
        ("top", False, "explore"),
    ]


def test_two_sessions_may_give_their_subagents_one_id(logs):
    for name in ("one", "two"):
        Claude(logs, name).prompt(name).call("Task", outcome={"agentId": "same"})
        inside = {"sessionId": name, "isSidechain": True, "agentId": "same"}
        use = {"type": "tool_use", "id": f"by-{name}", "name": "Grep"}
        Claude(logs, f"{name}/subagents/agent-same").line(
            "assistant", message={"content": [use]}, **inside
        )
    select = "SELECT c.name, text FROM tool_calls c JOIN prompts p ON p.id = prompt_id"
    assert sorted(tuples(opted_in(logs), f"{select} WHERE tool = 'Grep'")) == [
        ("by-one", "one"),
        ("by-two", "two"),
    ]


def test_a_gateways_one_message_id_is_many_responses(logs):
    for name in ("one", "two"):
        log = Claude(logs, name).prompt("go")
        for context, output in ((10, 1), (10, 2), (20, 10)):
            log.reply("proxy", input_tokens=context, output_tokens=output)
        log.prompt("again").reply("proxy", input_tokens=20, output_tokens=100)
    assert totals(opted_in(logs)) == (4, 224)


def test_an_advisor_is_counted_under_its_own_model(logs):
    parts = [{"type": "message", "output_tokens": 5}]
    parts += [{"type": "advisor_message", "model": "claude-opus-4-8", "output_tokens": 70}]
    log = Claude(logs)
    for _ in range(2):
        log.reply("m", "claude-haiku-4-5", output_tokens=5, iterations=parts)
    assert tuples(opted_in(logs), "SELECT model, output_tokens FROM responses ORDER BY 1") == [
        ("claude-haiku-4-5", 5),
        ("claude-opus-4-8", 70),
    ]


def test_faster_tiers_and_resellers_are_priced(logs):
    log = Claude(logs).reply(output_tokens=4000).reply(output_tokens=4000, speed="fast")
    for model in ("global.anthropic.claude-opus-4-6-v1", "anthropic/claude-opus-4.6"):
        log.reply(model=model, output_tokens=4000)
    log.reply(model="claude-haiku-4-5", output_tokens=4000, speed="fast")
    costs = column(opted_in(logs), "SELECT cost_usd FROM responses ORDER BY occurred_at")
    assert costs == pytest.approx([0.1, 0.6, 0.1, 0.1, None])
    assert "claude-haiku-4-5 at the fast tier" in logs.project.transcripts.status().note


@pytest.mark.parametrize(
    ("model", "tier", "usd"),
    [
        ("claude-opus-4.8-fast", "standard", 10),
        ("claude-opus-4.8-fast", "fast", 10),
        ("claude-opus-4-7-fast", "standard", 30),
        ("anthropic/claude-opus-4.6-fast", "standard", 30),
        ("gpt-5.2-fast", "standard", 3.5),
        ("gpt-5.2", "flex", 0.875),
        ("claude-opus-4-5-thinking", "standard", 5),
        ("claude-opus-4-8[1m]", "standard", 5),
        ("gpt-5.1-codex-max", "standard", 1.25),
        ("claude-opus-4-5-fast", "standard", None),
        ("claude-opus-4-5-lite-preview", "standard", None),
        ("gpt-5.2", "leisurely", None),
    ],
)
def test_a_variant_or_tier_has_its_own_price_or_none(model, tier, usd):
    rates = rates_of(model, tier, datetime(2026, 12, 1, tzinfo=UTC))
    assert (rates[0].input if rates else None) == usd


def test_codex_pays_for_priority_only_while_it_is_on(logs):
    log = Codex(logs).append({"type": "turn_context", "payload": {"model": "gpt-5.5"}})
    for number, (month, tier) in enumerate([(9, "priority"), (11, "priority"), (11, "default")], 1):
        log.at = datetime(2026, month, number, tzinfo=UTC)
        log.event("thread_settings_applied", thread_settings={"service_tier": tier})
        log.tokens(1000 * number, 1000)
    costs = column(opted_in(logs), "SELECT cost_usd FROM responses ORDER BY occurred_at")
    assert costs == pytest.approx([None, 2.5 * costs[2], costs[2]])  # the library starts in October


def test_a_rollout_that_is_rewritten_or_continued_elsewhere_doubles_nothing(logs):
    log = Codex(logs, IDS[0]).event("reasoning").prompt("first").tokens(1, 1)
    before = column(opted_in(logs), "SELECT id FROM prompts")
    lines = log.path.read_text().splitlines(keepends=True)
    log.path.write_text("".join(lines[:1] + lines[2:]))
    assert column(logs.project, "SELECT id FROM prompts") == before
    after_revert = Codex(logs, f"{IDS[0]}_{IDS[1]}", ago(hours=2), id=IDS[0])
    after_revert.prompt("second").tokens(11, 10)
    assert totals(logs.project) == (2, 11)


@pytest.mark.parametrize("replays", [True, False])
def test_a_spawned_subagent_is_billed_only_for_its_own_turns(logs, replays):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": IDS[0]}}}
    parent, child = Codex(logs, IDS[0]), Codex(logs, IDS[2], ago(hours=3), source=source)
    for log in (parent, child)[: 1 + replays]:
        log.event("task_started", turn_id=IDS[1]).prompt("go").tokens(1, 1)
    child.event("task_started", turn_id=IDS[3]).prompt("task").tokens(11, 10)
    assert totals(opted_in(logs)) == (1, 11)
    assert len({*column(logs.project, "SELECT prompt_id FROM responses")}) == 1


def test_a_usage_record_and_its_count_are_one_response(logs):
    def record(name, output):
        payload = {"response_id": name, "usage": {"output_tokens": output}}
        return log.append({"type": "token_usage_record", "payload": payload})

    log = Codex(logs)
    record("a", 1)
    assert totals(opted_in(logs)) == (0, 1)
    log.tokens(1, 1)
    record("b", 1).tokens(2, 1)
    record("compaction", 100).tokens(2, 7).tokens(12, 10)
    assert totals(logs.project) == (0, 112)


def test_the_editors_state_is_not_part_of_a_prompt(logs):
    Codex(logs).prompt("# Files mentioned by the user:\n\n## a.py\n\n## My request for Codex:\nFix")
    assert column(opted_in(logs), "SELECT text FROM prompts") == ["Fix"]


@pytest.mark.parametrize("logs_remain", [True, False])
def test_an_archive_in_format_1_keeps_its_counts_and_its_prompt_ids(logs, logs_remain):
    """The first release read these logs, from another folder. Then a line left the rollout."""
    shutil.copytree(FORMAT_1 / "archive", logs.root / ".forge/assets-data/archive")
    project = Project(logs.root)
    if logs_remain:
        project.transcripts.add(FORMAT_1 / "logs", checkouts=["/srv/app"])
    assert totals(project) == (3, 1111 if logs_remain else 1011)  # the gateway's were merged
    released = {"type": "Prompt", "id": f"Prompt:{IDS[0]}:4"}
    found = project.traverse({"start": released, "return": ["Prompt.text"]})
    assert [*found.rows[0].values()] == ["second"]
    assert column(project, "SELECT count(prompt_id) FROM tool_calls") == [1]
