"""Opting in, privacy, commit links, commit plans and findings."""

import json

import pytest

from forge_assets import UsageError
from forge_assets.model.times import now
from forge_assets.notify.blocks import digest_message
from forge_assets.pipeline.build import deployment_definitions
from forge_assets.queries.commit_plan import draft_message
from forge_assets.store.workspace import Workspace
from tests.logs import NOW, ago, column, section, stored_text, tuples, whole_graph
from tests.transcripts import Claude, opted_in


def test_only_this_projects_sessions_are_taken_and_only_after_opting_in(
    logs, tmp_path, monkeypatch
):
    logs.commit("start", ago(9), {"a.py": "1"})
    logs.git("worktree", "add", "-q", str(tmp_path / "tree"))
    Claude(logs, "here").prompt("one").edit("a.py")
    Claude(logs, "tree", (tmp_path / "tree").as_posix()).prompt("two").edit("a.py")
    other = Claude(logs, "other", f"{logs.root.as_posix()}-2").prompt("PRIVATE").edit("a.py")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(other.folder))
    assert logs.project.transcripts.status().sessions == 0
    assert logs.json("transcripts", "add")["sessions"] == 2
    assert column(logs.project, "SELECT DISTINCT file_id FROM file_ops") == ["File:a.py"]
    assert "PRIVATE" not in stored_text(logs)
    assert f"File:{other.cwd}/a.py" in column(
        opted_in(logs, all_sessions=True), "SELECT id FROM files"
    )
    logs.json("transcripts", "remove", other.folder)
    other.prompt("later")
    assert logs.project.transcripts.status().prompts == 3


def test_secrets_and_contents_are_not_stored(logs):
    key = "AKIA" + "QWERTY12" * 2
    Claude(logs).prompt(f"use {key}").edit("a.py").call(
        "Bash", "TOOL OUTPUT", command=f"cat {key}"
    ).fail("x", key)
    opted_in(logs).digest()
    stored = stored_text(logs)
    assert "use ****" in stored
    assert not [text for text in (key, "FILE CONTENT", "TOOL OUTPUT") if text in stored]


@pytest.mark.parametrize("by_path", [False, True])
def test_forget_removes_a_session_everywhere_and_it_stays_out(logs, by_path):
    gone = (
        Claude(logs, "regretted")
        .prompt("REGRET")
        .raw("{oops\n")
        .edit("REGRET.py")
        .edit("REGRET.py")
    )
    resumed = Claude(logs, "resumed", start=ago(hours=2))
    resumed.raw(
        gone.path.read_text()
        .replace('"sessionId": "regretted"', '"sessionId": "resumed"')
        .replace("{oops\n", "")
    ).prompt("fine").line("ai-title", aiTitle="REGRET")
    opted_in(logs).digest(date=str(ago(1).date()))
    assert "REGRET" in stored_text(logs)
    logs.json("forget", gone.path if by_path else "regret")
    gone.prompt("REGRET again")
    resumed.prompt("still fine")
    assert column(logs.project, "SELECT text FROM prompts") == ["fine", "still fine"]
    assert ("REGRET" in stored_text(logs), logs.project.rejects().rows) == (False, [])
    assert len(list((logs.root / ".forge/digests").glob("*.json"))) == 1


def test_forget_takes_any_source_file_and_refuses_what_it_does_not_know(logs):
    logs.bug("b1", ago(1), title="REGRET")
    logs.project.forget(".forge/bugs/b1.json")
    assert "REGRET" not in stored_text(logs)
    with pytest.raises(UsageError, match="Nothing was forgotten"):
        logs.project.forget("b2")


def test_a_commit_links_to_its_session_and_to_the_prompts_behind_its_edits(logs):
    logs.commit("start", ago(9))
    log = (
        Claude(logs)
        .prompt("add rounding")
        .edit("a.py", "cents = round(amount)")
        .prompt("aside")
        .edit("b.py")
        .prompt("commit")
    )
    log.call("Bash", "[main 1234567] Round half up", command='git -C . commit -m "Round half up"')
    logs.commit("Round half up", ago(hours=3), {"a.py": "cents = round(amount)"})
    logs.commit("Unrelated", ago(hours=2), {"c.py": "1"})
    links = "SELECT n.title, c.title, rule FROM edges, nodes n, commits c "
    links += "WHERE n.id = src AND c.id = dst ORDER BY src"
    assert ("commit", "Round half up", "commit-message") in tuples(opted_in(logs), links)
    assert {commit for _, commit, _ in tuples(logs.project, links)} == {"Round half up"}
    assert "aside" not in {prompt for prompt, _, _ in tuples(logs.project, links)}


