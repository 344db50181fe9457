import json
from datetime import timedelta
from hashlib import sha256
from uuid import UUID

import pytest

from forge_assets.agents.discovery import format_of, is_of, transcript_files
from forge_assets.agents.formats.gemini import FORMAT
from forge_assets.agents.line_hashes import line_hashes
from forge_assets.model.times import iso
from tests.agents.formats.answers import measures, read_set
from tests.logs import NOW, Logs, ago, column, tuples
from tests.transcripts import Claude, Codex

TAX = "def sales_tax(amount):\n    return round(amount * RATE_OF_TAX, 2)\n"
PARENT = str(UUID(int=1))
TOKENS = {"input": 1000, "output": 20, "cached": 600, "thoughts": 5, "tool": 7, "total": 1032}


class Chat:
    def __init__(self, home, session, cwd, project="app", inner=None, **header):
        self.folder, self.at, self.session = home / ".gemini/tmp" / project, ago(1), session
        self.stem = self.folder / "chats" / (inner or f"session-2026-09-29T12-00-{session}")
        digest = sha256(str(cwd).encode()).hexdigest()
        self.lines = [{"sessionId": session, "projectHash": digest, "startTime": iso(self.at)}]
        self.lines[0] |= header

    def line(self, record):
        self.lines.append(record)
        return self

    def message(self, kind, content="", **fields):
        self.at += timedelta(seconds=10)
        head = {"id": f"m{len(self.lines)}", "timestamp": iso(self.at), "type": kind}
        return self.line(head | {"content": content} | fields)

    def prompt(self, text, **fields):
        return self.message("user", [{"text": text}], **fields)

    def call(self, name, args, output="", status="success", **fields):
        response = {"output" if status == "success" else "error": output}
        call = {"id": f"c{len(self.lines)}", "name": name, "args": args, "status": status}
        call["result"] = [{"functionResponse": {"response": response}}]
        call["timestamp"] = iso(self.at + timedelta(seconds=12))
        return self.message("gemini", toolCalls=[call | fields])

    def run(self, command, output, **fields):
        return self.call("run_shell_command", {"command": command}, output, **fields)

    def save(self, suffix=".jsonl"):
        path = self.stem.with_suffix(suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        if suffix == ".json":
            path.write_text(json.dumps(self.lines[0] | {"messages": self.lines[1:]}, indent=2))
        else:
            path.write_text("".join(json.dumps(line) + "\n" for line in self.lines))
        return path


def of(project, session, columns, table):
    where = f"session_id = 'Session:{session}'"
    return tuples(project, f"SELECT {columns} FROM {table} WHERE {where} ORDER BY occurred_at")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    globs = ["/Users/dev1/*/session-bridge", "/Users/dev2/*/cwd"]
    return read_set("gemini", tmp_path_factory.mktemp("gemini"), globs)


def test_the_samples_give_the_right_answers(sample):
    assert measures(sample) == {
        "sessions": (6,),
        "prompts": (15,),
        "calls": (56, 0, 3, 12),
        "operations": (18, 5, 8, 0, 0),
        "tokens": (459_789, 19_113, 0, 1_615_389),
    }
    assert column(sample, "SELECT count(parent_session_id) FROM sessions") == [0]
    assert column(sample, "SELECT count(*) FROM rejects") == [0]
    assert not column(sample, "SELECT message FROM notices WHERE message LIKE '%unknown gemini%'")


def test_the_sample_edit_has_its_prompt(sample):
    select = """SELECT p.id[-36:], p.text, file_id FROM tool_calls c JOIN edits ON call_id = c.id
        JOIN prompts p ON p.id = prompt_id WHERE c.id LIKE '%cdb14b05%:replace_1776181057575_1'"""
    prompt = ("ce2544a7-42f8-4433-a8b7-0d274e35e096", "Release version 0.0.2")
    assert tuples(sample, select) == [(*prompt, "File:CHANGELOG.md")]


def test_the_samples_show_interruptions_a_compaction_and_a_refusal(sample):
    select = "SELECT name, interruptions, compactions FROM sessions"
    eventful = [row for row in tuples(sample, f"{select} ORDER BY 1") if any(row[1:])]
    assert eventful == [("6fa49bec", 0, 1), ("cdb14b05", 2, 0)]
    select = "SELECT text FROM refusals JOIN prompts ON id = next_prompt_id"
    assert column(sample, select) == ["Remove the svgs"]


def _talk(chat):
    chat.prompt("first").message("gemini", [{"text": "hmm", "thought": True}, {"text": "one"}])
    chat.prompt("dropped").message("gemini", "two", model="gemini-2.5-pro", tokens=None)
    chat.line(chat.lines[-1] | {"tokens": TOKENS}).line({"$rewindTo": "m3"})
    chat.prompt("see a.py\n--- Content from referenced files ---\nx = 1")
    chat.prompt("expanded", displayContent=[{"text": "as typed"}])
    for text in ("", "Please continue.", "<session_context>", "<hook_context>", "System: go on"):
        chat.prompt(text)
    chat.prompt("I ran the following shell command:\nls")
    chat.message("user", [{"functionResponse": {}}, {"text": "Binary content provided"}])
    chat.message("error", "quota").message("warning", "slow").message("hologram")
    chat.message("gemini", model="gemini-2.5-pro", tokens=None)
    summary = {"id": "s", "type": "user", "content": "<state_snapshot>…</state_snapshot>"}
    context = {"$set": {"messages": [summary, chat.lines[1] | {"id": "new"}]}}
    chat.line(context).message("info").line(context).line({"$set": {"summary": "A title"}})


def _commands(chat):
    failure = "Output: FAILED tests/test_a.py::test_b\nExit Code: 1\nProcess Group PGID: 7"
    chat.run("pytest", f"<untrusted_context>\n{failure}\n</untrusted_context>")
    chat.run("./report", "Output: Exit Code: 3\ndone\nProcess Group PGID: 7")
    chat.run("pytest -x", "Command moved to background (PID: 7). Output hidden.")
    older = "Command: make\nDirectory: (root)\nOutput: no rule\nError: (none)\nExit Code: 2"
    chat.run("make", f"{older}\nSignal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 7")
    chat.run("rm x", "[Operation Cancelled] Reason: User denied execution.", status="cancelled")


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    logs = Logs(home / "app")
    root = logs.root
    logs.commit("start", ago(9), {"a.py": "x = 1\n"})
    sha = logs.commit("Add tax", ago(hours=20), {"tax.py": TAX})

    for name, fill in (("talk", _talk), ("commands", _commands)):
        fill(chat := Chat(home, name, root))
        chat.save()

    chat = Chat(home, "edits", root).prompt("add tax")
    chat.call("write_file", {"file_path": "tax.py", "content": TAX})
    diff = "--- a.py\n+++ a.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"
    shown = {"filePath": f"{root}/a.py", "fileDiff": diff}
    chat.call("replace", {"file_path": "A", "new_string": "2"}, resultDisplay=shown)
    chat.call("replace", {"file_path": "a.py", "new_string": "3"}, "no match", status="error")
    chat.run("git commit -m x", f"Output: [main {sha[:7]}] Add tax").save(".json")

    chat = Chat(home, PARENT, root).prompt("delegate")
    chat.call("invoke_agent", {"agent_name": "scout"}, agentId="child").prompt("later").save()
    chat = Chat(home, "child", root, inner=f"{PARENT}/child", kind="subagent").prompt("a task")
    chat.message("gemini", "looking").call("read_file", {"file_path": "a.py"}).save()

    for suffix in (".json", ".jsonl"):
        chat = Chat(home, f"bad-{suffix[1:]}", root).message("user", "lost", timestamp="secret")
        chat.message("gemini", tokens={"input": "secret"}).line(["secret"])
        for odd in (None, 7, "text", [[]], {"text": 7}):
            names = ("file_path", "command", "content", "new_string", "pattern", "dir_path")
            for tool in ("write_file", "replace", "run_shell_command", "glob"):
                chat.call(tool, odd, result=odd).call(tool, dict.fromkeys(names, odd), odd)
        chat.prompt("kept").save(suffix)

    Chat(home, "stranger", "/elsewhere", "other").prompt("not ours").save()
    chat = Chat(home, "globbed", "/ci/7/app", "old")
    chat.call("read_file", {"absolute_path": "/ci/7/app/src/b.py"}).save(".json")
    project = logs.project
    project.transcripts.add(home / ".gemini", checkouts=["/ci/*/app"])
    return project


def test_prompts_are_the_persons_own_words_and_rewound_ones_stay(made_up):
    texts = of(made_up, "talk", "text", "prompts")
    assert texts == [("first",), ("dropped",), ("see a.py",), ("as typed",)]


def test_a_prompt_after_a_rewind_answers_the_reply_that_was_kept(made_up):
    select = "SELECT text FROM prompt_contexts WHERE prompt_id LIKE 'Prompt:talk:%'"
    assert column(made_up, select) == ["one"] * 3


def test_a_response_counts_once_and_null_tokens_are_unknown(made_up):
    counts = "input_tokens, output_tokens, cache_write_tokens, cache_read_tokens"
    assert of(made_up, "talk", counts, "responses") == [(407, 25, 0, 600), (None,) * 4]


def test_spend_prices_the_tokens(made_up):
    costs = {row["key"]: row["costUsd"] for row in made_up.spend(by="model", as_of=NOW).rows}
    assert 0 < costs["gemini-2.5-pro"] < 0.01


def test_the_title_a_compaction_and_an_unknown_type_are_noted(made_up):
    select = "SELECT title, compactions FROM sessions WHERE name = 'talk'"
    assert tuples(made_up, select) == [("A title", 1)]
    notices = column(made_up, "SELECT message FROM notices WHERE message LIKE '%unknown gemini%'")
    assert notices == ["1 line of the unknown gemini type hologram"]


def test_a_commands_output_is_bare_and_its_exit_code_decides(made_up):
    assert of(made_up, "commands", "output, outcome", "commands") == [
        ("Exit code 1\nFAILED tests/test_a.py::test_b", "failed"),
        ("Exit Code: 3\ndone", "passed"),
        ("Command moved to background (PID: 7). Output hidden.", "unknown"),
        ("Exit code 2\nno rule", "failed"),
        (None, "unknown"),
    ]
    errors = of(made_up, "commands", "is_error, duration_ms", "tool_calls")
    assert errors == [(error, 2000) for error in (True, False, False, True, True)]
    assert of(made_up, "commands", "call_id", "refusals") == [("ToolCall:commands:c5",)]
    assert ("test",) in of(made_up, "commands", "kind", "symptoms")


def test_an_edit_comes_from_its_diff_and_a_failed_one_has_no_lines(made_up):
    assert of(made_up, "edits", "file_id, added, removed", "edits") == [
        ("File:tax.py", line_hashes(TAX), []),
        ("File:a.py", line_hashes("x = 2"), line_hashes("x = 1")),
    ]
    assert of(made_up, "edits", "succeeded", "file_ops") == [(True,), (True,), (False,)]


def test_a_commit_is_seen_although_its_line_follows_the_label(made_up):
    select = "SELECT rule FROM edges JOIN commits ON id = dst WHERE src = 'Session:edits'"
    assert column(made_up, select) == ["commit-output"]


def test_blame_names_the_session_and_its_prompt(made_up):
    (row,) = made_up.blame("tax.py").rows
    assert (row["sessionId"], row["promptId"]) == ("Session:edits", "Prompt:edits:m1")


def test_a_subagent_has_no_prompts_and_works_for_the_one_that_spawned_it(made_up):
    select = "SELECT parent_session_id FROM sessions WHERE name = 'child'"
    assert column(made_up, select) == [f"Session:{PARENT}"]
    assert of(made_up, "child", "text", "prompts") == []
    assert of(made_up, "child", "prompt_id", "tool_calls") == [(f"Prompt:{PARENT}:m1",)]


@pytest.mark.parametrize("form", ["json", "jsonl"])
def test_a_bad_message_is_one_reject_and_odd_arguments_are_none(made_up, form):
    rejects = tuples(made_up, f"SELECT * FROM rejects WHERE file LIKE '%bad-{form}.%'")
    assert len(rejects) == 3
    assert "secret" not in str(rejects)
    assert of(made_up, f"bad-{form}", "text", "prompts") == [("kept",)]
    assert len(of(made_up, f"bad-{form}", "id", "tool_calls")) == 40


def test_a_hash_alone_ties_a_chat_to_a_checkout_or_a_glob(made_up):
    folders = dict(tuples(made_up, "SELECT name, cwd FROM sessions"))
    assert folders["talk"] == made_up.root.as_posix()
    assert folders["globbed"] == "/ci/7/app"
    assert "stranger" not in folders


def test_the_folder_is_in_a_side_file_or_else_in_the_context(tmp_path):
    context = "<session_context>\n- **Workspace Directories:**\n  - C:\\new\n  - /more\n"
    chat = Chat(tmp_path, "one", "/unknown").line({"$set": {"messages": [{"content": context}]}})
    path, marker = chat.save(), chat.folder / ".project_root"
    assert [*FORMAT.folders(path)] == ["C:\\new"]
    (tmp_path / ".gemini/projects.json").write_text('{"projects": {"/a": "x", "/b": "app"}}')
    assert [*FORMAT.folders(path)] == ["/b"]
    marker.write_text("c:\\work\n")
    assert [*FORMAT.folders(path)] == ["c:\\work"]


@pytest.mark.parametrize(
    "content", [b"", b"\xff\xfe\0", b"/" * 2_000_000, b'{"projects": [1]}'], ids=len
)
def test_a_broken_side_file_is_passed_over(tmp_path, content):
    path = Chat(tmp_path, "one", "/unknown").save()
    for name in ("projects.json", "tmp/app/.project_root"):
        (tmp_path / ".gemini" / name).write_bytes(content)
    assert [*FORMAT.folders(path)] == []


def test_a_windows_folder_is_hashed_as_windows_spells_it(tmp_path):
    path = Chat(tmp_path, "one", "c:\\Work\\app").save()
    assert FORMAT.names_folder(path, "C:/Work/app")
    assert not FORMAT.names_folder(path, "C:/Work")


def test_only_chats_are_logs_and_each_is_known_by_its_content(tmp_path, logs):
    chat = Chat(tmp_path, "one", "/a").prompt("hello")
    path = chat.save(".json")
    for name in ("logs.json", "checkpoint-a.json", "other.jsonl"):
        (chat.folder / name).write_text("[]\n")
    assert [*transcript_files(tmp_path / ".gemini")] == [str(path)]
    assert format_of(path.rename(tmp_path / "one.json")) is FORMAT
    assert format_of(chat.save().rename(tmp_path / "one.jsonl")) is FORMAT
    for other in (Claude(logs).prompt("hello"), Codex(logs)):
        assert not FORMAT.recognises(other.path, json.loads(other.path.read_text()))
    assert is_of(f"/chats/{PARENT}/child.jsonl", [PARENT])


def test_the_usual_place_is_read_and_a_resumed_chat_keeps_its_ids(logs, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    chat = Chat(tmp_path, "one", logs.root).prompt("first").run("ls", "Output: a")
    chat.message("gemini", tokens=TOKENS).save(".json")
    project = logs.project
    project.transcripts.add()
    before = measures(project)
    chat.prompt("second").save()
    project.refresh()
    assert before["prompts"] == (1,)
    assert measures(project) == before | {"prompts": (2,)}


def test_chats_from_inside_the_sandbox_are_found(logs, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    Chat(tmp_path / ".cache", "boxed", logs.root).prompt("from the box").save()
    logs.project.transcripts.add()
    assert column(logs.project, "SELECT text FROM prompts") == ["from the box"]


def test_the_variable_replaces_the_home_folder(monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", "/data")
    assert FORMAT.homes() == ["/data/.gemini", "/data/.cache/.gemini"]
