"""GitHub Copilot CLI's logs: the samples' right answers, and made-up logs for the rest."""

import shutil
from pathlib import Path

import pytest

from forge_assets.agents.discovery import format_of, is_of
from forge_assets.agents.events import Called
from forge_assets.agents.formats.copilot import FORMAT
from forge_assets.engine.source import SourceFile
from tests import samples
from tests.agents.formats.answers import measures, read_set
from tests.logs import NOW, Logs, ago, column, tuples
from tests.transcripts import Claude, Codex, _Log, opted_in

GLOBS = [
    "/Users/dev2/*/cwd",
    "/Users/dev3/*/gatomia-vscode",
    "/home/dev4/*/conflict-free-results-sync",
]
CODE = "total = sum(price for price in basket)\n"
MODEL = "claude-sonnet-4.5"
TOKENS = "sum(input_tokens), sum(output_tokens), sum(cache_write_tokens), sum(cache_read_tokens)"
RUNNING = "<command with shellId: 7 is still running after 30 seconds. Use read_bash to wait.>"


class Copilot(_Log):
    def __init__(self, logs, session, name="{}/events.jsonl", **start):
        super().__init__(logs.root.parent / "agents/session-state" / name.format(session), None)
        self.session, self.cwd = session, logs.root.as_posix()
        place = {"context": {"cwd": self.cwd, "branch": "main"}, "selectedModel": MODEL}
        self.event("session.start", sessionId=session, **place | start)

    def event(self, kind, agent=None, **data):
        line = {"type": kind, "id": f"{self.session}-{self.lines}", "data": data}
        return self.append(line | ({"agentId": agent} if agent else {}))

    def prompt(self, text, **data):
        return self.event("user.message", content=text, **data)

    def say(self, text="", output=10, **data):
        return self.event("assistant.message", content=text, outputTokens=output, **data)

    def start(self, tool, given, key="call_0", **data):
        return self.event(
            "tool.execution_start", toolCallId=key, toolName=tool, arguments=given, **data
        )

    def end(self, content="", key="call_0", **result):
        result["content"] = content
        return self.event("tool.execution_complete", toolCallId=key, success=True, result=result)

    def fail(self, message, code="failure"):
        error = {"message": message, "code": code}
        return self.event(
            "tool.execution_complete", toolCallId="call_0", success=False, error=error
        )

    def run(self, command, content, tool="bash"):
        return self.start(tool, {"command": command}).end(content)

    def shutdown(self, given, output, read=0):
        usage = {"inputTokens": given, "outputTokens": output, "cacheReadTokens": read}
        return self.event("session.shutdown", modelMetrics={MODEL: {"usage": usage}})


def of(project, session, select, table, order="occurred_at"):
    where = f"session_id = 'Session:{session}'"
    return tuples(project, f"SELECT {select} FROM {table} WHERE {where} ORDER BY {order}")


def tokens(project, session):
    return of(project, session, TOKENS, "responses", "1")[0]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return read_set("copilot", tmp_path_factory.mktemp("copilot"), GLOBS)


def test_the_samples_give_the_right_answers(sample):
    assert measures(sample) == {
        "sessions": (6,),
        "prompts": (11,),
        "calls": (101, 0, 4, 50),
        "operations": (22, 3, 3, 0, 1),
        "tokens": (72_545, 56_642, 12_602, 127_488),
    }
    assert not tuples(sample, "FROM rejects") + tuples(sample, "FROM notices")


def test_the_samples_have_two_subagents(sample):
    logs = column(sample, "SELECT source FROM sessions")
    files = [SourceFile(log, log, "", None, None) for log in logs]
    events = [event for file in files for event in FORMAT.read(file, file.path.parent)]
    assert sum(isinstance(e, Called) and bool(e.spawned_agent_id) for e in events) == 2


def test_the_prompt_behind_an_edit_is_the_persons_though_skills_are_nearer(sample):
    [log] = column(sample, "SELECT source FROM sessions WHERE name = '378ab881'")
    lines = samples.json_lines(Path(log))
    call = "custom_call_Aj1g1DVo3dxxiFklenUpeVzX"
    select = "SELECT prompt_id, file_id FROM tool_calls JOIN edits ON call_id = id"
    [(prompt, file)] = tuples(sample, f"{select} WHERE ends_with(name, '{call}')")
    assert prompt == f"Prompt:{lines[7]['id']}"
    assert file.startswith("File:/Users/dev3/.copilot/")
    assert file.endswith("/plan.md")


