"""Transcripts that Entire keeps in a repository."""

import json
import shlex
import subprocess
from datetime import timedelta

import pytest

from forge_assets import Project, UsageError
from forge_assets.agents.entire.index import FETCH_REFS, load_index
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
    logs, name, session, content, author="Ann Lee <ann@example.com>", place="0/", **options
):
    """Add a checkpoint to the branch, or with `own_ref` to a ref. Neither is ever checked out."""
    ref, top = f"refs/heads/{REF}", f"{name[:2]}/{name[2:]}/"
    if options.get("own_ref"):
        ref, top = f"refs/entire/checkpoints/{name[-2:]}/{name}", ""
    about = json.dumps({"checkpoint_id": name, "session_id": session}).encode()
    files = {f"{place}full.jsonl": content, f"{place}metadata.json": about}
    stream = f"commit {ref}\ncommitter {author} 1790000000 +0000\ndata 0\n".encode()
    stream += f"from {ref}^0\n".encode() if logs.git("for-each-ref", ref) else b""
    for file, data in (files | options.get("more", {})).items():
        stream += f"M 644 inline {top}{file}\ndata {len(data)}\n".encode() + data + b"\n"
    subprocess.run(["git", "-C", logs.root, "fast-import", "--quiet"], input=stream, check=True)
    return logs.git("rev-parse", f"{ref}:{top}{place}full.jsonl")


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


@pytest.mark.parametrize("depth", [[], ["--depth=1"]])
def test_refs_are_read_beside_the_branch_once_they_are_fetched(origin, tmp_path, depth):
    origin.commit("Switch", ago(2), {".entire/settings.json": '{"type": "git-refs"}'})
    for name in ("ann", "bob", "dee"):
        log = Claude(origin, name).prompt("go").path.read_bytes()
        author = f"{name} <{name}@example.com>"
        checkpoint(origin, f"aa000000{name}", name, log, author, own_ref=name != "ann")
    origin.git("clone", "-q", "--no-single-branch", *depth, origin.root.as_uri(), tmp_path / "copy")
    project = Project(tmp_path / "copy")
    assert FETCH_REFS in project.transcripts.add(from_git=True).note
    subprocess.run(shlex.split(FETCH_REFS), cwd=tmp_path / "copy", check=True, capture_output=True)
    assert tuples(project, "SELECT name, person FROM sessions ORDER BY 1") == [
        ("ann", None if depth else "ann"),  # a shallow clone does not show who added it
        ("bob", "bob"),
        ("dee", "dee"),
    ]
    assert not any(FETCH_REFS in warning for warning in project.health().warnings)


def test_more_refs_take_no_more_git_processes(origin, tmp_path, monkeypatch):
    counts = []
    for total in (1, 8):
        for number in range(total):
            checkpoint(origin, f"aa0{total}0{number}", f"s{number}", b"{}\n", own_ref=True)
        with monkeypatch.context() as patch:
            patch.setenv("GIT_TRACE", str(trace := tmp_path / f"trace-{total}"))
            assert len(load_index(origin.project._workspace, REF, None).sessions) == total
        counts.append(trace.read_text().count("built-in: git"))
    assert 0 < counts[1] <= counts[0]


@pytest.mark.parametrize("own_ref", [True, False])
@pytest.mark.parametrize("folder", [".", "src"])
def test_a_subagent_joins_its_own_session_and_is_forgotten_with_it(origin, own_ref, folder):
    parent = Claude(origin, "parent").prompt("delegate").reply(input_tokens=3)
    child = Claude(origin, "child", start=parent.at).edit("src/app.py").reply(input_tokens=40)
    inside = {"sessionId": "parent", "isSidechain": True, "agentId": "a1"}
    lines = [json.dumps(line | inside).encode() for line in samples.json_lines(child.path)]
    task = {
        "tasks/call/agent-a1.jsonl": b"\n".join(lines[:-1]),
        "tasks/call/agent-a1.jsonl.001": lines[-1],
        "tasks/call/agent-a2.jsonl": b"no log\n",
    }
    other = Claude(origin, "other").prompt("meanwhile").edit("src/app.py").path.read_bytes()
    checkpoint(origin, "aa0000000001", "other", other, "Bob <bob@example.com>", own_ref=own_ref)
    content = parent.path.read_bytes()
    checkpoint(origin, "aa0000000001", "parent", content, place="1/", own_ref=own_ref, more=task)
    project = Project(origin.root / folder, on_warning=[].append)
    assert project.transcripts.add(from_git=True).sessions == 2
    select = "SELECT s.name, person, p.text FROM tool_calls c JOIN prompts p ON p.id = prompt_id"
    assert tuples(project, f"{select} JOIN sessions s ON s.id = c.session_id ORDER BY 1") == [
        ("other", "Bob", "meanwhile"),
        ("parent", "Ann Lee", "delegate"),
    ]
    assert project.transcripts.status().tokens["input"] == 43
    assert {row["file"].rpartition("/")[2] for row in project.rejects().rows} == {"agent-a2.log"}
    project.forget("parent")
    assert column(project, "SELECT DISTINCT session_id FROM tool_calls") == ["Session:other"]


def test_chunks_are_joined_up_to_one_that_is_missing(origin):
    lines = Claude(origin).prompt("one").prompt("two").prompt("three").path.read_bytes()
    first, second, third = lines.splitlines()
    more = {"0/full.jsonl.001": second, "0/full.jsonl.002": third}
    checkpoint(origin, "aa0000000001", "session-1", first, more=more)
    blob = origin.git("rev-parse", f"{REF}:aa/0000000001/0/full.jsonl.001")
    (held := origin.root / ".git/objects" / blob[:2] / blob[2:]).rename(origin.root / "aside")
    assert "1 session may end early" in origin.project.transcripts.add(from_git=True).note
    assert column(origin.project, "SELECT text FROM prompts") == ["one"]
    (origin.root / "aside").rename(held)
    assert origin.project.transcripts.status().prompts == 3


def test_the_chunks_of_a_document_are_merged(origin):
    def chunk(text):
        message = {"id": text, "type": "user", "timestamp": ago(1).isoformat(), "content": text}
        return json.dumps({"sessionId": "chat", "projectHash": "0", "messages": [message]}).encode()

    checkpoint(
        origin, "aa0000000001", "chat", chunk("one"), more={"0/full.jsonl.001": chunk("two")}
    )
    origin.project.transcripts.add(from_git=True)
    assert column(origin.project, "SELECT text FROM prompts ORDER BY 1") == ["one", "two"]