def test_commit_plan_groups_staged_files_and_changes_nothing(logs):
    logs.commit("start", ago(9), {"a.py": "0"})
    Claude(logs, "first").prompt("Please add the tax rule. Thanks").edit("a.py").edit("b.py").edit(
        "c.py"
    )
    Claude(logs, "second", start=ago(hours=2)).prompt("yes").edit("c.py").edit("a.py", error=True)
    for name in "abcde":
        logs.write(f"{name}.py", "1")
    logs.git("add", "a.py", "b.py", "c.py", "d.py")
    opted_in(logs)
    before, plan = logs.git("status", "--porcelain"), logs.json("commit-plan")
    assert [
        (g["primary_session"], g["files"], g["message"].split("\n")[0]) for g in plan["groups"]
    ] == [
        ("first", ["a.py", "b.py"], "Add the tax rule"),
        ("second", ["c.py"], "Update c.py"),
    ]
    assert (plan["ungrouped"], plan["scanned_sessions"], logs.git("status", "--porcelain")) == (
        ["d.py"],
        2,
        before,
    )
    assert logs.json("commit-plan", "--uncommitted", "--min-files", "2")["ungrouped"] == [
        "c.py",
        "d.py",
        "e.py",
    ]
    listed = logs.write("list.txt", "a.py\r\n\r\n.\\d.py\r\n".encode("utf-16"))
    lines = logs.cli("commit-plan", "--files-from", listed, "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["files"] for line in lines] == [["a.py"], ["d.py"]]
    assert [row["op"] for row in logs.json("transcripts", "scan", "c.py")["rows"]] == [
        "edit",
        "edit",
    ]


def test_a_long_subject_is_cut_at_a_word():
    assert (
        draft_message(["a"], ["Rename " + "thing " * 30]).split("\n")[0] == "Rename" + " thing" * 11
    )


def detectors(logs):
    return [finding.detector for finding in opted_in(logs).patterns(as_of=NOW).patterns]


@pytest.mark.parametrize(
    ("sessions", "command", "output", "fires"),
    [
        ("abc", "cd app && docker ps", "Cannot connect to the daemon", True),
        ("aab", "docker ps", "Cannot connect to the daemon", False),
        ("abc", "pytest", "FAILED test_a.py::test_x", False),
        ("abc", "ls notes", "ls: notes: No such file or directory", False),
    ],
)
def test_a_command_that_keeps_failing(logs, sessions, command, output, fires):
    for n, name in enumerate(sessions):
        log = Claude(logs, name)
        log.lines = 10 * n
        log.prompt("go").fail(command, output)
    assert detectors(logs) == ["command-failure-recurrence"] * fires


@pytest.mark.parametrize(
    ("outcomes", "fires"), [("aaaa", True), ("aa.aa.", False), ("abcd", False)]
)
def test_an_edit_and_fail_loop_is_not_test_first_work(logs, outcomes, fires):
    log = Claude(logs).prompt("go")
    for outcome in outcomes:
        log.edit("a.py").call("Bash", f"FAILED test_{outcome}", outcome != ".", command="pytest")
    assert detectors(logs) == ["edit-fail-loop"] * fires


@pytest.mark.parametrize(("calls", "fires"), [(1, True), (40, False)])
def test_a_session_is_dear_only_for_its_amount_of_work(logs, calls, fires):
    for day in range(5):
        Claude(logs, f"usual-{day}", start=ago(9 - day)).prompt("go").edit("a.py").reply(
            output_tokens=20_000
        )
    log = Claude(logs, "dear").prompt("go").reply(output_tokens=200_000)
    for _ in range(calls):
        log.edit("a.py")
    assert detectors(logs) == ["session-cost-anomaly"] * fires


@pytest.mark.slow
def test_the_digest_has_no_plan_forge_sections_and_keeps_transcript_text_to_itself(
    logs, monkeypatch
):
    for name in "abc":
        log = Claude(logs, name, start=now().replace(microsecond=0) - (NOW - ago(hours=1)))
        log.prompt("PRIVATE").fail("PRIVATE", "error: PRIVATE").edit("a.py").reply(
            output_tokens=4000
        )
    digest = opted_in(logs).digest()
    assert [part.id for part in digest.sections] == [
        "shipped",
        "people",
        "spend",
        "agent-activity",
        "patterns",
        "open-work",
    ]
    assert section(digest, "agent-activity").summary == "3 sessions, $0.30."
    result = (
        deployment_definitions(Workspace.find(logs.root))
        .resolve_job_def("rebuild")
        .execute_in_process()
    )
    assert (result.success, "One error kept stopping" in str(result.all_events)) == (True, True)
    assert "PRIVATE" not in str(result.all_events) + json.dumps(digest_message(digest))
    assert "PRIVATE" not in (logs.root / ".forge/graph/snapshot.json").read_text()
    monkeypatch.setenv("FORGE_ASSETS_SLACK_TRANSCRIPT_TEXT", "1")
    assert "PRIVATE" in json.dumps(digest_message(digest))


def test_importing_a_firehose_copy_changes_nothing(logs, tmp_path):
    Claude(logs).prompt("go").edit("a.py")
    before = whole_graph(opted_in(logs))
    logs.project.transcripts.export(tmp_path / "pks")
    assert logs.project.transcripts.add(tmp_path / "pks").folders_seen == {}
    assert whole_graph(logs.project) == before
