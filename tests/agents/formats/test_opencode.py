import json
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from copy import deepcopy

import pytest

from forge_assets.agents.discovery import format_of, transcript_files
from forge_assets.agents.events import Called, Edited, Prompted, Used
from forge_assets.agents.formats import opencode_stores
from forge_assets.agents.formats.opencode import FORMAT
from forge_assets.agents.transcript import Transcript
from forge_assets.engine.source import BadRecordError, SourceFile
from tests.agents.formats.answers import measures, read_set
from tests.logs import NOW, Logs, ago, column, invoke, stored_text, tuples

GLOBS = [
    "/Users/dev1/*/session-bridge",
    "/Users/dev3/*/gatomia-vscode",
    "/Users/dev5/*/biome-config",
]
START = int(ago(1).timestamp() * 1000)
CODE = "def total(prices):\n    return sum(price.amount for price in prices)\n"
PATCH = "*** Begin Patch\n*** Add File: b.py\n+created = True\n*** Delete File: c.py\n*** End Patch"
REFUSAL = "The user rejected permission to use this specific tool call"
RENAMED = {"bash": "shell", "task": "subagent", "apply_patch": "patch"}
SESSION = "id PRIMARY KEY, parent_id, directory, title, version, time_created, time_updated"
ROW = "id PRIMARY KEY, session_id, time_created, time_updated, data"


class Chat:
    """A made-up session, which can be written to each kind of store."""

    def __init__(self, name, folder="/work/app", start=START, **info):
        self.id, self.name, self.at, self.messages = f"ses_{name}", name, start, []
        self.info = {"id": self.id, "directory": str(folder), "title": name, "version": "1.14.0"}
        self.info |= {"time": {"created": start}} | info
        self.asked = None

    def message(self, role, *parts, **fields):
        self.at += 10_000
        info = {"id": f"msg_{self.name}{len(self.messages)}", "role": role}
        self.messages.append({"info": info | {"time": {"created": self.at}} | fields, "parts": []})
        return self.add(*parts)

    def add(self, *parts):
        last = self.messages[-1]
        for part in parts:
            last["parts"].append({"id": f"prt_{last['info']['id']}_{len(last['parts'])}"} | part)
        return self

    def user(self, *parts, **fields):
        self.message("user", *(text(p) if isinstance(p, str) else p for p in parts), **fields)
        self.asked = self.messages[-1]["info"]["id"]
        return self

    def reply(self, *parts, **fields):
        usual = {"parentID": self.asked, "modelID": "claude-opus-4-7", "tokens": tokens(output=1)}
        return self.message("assistant", *parts, **usual | fields)

    def call(self, name, given, **state):
        return self.reply(tool(name, given, **state))

    def export(self, folder):
        return write(folder / f"{self.id}.json", {"info": self.info, "messages": self.messages})

    def tree(self, root):
        storage = root / "storage"
        for message in self.messages:
            key = message["info"]["id"]
            write(storage / "message" / self.id / f"{key}.json", message["info"])
            for part in message["parts"]:
                write(storage / "part" / key / f"{part['id']}.json", part)
        return write(storage / "session" / "global" / f"{self.id}.json", self.info)

    def version_1(self, path):
        with connected(path) as database:
            insert(database, "session", SESSION, *self._row())
            for message in self.messages:
                key, at = message["info"]["id"], message["info"]["time"]["created"]
                insert(database, "message", ROW, key, self.id, at, at, data(message["info"]))
                for part in message["parts"]:
                    row = (part["id"], self.id, at, at, data(part), key)
                    insert(database, "part", f"{ROW}, message_id", *row)
        return path / self.id

    def version_2(self, path, fork_of=None, renames=False):
        with connected(path) as database:
            insert(database, "session_v2", f"{SESSION}, fork_session_id", *self._row(), fork_of)
            for seq, message in enumerate(deepcopy(self.messages)):
                info, parts = message["info"], message["parts"]
                kind, at = info.pop("role"), info["time"]["created"]
                if kind == "assistant":
                    del info["parentID"]
                    info["model"] = {"id": info.pop("modelID")}
                    info["content"] = [flat(p, renames) if "tool" in p else p for p in parts]
                else:
                    info["text"] = "".join(part["text"] for part in parts)
                row = (info["id"], self.id, at, at, data(info), kind, seq)
                insert(database, "session_message", f"{ROW}, type, seq", *row)
        return path / self.id

    def _row(self):
        facts = [self.info.get(k) for k in ("id", "parentID", "directory", "title", "version")]
        return *facts, self.info["time"]["created"], self.info["time"]["created"]


