"""What leaves a machine for a share, and how the share follows its owner."""

import json
import shutil
from datetime import timedelta

import pytest

from forge_assets import UsageError
from tests import team
from tests.logs import ago, column, section, stored_text, tuples
from tests.transcripts import Claude, opted_in

KEY = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY2zA4"
LINE = "total = price_of(basket) + shipping"
TEXTS = ("PROMPT", "REPLY", "COMMAND", "OUTPUT", "REFUSAL", "AGREED", "ERROR", "Add the total")


@pytest.fixture
def ann(tmp_path):
    return team.clone(team.origin(tmp_path).root, tmp_path, "Ann Lee")


@pytest.fixture
def bob(ann, tmp_path):
    return team.clone(ann.root, tmp_path, "Bob Ray")


@pytest.fixture
def share(tmp_path):
    return tmp_path / "drive"


def busy(logs):
    log = Claude(logs).prompt(f"PROMPT use {KEY} in {logs.root}/src/app.py and ~/notes/diary.md")
    log.say(f"REPLY {KEY}").prompt("yes").reply(input_tokens=1000, output_tokens=500)
    log.edit("src/app.py", LINE).call("ExitPlanMode", plan="AGREED")
    log.call("Write", file_path="/srv/payroll/salaries.csv", content="a long line of private text")
    log.call("Read", "ERROR no access to /srv/payroll", True, file_path="/odd place/tax return.pdf")
    log.fail(f"cd {logs.root}/src && make COMMAND T={KEY}", f"error: OUTPUT {KEY} /var/lib/ledger")
    log.refuse("Bash", "REFUSAL", command="rm -r src")
    log.run('git commit -qm "Add the total to the basket"')
    return log


def test_secrets_other_projects_and_outside_paths_stay_behind(ann, share, tmp_path):
    busy(ann)
    Claude(ann, "elsewhere", cwd="/home/ann/hobby").prompt("HOBBY")
    shared = opted_in(ann, all_sessions=True).transcripts.share(share)
    text = team.shared_text(share)
    private = (KEY, str(tmp_path), "diary", "payroll", "tax return", "ledger", "HOBBY", "elsewhere")
    assert [word for word in (*private, "ann@example.com") if word in text] == []
    assert [word for word in TEXTS if word not in text] == []
    assert "in src/app.py and [outside]/" in text
    assert "cd [project]/src &&" in text
    assert [row["id"] for row in shared.rows] == ["session-1"]


def test_no_text_keeps_counts_costs_hashes_and_links(ann, share, tmp_path):
    log = busy(ann)
    ann.commit(
        "Add the total to the basket", log.at + timedelta(minutes=20), {"README.md": "# A\n"}
    )
    ann.commit("Sum up", log.at + timedelta(hours=21), {"src/app.py": f"{LINE}\n"})
    bob = team.clone(ann.root, tmp_path, "Bob Ray")
    opted_in(ann).transcripts.share(share)
    bob.project.transcripts.add(share)
    ann.project.transcripts.share(share, no_text=True)
    assert [word for word in (*TEXTS, KEY, "git commit") if word in team.shared_text(share)] == []
    for select in (
        "SELECT src, dst, rule FROM edges WHERE type = 'produced' ORDER BY ALL",
        "SELECT id, prompt_id, is_error FROM tool_calls ORDER BY id",
        "SELECT id, cost_usd FROM responses",
    ):
        assert tuples(bob.project, select) == tuples(ann.project, select) != []
    assert "commit-message" in column(bob.project, "SELECT rule FROM edges")
    assert bob.project.blame("src/app.py").rows[0]["sessionId"] == "Session:session-1"
    assert column(bob.project, "SELECT DISTINCT text FROM prompts") == ["[not shared]"]


def test_a_dry_run_shows_what_would_leave_and_changes_nothing(ann, share):
    busy(ann)
    opted_in(ann)
    shown = ann.cli("transcripts", "share", share, "--dry-run").stdout
    assert "Would share 1 session (2 prompts, 7 tool calls)" in shown
    assert "masked prompts" in shown
    assert [word for word in (*TEXTS, "use **** in src/app.py") if word not in shown] == []
    assert [word for word in (KEY, "diary", "payroll") if word in shown] == []
    assert (share.exists(), ann.project.transcripts.status().shares) == (False, [])


def test_each_refresh_updates_it_until_it_is_stopped(ann, bob, share):
    log = Claude(ann).prompt("one")
    opted_in(ann).transcripts.share(share)
    bob.project.transcripts.add(share)
    log.prompt("two")
    assert ann.project.transcripts.status().shares == [str(share)]
    before = {path: path.stat().st_mtime_ns for path in share.rglob("*")}
    ann.commit("Unrelated", ago(hours=1), {"new.py": ""})
    ann.project.refresh()
    assert {path: path.stat().st_mtime_ns for path in share.rglob("*")} == before
    assert ann.json("transcripts", "share", "--stop")["stopped"]
    log.prompt("three")
    ann.project.refresh()
    assert column(bob.project, "SELECT text FROM prompts ORDER BY occurred_at") == ["one", "two"]
    ann.project.forget("session-1")
    assert column(bob.project, "SELECT text FROM prompts") == []
    with pytest.raises(UsageError, match="no such share"):
        ann.project.transcripts.share(share, stop=True)


