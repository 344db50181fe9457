from datetime import timedelta

import pytest

from forge_assets import UsageError
from forge_assets.model.results import GROUPINGS
from tests.code.test_landings import merge
from tests.logs import NOW, ago, passed
from tests.transcripts import Claude, Codex, opted_in


def spend_on(log, usd, branch=None, model="claude-opus-4-7"):
    message = {"id": f"m-{log.last}", "model": model, "usage": {"output_tokens": usd * 40_000}}
    return log.line("assistant", message=message | {"content": []}, gitBranch=branch)


def costs(project, by, **options):
    return {r["key"]: r["costUsd"] for r in project.spend(by=by, as_of=NOW, **options).rows}


def test_each_response_has_its_branch_and_every_grouping_the_same_total(logs):
    logs.commit("Root", ago(10))
    merge(logs, "Merge pull request #7 from us/topic\n\nFix it", ago(hours=1))
    spend_on(spend_on(Claude(logs).prompt("go"), 1, "main"), 2, "topic")
    logs.run("A", ago(2), passed(cost_usd=4))
    project = opted_in(logs)
    assert costs(project, "branch") == {None: 4, "topic": 2, "main": 1}
    assert costs(project, "pr") == {None: 5, "#7": 2}
    assert {sum(costs(project, by).values()) for by in GROUPINGS} == {7}
    text = logs.cli("spend", "--by", "pr", "--as-of", NOW.isoformat()).stdout
    assert ("(no pull request)" in text, "Fix it" in text) == (True, True)
    with pytest.raises(UsageError, match="grouping"):
        project.spend(by="moon")


def test_periods_are_local_and_compared_with_the_one_before(logs):
    logs.write("forge-assets.toml", 'timezone = "Asia/Tokyo"')
    for name, day, usd in (("a", 20, 1), ("b", 27, 3)):
        spend_on(Claude(logs, name, start=NOW.replace(day=day, hour=16)).prompt("go"), usd)
    project = opted_in(logs)
    assert costs(project, "day") == costs(project, "week") == {"2026-09-21": 1, "2026-09-28": 3}
    assert [row["changeUsd"] for row in project.spend(by="week", as_of=NOW).rows] == [None, 2]
    week = project.spend(by="model", since="7d", as_of=NOW)
    assert (week.previous_usd, week.change_usd, week.rows[0]["changeUsd"]) == (1, 2, 2)
    assert project.spend(as_of=NOW).previous_usd is None


def test_a_subagent_rolls_up_and_unpriced_usage_is_apart(logs):
    Codex(logs, "parent").prompt("go").tokens(10, 10)
    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}}
    Codex(logs, "child", source=spawn).call("shell", "ok", command="ls").tokens(5, 5)
    result = opted_in(logs).spend(by="session", as_of=NOW)
    [row] = result.rows
    assert (row["key"], row["costUsd"], row["commits"]) == ("Session:parent", None, None)
    assert result.unpriced == [{"model": None, "responses": 2, "tokens": 15, "slices": 0}]


@pytest.mark.parametrize(("logged", "total"), [(4, 4 + 2), (None, 3 + 2)])
def test_a_run_whose_worker_left_a_transcript_counts_once(logs, logged, total):
    logs.run("A", ago(1), passed(cost_usd=logged, worker="claude"))
    during = ago(1) + timedelta(seconds=5)
    spend_on(Claude(logs, "worker", start=during).prompt("You are executing Slice 1: Step 1"), 3)
    spend_on(Claude(logs, "person", start=during).prompt("Explain this").prompt("And this"), 2)
    result = opted_in(logs).spend(as_of=NOW)
    assert (result.total_usd, result.unpriced) == (total, [])
    assert [row["sessions"] for row in result.rows] == [2]


def test_a_session_outside_the_project_does_not_count(logs):
    spend_on(Claude(logs, cwd="/elsewhere").prompt("go"), 1)
    result = opted_in(logs, all_sessions=True).spend(as_of=NOW)
    assert (result.total_usd, "transcripts add" in result.note) == (None, True)


OF_SESSIONS = {
    "cost-trend": {"sessions": 1, "medianUsd": 2, "ratio": None},
    "churn-vs-cost": {"file": "a.py", "linesChanged": 1, "costUsd": 2},
    "model-leaderboard": {"model": "claude-opus-4-7", "checkPassRate": 0, "costUsd": 2},
    "hot-files": {"file": "a.py", "failedSessions": 1},
}


def test_queries_use_sessions_where_there_are_no_runs_or_say_what_they_need(logs):
    logs.commit("Root", ago(10))
    for name in OF_SESSIONS:
        assert "transcripts add" in logs.project.query(name).note
    spend_on(Claude(logs).prompt("go"), 2).edit("a.py").fail("pytest", "1 failed in 1s")
    project = opted_in(logs)
    for name, expected in OF_SESSIONS.items():
        [row] = project.query(name, as_of=NOW).rows
        assert {key: row[key] for key in expected} == expected
    assert "longer --since" in project.query("hot-files", since="1h", as_of=NOW).note
    assert "--since" not in project.query("bug-clusters").note


def commit_in(logs, log, subject):
    sha = logs.commit(subject, log.at + timedelta(seconds=10), {f"{subject}.txt": subject})
    return log.run(f'git commit -m "{subject}"', f"[topic {sha[:7]}] {subject}")


def test_a_turn_is_charged_to_the_pull_requests_that_its_commits_landed_with(logs):
    logs.commit("Root", ago(10))
    log = spend_on(Claude(logs).prompt("explain the report"), 1, "main").prompt("do both")
    for number, usd in ((5, 2), (6, 4)):
        logs.git("checkout", "-qb", f"work-{number}")
        commit_in(logs, spend_on(log, usd, "main"), f"Add part {number}")
        logs.git("checkout", "-q", "main")
        said = f"Merge pull request #{number} from us/work-{number}"
        logs.git("merge", "--no-ff", "-m", said, f"work-{number}", at=ago(hours=10 - number))
    spend_on(log, 8, "main")
    project = opted_in(logs)
    rows = project.spend(by="pr", as_of=NOW).rows
    assert [(r["key"], r["costUsd"], r["commits"]) for r in rows] == [
        ("#6", 12, 1),
        ("#5", 2, 1),
        (None, 1, 0),
    ]
    before_any_merge = project.spend(by="pr", as_of=ago(hours=6)).rows
    assert [(row["key"], row["costUsd"]) for row in before_any_merge] == [(None, 15)]


def test_opening_a_pull_request_does_not_claim_earlier_turns_on_main(logs):
    log = spend_on(Claude(logs).prompt("explain the report"), 1, "main")
    spend_on(log.prompt("ship the fix"), 2, "main")
    log.run("gh pr create --fill", "https://git.example/a/b/pull/7")
    assert costs(opted_in(logs), "pr") == {"#7": 2, None: 1}


def test_a_late_commit_counts_but_does_not_bring_its_session_back(logs):
    logs.commit("Root", ago(30))
    lines = "".join(f"total_{n} = compute_total(rows, {n})\n" for n in range(9))
    spend_on(Claude(logs, start=ago(9)).prompt("add totals"), 1).edit("a.py", lines)
    logs.commit("Add totals", ago(2), {"a.py": lines})
    project = opted_in(logs)
    [row] = project.spend(by="agent", since="7d", as_of=NOW).rows
    assert (row["sessions"], row["commits"]) == (0, 1)
    assert project.spend(by="session", since="7d", as_of=NOW).rows == []
    assert project.transcripts.list(since="7d", as_of=NOW).rows == []
