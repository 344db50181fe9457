"""What is kept of edits, commands, replies and refusals, and what is not."""

import json
from zlib import crc32

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_assets.agents.commands.effects import added_worktree, shell_changes
from forge_assets.agents.line_hashes import changed_lines, line_hashes
from forge_assets.model.times import iso
from tests.logs import NOW, ago, column, stored_text, tuples
from tests.transcripts import Claude, Codex, opted_in

EDITS = "SELECT file_id[6:], added, removed, is_whole FROM edits ORDER BY occurred_at, position"
COMMANDS = "SELECT command, kind, outcome FROM commands ORDER BY occurred_at, position"
KEY = "ghp_" + "Qw3rTy7uI9" * 4


def hashes(*lines):
    return [crc32(line.encode()) for line in lines]


def test_an_edit_keeps_hashes_of_the_lines_that_changed_and_no_text(logs):
    log = Claude(logs).prompt("go")
    log.edit("a.py", old="def total():\n    return WAS", new="def total():\n\n\treturn  NOW + 1")
    log.edit("b.py", new="never landed", error=True)
    log.call("Write", file_path="c.py", content=f"first\r\ntoken = '{KEY}'\r\nlast")
    assert tuples(opted_in(logs), EDITS) == [
        ("a.py", hashes("returnNOW+1"), hashes("returnWAS"), False),
        ("c.py", hashes("first", "last"), [], True),
    ]
    assert "NOW" not in stored_text(logs)


def test_the_logged_patch_says_what_a_rewrite_changed(logs):
    patch = {"structuredPatch": [{"lines": [" kept", "-old line", "+new line"]}]}
    Claude(logs).call("Write", outcome=patch, file_path="a.py", content="kept\nnew line")
    assert tuples(opted_in(logs), EDITS) == [("a.py", hashes("newline"), hashes("oldline"), False)]


def test_a_here_document_is_an_edit_even_if_a_later_command_fails(logs):
    log = Claude(logs).fail("cd src && cat > a.py <<'END'\nx = 1\nEND\npytest", "1 failed in 0.1s")
    log.run("cat > /tmp/notes <<END\nscratch\nEND")
    log.refuse("Bash", command="cat > b.py <<END\ny = 2\nEND")
    project = opted_in(logs)
    assert tuples(project, EDITS) == [("src/a.py", hashes("x=1"), [], True)]
    assert tuples(project, COMMANDS)[0] == (
        "cd src && cat > a.py <<'END'\npytest",
        "test",
        "failed",
    )


@pytest.mark.parametrize(
    ("opening", "written"),
    [
        ("cat <<-EOF >> 'my notes.md'", [("", "my notes.md", "", "body")]),
        ("cd a; cd b && tee -a c.txt <<EOF >/dev/null", [("a/b", "c.txt", "", "body")]),
        ("make > log && python - <<EOF 2> errors", [("", "log", None, "")]),
        ("cat > $OUT <<EOF", []),
        ('git commit -m "$(cat <<EOF', []),
    ],
)
def test_which_here_documents_fill_a_file(opening, written):
    assert shell_changes(f"{opening}\nbody\nEOF\nls") == (f"{opening}\nls", written)


@pytest.mark.parametrize(
    ("command", "added"),
    [
        ("git worktree add -b fix ../app-fix main", ("", "../app-fix")),
        ("cd /x && git worktree add --detach 'a b'", ("/x", "a b")),
        ("git worktree add $TREE", None),
    ],
)
def test_the_worktree_that_a_command_adds(command, added):
    assert added_worktree(command) == added


LINES = st.lists(st.sampled_from(["a", " a", "b c", "bc\t", "", "d"]), max_size=8).map("\n".join)


@given(LINES, LINES)
def test_the_old_lines_and_the_change_give_the_new_lines(old, new):
    added, removed = changed_lines(old, new)
    assert sorted(line_hashes(old) + added) == sorted(line_hashes(new) + removed)
    assert not {*added} & {*removed}