def test_a_share_out_of_reach_is_a_warning_and_catches_up(ann, bob, share, tmp_path):
    log = Claude(ann).prompt("one")
    opted_in(ann).transcripts.share(share)
    bob.project.transcripts.add(share)
    share.rename(tmp_path / "unmounted")
    log.prompt("two")
    assert (ann.project.transcripts.status().prompts, share.exists()) == (2, False)
    assert bob.project.transcripts.status().prompts == 1
    assert ["cannot be reached" in logs.warnings[-1] for logs in (ann, bob)] == [True, True]
    share.mkdir()
    assert "some work may be missing" in section(bob.project.digest(), "people").summary
    (tmp_path / "unmounted").replace(share)
    ann.project.transcripts.status()
    assert bob.project.transcripts.status().prompts == 2


def test_no_two_clones_write_one_file_and_each_session_counts_once(ann, bob, share, tmp_path):
    log = Claude(ann).prompt("one").reply(input_tokens=1000)
    opted_in(ann).transcripts.share(share)
    laptop = team.Logs(shutil.copytree(ann.root, tmp_path / "laptop" / "app"))
    laptop.project.refresh()
    Claude(bob, "session-2").prompt("two")
    opted_in(bob).transcripts.share(share)
    assert sorted(path.name[:7] for path in share.iterdir()) == ["ann-lee", "ann-lee", "bob-ray"]
    bob.project.transcripts.add(log.folder, checkouts=[str(ann.root)])
    for logs in (ann, bob):
        logs.project.transcripts.add(share)
        status = logs.project.transcripts.status()
        assert (status.sessions, status.prompts, status.tokens["input"]) == (2, 2, 1000)
    assert "session-2" not in team.shared_text(next(share.glob("ann-lee*")))
    assert tuples(ann.project, "SELECT person, route FROM sessions ORDER BY id") == [
        ("Ann Lee", "log"),
        ("Bob Ray", "share"),
    ]


def test_forget_reaches_the_share_and_teammates(ann, bob, share):
    Claude(ann, "regretted").prompt("EMBARRASSING").run("make")
    Claude(ann, "kept-one").prompt("fine")
    opted_in(ann).transcripts.share(share)
    bob.project.transcripts.add(share)
    ann.project.forget("regretted")
    assert [w for w in ("EMBARRASSING", "regretted") if w in team.shared_text(share)] == []
    assert column(bob.project, "SELECT name FROM sessions") == ["kept-one"]
    assert "EMBARRASSING" not in stored_text(bob)
    ann.project.unforget("regretted")
    assert bob.project.transcripts.status().sessions == 2
    bob.project.forget("kept-one")
    assert column(bob.project, "SELECT name FROM sessions") == ["regretted"]
    assert ann.project.transcripts.status().sessions == 2


def test_forget_reaches_a_stopped_share_once_it_is_back_and_adds_nothing(ann, share, tmp_path):
    Claude(ann, "regretted").prompt("REGRET")
    kept = Claude(ann, "kept-one").prompt("KEPT")
    opted_in(ann).transcripts.share(share)
    ann.project.transcripts.share(stop=True)
    kept.say("SINCE").prompt("SINCE").run("make SINCE").line("ai-title", aiTitle="SINCE")
    share.rename(tmp_path / "unmounted")
    ann.project.forget("regretted")
    assert "cannot be reached" in ann.warnings[-1]
    (tmp_path / "unmounted").rename(share)
    ann.project.refresh()
    assert [w for w in ("KEPT", "REGRET", "SINCE") if w in team.shared_text(share)] == ["KEPT"]


@pytest.mark.parametrize("old_copy", ["moved", "stale", "removed"])
def test_forget_reaches_a_teammate_who_reads_the_share_elsewhere(ann, bob, share, old_copy):
    Claude(ann, "regretted").prompt("REGRET")
    Claude(ann, "kept-one").prompt("fine")
    opted_in(ann).transcripts.share(share)
    old = shutil.copytree(share, share.with_name("old"))
    bob.project.transcripts.add(old)
    bob.project.write_wiki(no_ai=True)
    if old_copy == "moved":
        shutil.rmtree(old)
    elif old_copy == "removed":
        bob.project.transcripts.remove(old)
    ann.project.forget("regretted")
    bob.project.transcripts.add(share)
    assert "REGRET" not in stored_text(bob)
    bob.project._service.refresh(full=True)
    assert column(bob.project, "SELECT text FROM prompts") == ["fine"]


