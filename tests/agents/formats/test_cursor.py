"""Cursor's logs: the samples' right answers, and made-up logs for the rest."""

import json
import os
import re
import shutil
from collections import Counter

import pytest

from forge_assets.agents.discovery import format_of, is_of
from forge_assets.agents.formats import lines
from forge_assets.agents.formats.cursor import FORMAT
from forge_assets.engine.source import SourceFile
from tests import samples
from tests.agents.formats.answers import measures, read_set
from tests.logs import NOW, Logs, ago, column, tuples
from tests.transcripts import Claude, Codex, opted_in

GLOBS = ["/Users/dev9/*/testing-gitflows-git-ai", "/home/dev10/run"]
CODE = "total = sum(price for price in basket)\n"
DAY_AGO = "Tuesday, Sep 29, 2026, 5:00 AM (UTC-7)"
LATER = "Tuesday, Sep 29, 2026, 6:30\u202fPM (UTC+5:30)"


class Cursor:
    def __init__(self, logs, session, name="{0}/{0}.jsonl", slug=None):
        slug = slug or re.sub("[^A-Za-z0-9]", "-", logs.root.as_posix().removeprefix("/"))
        self.root = logs.root.parent / "agents/projects" / slug
        self.path = self.root / "agent-transcripts" / name.format(session)
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def raw(self, text):
        with self.path.open("a", encoding="utf-8") as file:
            file.write(text + "\n")
        os.utime(self.path, (ago(2).timestamp(),) * 2)
        return self

    def say(self, text, role="assistant"):
        content = [{"type": "text", "text": text} if isinstance(text, str) else text]
        return self.raw(json.dumps({"role": role, "message": {"content": content}}))

    def prompt(self, text, at=None):
        tag = f"<timestamp>{at}</timestamp>" if at else "<timestamp/>"
        return self.say(
            f"{tag}\n<user_query>\n{text}\n</user_query>\n<rules>Be brief.</rules>", "user"
        )

    def call(self, tool, given=None, **more):
        return self.say({"type": "tool_use", "name": tool, "input": given or more})

    def end(self, status="success", **more):
        return self.raw(json.dumps({"type": "turn_ended", "status": status} | more))


def of(project, session, select, table):
    where = f"session_id = 'Session:{session}'"
    return tuples(project, f"SELECT {select} FROM {table} WHERE {where} ORDER BY occurred_at")


def drivers(project, session):
    return [text for (text,) in of(project, session, "text", _DRIVEN)]


_DRIVEN = "(SELECT c.*, p.text FROM tool_calls c LEFT JOIN prompts p ON p.id = c.prompt_id)"


def parents(project):
    select = "SELECT name, parent_session_id[9:] FROM sessions WHERE parent_session_id NOT NULL"
    return dict(tuples(project, select))


def test_the_samples_give_the_right_answers(tmp_path):
    sample = read_set("cursor", tmp_path, GLOBS)
    assert measures(sample) == {
        "sessions": (6,),
        "prompts": (6,),
        "calls": (18, 18, None, 2),
        "operations": (4, 2, 1, 1, 0),
        "tokens": (None, None, None, None),
    }
    assert parents(sample) == {"63eadd15": "6e22aebd-b34d-4fb0-aa0b-2fff5bc2163f"}
    edit = of(sample, "00000000-0000-4000-8000-000000000002", "title, text[:8]", _DRIVEN)[-1]
    assert edit == ("StrReplace note.txt", "Do these")
    assert not tuples(sample, "FROM rejects") + tuples(sample, "FROM notices")


def write_talk(logs):
    log = Cursor(logs, "talk").say("<dynamic_tools>x</dynamic_tools>", "user")
    log.prompt("first", DAY_AGO).call("Grep", pattern="x").say("Shall I?\n\n[REDACTED]")
    log.prompt("first", DAY_AGO).call("Grep", pattern="x").say("[REDACTED]")
    log.end("error", error="User aborted request").prompt("second", DAY_AGO).call("Glob")
    log.end("error", error="Usage limit reached").prompt("third", LATER).say("bare", "user")
    Cursor(logs, "untimed", "{}.jsonl").prompt("go on").prompt("go on")


