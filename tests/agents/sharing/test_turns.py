"""Which turns are the project's, and so may be shared."""

import shutil
from datetime import timedelta

import pytest

from forge_assets.agents.sharing.turns import Judge
from forge_assets.agents.transcript import Transcript
from forge_assets.model.times import now
from tests import team
from tests.agents.sharing.test_sharing import ann, bob, share  # noqa: F401
from tests.logs import Logs, ago, column, stored_text
from tests.transcripts import Claude, Codex, opted_in

# ruff: noqa: F811


def repository(folder):
    Logs(folder).commit("Start another", ago(40), {"wages.py": "", "src/app.py": ""})
    return folder.as_posix()


def just_now(logs, name, cwd):
    """Each line moves a log's clock on, so its first has the present time."""
    return Claude(logs, name, cwd, now() - timedelta(seconds=10))


def shared(logs, share, *words):
    result = opted_in(logs).transcripts.share(share)
    text = team.shared_text(share)
    return [word for word in words if word in text], [turn["reason"] for turn in result.held]


def test_a_session_that_leaves_and_returns_shares_only_its_turns_here(ann, share, tmp_path):
    other = repository(tmp_path / "other")
    log = Claude(ann).prompt("FIRST").edit("src/app.py").say("ANSWER")
    log.cwd = other
    log.prompt("AWAY").edit("wages.py").reply(input_tokens=5).say("AWAY")
    log.run("gh pr create", "https://git.example/AWAY/a/pull/1").line("ai-title", aiTitle="AWAY")
    log.cwd = ann.root.as_posix()
    log.prompt("BACK").run("make")
    assert shared(ann, share, "FIRST", "AWAY", "wages", "BACK") == (
        ["FIRST", "BACK"],
        ["other-repository"],
    )
    said = ann.cli("transcripts", "share", share).stdout
    assert "1 turn stays at home: 1 worked in another repository" in said


@pytest.mark.parametrize(
    ("work", "reason"),
    [
        (lambda log, other: log.run(f"cd {other} && make", "AWAY"), "other-repository"),
        (lambda log, _: log.run("git -C ../../other status", "AWAY"), "other-repository"),
        (lambda log, other: log.run(f"python {other}/wages.py", "AWAY"), "other-repository"),
        (lambda log, _: log.edit("src/app.py").edit("../../other/wages.py"), "other-repository"),
        (lambda log, other: log.call("Read", file_path=f"{other}/wages.py"), "other-repository"),
        (lambda log, other: log.call("Grep", pattern="x", path=other), "other-repository"),
        (lambda log, _: log.run("docker run -v ../../other:/w img", "AWAY"), "other-repository"),
        (lambda log, other: log.run(f"D={other}; cd $D && make", "AWAY"), "other-repository"),
        (lambda log, _: log.run("for d in $PWD/../../*/; do make; done"), "other-repository"),
        (lambda log, _: log.run("python /home/ann/tax/sum.py", "AWAY"), None),
        (lambda log, _: log.run("cd /srv/gone && make", "AWAY"), "unsure"),
        (lambda log, _: log.call("Write", file_path="/srv/letters/a.txt", content=""), "unsure"),
        (lambda log, _: log.run("cd /tmp && make").run("cd src; ls /srv/x"), None),
        (
            lambda log, other: log.call("Read", file_path=f"{other}/wages.py").edit("src/app.py"),
            None,
        ),
    ],
)
def test_a_turn_that_starts_here_but_works_elsewhere(ann, share, tmp_path, work, reason):
    work(Claude(ann).prompt("ASKED"), repository(tmp_path / "other"))
    expected = ([], [reason]) if reason else (["ASKED"], [])
    assert shared(ann, share, "ASKED", "AWAY", "wages") == expected


def test_a_subagents_work_counts_for_the_turn_that_led_to_it(ann, share, tmp_path):
    Codex(ann, "parent").prompt("ASKED")
    child = Codex(ann, "child", start=ago(hours=23), parent_thread_id="parent")
    child.call("exec_command", "AWAY", cmd="make", workdir=repository(tmp_path / "other"))
    assert shared(ann, share, "ASKED", "AWAY") == ([], ["other-repository"])


