"""Errors and questions, asked of what earlier sessions did and said."""

from datetime import timedelta

import pytest

from forge_assets import UsageError
from forge_assets.knowledge.embedding import FOLDER_VARIABLE
from tests import team
from tests.detectors.test_sessions import sessions
from tests.logs import ago, stored_text
from tests.transcripts import Claude, opted_in
from tests.web.serving import visit

STALE = "error: the lattice in /srv/a/seed.zp is out of step by 3 turns"
PASTED = "error: the lattice in /home/b/other.zp is out of step by 41 turns"
QUESTION = "Why are the keys rotated lazily?"


def mend(log, *steps, failing="zorp weave", error=STALE):
    log.fail(failing, error)
    for step in steps:
        log.run(step, "woven")
    return log


def discuss(logs):
    log = Claude(logs, "keys-1", start=ago(5)).prompt("Should we rotate keys on each revocation?")
    log.say("No. Keys are rotated lazily, at the next write, as a big folder would take minutes.")
    log.prompt("Make the button blue").say("It is blue now.")


def test_what_worked_once_is_recalled_from_other_paths_and_numbers(logs):
    mend(sessions(logs, 1)[0], "zorp reseed", "zorp weave")
    [row] = opted_in(logs).recall(f"Weaving...\n{PASTED}").rows
    assert (row["kind"], row["sessions"], row["sessionId"]) == ("remedy", 1, "Session:day-20")
    assert row["remedy"] == "In one session, `zorp weave` worked after `zorp reseed`."
    assert row["callId"]
    assert row["promptId"]
    assert row["origin"] is None
    assert logs.json("recall", PASTED)["rows"][0]["lastSeen"].startswith("2026-09-10")
    assert "zorp reseed" in logs.cli("recall", PASTED).stdout
    with visit(logs.root) as visitor:
        assert "zorp reseed" in visitor.text(f"/search?q={PASTED}")


def test_an_agreed_remedy_stands_for_the_single_ones(logs):
    for log in sessions(logs, 3):
        mend(log, "zorp weave --fresh")
    [row] = opted_in(logs).recall(PASTED).rows
    assert row["remedy"].startswith("In 3 of 3 sessions, `zorp weave` with `--fresh` then passed.")


def test_an_edit_is_named_and_so_is_a_try_that_failed_in_another_way(logs):
    first, second = sessions(logs, 2)
    first.edit("loom.py").fail("zorp weave", STALE).edit("loom.py").run("zorp weave", "woven")
    second.fail("quux test", "error: there is no manifest in this folder")
    second.fail("cd core && quux test", "error: two threads were not tied")
    project = opted_in(logs)
    assert "an edit to `loom.py`" in project.recall(PASTED).rows[0]["remedy"]
    [row] = project.recall("error: there is no manifest in this folder").rows
    assert "`cd core && quux test` was run next, though that failed too" in row["remedy"]


@pytest.mark.parametrize("count", [1, 3])
def test_a_way_round_is_reported_and_is_no_advice(logs, count):
    for log in sessions(logs, count):
        mend(log, "git commit --no-verify -m x", failing="git commit -m x")
    [row] = opted_in(logs).recall(PASTED).rows
    assert row["isUnsafe"]
    assert "--no-verify" in row["remedy"]
    assert "no advice" in row["remedy"]


def test_the_same_words_about_another_name_do_not_fit(logs):
    mend(sessions(logs, 1)[0], failing="zorp weave", error="bash: zorp: command not found")
    project = opted_in(logs)
    [row] = project.recall("zsh: command not found: zorp").rows
    assert row["remedy"] is None
    assert "Install zorp" in row["advice"]
    found = project.recall("bash: quux: command not found")
    assert found.rows == []
    assert "Nothing fits" in found.note


def test_a_plain_word_after_the_colon_is_a_name_too(logs):
    mend(sessions(logs, 1)[0], "zorp weave --fresh", error="error: no such thread: crimson")
    [row] = opted_in(logs).recall("error: no such thread: indigo").rows
    assert "--fresh" in row["remedy"]


def test_a_banner_does_not_make_two_errors_one(logs):
    banner = "Zorp community edition, thanks for using it"
    mend(sessions(logs, 1)[0], "zorp weave --fresh", error=banner)
    assert opted_in(logs).recall(f"{banner}\nerror: the loom has no thread").rows == []


def test_the_past_knows_no_later_failure_or_remedy(logs):
    mend(sessions(logs, 1)[0], "zorp weave --fresh")
    project = opted_in(logs)
    assert project.recall(PASTED, as_of=ago(21)).rows == []
    [row] = project.recall(PASTED, as_of=ago(20) + timedelta(seconds=35)).rows
    assert row["remedy"] is None


@pytest.mark.parametrize("has_model", [True, False])
def test_a_question_finds_its_turn_until_that_is_forgotten(logs, monkeypatch, has_model):
    if not has_model:
        monkeypatch.setenv(FOLDER_VARIABLE, str(logs.root))
    discuss(logs)
    project = opted_in(logs)
    [row] = (found := project.recall(QUESTION)).rows
    assert (row["kind"], row["remedy"], row["callId"]) == ("turn", None, None)
    assert "each revocation" in row["text"]
    assert "next write" in row["reply"]
    assert ("Only keywords" in (found.note or "")) != has_model
    assert project.recall("Why is the invoice total rounded?").rows == []
    assert project.recall(QUESTION, as_of=ago(6)).rows == []
    project.forget("keys-1")
    assert not [*logs.root.glob(".forge/assets/steps/_talks*")]
    assert "lazily" not in stored_text(logs)
    assert project.recall(QUESTION).rows == []


def test_an_agreed_plan_counts(logs):
    log = Claude(logs).prompt("Plan the sharing work")
    log.call("ExitPlanMode", plan="Rotate the keys lazily, since a folder may be large.")
    log.prompt("go on").say("Done.")
    assert "lazily" in opted_in(logs).recall(QUESTION).rows[0]["plan"]


def test_a_teammates_words_are_marked_as_theirs(tmp_path):
    source = team.origin(tmp_path).root
    ann, bob = (team.clone(source, tmp_path, name) for name in ("Ann Lee", "Bob Ray"))
    mend(sessions(ann, 1)[0].edit("src/app.py"), "zorp weave --fresh")
    (tmp_path / "drive").mkdir()
    opted_in(ann).transcripts.share(tmp_path / "drive")
    bob.project.transcripts.add(tmp_path / "drive")
    found = bob.project.recall(PASTED)
    assert found.rows[0]["origin"] == "Ann Lee, from a share"
    assert "another person" in found.note


def test_no_text_and_no_sessions_are_told_apart(empty):
    assert "no sessions" in empty.recall(QUESTION).note
    with pytest.raises(UsageError):
        empty.recall(" ")
