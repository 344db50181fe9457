"""Who can read what is stored, what an opt-in covers, and how far `forget` reaches."""

import json
import os

import pytest

from forge_assets import UsageError
from tests.logs import Logs, ago, column, stored_text
from tests.transcripts import Claude, Codex, opted_in

WORDS = ("REPLY", "OUTPUT", "PLAN", "pull/77")


def eventful(logs, name="session-1"):
    log = Claude(logs, name).prompt("go").say("REPLY").prompt("yes").edit("a.py")
    log.run("gh pr create", "OUTPUT https://git.example/a/b/pull/77")
    return log.call("ExitPlanMode", plan="PLAN")


def held(logs):
    stored = stored_text(logs)
    return [word for word in WORDS if word in stored]


def first_release_settings(logs, **settings):
    logs.write(".forge/assets-data/state/personal.json", json.dumps({"version": 1} | settings))


def test_an_earlier_opt_in_stores_nothing_more_until_it_is_renewed(logs):
    log = eventful(logs)
    added = {"path": str(log.folder), "checkouts": [], "allSessions": False}
    first_release_settings(logs, transcripts=[added])
    project = logs.project
    answers = (
        project.transcripts.show(log.session),
        project.transcripts.list(),
        project.sql("FROM edits"),
    )
    assert [
        a for a in (*answers, project.transcripts.status()) if "transcripts add" not in a.note
    ] == []
    assert (held(logs), answers[2].rows) == ([], [])
    assert "excerpts of output" in logs.cli("transcripts", "add", log.folder).stdout
    assert (held(logs), project.transcripts.status().note) == ([*WORDS], None)
    assert "transcripts add" not in " ".join(project.health().warnings)


def test_minimal_keeps_no_evidence_and_is_not_nagged_about(logs):
    logs.json("transcripts", "add", eventful(logs).folder, "--minimal")
    assert (held(logs), logs.project.transcripts.status().tool_calls) == ([], 3)
    assert "transcripts add" not in " ".join(logs.project.health().warnings)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_only_the_owner_can_read_what_holds_transcript_text(logs, tmp_path):
    def open_to_others():
        forge, data = logs.root / ".forge", logs.root / ".forge/assets-data"
        paths = [data / "archive", data / "state", forge / "assets", *forge.glob("digests/*.json")]
        return paths, [path for path in paths if path.stat().st_mode & 0o077]

    eventful(logs)
    opted_in(logs).digest(date=str(ago(1).date()))
    paths, exposed = open_to_others()
    assert (len(paths), exposed) == (4, [])
    for path in paths:  # as the first release left them
        path.chmod(0o755)
    manifest = logs.root / ".forge/assets-data/archive/manifest.json"
    manifest.write_text(manifest.read_text().replace('"migrated"', '"earlier"'))
    (logs.root / ".forge/assets/CURRENT").unlink()
    logs.project.export(tmp_path / "graph.json", to="json")
    assert open_to_others()[1] == []
    assert (tmp_path / "graph.json").stat().st_mode & 0o077 == 0


def test_forget_reaches_the_evidence_and_every_worktree(logs, tmp_path):
    logs.commit("start", ago(9), {"a.py": "1"})
    eventful(logs)
    opted_in(logs)
    logs.git("worktree", "add", "-q", str(tmp_path / "tree"))
    tree = Logs(tmp_path / "tree")
    tree.project.refresh()
    assert held(tree) == [*WORDS]
    logs.project.forget("session-1")
    assert (held(logs), held(tree)) == ([], [])
    assert tree.project.transcripts.status().sessions == 0