def test_input_is_unknown_only_in_the_samples_that_never_shut_down(sample):
    unknown = "SELECT DISTINCT session_id[9:16] FROM responses WHERE input_tokens IS NULL"
    assert sorted(column(sample, unknown)) == ["378ab881", "c3f091b3"]
    assert not tuples(sample, "FROM responses WHERE cost_usd IS NULL")


def write_talk(logs):
    log = Copilot(logs, "talk").prompt("first").say("Shall I go on?")
    log.start("task", {"prompt": "look"}, "t").event("subagent.started", toolCallId="t", model="m")
    log.prompt("look", agent="t").prompt("skill", source="skill-pdf").prompt("")
    log.prompt("again", isAutopilotContinuation=True).say("Found it.", agent="t")
    log.prompt("faster", delivery="steering").start("view", {"path": "a.py"}, agent="t")
    log.start("view", {"path": "b.py"}, parentToolCallId="t").event(
        "abort", reason="user_initiated"
    )
    log.event("tool.user_requested", toolCallId="own", toolName="local_shell").end("hi", "own")
    log.event("session.context_changed", cwd=f"{log.cwd}/src", branch="topic")
    log.event("session.model_change", newModel="auto").say()
    log.event("session.auto_mode_resolved", chosenModel="gpt-5-mini").say()
    log.prompt("", attachments=[{"type": "file"}]).start("view", {"path": "c.py"})
    log.start("exit_plan_mode", {"summary": "Split the module."}).end("Plan approved! Go on.")
    log.event("session.compaction_complete", success=True).event("session.error")
    log.event("session.title_changed", title="A talk").raw(log.path.read_text())


def write_work(logs):
    log = Copilot(logs, "work").prompt("add up the basket")
    log.start("create", {"path": "new.py", "file_text": CODE}).end()
    diff = f"\n--- a/old.py\n+++ b/old.py\n@@ -1 +1 @@\n-{CODE.replace('sum', 'max')}+{CODE}"
    log.start("edit", {"path": "old.py", "old_str": "max", "new_str": "sum"})
    log.end(detailedContent=diff)
    log.start("apply_patch", f"*** Begin Patch\n*** Add File: patched.py\n+{CODE}").end()
    log.start("edit", {"path": "missed.py", "old_str": "a", "new_str": CODE}).fail("No match")
    log.start("edit", {"path": "last.py", "old_str": "", "new_str": CODE})
    files = dict.fromkeys(("new.py", "old.py", "patched.py", "last.py"), CODE)
    logs.commit("Add up the basket", ago(hours=23), files)


def write_commands(logs):
    log = Copilot(logs, "commands").prompt("test it")
    log.run("rg x", "bash: rg: command not found\n<shellId: 3 completed with exit code 127>")
    log.run("make", "ok\n<exited with exit code 0>", "powershell")
    log.run("pytest", f"FAILED tests/test_a.py::test_one\n{RUNNING}")
    log.start("read_bash", {"shellId": "7"}).end(RUNNING)
    log.start("read_bash", {"shellId": "7"}).end(
        "1 failed\n<shellId: 7 completed with exit code 1>"
    )
    log.run("npm test", RUNNING)
    log = Copilot(logs, "refusals").prompt("clean up").start("bash", {"command": "rm -r build"})
    answer = {"kind": "denied-interactively-by-user", "feedback": "use make clean"}
    log.event("permission.completed", toolCallId="call_0", result=answer).fail("Rejected")
    log.start("bash", {"command": "git clean -f"}).fail("Rejected", "rejected")
    log.start("bash", {"command": "git push"})
    log.event("permission.completed", toolCallId="call_0", result={"kind": "denied-by-rules"})
    log.fail("Denied", "denied")


