import json
from datetime import timedelta
from pathlib import Path

import pytest

from forge_assets.agents.discovery import format_of, is_of, transcript_files
from forge_assets.agents.formats.pi import FORMAT
from forge_assets.agents.line_hashes import line_hashes
from forge_assets.model.times import iso
from tests.agents.formats.answers import measures, read_set
from tests.logs import NOW, Logs, ago, column, tuples
from tests.transcripts import Claude, Codex

TAX = "def sales_tax(amount):\n    return round(amount * RATE_OF_TAX, 2)\n"


def usage(output, usd=0, **more):
    counts = {"input": 100, "output": output, "cacheRead": 30, "cacheWrite": 20}
    return counts | {"cost": {"total": usd}} | more


class Log:
    def __init__(self, root, session, cwd, start, **header):
        self.path, self.at = root / "sessions/--app--" / f"2026-09-29_{session}.jsonl", start
        head = {"type": "session", "id": session, "timestamp": iso(start), "cwd": str(cwd)}
        self.lines, self.last = [head | {"version": 3} | header], None

    def entry(self, kind, **fields):
        self.at += timedelta(seconds=10)
        parent, self.last = self.last, f"{len(self.lines):08x}"
        head = {"type": kind, "id": self.last, "parentId": parent, "timestamp": iso(self.at)}
        self.lines.append(head | fields)
        return self

    def message(self, role, content=(), **fields):
        return self.entry("message", message={"role": role, "content": content} | fields)

    def prompt(self, content):
        return self.message("user", content)

    def say(self, text, **fields):
        return self.message("assistant", [{"type": "text", "text": text}], **fields)

    def ask(self, name, arguments, **fields):
        block = {"type": "toolCall", "id": "call_0", "name": name, "arguments": arguments}
        return self.message("assistant", [block], **fields)

    def call(self, name, arguments, text="", **fields):
        content = [{"type": "text", "text": text}]
        self.ask(name, arguments)
        return self.message("toolResult", content, toolCallId="call_0", **fields)

    def fork(self, session, start, cwd=None):
        root, cwd = self.path.parents[2], cwd or self.lines[0]["cwd"]
        fork = Log(root, session, cwd, start, parentSession=f"C:\\moved\\{self.path.name}")
        fork.lines, fork.last = fork.lines + self.lines[1:], self.last
        return fork

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text("".join(json.dumps(line) + "\n" for line in self.lines))
        return self.path


def of(project, session, columns, table):
    where = f"session_id = 'Session:{session}'"
    return tuples(project, f"SELECT {columns} FROM {table} WHERE {where} ORDER BY occurred_at")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    globs = ["/Users/dev2/*/cwd", "/Users/dev6/*/auth-go", "/Users/dev7/*/pi-mono"]
    return read_set("pi", tmp_path_factory.mktemp("pi"), globs)


def test_the_samples_give_the_right_answers(sample):
    assert measures(sample) == {
        "sessions": (6,),
        "prompts": (79,),
        "calls": (650, 7, 23, 291),
        "operations": (160, 28, 171, 0, 6),
        "tokens": (520_190, 222_748, 1_685_320, 69_206_315),
    }
    assert column(sample, "SELECT count(parent_session_id) FROM sessions") == [0]
    assert column(sample, "SELECT count(*) FROM rejects") == [0]
    assert not column(sample, "SELECT message FROM notices WHERE message LIKE '%unknown pi%'")


def test_the_sample_edit_has_its_prompt(sample):
    (source,) = column(sample, "SELECT source FROM sessions WHERE name LIKE '019e44d4%'")
    at = json.loads(Path(source).read_bytes().splitlines()[392])["timestamp"]
    select = f"""SELECT p.text, file_id FROM tool_calls c JOIN edits ON call_id = c.id
        JOIN prompts p ON p.id = prompt_id WHERE c.occurred_at = '{at}'"""
    expected = ("can you look at the Pr comment", "File:internal/oauthhttp/origin_test.go")
    assert expected in tuples(sample, select)


def test_the_samples_show_interruptions_and_compactions(sample):
    select = "SELECT name[:8], interruptions, compactions FROM sessions ORDER BY 1"
    eventful = [row for row in tuples(sample, select) if any(row[1:])]
    assert eventful == [("019e5ca2", 1, 0), ("019e5d03", 0, 1), ("ffae836b", 18, 2)]


def _talk(log):
    log.prompt("first").say("one")
    kept = log.last
    log.prompt("abandoned").say("two")
    abandoned, log.last = log.last, kept
    log.prompt([{"type": "image", "data": "AAAA"}])
    log.prompt('<skill name="ship" location="/s.md">\nRules\n</skill>\n\nto staging')
    log.message("bashExecution", command="ls").message("system", "You are pi.")
    log.entry("custom_message", content="injected").entry("session_info", name="A title")
    for kind in ("custom", "label", "context_edit", "hologram"):
        log.entry(kind)
    log.last = abandoned
    log.entry("label").call("read", {"path": "a.py"})