def test_a_nested_repository_is_not_the_project_even_after_it_is_deleted(ann, share):
    nested = repository(ann.root / "src/vendor")
    Claude(ann, "inside", nested).prompt("NESTED").edit("src/app.py")
    Claude(ann, "above").prompt("ABOVE").edit("src/app.py").edit("src/vendor/wages.py")
    log = Claude(ann, "beside", f"{ann.root}/src").prompt("BESIDE")
    assert shared(ann, share, "NESTED", "ABOVE", "BESIDE")[0] == ["BESIDE"]
    assert "NESTED" not in stored_text(ann)
    shutil.rmtree(nested)
    log.prompt("again")
    ann.project._service.refresh(full=True)
    assert shared(ann, share, "ABOVE", "BESIDE")[0] == ["BESIDE"]


@pytest.mark.parametrize("removal", ["seen", "unseen", "by hand"])
def test_a_worktrees_folder_is_the_projects_only_while_it_is_one(ann, share, tmp_path, removal):
    folder = tmp_path / "scratch"
    Claude(ann, "before", folder.as_posix()).prompt("BEFORE")
    ann.git("worktree", "add", "-q", str(folder))
    just_now(ann, "during", folder.as_posix()).prompt("DURING")
    opted_in(ann)
    if removal == "by hand":
        shutil.rmtree(folder)
    else:
        ann.git("worktree", "remove", str(folder))
    if removal == "seen":
        ann.project.refresh()
    just_now(ann, "after", repository(folder)).prompt("AFTER").edit("src/app.py")
    assert shared(ann, share, "BEFORE", "DURING", "AFTER") == (["DURING"], ["unsure"])


def test_what_a_clones_folder_held_before_it_stays_at_home(ann, share):
    Claude(ann, "talk", start=ago(9)).prompt("TALK")
    Claude(ann, "other", start=ago(8)).prompt("WAGES").edit("wages.py")
    Claude(ann, "ours", start=ago(7)).prompt("EDITED").edit("src/app.py")
    Claude(ann, "spike", start=ago(1)).prompt("SPIKE").edit("spike.py")
    Claude(ann, "later", start=ago(2)).prompt("LATER")
    assert shared(ann, share, "TALK", "WAGES", "EDITED", "LATER")[0] == ["EDITED", "LATER"]


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_share_that_holds_too_much_is_corrected_and_teammates_follow(
    ann, bob, share, tmp_path, monkeypatch, is_stopped
):
    other = repository(tmp_path / "other")
    log = Claude(ann).prompt("HERE").edit("src/app.py").prompt("LEAVING").run(f"cd {other}")
    log.cwd = other
    log.prompt("AWAY").run("make AWAY")
    rows = Transcript.rows

    def with_no_folders(transcript):
        for row in rows(transcript):
            if row.table in ("prompt_records", "call_records"):
                row.cwd = None
            yield row

    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(Transcript, "rows", with_no_folders)
        earlier_release.setattr(Judge, "reason_to_stay", lambda *_: None)
        opted_in(ann).transcripts.share(share)
        if is_stopped:
            ann.project.transcripts.share(stop=True)
    bob.project.transcripts.add(share)
    assert "AWAY" in stored_text(bob)
    log.path.unlink()
    shutil.rmtree(ann.root / ".forge/assets")
    ann.project.refresh()
    assert column(bob.project, "SELECT text FROM prompts") == ["HERE"]
    assert "AWAY" not in team.shared_text(share) + stored_text(bob)


def test_a_link_to_the_project_is_the_project(ann, share, tmp_path):
    (link := tmp_path / "link").symlink_to(ann.root)
    Claude(ann).prompt("ASKED").run(f"cd {link} && make").edit("../../link/src/app.py")
    assert shared(ann, share, "ASKED", "link") == (["ASKED"], [])


def test_work_on_another_project_of_a_monorepo_stays_at_home(ann, share):
    ann.commit("Add two", ago(20), {"a/forge-assets.toml": "", "a/x.py": "", "b/y.py": ""})
    inner = Logs(ann.root / "a")
    Claude(inner).prompt("OURS").edit("x.py").prompt("THEIRS").edit("../b/y.py")
    assert shared(inner, share, "OURS", "THEIRS") == (["OURS"], ["unsure"])