def test_a_failure_behind_a_pipe_is_seen_and_is_error_keeps_its_meaning(logs):
    log = Claude(logs).run("pytest | tail -2", f"FAILED t.py::x - {KEY}\n1 failed, 2 passed in 1s")
    log.run("cargo test | tail -1", "test result: ok. 3 passed; 0 failed; 0 ignored")
    log.run("cat notes.txt", "error: FILE CONTENT")
    log.call("Bash", "Command running in background with ID: b1", command="npm run build")
    log.call("Bash", "<tool_use_error>Sibling tool call errored", True, command="ruff check")
    project = opted_in(logs)
    assert [row[1:] for row in tuples(project, COMMANDS)] == [
        ("test", "failed"),
        ("test", "passed"),
        ("other", "passed"),
        ("build", "unknown"),
        ("lint", "unknown"),
    ]
    assert column(project, "SELECT count_if(is_error) FROM tool_calls") == [1]
    stored = stored_text(logs)
    assert "FAILED t.py::x - ****" in stored
    assert not [text for text in (KEY, "FILE CONTENT") if text in stored]


def test_a_slow_codex_command_gets_the_output_of_the_calls_that_wait_for_it(logs):
    log = Codex(logs).call(
        "exec_command", "Process running with session ID 7\nOutput:\n", cmd="mypy"
    )
    assert tuples(opted_in(logs), COMMANDS) == [("mypy", "lint", "unknown")]
    ended = "Process exited with code 1\nOutput:\nFound 2 errors in 1 file"
    log.call("write_stdin", ended, session_id=7)
    assert tuples(logs.project, "SELECT outcome, output FROM commands") == [
        ("failed", "Exit code 1\nFound 2 errors in 1 file")
    ]


def test_each_command_of_a_codex_script_has_its_own_outcome(logs):
    script = "await Promise.all([tools.exec_command({cmd: 'go vet'}), "
    script += 'tools.exec_command({"cmd": "go test \\"./...\\""})])'
    results = [json.dumps({"exit_code": code, "output": ""}) for code in (0, 2)]
    parts = [{"text": text} for text in ("Script completed\nOutput:\n", *results)]
    log = Codex(logs).call("exec", parts, script).call("exec", script="run(builtUp)")
    log.item("CommandExecution", command=["sh", "-c", "ruff check"], exit_code=0)
    log.output([{"text": "Script completed\nOutput:\n"}])
    project = opted_in(logs)
    assert tuples(project, COMMANDS) == [
        ("go vet", "lint", "passed"),
        ('go test "./..."', "test", "failed"),
        ("ruff check", "lint", "passed"),
    ]
    assert column(project, "SELECT is_error FROM tool_calls ORDER BY occurred_at") == [True, False]


def test_a_codex_patch_through_the_shell_starts_at_its_folder(logs):
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n same\n-old\n+new\n*** End Patch"
    Codex(logs).call("exec_command", cmd=f"cd core && apply_patch <<P\n{patch}\nP", workdir="lib")
    assert tuples(opted_in(logs), EDITS) == [("lib/core/a.py", hashes("new"), hashes("old"), False)]


CONTEXTS = """
SELECT p.text, c.kind, c.text FROM prompt_contexts c JOIN prompts p ON p.id = prompt_id
ORDER BY p.occurred_at, c.kind
"""


def test_a_prompt_keeps_the_end_of_the_reply_on_its_own_branch(logs):
    log = Claude(logs).prompt("options?").say("Filler words.\n" * 500 + "Shall I cache it?")
    offer = log.last
    log.prompt("no").say("Dropped.")
    log.last = offer  # the person went back
    log.prompt("yes")
    Codex(logs, start=ago(hours=1)).event("agent_message", message="A or B?").prompt("B")
    rows = tuples(opted_in(logs), CONTEXTS)
    assert [(asked, text.splitlines()[-1]) for asked, _, text in rows] == [
        ("no", "Shall I cache it?"),
        ("yes", "Shall I cache it?"),
        ("B", "A or B?"),
    ]
    assert (rows[0][2][:14], len(rows[0][2]) <= 1500) == ("…Filler words.", True)


