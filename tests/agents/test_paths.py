"""A path in a transcript is the same file as git's, in whichever checkout it lay."""

import shlex
import shutil

import duckdb
import pytest

from tests.logs import Logs, ago, column, stored_text
from tests.transcripts import Claude, opted_in

USED = "SELECT file_id[6:] FROM file_ops ORDER BY occurred_at"


@pytest.fixture(autouse=True)
def history(logs):
    files = ("README.md", "src/a.py", "src/worktrees/git/b.py", "src/[id]@x.io/c.py")
    logs.commit("start", ago(9), dict.fromkeys(files, "1"))


@pytest.mark.parametrize(
    ("logged", "settled"),
    [
        (".worktrees/one/src/new.py", "src/new.py"),
        (".worktrees/dev/topic/src/a.py", "src/a.py"),
        (".claude/worktrees/src/README.md", "README.md"),
        ("src/worktrees/git/b.py", None),
        ("src/worktrees/new/README.md", None),
        ("node_modules/dep/README.md", None),
        ("src/[id]@x.io/c.py", None),
    ],
)
def test_a_path_inside_the_checkout(logs, logged, settled):
    Claude(logs).edit(logged)
    assert column(opted_in(logs), USED) == [settled or logged]


@pytest.mark.parametrize("is_gone", [True, False])
def test_a_folder_that_a_session_started_in_was_a_worktree_only_if_it_is_gone(logs, is_gone):
    if not is_gone:
        logs.write("trees/x/README.md", "another project")
    Claude(logs, cwd=f"{logs.root.as_posix()}/trees/x").edit("README.md")
    assert column(opted_in(logs), USED) == ["README.md" if is_gone else "trees/x/README.md"]


def test_a_worktree_that_only_the_log_knows(logs):
    log = Claude(logs).run("git worktree add ../fix -b fix").edit("../fix/src/a.py")
    log.run("cd /other && git worktree add /tree").call("Read", file_path="/tree/src/a.py")
    assert column(opted_in(logs), USED) == ["src/a.py", "/tree/src/a.py"]


@pytest.mark.parametrize("everything", [True, False])
def test_a_worktree_that_was_seen_once_counts_for_good(logs, tmp_path, everything):
    Claude(logs, "first", start=ago(2)).prompt("go").edit("README.md")
    opted_in(logs, all_sessions=everything)
    logs.git("worktree", "add", "-q", str(tmp_path / "tree"))
    assert logs.project.health().pending == 0
    logs.project.refresh()
    Claude(logs, cwd=(tmp_path / "tree").as_posix()).edit("src/a.py")
    logs.git("worktree", "remove", str(tmp_path / "tree"))
    shutil.rmtree(logs.root / ".forge/assets")
    assert column(logs.project, USED) == ["README.md", "src/a.py"]
    assert column(logs.project, "SELECT in_project FROM sessions") == [True, True]


def test_a_log_that_was_passed_over_is_taken_when_its_folder_becomes_a_worktree(logs, tmp_path):
    Claude(logs, cwd=(tmp_path / "tree").as_posix()).edit("src/a.py")
    assert column(opted_in(logs), USED) == []
    logs.git("worktree", "add", "-q", str(tmp_path / "tree"))
    assert column(logs.project, USED) == ["src/a.py"]


def test_a_session_goes_on_after_its_checkout_moves(logs, tmp_path):
    log = Claude(logs).edit("src/a.py")
    opted_in(logs)
    moved = Logs(tmp_path / "moved")
    shutil.rmtree(moved.root)
    logs.root.rename(moved.root)
    log.cwd = moved.root.as_posix()
    log.edit("README.md")
    assert column(moved.project, USED) == ["src/a.py", "README.md"]


@pytest.mark.parametrize(
    ("cwd", "glob"),
    [
        ("\\\\?\\D:\\w\\app", "d:/w/app"),
        ("\\\\?\\UNC\\box\\app", "//box/app"),
        ("/w/a/src", "/w/*"),
    ],
)
def test_another_machines_folder(logs, cwd, glob):
    Claude(logs, cwd=cwd).edit("a.py" if cwd.endswith("src") else "src/a.py")
    assert column(opted_in(logs, checkouts=[glob, "/w/*/*"]), USED) == ["src/a.py"]


@pytest.mark.parametrize("both_for_a_while", [True, False])
def test_a_moved_log_folder_adds_no_second_copy(logs, tmp_path, both_for_a_while):
    def archived_calls():
        files = logs.root / ".git/forge-assets/archive/call_records*.parquet"
        return duckdb.sql(f"SELECT count(*) FROM '{files}'").fetchall()[0][0]

    log = Claude(logs).prompt("go").edit("src/a.py").edit("README.md")
    opted_in(logs)
    log.path.write_text("".join(log.path.read_text().splitlines(keepends=True)[:3]))
    new = shutil.copytree(log.folder, tmp_path / "new")
    if both_for_a_while:
        logs.project.transcripts.add(new)
    shutil.rmtree(log.folder)
    logs.project.transcripts.add(new)
    assert archived_calls() == 2
    assert column(logs.project, "SELECT DISTINCT source FROM tool_calls") == [
        next(new.rglob("*.jsonl")).as_posix()
    ]


def test_add_prints_the_checkout_that_would_take_a_lookalike(logs):
    Claude(logs, "here").prompt("hi")
    log = Claude(logs, "clone", "/home/dev2/my [app]/src").edit("a.py").edit("new.py")
    Claude(logs, "other", "/home/dev2/blog").edit("README.md").edit("src/post.py")
    [command] = logs.json("transcripts", "add", log.folder)["suggestions"]
    assert command in logs.cli("transcripts", "add", log.folder).stdout
    again = logs.json(*shlex.split(command)[1:])
    assert (again["sessions"], again["suggestions"]) == (2, [])
    assert sorted(column(logs.project, USED)) == ["src/a.py", "src/new.py"]


@pytest.mark.parametrize("sign", ["files", "commit"])
def test_sessions_that_are_probably_ours_are_pointed_out_until_they_are_taken(logs, tmp_path, sign):
    Claude(logs, "here").prompt("hi")
    project = opted_in(logs, minimal=True)
    log = Claude(logs, "gone", (tmp_path / "tree").as_posix()).prompt("WORKTREE")
    if sign == "files":
        log.edit("src/a.py")
    else:
        log.run("git commit -am Fix", f"[topic {logs.git('rev-parse', '--short', 'HEAD')}] Fix")
    Claude(logs, "blog", (tmp_path / "blog").as_posix()).prompt("BLOG").edit("src/post.py")
    notes = [project.transcripts.status().note, project.transcripts.list().note]
    [command] = column(project, "SELECT command FROM strays")
    for note in (*notes, " ".join(project.health().warnings)):
        assert (command in note, "blog" in note) == (True, False)
    assert ("WORKTREE" in stored_text(logs), "post.py" in stored_text(logs)) == (False, False)
    assert logs.json(*shlex.split(command)[1:])["minimal"]
    assert column(project, "SELECT text FROM prompts ORDER BY 1") == ["WORKTREE", "hi"]
    assert "left out" not in project.transcripts.status().note