def write_work(logs):
    log = Cursor(logs, "work").prompt("add up the basket", DAY_AGO)
    log.call("Write", path=f"{logs.root}/new.py", contents=CODE)
    log.call("StrReplace", path="old.py", old_string="pass", new_string=CODE)
    log.call("ApplyPatch", f"*** Begin Patch\n*** Add File: bare.py\n+{CODE}")
    log.call("ApplyPatch", patch=f"*** Begin Patch\n*** Update File: held.py\n+{CODE}")
    log.call("Shell", command=f"cat > shell.py <<EOF\n{CODE}EOF", working_directory="src")
    files = ("new.py", "old.py", "bare.py", "held.py", "src/shell.py")
    logs.commit("Add up the basket", ago(hours=23), dict.fromkeys(files, CODE))
    Cursor(logs, "commits").prompt("commit").call(
        "Shell", command="git commit -m 'Tidy the docs up'"
    )
    logs.commit("Tidy the docs up", ago(hours=20), {"README.md": "Tidy.\n"})


def write_family(logs):
    log = Cursor(logs, "parent").prompt("delegate").call("Task", prompt="look inside")
    log.prompt("twice").call("Subagent", prompt="look").prompt("more").call("Task", prompt="look")
    Cursor(logs, "inner", "parent/subagents/{}.jsonl").prompt("look inside").call("Glob")
    for name in ("look-1", "look-2", "look-3"):
        Cursor(logs, name).prompt("look").call("Glob")
    Cursor(logs, "relay").prompt("pass it on").call("Task", prompt="pass it on")
    Cursor(logs, "relayed").prompt("pass it on")


def write_oddities(logs):
    log = Cursor(logs, "damaged").raw("{SECRET").raw('{"role": "user"}').raw('{"type": "novelty"}')
    log.raw('{"role": "user", "message": {"content": ["SECRET"]}}')
    for given in (7, [[]], "text", {"path": [1], "command": {}, "prompt": 2}):
        for tool in ("Shell", "Write", "StrReplace", "ApplyPatch", "Task"):
            log.call(tool, given)
    log.prompt("still here", "Monday, Feb 31, 2026, 25:00 PM (UTC+99)")
    (log.root / ".workspace-trusted").write_text("[not JSON")
    Cursor(logs, "plain", "{}.txt").raw("user:\nhello")
    Cursor(logs, "talk", "{}.txt").raw("user:\nfirst")
    trusted = Cursor(logs, "trusted", slug="short").prompt("hello")
    (trusted.root / ".workspace-trusted").write_text(json.dumps({"workspacePath": str(logs.root)}))
    Cursor(logs, "theirs", slug="other").prompt("hello").call("Read", path=f"{logs.root}/new.py")
    Cursor(logs, "windows", slug="c-Work-My-App").call("Read", path="C:\\work\\my  app\\a.py")
    Cursor(logs, "pathless", slug="c-Work-My-App").prompt("hello")
    Cursor(logs, "twice").prompt("here").call("Glob")
    Cursor(logs, "twice", slug="short").prompt("here").call("Glob").prompt("there").call("Glob")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    logs = Logs(tmp_path_factory.mktemp("made-up") / "project")
    for write in (write_talk, write_work, write_family, write_oddities):
        write(logs)
    return opted_in(logs, checkouts=["c:/*/my*app"])


def test_a_prompt_is_the_query_alone_and_a_compactions_copy_is_none(project):
    assert of(project, "talk", "text", "prompts") == [
        ("first",),
        ("second",),
        ("third",),
        ("bare",),
    ]
    assert drivers(project, "talk") == ["first", "first", "second"]
    assert column(project, "SELECT DISTINCT text FROM prompt_contexts") == ["Shall I?"]
    facts = "SELECT interruptions, compactions FROM sessions WHERE name = 'talk'"
    assert tuples(project, facts) == [(1, 1)]


@pytest.mark.parametrize(
    ("session", "times"),
    [("talk", [ago(1), ago(1), ago(hours=23), ago(hours=23)]), ("untimed", [ago(2), ago(2)])],
)
def test_a_turn_has_its_tags_time_or_else_the_files(project, session, times):
    found = of(project, session, "epoch(occurred_at)", "prompts")
    assert [at for (at,) in found] == pytest.approx([at.timestamp() for at in times], abs=1)
    assert len({*found}) == len(found)


@pytest.mark.parametrize("file", ["new.py", "old.py", "bare.py", "held.py", "src/shell.py"])
def test_blame_finds_the_prompt_behind_each_kind_of_edit(project, file):
    assert [(project.blame(file).rows[0]["promptId"],)] == of(project, "work", "id", "prompts")


def test_a_commit_is_matched_by_its_subject_though_its_outcome_is_unknown(project):
    made = "SELECT title, rule FROM edges JOIN commits ON id = dst WHERE src = 'Session:commits'"
    assert tuples(project, made) == [("Tidy the docs up", "commit-message")]
    assert of(project, "commits", "output, outcome", "commands") == [(None, "unknown")]


