"""The hook as a process, given the events that the agents document."""

import json
import shutil
import subprocess
import sys
from datetime import timedelta

import pytest

from forge_assets.model.times import now
from tests import team
from tests.logs import Logs, stored_text
from tests.memory.test_recall import PASTED, mend
from tests.transcripts import Claude, opted_in

INDEX = ".forge/assets/steps/_hook.json"
FAILED = {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{PASTED}"}
START = {"hook_event_name": "SessionStart", "source": "startup"}


def learn(logs, step="zorp weave --fresh", failing="zorp weave"):
    for day in (3, 2, 1):
        log = Claude(logs, f"session-{day}", start=now() - timedelta(days=day)).prompt("go")
        mend(log.edit("src/app.py"), step, failing=failing)
    return opted_in(logs)


def run(stdin, *arguments, python=()):
    command = [sys.executable, *python, "-m", "forge_assets", "hook", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    assert done.returncode == 0
    assert python or not done.stderr
    return done


def sent(logs, event, session="new", command="zorp weave 2>&1 | tail"):
    usual = {"session_id": session, "cwd": str(logs.root), "tool_input": {"command": command}}
    return json.dumps(usual | event).encode()


def said(*given, **named):
    return run(sent(*given, **named)).stdout.decode()


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    logs = Logs(tmp_path_factory.mktemp("hook") / "project")
    learn(logs)
    assert "ready" in logs.cli("hook", "--setup").stdout
    return logs


@pytest.mark.parametrize(
    "event",
    [
        FAILED,
        {"hook_event_name": "PostToolUse", "tool_response": {"stdout": PASTED, "stderr": ""}},
        {"hook_event_name": "PostToolUse", "tool_response": PASTED},
        {"hook_event_name": "AfterTool", "tool_response": {"llmContent": f"Output: {PASTED}"}},
    ],
    ids=["claude", "hidden by a pipe", "codex", "gemini"],
)
def test_a_remedy_is_told_once_in_a_session(ready, event, request):
    added = json.loads(said(ready, event, request.node.name))["hookSpecificOutput"]
    assert added["hookEventName"] == event["hook_event_name"]
    assert "`zorp weave` with `--fresh` then passed" in added["additionalContext"]
    assert said(ready, event, request.node.name) == ""


@pytest.mark.parametrize(
    "event",
    [
        {"hook_event_name": "postToolUseFailure", "error_message": PASTED},
        {"hook_event_name": "postToolUse", "tool_output": json.dumps({"stdout": PASTED})},
        {"hook_event_name": "sessionStart"},
    ],
    ids=lambda event: event["hook_event_name"],
)
def test_cursor_names_its_project_and_takes_another_answer(ready, event, request):
    own = {"cwd": "", "conversation_id": request.node.name, "workspace_roots": [str(ready.root)]}
    assert "--fresh" in json.loads(said(ready, event | own))["additional_context"]


def test_it_is_silent_for_a_viewer_a_tried_remedy_and_an_unknown_error(ready):
    assert said(ready, FAILED, command="cat old.log") == ""
    assert said(ready, FAILED, command="zorp weave --fresh") == ""
    assert said(ready, FAILED | {"error": "error: the loom has no thread"}) == ""
    assert said(ready, FAILED | {"is_interrupt": True}) == ""


@pytest.mark.parametrize("stdin", [b"", b"\xff\x00{", b"[]", b"{}", b'{"hook_event_name": 3}'])
def test_garbage_gets_no_answer(stdin):
    assert run(stdin).stdout == b""


def test_a_usage_error_gets_no_answer(ready):
    for arguments in (["--bogus"], ["--project"], ["a", "b"], ["--project", "/not/there"]):
        assert run(sent(ready, FAILED, "usage"), *arguments).stdout == b""
    assert run(sent(ready, FAILED | {"cwd": "/"}, "usage"), f"--project={ready.root}").stdout


def test_it_imports_nothing_heavy(ready):
    done = run(sent(ready, FAILED, "light"), python=("-X", "importtime"))
    assert done.stdout
    assert not [name for name in (b"duckdb", b"click", b"catalog") if name in done.stderr]


def test_the_index_comes_after_the_first_use_and_follows_suppress_and_forget(logs):
    project = learn(logs)
    assert not (logs.root / INDEX).exists()
    assert said(logs, START) == ""
    [finding] = project.patterns().patterns
    context = json.loads(said(logs, START))["hookSpecificOutput"]["additionalContext"]
    assert finding.suggested_rule in context
    assert len(context.split()) <= 150
    project.suppress(finding.id)
    project.refresh()
    assert said(logs, START, "second") == ""
    project.unsuppress(finding.id)
    project.refresh()
    assert said(logs, FAILED, "second")
    project.forget(str(logs.root.parent / "agents"))
    assert said(logs, FAILED, "third") == ""
    assert "lattice" not in stored_text(logs)


def test_a_way_round_is_never_told(logs):
    learn(logs, "git commit --no-verify -m x", "git commit -m x").set_up_hook()
    assert said(logs, FAILED, command="git commit -m y") == ""
    assert "Do not get past it with `--no-verify`" in said(logs, START)


def test_a_share_and_an_index_from_elsewhere_say_nothing_but_a_worktree_is_answered(tmp_path):
    source = team.origin(tmp_path).root
    ann, bob = (team.clone(source, tmp_path, name) for name in ("Ann Lee", "Bob Ray"))
    (tmp_path / "drive").mkdir()
    learn(ann).transcripts.share(tmp_path / "drive")
    bob.project.transcripts.add(tmp_path / "drive")
    for logs in (ann, bob):
        logs.project.set_up_hook()
    assert bob.project.patterns().patterns
    assert said(bob, START) == said(bob, FAILED) == ""
    shutil.copy(ann.root / INDEX, bob.root / INDEX)
    assert said(bob, FAILED) == ""
    ann.git("worktree", "add", "-q", str(tmp_path / "tree"))
    assert said(ann, FAILED | {"cwd": str(tmp_path / "tree/src")})


def test_writing_the_index_loads_no_model(logs):
    learn(logs).set_up_hook()
    (logs.root / INDEX).unlink()
    command = [sys.executable, "-X", "importtime", "-m", "forge_assets", "spend"]
    done = subprocess.run(command, cwd=logs.root, capture_output=True, check=True)
    assert (logs.root / INDEX).exists()
    assert b"knowledge.embedding" not in done.stderr