def test_what_is_masked_or_held_back_later_leaves_a_teammates_stories(ann, bob, share):
    log = Claude(ann).prompt("ASKED what of Zebra77quux")
    opted_in(ann).transcripts.share(share)
    bob.project.transcripts.add(share)
    bob.project.write_wiki(no_ai=True)
    log.run("export API_TOKEN=Zebra77quux")
    for logs in (ann, bob):
        logs.project.refresh()
    assert "Zebra" not in stored_text(bob)
    bob.project.transcripts.add(shutil.copytree(share, share.with_name("old")))
    bob.project.write_wiki(no_ai=True)
    ann.project.transcripts.share(share, no_text=True)
    assert column(bob.project, "SELECT text FROM prompts") == ["[not shared]"]
    assert "ASKED" not in stored_text(bob)


def test_a_copied_logs_account_is_not_named(ann, share):
    log = Claude(ann, cwd="/home/carol/app").prompt("go").run("whoami", "carol")
    ann.project.transcripts.add(log.folder, checkouts=["/home/*/app"])
    assert ann.project.transcripts.share(share).rows[0]["person"].startswith("account-")
    assert "carol" not in team.shared_text(share)


def test_a_share_cannot_withdraw_what_came_by_another_route(ann, bob, share):
    log = Claude(ann).prompt("one")
    opted_in(ann).transcripts.share(share)
    bob.project.transcripts.add(log.folder, checkouts=[str(ann.root)])
    bob.project.transcripts.add(share)
    ann.project.forget("session-1")
    assert column(bob.project, "SELECT text FROM prompts") == ["one"]


def test_another_projects_share_in_the_same_folder_is_passed_over(ann, share, tmp_path):
    other = team.Logs(tmp_path / "other" / "tool")
    other.commit("Another start", ago(9), {"main.go": ""})
    Claude(other, "theirs").prompt("two")
    opted_in(other).transcripts.share(share)
    added = ann.project.transcripts.add(share)
    assert (added.sessions, "another project's share" in added.note) == (0, True)


def test_people_are_joined_by_address_and_mailmap_and_all_reach_slack(ann, share, tmp_path, slack):
    laptop = team.clone(ann.root, tmp_path, "annie", "annie@home.example")
    login = team.clone(ann.root, tmp_path, "dev-42", "dev@example.com")
    newcomer = team.clone(ann.root, tmp_path, "Cy Fox")
    for number, logs in enumerate((laptop, login, newcomer, ann)):
        Claude(logs, f"session-{number}", start=ago(hours=2)).prompt("PROMPT").reply(
            input_tokens=10**4
        )
        opted_in(logs).transcripts.share(share)
    ann.project.transcripts.add(share)
    ann.write(".mailmap", "Ann Lee <ann@example.com> <Annie@home.example>\n")
    rows = ann.project.spend(by="person", as_of=ago()).rows
    assert {row["key"]: row["sessions"] for row in rows} == {"Ann Lee": 2, "Dev": 1, "Cy Fox": 1}
    digest = ann.project.digest(as_of=ago())
    assert len(section(digest, "people").items) == 3
    ann.project.post(digest)
    posted = json.dumps(slack.messages)
    assert ("Cy Fox (1 session)" in posted, "PROMPT" in posted) == (True, False)


def test_a_new_clone_in_the_same_place_carries_on_the_share_and_its_terms(
    ann, bob, share, tmp_path
):
    Claude(ann, "regretted").prompt("PROMPT")
    opted_in(ann).transcripts.share(share, no_text=True)
    bob.project.transcripts.add(share)
    shutil.rmtree(ann.root)
    again = team.clone(tmp_path / "origin/app", tmp_path, "Ann Lee")
    assert not opted_in(again).transcripts.share(share).has_text
    assert again.project.transcripts.share(share, with_text=True).has_text
    assert column(bob.project, "SELECT text FROM prompts") == ["PROMPT"]
    again.project.forget("regretted")
    assert (len([*share.iterdir()]), bob.project.transcripts.status().sessions) == (1, 0)


def test_a_git_identity_is_not_taken_for_the_author_of_the_commits_it_made(ann):
    log = Claude(ann).prompt("go").reply(input_tokens=1000)
    log.run("git commit", f"[main {ann.commit('By another', log.at)[:7]}] By another")
    assert [row["key"] for row in opted_in(ann).spend(by="person", as_of=ago()).rows] == ["Ann Lee"]


def test_a_folder_inside_the_project_gets_a_warning(ann):
    ann.project.transcripts.share(ann.root / "shared", dry_run=True)
    assert ["is a new folder" in ann.warnings[0], "inside the project" in ann.warnings[1]] == [
        True
    ] * 2