def text(words, **flags):
    return {"type": "text", "text": words} | flags


def tokens(read=0, write=0, **counts):
    cache = {"read": read, "write": write}
    return {"input": 0, "output": 0, "reasoning": 0, "cache": cache} | counts


def tool(name, given, **state):
    state = {"status": "completed", "input": given, "output": "ok"} | state
    return {"type": "tool", "tool": name, "callID": "call_0", "state": state}


def flat(part, renames):
    """A call as version 2 has it."""
    name, state = part["tool"], part["state"]
    state["content"] = [text(state.pop("output"))]
    if "error" in state:
        state["error"] = {"type": "unknown", "message": state["error"]}
    if renames and "filePath" in state["input"]:
        state["input"]["path"] = state["input"].pop("filePath")
    name = RENAMED.get(name, name) if renames else name
    return {"type": "tool", "id": part["callID"], "name": name, "state": state}


def data(record):
    return json.dumps({key: value for key, value in record.items() if key != "id"})


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2))
    return path


@contextmanager
def connected(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("PRAGMA journal_mode = WAL")
        yield database


def insert(database, table, columns, *row):
    database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
    database.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)


@contextmanager
def held_open(path, script):
    """Another process runs some SQL and keeps its connection, as OpenCode does."""
    code = (
        "import sqlite3, sys; database = sqlite3.connect(sys.argv[1]);"
        "database.executescript(sys.argv[2]); print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, path, script], **pipes) as writer:
        assert writer.stdout.readline()
        yield


def read(path, folder=None):
    """A log's events, which a transcript must accept, and the causes of its rejects."""
    file = SourceFile(path.name, str(path), "", None, None)
    events = [*FORMAT.read(file, folder or path.parent)]
    transcript = Transcript(file.name, "opencode", keeps_evidence=True)
    for event in events:
        transcript.take(event)
    return events, [reject.cause for reject in file.rejects]


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def prompts(project):
    return column(project, "SELECT text FROM prompts ORDER BY text")


@pytest.fixture
def root(tmp_path):
    return tmp_path / "share" / "opencode"


@pytest.fixture
def loads(monkeypatch):
    """The names of the logs that are read."""
    names, load = [], opencode_stores.load
    monkeypatch.setattr(
        opencode_stores, "load", lambda file, top: names.append(file.path.name) or load(file, top)
    )
    return names


@pytest.mark.parametrize("store", ["sqlite", "json", ""], ids=["database", "tree", "both"])
def test_the_samples_give_the_right_answers(tmp_path, store):
    project = read_set("opencode", tmp_path, GLOBS, store)
    assert measures(project) == {
        "sessions": (6,),
        "prompts": (11,),
        "calls": (155, 0, 9, 45),
        "operations": (34, 4, 44, 0, 1),
        "tokens": (1_568_483, 86_851, 0, 6_774_017),
    }
    subagents = "SELECT name, parent_session_id FROM sessions WHERE parent_session_id NOT NULL"
    assert tuples(project, subagents) == [
        ("ses_20c67c805ffe", "Session:ses_20c685993ffe8NJ44bWWcyosxi")
    ]
    driven = """SELECT prompt_id, file_id FROM tool_calls JOIN file_ops ON call_id = id
        WHERE ends_with(id, ':call_MHxvcXVzZ1U2TnFiWmY3QWdDZko')"""
    assert tuples(project, driven) == [
        ("Prompt:msg_df397a778001Igh1z5w65Q5NJp", "File:src/features/hooks/hook-executor.ts")
    ]
    assert column(project, "SELECT sum(compactions) FROM sessions") == [1]
    assert tuples(project, "FROM rejects") == tuples(project, "FROM notices") == []


def everyday(name, folder):
    chat = Chat(name, folder).user("add a total").reply(text("Shall I?")).user("yes")
    chat.call("write", {"filePath": f"{name}.py", "content": CODE})
    chat.call("apply_patch", {"patchText": PATCH})
    chat.call("bash", {"command": "pytest"}, output="1 failed in 0.1s", metadata={"exit": 1})
    return chat.call("read", {"filePath": "gone.py"}, status="error", error="File not found")


def made_up_chats(folder):
    chat = Chat("prompts", folder, title="New session - 2026-09-29T12:00:00.000Z")
    chat.user("first", text("attached", synthetic=True), text("hidden", ignored=True))
    chat.reply(text("Done."), {"type": "hologram"})
    chat.user({"type": "compaction"}).reply(text("A summary"), summary=True)
    chat.user(text("Continue", synthetic=True)).call("glob", {"pattern": "*.py"})
    chat.user(text("The following tool was executed by the user", synthetic=True))
    chat.call("bash", {"command": "ls"})
    chat.user({"type": "file"}, summary={"diffs": []})
    chat.user({"type": "subtask", "command": "review", "prompt": "Review it"})
    chat.reply(error={"name": "MessageAbortedError"}).reply(error={"name": "APIError"})
    chat.reply(time={"created": chat.at + 10_000, "completed": chat.at + 25_000})
    yield chat.user("meanwhile").reply(summary=True)

    chat = Chat("calls", folder).user("try things")
    chat.reply(tool("grep", {"pattern": "a"}), tool("grep", {"pattern": "b"}))
    chat.add({"type": "patch", "files": ["a.py"]}, {"type": "step-finish", "tokens": tokens()})
    chat.call("invalid", {"tool": "rm"}, output="The arguments are invalid")
    chat.call("bash", {"command": "sleep 9"}, status="running")
    chat.call("edit", {}, status="pending")
    chat.call("bash", {"command": "pytest -x"}, metadata={"exit": None})
    chat.call("bash", {"command": "rm a"}, status="error", error=f"Error: {REFUSAL}.")
    feedback = f"{REFUSAL} with the following feedback: keep it"
    yield chat.call("bash", {"command": "rm b"}, status="error", error=feedback)

    parent = Chat("parent", folder).user("delegate")
    once = Chat("once", folder, parent.at, parentID=parent.id).user("go").call("glob", {})
    twice = Chat("twice", folder, parent.at - 1, parentID=parent.id).user("go").call("glob", {})
    parent.reply(*(tool("task", {}, metadata={"sessionId": child.id}) for child in (once, twice)))
    twice.at = parent.user("resume it").call("task", {}, metadata={"sessionId": twice.id}).at
    yield from (parent, once, twice.user("go on").call("glob", {}))

    for name, title in (("fork", "delegate (fork #1)"), ("renamed", "Another title")):
        fork = Chat(name, folder, title=title).user("delegate").call("glob", {})
        fork.info["time"]["created"] = fork.at + 1
        yield fork.user("branch off").reply()

    chat = Chat("wrapped", folder).user("before", id="msg_fff").reply(text("Said."), id="msg_ffg")
    yield chat.user("after", id="msg_000")
    priced = Chat("priced", folder).user("spend")
    yield priced.reply(modelID="home-made", cost=0.25).reply(modelID="free", cost=0)
    yield Chat("elsewhere", "/another/project").user("not ours")


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    logs = Logs(tmp_path_factory.mktemp("opencode") / "project")
    root = logs.root.parent / "opencode"
    database = root / "opencode.db"
    for chat in made_up_chats(logs.root):
        chat.version_1(database)
    everyday("old", logs.root).tree(root)
    everyday("one", logs.root).version_1(database)
    chat = everyday("two", logs.root).call("task", {}, metadata={"sessionID": "ses_child"})
    for kind in ("synthetic", "system", "skill", "shell", "compaction", "model-switched", "novel"):
        chat.message(kind, text("not a person's"))
    chat.version_2(database, renames=True)
    child = Chat("child", logs.root, parentID="ses_two").user("go").call("glob", {})
    child.version_2(database)
    fork = Chat("fork2", logs.root).user("copied").user("own")
    fork.info["time"]["created"] = fork.at
    fork.version_2(root / "opencode-beta.db", fork_of="ses_two")
    Chat("moved", logs.root).user("undone in the database").tree(root)
    Chat("moved", logs.root).user("undone in version 2").version_1(database)
    Chat("moved", logs.root, START + 1).user("newest").version_2(database)
    with connected(database) as open_database:
        for table in ("credential", "account"):
            insert(open_database, table, "id, value", "a", "planted-login-token")
    logs.commit("start", ago(3), {"README.md": "An app"})
    logs.commit("add a total", ago(hours=23), {"one.py": CODE})
    logs.project.transcripts.add(root)
    return logs


def rows_of(logs, name, select):
    where = f"WHERE session_id = 'Session:ses_{name}' ORDER BY occurred_at, 1"
    return tuples(logs.project, f"SELECT {select} {where}")


def test_blame_spend_and_a_failing_command_work_end_to_end(made_up):
    line = made_up.project.blame("one.py").rows[-1]
    assert (line["sessionId"], line["promptId"]) == ("Session:ses_one", "Prompt:msg_one2")
    costs = {r["key"]: r["costUsd"] for r in made_up.project.spend(by="model", as_of=NOW).rows}
    assert costs["home-made"] == 0.25
    assert rows_of(made_up, "priced", "model, cost_usd FROM responses")[1] == ("free", None)
    assert rows_of(made_up, "one", "command, kind, outcome, output FROM commands") == [
        ("pytest", "test", "failed", "Exit code 1\n1 failed in 0.1s")
    ]


@pytest.mark.parametrize("name", ["old", "one", "two"])
def test_each_generation_gives_the_same_evidence(made_up, name):
    assert rows_of(made_up, name, "text FROM prompts") == [("add a total",), ("yes",)]
    reply = f"SELECT text FROM prompt_contexts WHERE prompt_id = 'Prompt:msg_{name}2'"
    assert column(made_up.project, reply) == ["Shall I?"]
    assert rows_of(made_up, name, "file_id, op, succeeded FROM file_ops") == [
        (f"File:{name}.py", "write", True),
        ("File:b.py", "write", True),
        ("File:c.py", "delete", True),
        ("File:gone.py", "read", False),
    ]
    assert rows_of(made_up, name, "len(added) FROM edits") == [(2,), (1,)]
    errors = (None, None, "Exit code 1\n1 failed in 0.1s", "File not found")
    calls = rows_of(made_up, name, "error, prompt_id FROM tool_calls")[:4]
    assert calls == [(error, f"Prompt:msg_{name}2") for error in errors]


def test_only_what_a_person_typed_is_a_prompt(made_up):
    assert rows_of(made_up, "prompts", "kind, text FROM prompts") == [
        ("typed", "first"),
        ("typed", "[attachment]"),
        ("slash", "/review"),
        ("queued", "meanwhile"),
    ]
    calls = rows_of(made_up, "prompts", "tool, prompt_id FROM tool_calls")
    assert calls == [("glob", "Prompt:msg_prompts0")]
    replies = "SELECT DISTINCT text FROM prompt_contexts WHERE prompt_id LIKE '%msg_prompts%'"
    assert column(made_up.project, replies) == ["Done."]
    facts = "SELECT title, interruptions, compactions FROM sessions WHERE name = 'ses_prompts'"
    assert tuples(made_up.project, facts) == [("first", 1, 2)]


def test_calls_that_share_an_id_fail_or_never_end_are_all_kept(made_up):
    assert rows_of(made_up, "calls", "input, is_error, duration_ms IS NULL FROM tool_calls") == [
        ("a", False, False),
        ("b", False, False),
        ("rm", True, False),
        ("sleep 9", False, True),
        ("", False, True),
        ("pytest -x", False, False),
        ("rm a", True, False),
        ("rm b", True, False),
    ]
    assert {*rows_of(made_up, "calls", "outcome FROM commands")} == {("unknown",)}
    assert rows_of(made_up, "calls", "reason FROM refusals") == [(None,), ("keep it",)]
    assert rows_of(made_up, "calls", "op FROM file_ops") == []


def test_a_subagents_calls_go_back_to_the_prompt_behind_them(made_up):
    def drivers(name):
        assert rows_of(made_up, name, "text FROM prompts") == []
        return [key for (key,) in rows_of(made_up, name, "prompt_id FROM tool_calls")]

    assert drivers("once") == ["Prompt:msg_parent0"]
    assert drivers("twice") == ["Prompt:msg_parent0", "Prompt:msg_parent2"]
    assert drivers("child") == ["Prompt:msg_two2"]


def test_a_fork_does_not_repeat_what_it_copied(made_up):
    for name in ("fork", "renamed"):
        assert rows_of(made_up, name, "text FROM prompts") == [("branch off",)]
        assert rows_of(made_up, name, "id FROM tool_calls") == []
        assert rows_of(made_up, name, "output_tokens FROM responses") == [(1,)]
    assert rows_of(made_up, "fork2", "text FROM prompts") == [("own",)]
    parent = "SELECT parent_session_id FROM sessions WHERE name = 'ses_fork2'"
    assert column(made_up.project, parent) == ["Session:ses_two"]


def test_only_the_newest_generation_of_a_session_is_read(made_up):
    assert rows_of(made_up, "moved", "text FROM prompts") == [("newest",)]
    assert "undone" not in stored_text(made_up)


def test_unknown_types_are_counted(made_up):
    assert column(made_up.project, "SELECT message FROM notices WHERE message LIKE '%type%'") == [
        "1 line of the unknown opencode type novel",
        "1 line of the unknown opencode type part/hologram",
    ]
    assert tuples(made_up.project, "FROM rejects") == []
    facts = "SELECT compactions FROM sessions WHERE name = 'ses_two'"
    assert column(made_up.project, facts) == [1]


def test_logins_and_other_projects_are_not_stored(made_up):
    stored = stored_text(made_up)
    assert "add a total" in stored
    assert "planted-login-token" not in stored
    assert "not ours" not in stored


def test_no_other_table_is_read(made_up, monkeypatch):
    tables, connect = set(), sqlite3.connect

    def note(action, table, *_):
        tables.update([table] if action == sqlite3.SQLITE_READ else [])
        return sqlite3.SQLITE_OK

    def watched(address, **options):
        assert address.endswith("?mode=ro")
        database = connect(address, **options)
        database.set_authorizer(note)
        return database

    monkeypatch.setattr(sqlite3, "connect", watched)
    path = made_up.root.parent / "opencode" / "opencode.db"
    for key in FORMAT.database.sessions(path):
        FORMAT.database.mark(path / key)
        read(path / key)
    assert tables == {*"sqlite_master session message part session_v2 session_message".split()}


def test_ids_are_the_same_in_every_store(root):
    chat = everyday("a", "/work/app").reply(tool("glob", {}), tool("glob", {}))
    paths = [chat.tree(root), chat.export(root), chat.version_1(root / "1.db")]
    paths.append(chat.version_2(root / "2.db"))
    ids = [[e.id for e in only(Prompted | Called | Used, read(path)[0])] for path in paths]
    assert ids[0] == ids[1] == ids[2] == ids[3]
    assert len({*ids[0]}) == len(ids[0]) == 14


def test_messages_go_by_time_as_their_ids_wrap_round(root):
    chat = next(chat for chat in made_up_chats("/work/app") if chat.name == "wrapped")
    for path in (chat.tree(root), chat.version_1(root / "1.db")):
        assert [prompt.reply for prompt in only(Prompted, read(path)[0])] == [None, "Said."]


@pytest.mark.parametrize(
    ("version", "total", "output"),
    [
        ("1.14.0", 37, 20),
        ("1.3.0", 42, 25),
        ("1.3.15", None, 20),
        ("1.3.16", None, 25),
        ("1.10.0", None, 25),
        ("0.0.0-beta", None, 25),
        ("local", None, 25),
    ],
)
def test_reasoning_is_counted_once(root, version, total, output):
    counts = tokens(input=10, output=20, reasoning=5, read=3, write=4, total=total)
    (used,) = only(Used, read(Chat("a", version=version).reply(tokens=counts).export(root))[0])
    found = used.input_tokens, used.output_tokens, used.cache_write_tokens, used.cache_read_tokens
    assert found == (10, output, 4, 3)


def test_counts_that_were_never_filled_in_are_unknown(root):
    chat = Chat("a").reply(tokens=tokens()).reply(text("cut sh"), tokens=tokens())
    assert [used.input_tokens for used in only(Used, read(chat.export(root))[0])] == [None]


def test_an_edit_has_the_whole_lines_of_its_diff_or_else_its_input(root):
    given = {"filePath": "a.py", "oldString": "1", "newString": "2"}
    diff = "Index: a.py\n===\n--- a.py\n+++ a.py\n@@ -1,2 +1,2 @@\n same\n-n = 1\n+n = 2\n"
    chat = Chat("a").call("edit", given, metadata={"diff": diff}).call("edit", given)
    edits = only(Edited, read(chat.export(root))[0])
    assert [(edit.old, edit.new) for edit in edits] == [("n = 1", "n = 2"), ("1", "2")]


def test_a_command_starts_when_its_part_was_made(root):
    made, end = START + 11_000, START + 19_000
    part = tool("bash", {"command": "git commit"}, time={"start": end - 5, "end": end})
    chat = Chat("a").reply(part | {"id": f"prt_{made % 2**36:09x}001abc"})
    events, _ = read(chat.version_1(root / "opencode.db"))
    assert events[events.index(only(Called, events)[0]) - 1].at.timestamp() == made / 1000


@pytest.mark.parametrize("odd", [None, 7, -1.5, True, "\ud800", [[{}]], {"text": 1}], ids=ascii)
def test_arguments_and_results_may_be_of_any_type(root, odd):
    names = "filePath path content oldString newString command workdir patchText subagent_type"
    given = dict.fromkeys(names.split(), odd)
    metadata = dict.fromkeys(("exit", "diff", "sessionId", "output"), odd)
    chat = Chat("a")
    for name in ("read", "write", "edit", "bash", "apply_patch", "task", "other"):
        chat.call(name, odd, output=odd, error=odd, metadata=odd)
        chat.call(name, given, metadata=metadata)
        chat.call(name, given | {"filePath": "a.py", "command": "ls"}, metadata=metadata)
    for path in (chat.export(root), chat.version_1(root / "opencode.db")):
        events, rejects = read(path)
        assert (len(only(Called, events)), rejects) == (21, [])


def test_a_bad_row_or_file_is_one_reject_that_quotes_nothing(root):
    chat = Chat("a").user("one", {"type": ["SECRET"]}).reply(tokens="SECRET").user("two", "cut")
    export, tree, rows = chat.export(root), chat.tree(root), chat.version_1(root / "1.db")
    (root / "storage/part/msg_a2/prt_msg_a2_1.json").write_text('{"SECRET')
    with connected(rows.parent) as database:
        database.execute("UPDATE part SET data = CAST(x'7bff' AS TEXT) WHERE id = 'prt_msg_a2_1'")
    for path, count, last in ((export, 2, "two\ncut"), (tree, 3, "two"), (rows, 3, "two")):
        events, rejects = read(path)
        assert [prompt.text for prompt in only(Prompted, events)] == ["one", last]
        assert len({*rejects}) == len(rejects) == count
        assert "SECRET" not in str(rejects)


def test_ids_and_links_do_not_lead_out_of_the_store(root):
    outside = root.parent / "outside"
    Chat("b").user("private").tree(outside)
    chat = Chat("a").user("linked parts").user("linked file")
    path = chat.tree(root)
    (root / "storage/part/msg_a0").rename(root / "moved")
    (root / "storage/part/msg_a0").symlink_to(outside / "storage/part/msg_b0")
    link = root / "storage/part/msg_a1/prt_link.json"
    link.symlink_to(outside / "storage/part/msg_b0/prt_msg_b0_0.json")
    events, rejects = read(path)
    assert ("private" in str(events), len(rejects)) == (False, 2)
    write(path, chat.info | {"id": "../../../outside/storage/message/ses_b"})
    assert read(path) == ([], ["its id is not a plain name"])
    chat.info["id"] = str(Chat("c").user("private").export(outside))
    chat.version_1(root / "opencode.db")
    (key,) = FORMAT.database.sessions(root / "opencode.db")
    events, rejects = read(root / "opencode.db" / key)
    assert (key, events, len(rejects)) == ("row 1", [], 1)


def test_a_tree_that_is_added_without_its_database_is_read(root):
    chat = Chat("a").user("hello")
    chat.version_1(root / "opencode.db")
    assert read(chat.tree(root), root) == ([], [])
    assert only(Prompted, read(chat.tree(root), root / "storage")[0])


def test_an_export_is_recognised_and_other_agents_logs_are_not(root):
    path = Chat("a").user("hello").export(root)
    assert (format_of(path), [*FORMAT.folders(path)]) == (FORMAT, ["/work/app"])
    assert [*transcript_files(root)] == [str(path)]
    for record in ({"sessionId": "a", "messages": []}, {"type": "session", "id": "ses", "time": 1}):
        assert not FORMAT.recognises(path, record)
    with connected(root / "session-store.db") as database:
        insert(database, "sessions", "id", "a")
    assert not FORMAT.database.recognises(root / "session-store.db")


def test_only_the_stores_of_a_root_are_searched(root):
    chat = Chat("a").user("hello")
    stores = {str(chat.tree(root)), str(chat.version_1(root / "opencode-beta.db").parent)}
    write(root / "storage/session_diff/ses_a.json", [])
    write(root / "snapshot/ours/log.jsonl", {})
    assert {*transcript_files(root)} == {*transcript_files(root.parent)} == stores
    assert len(transcript_files(root / "storage")) == 1


def test_a_tree_changes_when_its_last_message_does(root):
    chat = Chat("a").user("hello").reply()
    chat.tree(root)
    before = transcript_files(root)
    write(root / "storage/message/ses_a/msg_a1.json", chat.messages[1]["info"] | {"cost": 1})
    assert transcript_files(root) != before


def test_the_usual_places_are_found(logs, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    Chat("a", logs.root).user("home").version_1(tmp_path / ".local/share/opencode/opencode.db")
    assert logs.project.transcripts.add().sessions == 1
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    Chat("b", logs.root).user("xdg").tree(tmp_path / "data/opencode")
    for key, name, count in (("c", "mine.sqlite", 2), ("d", str(tmp_path / "my #1 data"), 3)):
        Chat(key, logs.root).user(key).version_2(tmp_path / "data/opencode" / name)
        monkeypatch.setenv("OPENCODE_DB", name)
        assert logs.project.transcripts.add().sessions == count
    assert prompts(logs.project) == ["c", "d", "home", "xdg"]


def test_only_a_session_that_changed_is_read_again_while_a_writer_is_at_work(logs, root, loads):
    path = root / "opencode.db"
    for name, folder in (("a", logs.root), ("b", logs.root), ("c", "/elsewhere")):
        Chat(name, folder).user(name).version_1(path)
    before = transcript_files(root)
    project = logs.project
    project.transcripts.add(root)
    assert (transcript_files(root), loads[:2]) == (before, ["ses_a", "ses_b"])
    loads.clear()
    script = f"""UPDATE part SET data = '{data(text("new"))}', time_updated = time_updated + 1
        WHERE session_id = 'ses_b'; BEGIN IMMEDIATE; DELETE FROM part"""
    with held_open(path, script):
        before = transcript_files(root)
        project.refresh()
        assert (prompts(project), loads) == (["a", "new"], ["ses_b"])
        assert transcript_files(root) == before


def test_an_undo_changes_a_sessions_mark(root):
    path = Chat("a").user("one", "two").version_1(root / "opencode.db")
    before = FORMAT.database.mark(path)
    with connected(path.parent) as database:
        database.execute("DELETE FROM part WHERE id = 'prt_msg_a0_0'")
    assert FORMAT.database.mark(path) != before


def test_a_locked_or_damaged_database_is_a_reject(logs, root, monkeypatch):
    monkeypatch.setattr(opencode_stores, "BUSY_SECONDS", 0.01)
    path = Chat("a", logs.root).user("hello").version_1(root / "opencode.db").parent
    (root / "opencode-beta.db").write_bytes(path.read_bytes()[:100] + b"SECRET" * 1000)
    causes = "SELECT cause FROM rejects ORDER BY file"
    with held_open(path, "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE"):
        logs.project.transcripts.add(root)
        damaged, locked = column(logs.project, causes)
    assert ("damaged" in damaged, "locked" in locked) == (True, True)
    assert (prompts(logs.project), column(logs.project, causes)) == (["hello"], [damaged])


def test_a_database_of_a_later_kind_is_not_taken_for_an_empty_one(root):
    with connected(root / "opencode.db") as database:
        insert(database, "session_v3", "id", "ses_a")
    with pytest.raises(BadRecordError, match="no session tables"):
        FORMAT.database.sessions(root / "opencode.db")


def test_one_session_of_a_database_can_be_forgotten(logs, root):
    Chat("keeper", logs.root).user("kept").version_1(root / "opencode.db")
    chat = Chat("secret", logs.root).user("private words")
    chat.version_1(root / "opencode.db")
    chat.tree(root)
    project = logs.project
    project.transcripts.add(root)
    project.forget("ses_secret")
    chat.user("more private words").version_1(root / "opencode.db")
    project.refresh()
    assert (prompts(project), "private words" in stored_text(logs)) == (["kept"], False)
    project.unforget("ses_secret")
    assert len(prompts(project)) == 3


@pytest.mark.parametrize("name", ["opencode.db", "mine"])
def test_add_suggests_the_checkout_that_a_databases_sessions_ran_in(logs, root, name):
    logs.commit("start", ago(3), {"src/total.py": CODE})
    for key, folder, file in (("a", "/old/app", "src/total.py"), ("b", "/old/other", "src/b.py")):
        Chat(key, folder).user(key).call("write", {"filePath": file}).version_1(root / name)
    printed = logs.cli("transcripts", "add", root if name == "opencode.db" else root / name).stdout
    (line,) = (line for line in printed.splitlines() if "--checkout /old" in line)
    words = shlex.split(line[line.index("transcripts add") :])
    assert words[3:] == ["--checkout", "/old/app"]
    assert invoke(*words, "--project", logs.root).returncode == 0
    assert prompts(logs.project) == ["a"]


@pytest.mark.parametrize("logs_diffs", [True, False])
def test_each_part_of_a_multiedit_is_credited(logs, tmp_path, logs_diffs):
    lines = CODE.splitlines()
    given = {"filePath": "a.py", "edits": [{"oldString": "x", "newString": n} for n in lines]}
    results = [{"diff": f"--- a\n+++ b\n@@ -1 +1 @@\n-x\n+{line}\n"} for line in lines]
    chat = Chat("multi", logs.root).user("total them")
    chat.call("multiedit", given, metadata={"results": results * logs_diffs})
    logs.commit("Total", ago(hours=23), {"a.py": CODE})
    logs.project.transcripts.add(chat.export(tmp_path / "exports").parent)
    assert tuples(logs.project, "SELECT op, file_id FROM file_ops") == [("multi-edit", "File:a.py")]
    for line in (1, 2):
        assert logs.project.why(f"a.py:{line}").prompts[0]["text"] == "total them"