def _costs(log):
    log.say("a", model="claude-opus-4-5", usage=usage(1, 99, reasoning=1, cacheWrite1h=5))
    log.say("b", model="home-made", usage=usage(2, 0.5)).say("c", model="free", usage=usage(3))
    log.entry("compaction", usage=usage(4, 0.25)).entry("branch_summary", usage=usage(5))
    log.entry("usage", model="free", usage=usage(6)).call("subagent", {}, usage=usage(7))


def _commands(log):
    note = "[Showing lines 5-5 of 5. Full output: /tmp/out.log]"
    failure = f"FAILED tests/test_a.py::test_b\n\n{note}\n\nCommand exited with code 1"
    log.call("bash", {"command": "pytest"}, failure, isError=True)
    log.call("powershell", {"command": "./build"}, "(no output)")
    log.call("bash", {"command": "pytest -x"}, "Command aborted", isError=True)
    log.ask("bash", {"command": "pytest -q"}, stopReason="aborted")
    log.call("bash", {"command": "rm x"}, "Blocked by user", isError=True)


def _edits(log):
    log.prompt("add tax").call("write", {"path": "tax.py", "content": TAX})
    diff = "  ...\n  9 y = 0\n-10 x = 1\n+10 x = 2"
    log.call("edit", {"path": "a.py", "oldText": "1", "newText": "2"}, details={"diff": diff})
    edits = [{"oldText": "a", "newText": "b"}, {"oldText": "c", "newText": "d"}]
    log.call("edit", {"path": "a.py", "edits": edits})
    log.call("edit", {"path": "a.py", "edits": edits}, "no match", isError=True)
    log.ask("edit", {"path": "a.py", "edits": edits}, stopReason="aborted")
    inner = {"name": "edit", "arguments": {"path": "b.py"} | edits[0], "status": "ok"}
    log.call("script", {}, nestedCalls={"calls": [inner]})


def _bad(log):
    log.entry("message", timestamp="secret").entry("message", message="secret")
    log.say("x", usage={"input": "secret"}).prompt("kept")
    for odd in (None, 7, "text", [[]], {"text": 7}):
        given = dict.fromkeys(("path", "command", "content", "edits", "newText"), odd)
        for tool in ("write", "edit", "bash", "grep"):
            log.call(tool, odd, details=odd, nestedCalls=odd)
            log.call(tool, {"path": "a.py"} | given, details={"diff": odd})


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made-up")
    logs, root = Logs(folder / "app"), folder / "agent"
    logs.commit("start", ago(20), {"a.py": "x = 1\n"})
    logs.commit("Add tax", ago(hours=20), {"tax.py": TAX})
    for day, fill in enumerate((_edits, _talk, _costs, _commands, _bad), 1):
        fill(log := Log(root, fill.__name__[1:], logs.root, ago(day)))
        log.save()

    parent = Log(root, "parent", logs.root, ago(9)).prompt("shared").say("ok", usage=usage(11))
    fork = parent.fork("fork", ago(8)).call("read", {"path": "a.py"}).prompt("forked")
    fork.save()
    moved = fork.fork("moved", ago(7)).prompt("moved on")
    moved.path = root / "sessions/deep/er" / moved.path.name
    moved.save()
    parent.at = ago(6)
    parent.prompt("went on").save()

    Log(root, "stranger", "/elsewhere", ago(10)).prompt("not ours").save()
    Log(root, "tilde", "/home/dev/app", ago(11)).call("read", {"path": "~/app/a.py"}).save()
    project = logs.project
    project.transcripts.add(root, checkouts=["/home/*/app"])
    return project


def test_every_user_message_on_any_branch_is_a_prompt(made_up):
    assert of(made_up, "talk", "kind, text", "prompts") == [
        ("typed", "first"),
        ("typed", "abandoned"),
        ("typed", "[image]"),
        ("slash", "/skill:ship to staging"),
    ]


def test_drivers_and_replies_follow_the_tree(made_up):
    select = """SELECT text, rule FROM prompts JOIN edges ON src = id AND type = 'drove'
        WHERE session_id = 'Session:talk'"""
    assert tuples(made_up, select) == [("abandoned", "parent-chain")]
    select = """SELECT c.text FROM prompt_contexts c JOIN prompts ON id = prompt_id
        WHERE session_id = 'Session:talk'"""
    assert column(made_up, select) == ["one"] * 3


def test_the_title_and_an_unknown_type_are_noted(made_up):
    assert column(made_up, "SELECT title FROM sessions WHERE name = 'talk'") == ["A title"]
    notices = column(made_up, "SELECT message FROM notices WHERE message LIKE '%unknown pi%'")
    assert notices == ["1 line of the unknown pi type hologram"]


def test_every_usage_counts_and_its_parts_are_not_added(made_up):
    counts = of(made_up, "costs", "output_tokens, cache_write_tokens", "responses")
    assert counts == [(output, 20) for output in range(1, 8)]


def test_spend_takes_a_logged_cost_only_where_there_is_no_list_price(made_up):
    costs = {row["key"]: row["costUsd"] for row in made_up.spend(by="model", as_of=NOW).rows}
    assert costs["home-made"] == 0.5
    assert costs["claude-opus-4-5"] < 0.01
    assert of(made_up, "costs", "cost_usd", "responses")[2:4] == [(None,), (0.25,)]