def write_usage(logs):
    Copilot(logs, "resumed").say().shutdown(100, 10, 40).say().shutdown(250, 25, 90)
    Copilot(logs, "reset").say().shutdown(100, 10).say(output=5).shutdown(70, 5)
    Copilot(logs, "running").say().shutdown(100, 10).say(output=7)
    Copilot(logs, "killed").say(output=50).event("session.resume").say().shutdown(100, 10)
    Copilot(logs, "unnamed", selectedModel=None).say().shutdown(100, 10)
    Copilot(logs, "old").say(output=None).shutdown(100, 10)
    spent = {"inputTokens": 900, "outputTokens": 90, "cacheReadTokens": 800}
    log = Copilot(logs, "compacted").say()
    log.event("session.compaction_complete", compactionTokensUsed=spent).shutdown(100, 10)


def write_oddities(logs):
    log = Copilot(logs, "damaged").raw("{SECRET\n").say(output="SECRET").raw("[]\n")
    log.event("session.novelty", context="text").start("bash", {}, key=None)
    for given in (None, 7, [[]], "text", {"path": [1], "command": {}, "shellId": []}):
        for tool in ("bash", "read_bash", "create", "edit", "apply_patch", "task"):
            log.start(tool, given).end(given, detailedContent=given)
    log.prompt("still here").raw('{"type": "user.mess')
    Copilot(logs, "flat", "{}.jsonl")
    side = Copilot(logs, "side", context=None).path
    side.with_name("workspace.yaml").write_text(f"id: side\ncwd: {log.cwd}\n")
    side.with_name("notes.jsonl").write_text('{"not": "a log"}\n')
    Copilot(logs, "theirs", context={"cwd": "/other"}).start("mcp", {"cwd": log.cwd})
    Copilot(logs, "moved", context={"cwd": "/other"}).event(
        "session.resume", context={"cwd": log.cwd}
    )


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    logs = Logs(tmp_path_factory.mktemp("made-up") / "project")
    for write in (write_talk, write_work, write_commands, write_usage, write_oddities):
        write(logs)
    return opted_in(logs)


def test_only_what_a_person_typed_is_a_prompt_and_a_repeated_event_counts_once(project):
    assert of(project, "talk", "kind, text", "prompts") == [
        ("typed", "first"),
        ("queued", "faster"),
        ("typed", "[attachment]"),
    ]
    facts = "SELECT title, branch, interruptions, compactions FROM sessions WHERE name = 'talk'"
    assert tuples(project, facts) == [("A talk", "main", 1, 1)]


def test_a_prompt_keeps_the_agents_own_reply_and_the_plan_that_was_approved(project):
    contexts = column(project, "SELECT DISTINCT text FROM prompt_contexts ORDER BY 1")
    assert contexts == ["Shall I go on?", "Split the module."]


def test_a_subagents_calls_follow_the_prompt_that_spawned_it(project):
    select = "SELECT c.title, p.text FROM tool_calls c JOIN prompts p ON p.id = c.prompt_id"
    assert tuples(project, f"{select} WHERE c.session_id = 'Session:talk' ORDER BY 1") == [
        ("exit_plan_mode", "[attachment]"),
        ("task", "first"),
        ("view a.py", "first"),
        ("view b.py", "first"),
        ("view src/c.py", "[attachment]"),
    ]


def test_a_response_has_the_model_and_the_branch_of_its_time(project):
    assert of(project, "talk", "model, branch", "responses") == [
        (MODEL, "main"),
        ("m", "main"),
        (None, "topic"),
        ("gpt-5-mini", "topic"),
    ]


def test_blame_finds_the_prompt_behind_each_kind_of_edit(project):
    files = ["new.py", "old.py", "patched.py", "last.py"]
    added = of(project, "work", "file_id[6:], added", "edits")
    assert added == [(file, added[0][1]) for file in files]
    for file in files:
        assert project.blame(file).rows[0]["promptId"] == "Prompt:work-1"


def test_a_command_fails_by_its_exit_code_even_if_that_comes_in_a_later_call(project):
    assert of(project, "commands", "command, output, outcome", "commands") == [
        ("rg x", "Exit code 127\nbash: rg: command not found", "failed"),
        ("make", "ok", "passed"),
        ("pytest", "Exit code 1\nFAILED tests/test_a.py::test_one\n1 failed", "failed"),
        ("npm test", "", "unknown"),
    ]
    assert of(project, "commands", "input", "(FROM tool_calls WHERE is_error)") == [
        ("rg x",),
        ("pytest",),
    ]
    assert ("missing", "rg") in of(project, "commands", "kind, subject", "symptoms")


