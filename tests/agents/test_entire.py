"""Transcripts that Entire keeps in a repository."""

import json
import subprocess
from datetime import timedelta

import pytest

from forge_assets import UsageError
from forge_assets.catalog import SOURCES
from forge_assets.engine.listing import list_files
from forge_assets.queries.health import pending_by_source
from tests import samples, team
from tests.logs import ago, column, stored_text, tuples
from tests.transcripts import Claude, Codex

REF = "entire/checkpoints/v1"
LINE = "total = price_of(basket) + shipping"
LINKS = "SELECT src, rule FROM edges WHERE type = 'produced' AND src LIKE 'Session:%' ORDER BY 1"


def checkpoint(
    logs, name, session, content, author="Ann Lee <ann@example.com>", place="0/", **about
):
    """Add a checkpoint to the branch, which is never checked out."""
    folder = f"{name[:2]}/{name[2:]}/{place}"
    about = json.dumps({"checkpoint_id": name, "session_id": session} | about).encode()
    stream = f"commit refs/heads/{REF}\ncommitter {author} 1790000000 +0000\ndata 0\n".encode()
    stream += f"from refs/heads/{REF}^0\n".encode() if logs.git("branch", "--list", REF) else b""
    for file, data in (("full.jsonl", content), ("metadata.json", about)):
        stream += f"M 644 inline {folder}{file}\ndata {len(data)}\n".encode() + data + b"\n"
    subprocess.run(["git", "-C", logs.root, "fast-import", "--quiet"], input=stream, check=True)
    return logs.git("rev-parse", f"{REF}:{folder}full.jsonl")


@pytest.fixture
def origin(tmp_path):
    return team.origin(tmp_path)


def test_a_plain_clone_reads_each_session_once_with_its_checkout_person_and_commits(
    origin, tmp_path
):
    log = Claude(origin, cwd="/Users/x/code/shop/src").prompt("add a total").edit("app.py", LINE)
    checkpoint(origin, "aa0000000001", "session-1", log.path.read_bytes(), place="")
    log.prompt("and a readme").call("Write", file_path="/Users/x/other/README.md", content="Hello")
    checkpoint(origin, "aa0000000002", "session-1", log.path.read_bytes())
    talk = Codex(origin, cwd="/w/elsewhere").prompt("what now?").path.read_bytes()
    checkpoint(origin, "aa0000000002", "codex-1", talk, "Bob Ray <bob@example.com>", "1/")
    origin.commit("Sum up", log.at + timedelta(hours=1), {"src/app.py": f"{LINE}\n"})
    origin.commit("By hand\n\nEntire-Checkpoint: aa0000000002", ago(hours=1), {"b.txt": "b"})
    clone = team.clone(origin.root, tmp_path, "Cy Fox")
    done = clone.cli("transcripts", "add", "--from-git")
    assert "2 sessions from there (1 claude-code, 1 codex)" in done.stdout
    project = clone.project
    assert tuples(project, "SELECT name, person, in_project, route FROM sessions ORDER BY 1") == [
        ("codex-1", "Bob Ray", True, "git"),
        ("session-1", "Ann Lee", True, "git"),
    ]
    assert column(project, "SELECT file_id FROM file_ops ORDER BY occurred_at") == [
        "File:src/app.py",
        "File:/Users/x/other/README.md",
    ]
    assert sorted(tuples(project, LINKS)) == [
        ("Session:codex-1", "checkpoint"),
        ("Session:session-1", "checkpoint"),
        ("Session:session-1", "same-lines"),
    ]
    assert project.why("src/app.py:1").prompts[0]["text"] == "add a total"
    assert (clone.git("status", "--short"), project.health().warnings) == ("", [])


def test_a_refresh_reads_only_new_blobs(origin):
    first, second = (Claude(origin, name).prompt("one") for name in ("session-1", "session-2"))
    checkpoint(origin, "aa0000000001", "session-1", first.path.read_bytes())
    checkpoint(origin, "aa0000000002", "session-2", second.path.read_bytes())
    origin.project.transcripts.add(from_git=True)
    checkpoint(origin, "aa0000000003", "session-2", second.prompt("two").path.read_bytes())
    workspace = origin.project._workspace
    pending = pending_by_source(workspace, list_files(workspace, SOURCES))
    assert sum(row["pending"] for row in pending) == 2  # the ref, and that session
    assert origin.project.transcripts.status().prompts == 3
    origin.project.transcripts.remove(from_git=True)
    assert origin.project.transcripts.status().folders == []


