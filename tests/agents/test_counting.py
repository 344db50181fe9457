"""Each way in which other readers of these logs have gone wrong."""

import json
import sys

import pyarrow as pa
import pytest
from genai_prices import Usage, calc_price
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.logs import Logs, ago, column, tuples, whole_graph
from tests.transcripts import Claude, Codex, opted_in


def prompts(logs):
    return column(opted_in(logs), "SELECT text FROM prompts ORDER BY occurred_at")


def test_a_response_counts_once_at_its_largest_with_no_request_id(logs):
    log = Claude(logs).prompt("hi")
    for count in (9, 9, 159):
        log.reply("m1", output_tokens=count)
    log.reply("local", model="<synthetic>", output_tokens=5)
    assert opted_in(logs).transcripts.status().tokens["output"] == 159


@pytest.mark.parametrize("parent_is_gone", [False, True])
def test_a_forks_copied_history_is_not_billed_again(logs, parent_is_gone):
    ids = [f"019d000{n}-0000-7000-8000-000000000000" for n in range(4)]
    parent, fork = Codex(logs, ids[0]), Codex(logs, ids[2], forked_from_id=ids[0])
    for log in (parent, fork):
        log.event("task_started", turn_id=ids[1]).event("user_message", message="go").tokens(
            1, 1
        ).tokens(11, 10)
    opted_in(logs)
    if parent_is_gone:
        parent.path.unlink()
    fork.event("task_started", turn_id=ids[3]).tokens(11, 10).tokens(111, 100)
    status = logs.project.transcripts.status()
    assert (status.tokens["output"], status.prompts) == (111, 1)


def test_a_queued_prompt_counts_and_task_notices_do_not(logs):
    log = Claude(logs).prompt("<ide_selection>x</ide_selection> typed")
    for text in ("queued", "<task-notification>a", "<task-notification>b"):
        log.line(
            "attachment",
            attachment={"type": "queued_command", "prompt": text, "commandMode": "prompt"},
        )
    log.prompt(
        "<command-message>x</command-message><command-name>/fix</command-name><command-args>it</command-args>"
    )
    log.prompt("<bash-input>ls").prompt("body", isMeta=True).prompt("task", isSidechain=True)
    assert prompts(logs) == ["typed", "queued", "/fix it"]


def test_a_50_mb_line_is_read(logs):
    Claude(logs).prompt("read it").call("Read", "x" * 50_000_000, file_path="/big").prompt("thanks")
    assert (prompts(logs), logs.warnings) == (["read it", "thanks"], [])


def test_an_unknown_line_type_is_counted_as_drift(logs):
    Claude(logs).prompt("hi").append({"type": "mood-ring"})
    assert prompts(logs) == ["hi"]
    assert (
        "schema drift: 1 line of the unknown claude-code type mood-ring"
        in logs.project.health().warnings
    )


@pytest.mark.parametrize(
    ("cwd", "glob"), [("/a/my-app", "/a/*-app"), ("C:\\Work\\my-app", "c:\\work\\my-app")]
)
def test_paths_come_from_cwd_not_the_slug(logs, cwd, glob):
    Claude(logs, cwd=cwd).prompt("go").edit("src/a.py")
    assert opted_in(logs).transcripts.add(logs.root.parent / "agents").folders_seen == {cwd: 1}
    assert column(opted_in(logs, checkouts=[glob]), "SELECT id FROM files") == ["File:src/a.py"]