def test_a_commands_output_is_bare_and_only_an_exit_code_fails_it(made_up):
    assert of(made_up, "commands", "output, outcome", "commands") == [
        ("Exit code 1\nFAILED tests/test_a.py::test_b", "failed"),
        ("", "passed"),
        ("Command aborted", "unknown"),
        (None, "unknown"),
        ("Blocked by user", "unknown"),
    ]
    errors = of(made_up, "commands", "is_error", "tool_calls")
    assert errors == [(True,), (False,), (True,), (False,), (True,)]
    assert len(of(made_up, "commands", "call_id", "refusals")) == 1
    assert ("test",) in of(made_up, "commands", "kind", "symptoms")


def test_only_edits_that_ran_have_lines_and_nested_ones_count(made_up):
    assert of(made_up, "edits", "file_id, added, removed", "edits") == [
        ("File:tax.py", line_hashes(TAX), []),
        ("File:a.py", line_hashes("x = 2"), line_hashes("x = 1")),
        ("File:a.py", line_hashes("b\nd"), line_hashes("a\nc")),
        ("File:b.py", line_hashes("b"), line_hashes("a")),
    ]


def test_blame_names_the_session_and_its_prompt(made_up):
    (row,) = made_up.blame("tax.py").rows
    assert [(row["promptId"], "add tax")] == of(made_up, "edits", "id, text", "prompts")
    assert row["sessionId"] == "Session:edits"


def test_what_a_fork_copies_counts_once(made_up):
    family = "('Session:parent', 'Session:fork', 'Session:moved')"
    texts = column(made_up, f"SELECT text FROM prompts WHERE session_id IN {family} ORDER BY 1")
    assert texts == ["forked", "moved on", "shared", "went on"]
    for table in ("responses", "tool_calls"):
        assert column(made_up, f"SELECT count(*) FROM {table} WHERE session_id IN {family}") == [1]


def test_a_fork_beside_its_parent_has_only_its_own_work(made_up):
    assert of(made_up, "fork", "text", "prompts") == [("forked",)]
    select = """SELECT text, parent_session_id FROM tool_calls c JOIN prompts p ON p.id = prompt_id
        JOIN sessions s ON s.id = c.session_id WHERE s.name = 'fork'"""
    assert tuples(made_up, select) == [("shared", "Session:parent")]


def test_a_bad_line_is_one_reject_and_odd_arguments_are_none(made_up):
    rejects = tuples(made_up, "SELECT * FROM rejects")
    assert len(rejects) == 3
    assert "secret" not in str(rejects)
    assert len(of(made_up, "bad", "id", "tool_calls")) == 40


def test_the_header_places_a_session_and_its_paths(made_up):
    assert "stranger" not in column(made_up, "SELECT name FROM sessions")
    assert of(made_up, "tilde", "file_id", "file_ops") == [("File:a.py",)]


def test_only_sessions_are_logs_and_each_is_known_by_its_first_line(tmp_path, logs):
    path = Log(tmp_path / ".pi/agent", "one", "/a", NOW).save()
    (tmp_path / ".pi/agent/other.jsonl").write_text("{}\n")
    for folder in (".pi", ".pi/agent"):
        assert [*transcript_files(tmp_path / folder)] == [str(path)]
    assert is_of(str(path), ["one"])
    assert format_of(path.rename(tmp_path / "one.jsonl")) is FORMAT
    for other in (Claude(logs).prompt("hello"), Codex(logs)):
        assert not FORMAT.recognises(other.path, json.loads(other.path.read_text()))


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / ".pi/agent").mkdir(parents=True)
    return tmp_path


def test_the_usual_place_is_read_and_an_upgraded_log_keeps_its_ids(logs, home):
    log = Log(home / ".pi/agent", "one", logs.root, ago(1)).prompt("first").entry("model_change")
    upgraded = log.call("read", {"path": "a.py"}).say("ok", usage=usage(1)).lines
    newer = {"id", "parentId", "version"}
    log.lines = [{key: line[key] for key in line.keys() - newer} for line in upgraded]
    log.lines[0]["id"] = "one"
    log.save()
    project = logs.project
    project.transcripts.add()
    before = measures(project)
    assert column(project, "SELECT rule FROM edges WHERE type = 'drove'") == ["turn-order"]
    log.lines = upgraded
    log.prompt("second").save()
    project.refresh()
    assert measures(project) == before | {"prompts": (2,)}


def test_variables_and_a_setting_move_the_sessions(home, monkeypatch):
    settings = home / ".pi/agent/settings.json"
    for broken in ("{", "[]", '{"sessionDir": 7}', '{"sessionDir": "relative"}'):
        settings.write_text(broken)
        assert FORMAT.homes() == ["~/.pi/agent/"]
    settings.write_text('{"sessionDir": "~/chats"}')
    assert FORMAT.homes() == ["~/.pi/agent/", "~/chats"]
    monkeypatch.setenv("PI_CODING_AGENT_DIR", "/data")
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", "/chats")
    assert FORMAT.homes() == ["/data/", "/chats/"]