def test_a_plan_goes_to_the_prompt_that_agreed_to_it(logs):
    log = Claude(logs).prompt("plan it").call("ExitPlanMode", plan="# One")
    log.prompt("again").refuse("ExitPlanMode", plan="# Two").prompt("go ahead")
    log.refuse("ExitPlanMode", "too big", plan="# Three")
    plans = [row for row in tuples(opted_in(logs), CONTEXTS) if row[0] != "again"]
    assert plans == [("plan it", "plan", "# One"), ("go ahead", "plan", "# Two")]
    assert column(logs.project, "SELECT reason FROM refusals") == ["too big"]


def test_a_refusal_has_the_persons_words_or_their_next_prompt(logs):
    log = Claude(logs).prompt("tidy").refuse("Bash", "never force it", command="git push -f")
    log.refuse("Edit", file_path="a.py").prompt("leave that file")
    Codex(logs, start=ago(hours=1)).call(
        "exec_command", "exec command rejected by user", cmd="rm a"
    )
    select = """SELECT c.tool, reason, p.text FROM refusals JOIN tool_calls c ON c.id = call_id
        LEFT JOIN prompts p ON p.id = next_prompt_id ORDER BY c.occurred_at"""
    assert tuples(opted_in(logs), select) == [
        ("Bash", "never force it", "leave that file"),
        ("Edit", None, "leave that file"),
        ("exec_command", None, None),
    ]


def test_whose_work_it_was_and_for_what(logs):
    logs.commit("start", ago(9))
    logs.git("config", "user.name", "Dev One")
    log, usage = Claude(logs), {"id": "m", "model": "claude-opus-4-7", "usage": {}}
    for branch in ("main", "topic"):
        log.prompt(f"on {branch}")
        log.line("assistant", message=usage | {"id": branch}, gitBranch=branch, requestId=branch)
    log.run("gh pr create --fill", "https://git.example/a/b/pull/7")
    log.run("gh pr view 8", "https://git.example/a/b/pull/8")
    for number in (7, 9, 9):
        log.append({"type": "pr-link", "prUrl": f"https://git.example/a/b/pull/{number}"})
    Claude(logs, "theirs", "/home/dev2/app").prompt("hello")
    project = opted_in(logs, checkouts=["/home/*/app"])
    assert column(project, "SELECT person FROM sessions ORDER BY 1") == ["Dev One", "dev2"]
    assert tuples(
        project, "SELECT branch, text FROM responses JOIN prompts p ON p.id = prompt_id"
    ) == [
        ("main", "on main"),
        ("topic", "on topic"),
    ]
    assert column(project, "SELECT number FROM pull_requests ORDER BY 1") == [7, 9]


def test_list_and_show(logs):
    logs.commit("start", ago(40))
    Claude(logs, "earlier-session", start=ago(30)).prompt("long ago").reply(output_tokens=40_000)
    log = Claude(logs).prompt("round totals", gitBranch="fix").say("Half up?").prompt("yes")
    log.edit("a.py", new="one\ntwo").run("pytest | tail -1", "1 failed in 1s")
    log.reply(output_tokens=4000).run("git commit -m 'Round totals half up'")
    logs.commit("Round totals half up", log.at, {"a.py": "one\ntwo"})
    opted_in(logs)
    window = ("--since", "20d", "--as-of", iso(NOW))
    [row] = logs.json("transcripts", "list", *window)["rows"]
    assert (row["branch"], row["prompts"], row["costUsd"], row["commits"]) == ("fix", 2, 0.1, 1)
    recent = logs.json("transcripts", "status", *window)
    assert (recent["sessions"], recent["prompts"], recent["costUsd"]) == (1, 2, 0.1)
    first, second = logs.json("transcripts", "show", "session")["rows"]
    assert (first["calls"], second["context"], second["costUsd"]) == (0, "Half up?", 0.1)
    assert second["changed"] == [{"path": "a.py", "linesAdded": 2, "linesRemoved": 0}]
    text = logs.cli("transcripts", "show", "session").stdout
    for shown in ("agent: Half up?", "a.py  +2 -0", "failed   pytest", "Round totals half up"):
        assert shown in text
    assert logs.cli("transcripts", "show", "nothing-like-it").returncode == 2