def test_a_forgotten_folder_blocks_only_the_files_that_it_had(logs):
    pruned, kept = eventful(logs, "pruned"), Claude(logs, "kept").prompt("old")
    opted_in(logs)
    pruned.path.unlink()
    logs.json("forget", kept.folder)
    Claude(logs, "later").prompt("new")
    assert (column(logs.project, "SELECT text FROM prompts"), held(logs)) == (["new"], [])
    assert "1 log there is forgotten" in logs.json("transcripts", "add", kept.folder)["note"]
    assert logs.json("forget", "--list")["rows"] == [
        {"name": kept.folder.as_posix(), "sessions": 2, "files": 2}
    ]
    logs.json("forget", "--undo", kept.folder)
    assert column(logs.project, "SELECT text FROM prompts ORDER BY 1") == ["new", "old"]
    with pytest.raises(UsageError, match="forget --list"):
        logs.project.unforget(str(kept.folder))


def test_the_first_releases_blocks_are_shown_and_can_be_lifted(logs):
    log = Claude(logs, "regretted").prompt("one")
    Claude(logs, "still-gone").prompt("two")
    first_release_settings(
        logs,
        forgottenFiles=[log.folder.as_posix()],
        forgottenSessions=["regretted", "still-gone"],
        forgottenIds=["regretted-0", "still-gone-0"],
    )
    assert "forget --undo" in " ".join(opted_in(logs).health().warnings)
    for name in (str(log.folder), "regret"):
        assert column(logs.project, "SELECT text FROM prompts") == []
        logs.project.unforget(name)
    assert column(logs.project, "SELECT text FROM prompts") == ["one"]
    assert [row["name"] for row in logs.project.forgotten().rows] == ["still-gone"]


def test_more_checkouts_do_not_undo_minimal(logs):
    folder = eventful(logs).folder
    opted_in(logs, minimal=True).transcripts.add(folder, checkouts=["/other"])
    assert held(logs) == []
    assert "--minimal until now" in logs.project.transcripts.add(folder).note
    assert held(logs) == [*WORDS]


def test_forget_takes_a_sessions_subagents_but_not_its_forks(logs):
    Codex(logs, "parent").prompt("one")
    Codex(logs, "child", parent_thread_id="parent").call("shell", cmd="ls")
    Codex(logs, "fork", parent_thread_id="parent").prompt("two")
    assert opted_in(logs).forget("parent").sessions == ["parent", "child"]
    assert column(logs.project, "SELECT name FROM sessions") == ["fork"]


@pytest.mark.parametrize("minimal_first", [True, False])
@pytest.mark.parametrize("minimal_is_inner", [True, False])
def test_where_folders_overlap_the_stricter_choice_wins(logs, minimal_first, minimal_is_inner):
    outer = eventful(logs).folder
    plain, strict = (outer, outer / "projects")[:: 1 if minimal_is_inner else -1]
    add = logs.project.transcripts.add
    if minimal_first:
        add(strict, minimal=True)
        assert f"{strict} is still read with --minimal" in add(plain).note
    else:
        add(plain)
        add(strict, minimal=True)
    assert (held(logs), logs.project.transcripts.status().prompts) == ([], 2)
    add(strict)
    assert held(logs) == [*WORDS]


def test_removing_an_inner_folder_never_keeps_more_of_it_unasked(logs):
    outer, transcripts = eventful(logs).folder, logs.project.transcripts
    transcripts.add(outer / "projects", minimal=True)
    transcripts.add(outer)
    with pytest.raises(UsageError, match="without --minimal"):
        transcripts.remove(outer / "projects")
    assert (transcripts.status().prompts, held(logs)) == (2, [])
    transcripts.add(outer / "projects")
    transcripts.remove(outer / "projects")
    assert f"still read as part of {outer}." in logs.warnings[-1]


def test_all_does_not_hold_where_another_folder_was_added_without_it(logs):
    log = Claude(logs, "hobby", cwd="/home/ann/hobby").prompt("HOBBY")
    logs.project.transcripts.add(log.folder / "projects")
    assert "--all does not hold" in logs.project.transcripts.add(log.folder, all_sessions=True).note
    assert "HOBBY" not in stored_text(logs)