def test_spend_has_nothing_to_count(project):
    assert not any(row["costUsd"] for row in project.spend(by="model", as_of=NOW).rows)


def test_each_task_has_one_subagent_whose_calls_follow_the_persons_prompt(project):
    spawned = dict.fromkeys(("inner", "look-1", "look-2"), "parent")
    assert parents(project) == spawned | {"relayed": "relay"}
    found = [drivers(project, name) for name in (*spawned, "look-3")]
    assert found == [["delegate"], ["twice"], ["more"], ["look"]]


def test_a_session_is_the_projects_by_its_slug_its_side_file_or_its_neighbours_paths(project):
    folders = dict(tuples(project, "SELECT name, cwd FROM sessions"))
    assert folders["talk"] == folders["trusted"] == project.root.as_posix()
    assert folders["windows"] == folders["pathless"] == "C:/work/my  app"
    assert "theirs" not in folders


def test_a_session_that_is_resumed_from_another_folder_counts_once(project):
    assert drivers(project, "twice") == ["here", "there"]


def test_a_bad_line_is_one_reject_and_plain_text_gets_a_notice(project):
    rejects = tuples(project, "SELECT line, cause FROM rejects ORDER BY line")
    assert [line for line, _ in rejects] == [1, 2, 4]
    assert "SECRET" not in str(rejects)
    assert of(project, "damaged", "text", "prompts") == [("still here",)]
    assert len(of(project, "damaged", "tool", "tool_calls")) == 20
    unknown, plain = column(project, "SELECT message FROM notices ORDER BY 1")
    assert unknown == "1 line of the unknown cursor type novelty"
    assert "plain text" in plain


def test_a_log_that_is_rewritten_keeps_its_ids(logs):
    log = Cursor(logs, "s").prompt("one").end().prompt("two").call("Glob").end()
    project = opted_in(logs)
    log.path.unlink()
    log.prompt("one").prompt("two").call("Glob").prompt("three").call("Glob").end()
    assert drivers(project, "s") == ["two", "three"]
    assert of(project, "s", "text", "prompts") == [("one",), ("two",), ("three",)]


def test_a_subagent_is_found_whichever_log_is_read_first(logs):
    parent = Cursor(logs, "parent").prompt("delegate", DAY_AGO).call("Task", prompt="late")
    Cursor(logs, "early").prompt("early", LATER).call("Glob")
    project = opted_in(logs)
    Cursor(logs, "late").prompt("late", LATER).call("Glob")
    assert parents(project) == {"late": "parent"}
    parent.call("Task", prompt="early")
    assert parents(project) == {"late": "parent", "early": "parent"}
    assert column(project, "SELECT text FROM prompts") == ["delegate"]
    assert drivers(project, "early") == drivers(project, "late") == ["delegate"]


def test_a_log_is_opened_a_few_times_however_many_lie_beside_it(logs, monkeypatch):
    paths = [Cursor(logs, f"s{n}").prompt(n).call("Task", prompt="x").path for n in range(30)]
    opened, raw_lines = Counter(), lines.raw_lines
    monkeypatch.setattr(lines, "raw_lines", lambda p: opened.update([p]) or raw_lines(p))
    for path in paths:
        assert [*FORMAT.read(SourceFile(path.name, str(path), "", None, None), path.parent)]
    assert max(opened.values()) < 10


@pytest.mark.parametrize("variable", [None, "CURSOR_DATA_DIR", "CURSOR_CONFIG_DIR"])
def test_logs_are_found_in_the_usual_places(logs, tmp_path, monkeypatch, variable):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    Cursor(logs, "s").prompt("go")
    if variable:
        monkeypatch.setenv(variable, str(tmp_path / "agents"))
    else:
        (tmp_path / "agents").rename(tmp_path / ".cursor")
    assert logs.project.transcripts.add().sessions == 1


def test_a_log_is_known_by_its_content_and_a_session_by_its_files(logs, tmp_path):
    log = Cursor(logs, "s", "parent/subagents/{}.jsonl").prompt("go").path
    lone = shutil.copy(log, tmp_path / "s.jsonl")
    assert format_of(lone) is FORMAT
    assert not [*FORMAT.folders(lone)]
    assert [*FORMAT.read(SourceFile("s", str(lone), "", None, None), tmp_path)][-1].text == "go"
    assert is_of(log.as_posix(), ["s"])
    assert is_of(log.as_posix(), ["parent"])
    for other in (Claude(logs).prompt("go").say("Done."), Codex(logs).prompt("go")):
        assert not any(FORMAT.recognises(other.path, n) for n in samples.json_lines(other.path))