def test_a_missing_blob_is_a_notice_until_it_arrives(origin):
    log = Claude(origin).prompt("one")
    checkpoint(origin, "aa0000000001", "session-1", log.path.read_bytes())
    longer = checkpoint(origin, "aa0000000002", "session-1", log.prompt("two").path.read_bytes())
    lost = checkpoint(origin, "aa0000000003", "session-2", b"{}\n" * 9)
    checkpoint(origin, "aa0000000004", "../escape", b"{}\n")
    for blob in (longer, lost):
        (origin.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    added = origin.project.transcripts.add(from_git=REF)
    assert "1 session cannot be read and 1 session may end early" in added.note
    assert "No metadata.json names the session of 1 log" in added.note
    assert (origin.project.transcripts.status().prompts, origin.project.rejects().rows) == (1, [])
    origin.git("hash-object", "-w", log.path)
    assert origin.project.transcripts.status().prompts == 2


def test_a_session_from_git_and_from_its_log_counts_once_and_can_be_forgotten(origin, tmp_path):
    log = Claude(origin, "regretted").prompt("EMBARRASSING").reply(input_tokens=7)
    checkpoint(origin, "aa0000000001", "regretted", log.path.read_bytes())
    origin.project.transcripts.add(from_git=True)
    origin.project.transcripts.share(tmp_path / "drive")
    assert "EMBARRASSING" not in team.shared_text(tmp_path / "drive")
    origin.project.transcripts.add(log.folder)
    status = origin.project.transcripts.status()
    assert (status.sessions, status.prompts, status.tokens["input"]) == (1, 1, 7)
    origin.project.forget("regretted")
    assert "EMBARRASSING" not in stored_text(origin)


def test_a_teammates_folder_lets_in_no_log_of_this_machine(origin):
    theirs = Claude(origin, "theirs", cwd="/workspace").prompt("one").edit("src/app.py")
    checkpoint(origin, "aa0000000001", "theirs", theirs.path.read_bytes())
    theirs.path.unlink()
    origin.project.transcripts.add(from_git=True)
    mine = Claude(origin, "mine", cwd="/workspace").prompt("another project")
    origin.project.transcripts.add(mine.folder)
    assert column(origin.project, "SELECT name FROM sessions") == ["theirs"]


def test_other_agents_logs_are_known_by_their_content(origin, tmp_path):
    patterns = {
        "gemini": "**/session-*.json",
        "copilot": "**/events.jsonl",
        "cursor": "**/*.jsonl",
        "pi": "**/*.jsonl",
    }
    for number, (agent, pattern) in enumerate(patterns.items()):
        log = min(samples.unpack(f"more-agents/{agent}.tar.gz", tmp_path).glob(pattern))
        checkpoint(origin, f"aa000000000{number}", agent, log.read_bytes())
    export = {"info": {"id": "ses_1", "time": {"created": 1.79e12}}, "messages": []}
    checkpoint(origin, "aa0000000009", "ses_1", json.dumps(export, indent=1).encode())
    [found] = origin.project.transcripts.add(from_git=True).found
    assert found["agents"] == dict.fromkeys([*patterns, "opencode"], 1)


@pytest.mark.parametrize("ref", [True, "--all", "no such"])
def test_a_ref_that_is_not_there_says_how_to_fetch_it(origin, ref):
    with pytest.raises(UsageError, match="git fetch origin"):
        origin.project.transcripts.add(from_git=ref)


def test_only_the_remote_that_was_chosen_is_read(origin, tmp_path):
    fork = team.clone(origin.root, tmp_path, "Outsider")
    ann = team.clone(origin.root, tmp_path, "Ann Lee")
    for logs, name in ((origin, "ours"), (fork, "theirs")):
        log = Claude(logs, name).prompt(name).edit("src/app.py")
        checkpoint(logs, f"{name}0000", name, log.path.read_bytes())
    ann.git("remote", "add", "team", str(origin.root))
    ann.git("fetch", "-q", "team")
    ann.project.transcripts.add(from_git=True)
    ann.git("remote", "set-url", "origin", str(fork.root))
    ann.git("fetch", "-q", "origin")
    assert column(ann.project, "SELECT text FROM prompts") == ["ours"]
    assert f"--from-git origin/{REF}" in ann.project.transcripts.add(from_git=True).note
    assert column(ann.project, "SELECT text FROM prompts") == ["ours"]
    ann.project.transcripts.add(from_git=f"origin/{REF}")
    assert column(ann.project, "SELECT text FROM prompts ORDER BY 1") == ["ours", "theirs"]