def test_a_persons_denial_is_a_refusal_and_a_rules_is_not(project):
    assert of(project, "refusals", "reason", "refusals") == [("use make clean",), (None,)]
    assert of(project, "refusals", "is_error", "tool_calls") == [(True,)] * 3


@pytest.mark.parametrize(
    ("session", "counts", "unknown"),
    [
        ("resumed", (160, 25, 0, 90), 0),
        ("reset", (170, 15, 0, 0), 0),
        ("running", (100, 17, 0, 0), 1),
        ("killed", (100, 60, 0, 0), 2),
        ("unnamed", (100, 10, 0, 0), 0),
        ("old", (100, 10, 0, 0), 0),
        ("compacted", (200, 100, 0, 800), 0),
    ],
)
def test_each_token_is_counted_once(project, session, counts, unknown):
    assert tokens(project, session) == counts
    assert of(project, session, "input_tokens", "responses").count((None,)) == unknown


def test_a_bad_line_is_one_reject_and_odd_arguments_are_none(project):
    rejects = tuples(project, "SELECT line, cause FROM rejects ORDER BY line")
    assert [line for line, _ in rejects] == [2, 3, 4, 6]
    assert "SECRET" not in str(rejects)
    assert of(project, "damaged", "text", "prompts") == [("still here",)]
    assert len(of(project, "damaged", "tool", "tool_calls")) == 30
    assert column(project, "SELECT message FROM notices") == [
        "1 line of the unknown copilot type session.novelty"
    ]


def test_a_session_is_the_projects_if_it_ran_there(project):
    names = {*column(project, "SELECT name FROM sessions")}
    assert names >= {"flat", "side", "moved"}
    assert "theirs" not in names


def test_spend_follows_a_log_that_grows_and_is_rewound(logs):
    log = Copilot(logs, "s").prompt("go").say(output=100_000)
    project, before = opted_in(logs), log.path.read_text()
    assert tokens(project, "s") == (None, 100_000, None, None)
    log.shutdown(500_000, 100_000)
    assert tokens(project, "s") == (500_000, 100_000, 0, 0)
    log.path.write_text(before)
    log.shutdown(1_000_000, 100_000)
    rows = project.spend(by="model", as_of=NOW).rows
    assert [(row["key"], row["costUsd"]) for row in rows] == [(MODEL, 3 + 1.5)]


@pytest.mark.parametrize("variable", [None, "COPILOT_HOME"])
def test_logs_are_found_in_the_usual_places(logs, tmp_path, monkeypatch, variable):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    Copilot(logs, "s")
    if variable:
        monkeypatch.setenv(variable, str(tmp_path / "agents"))
    else:
        (tmp_path / "agents").rename(tmp_path / ".copilot")
    assert logs.project.transcripts.add().sessions == 1


def test_a_log_is_known_by_its_content_and_a_session_by_its_files(logs, tmp_path):
    log = Copilot(logs, "s").path
    assert format_of(shutil.copy(log, tmp_path / "s.jsonl")) is FORMAT
    assert is_of(log.as_posix(), ["s"])
    assert not is_of(log.as_posix(), ["state"])
    for other in (Claude(logs).prompt("go").say("Done."), Codex(logs).prompt("go")):
        assert not any(FORMAT.recognises(other.path, n) for n in samples.json_lines(other.path))


@pytest.mark.parametrize("logs_output", [True, False])
@pytest.mark.parametrize("killed_between", [True, False])
@pytest.mark.parametrize("begins_again", [True, False])
def test_a_larger_second_run_adds_up_however_it_is_counted(
    logs, begins_again, killed_between, logs_output
):
    def shutdown(requests):
        usage = {"inputTokens": 700 * requests, "outputTokens": 20 * requests}
        metrics = {MODEL: {"requests": {"count": requests}, "usage": usage}}
        log.event("session.shutdown", modelMetrics=metrics)

    output = 20 if logs_output else None
    log = Copilot(logs, "again").prompt("begin").say(output=output)
    shutdown(1)
    if killed_between:
        log.event("session.resume").say(output=output)
    log.event("session.resume").say(output=output).say(output=output)
    shutdown(2 if begins_again else 3)
    assert tokens(opted_in(logs), "again")[0] == 2100