def test_text_is_read_as_utf8_whatever_the_locale(logs):
    log = Claude(logs).prompt("ship it 🚀")
    log.path.write_text(json.dumps(json.loads(log.path.read_text()), ensure_ascii=False), "utf-8")
    narrow = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PATH": sys.prefix}
    logs.cli("transcripts", "add", log.folder, env=narrow)
    assert "🚀" in logs.cli("transcripts", "search", "ship", env=narrow).stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_transcript_saved_on_windows(logs, encoding):
    log = Claude(logs).prompt("one").prompt("two")
    log.path.write_bytes(log.path.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    assert (prompts(logs), logs.warnings) == (["one", "two"], [])


def test_half_a_surrogate_pair_is_replaced(logs):
    Claude(logs).prompt("x\ud83d y")
    assert prompts(logs) == ["x? y"]


def test_a_paginated_and_compressed_rollout_counts_once(logs):
    log = Codex(logs).event(
        "item_completed", item={"type": "UserMessage", "content": [{"text": "go"}]}
    )
    log.event(
        "item_completed",
        item={"type": "FileChange", "id": "c1", "changes": {"a.py": {"type": "add"}}},
    )
    with pa.CompressedOutputStream(f"{log.path}.zst", "zstd") as packed:
        packed.write(log.path.read_bytes())
    assert prompts(logs) == ["go"]
    log.path.unlink()
    (logs.root / ".forge/assets-data").rename(logs.root.parent / "old")
    assert prompts(logs) == ["go"]
    assert tuples(logs.project, "SELECT op, file_id FROM file_ops") == [("write", "File:a.py")]


def test_one_hour_cache_writes_cost_more_and_an_unknown_model_is_unpriced(logs):
    usage = {
        "input_tokens": 100,
        "cache_read_input_tokens": 600,
        "cache_creation_input_tokens": 300,
        "output_tokens": 100,
    }
    Claude(logs).reply(**usage).reply(
        **usage, cache_creation={"ephemeral_1h_input_tokens": 300}
    ).reply(model="homegrown", **usage)
    project = opted_in(logs)
    assert column(project, "SELECT round(cost_usd, 6) FROM responses") == [0.005175, 0.0063, None]
    assert project.transcripts.status().unpriced_models == ["homegrown"]


MODELS = st.sampled_from(["claude-sonnet-4-5", "claude-haiku-4-5", "gpt-5.4", "gpt-5.3-codex"])


@settings(max_examples=3)
@given(st.lists(st.tuples(MODELS, *[st.integers(0, 150_000)] * 4), min_size=30, max_size=30))
def test_prices_equal_the_librarys_own(tmp_path_factory, responses):
    logs = Logs(tmp_path_factory.mktemp("prices") / "project")
    log, expected = Claude(logs), []
    for model, fresh, read, written, output in responses:
        log.reply(
            model=model,
            input_tokens=fresh,
            cache_read_input_tokens=read,
            cache_creation_input_tokens=written,
            output_tokens=output,
        )
        usage = Usage(
            input_tokens=fresh + read + written,
            cache_read_tokens=read,
            cache_write_tokens=written,
            output_tokens=output,
        )
        expected.append(float(calc_price(usage, model, genai_request_timestamp=ago(1)).total_price))
    assert column(opted_in(logs), "SELECT cost_usd FROM responses") == pytest.approx(expected)


def test_rows_outlive_their_transcript_and_a_second_ingest_changes_nothing(logs):
    log = Claude(logs).prompt("go").edit("a.py").reply(output_tokens=1)
    before = whole_graph(opted_in(logs))
    manifest = (logs.root / ".forge/assets-data/archive/manifest.json").read_text()
    log.raw("")
    log.path.touch()
    assert whole_graph(logs.project) == before
    assert (logs.root / ".forge/assets-data/archive/manifest.json").read_text() == manifest
    log.path.unlink()
    assert whole_graph(logs.project) == before


def test_shared_bad_and_half_written_lines(logs):
    log = Claude(logs).prompt("one").prompt("two")
    log.path.write_text(log.path.read_text().replace("\n", "", 1))
    log.raw("{oops\n").prompt("three").prompt("four")
    whole = log.path.read_text()
    log.path.write_text(whole[:-20])
    assert prompts(logs) == ["one", "two", "three"]
    assert column(logs.project, "SELECT line FROM rejects") == [2]
    log.path.write_text(whole)
    assert prompts(logs)[-1] == "four"


def test_a_result_that_only_a_resumed_copy_holds_joins_the_first_sessions_call(logs):
    first = Claude(logs, "first").prompt("Test it").fail("make", "no rule")
    lines = first.path.read_text().splitlines(keepends=True)
    first.path.write_text("".join(lines[:-1]))
    Claude(logs, "later").raw("".join(lines).replace('"first"', '"later"')).prompt("Go on")
    select = "SELECT session_id, prompt_id, is_error, duration_ms FROM tool_calls"
    assert tuples(opted_in(logs), select) == [("Session:first", "Prompt:first-0", True, 10_000)]


def test_subagents_are_driven_by_the_prompt_behind_their_spawner(logs):
    log = Claude(logs).prompt("Look around")

    def call(name, by=None, spawns=None):
        log.last = None if by else log.last
        use = {"type": "tool_use", "id": name, "name": "Task"}
        target = Claude(logs, f"agent-{by}", start=log.at) if by else log
        inside = {"isSidechain": bool(by), "agentId": by, "sessionId": log.session}
        target.line("assistant", message={"content": [use]}, **inside)
        result = [{"type": "tool_result", "tool_use_id": name}]
        target.prompt(result, toolUseResult={"agentId": spawns}, **inside)

    call("top", spawns="a")
    log.prompt("Meanwhile")
    call("child", by="a", spawns="b")
    call("grandchild", by="b")
    call("still-running", by="c")
    call("own-spawner", by="d", spawns="d")
    select = "SELECT dst[10:], title, rule FROM edges JOIN prompts ON id = src ORDER BY 1"
    assert tuples(opted_in(logs), select) == [
        ("child", "Look around", "parent-chain"),
        ("grandchild", "Look around", "parent-chain"),
        ("own-spawner", "Meanwhile", "parent-session"),
        ("still-running", "Meanwhile", "parent-session"),
        ("top", "Look around", "parent-chain"),
    ]


def test_control_characters_in_a_working_folder_stay_out_of_its_files_names(logs):
    Claude(logs, cwd="/a\x1b[2Jb").prompt("Read it").call("Read", file_path="c.py")
    assert column(opted_in(logs, all_sessions=True), "SELECT path FROM files") == ["/ab/c.py"]
