"""From a line to its edit, with real git: `blame`, `why`, commit links, `review` and `survival`."""

import json
from random import Random
from uuid import UUID

import pytest

from forge_assets import UsageError
from tests.logs import NOW, ago, tuples
from tests.transcripts import Claude, Codex, opted_in

OLD = "import collections_of_things\n"
TOTAL = "def total_price(items):\n    return sum(item.price for item in items)\n"
TAX = "def sales_tax(amount):\n    return round(amount * RATE_OF_TAX, 2)\n"


@pytest.fixture(autouse=True)
def repository(logs):
    logs.commit("start", ago(50), {"a.py": OLD})


def wrote(logs, name, day, text, path="a.py", prompt=None):
    return Claude(logs, name, start=ago(day)).prompt(prompt or f"ask {name}").edit(path, text)


def origins(logs, path="a.py", key="sessionId"):
    rows = opted_in(logs).blame(path).rows
    return [row[key] and row[key].removeprefix("Session:") for row in rows for _ in row["text"]]


def links(logs):
    select = (
        "SELECT src[9:], title, rule FROM edges JOIN commits ON id = dst WHERE src ^@ 'Session:'"
    )
    return sorted(tuples(opted_in(logs), select))


def two_on_a_branch(logs):
    logs.git("checkout", "-qb", "work")
    wrote(logs, "one", 40, TOTAL)
    logs.commit("first", ago(39), {"a.py": OLD + TOTAL})
    wrote(logs, "two", 38, TAX)
    logs.commit("second", ago(37), {"a.py": OLD + TOTAL + TAX})
    logs.git("checkout", "-q", "main")
    logs.commit("meanwhile", ago(36), {"other.txt": "x\n"})


def test_a_squash_keeps_both_sessions(logs):
    two_on_a_branch(logs)
    logs.git("merge", "--squash", "work")
    logs.commit("Prices (#7)", ago(30))
    assert origins(logs) == [None, "one", "one", "two", "two"]
    assert links(logs) == [
        ("one", "Prices (#7)", "same-lines"),
        ("two", "Prices (#7)", "same-lines"),
    ]
    assert [p["text"] for p in logs.project.review("#7").prompts] == ["ask one", "ask two"]
    assert {p["text"] for p in logs.project.why("HEAD").prompts} == {"ask one", "ask two"}


def test_a_rebase_changes_nothing(logs):
    two_on_a_branch(logs)
    logs.git("rebase", "main", "work", at=ago(20))
    assert origins(logs) == [None, "one", "one", "two", "two"]
    assert links(logs) == [("one", "first", "same-lines"), ("two", "second", "same-lines")]


def test_a_rename_and_a_move_between_files(logs):
    wrote(logs, "one", 40, TOTAL + TAX)
    logs.commit("add", ago(39), {"a.py": OLD + TOTAL + TAX})
    logs.git("mv", "a.py", "b é.py")
    logs.commit("rename", ago(38))
    logs.commit("move", ago(37), {"b é.py": OLD + TOTAL, "tax.py": TAX})
    assert origins(logs, "b é.py", "rule") == [None, "exact", "exact"]
    assert origins(logs, "tax.py", "rule") == ["moved", "moved"]


def test_a_formatter_does_not_take_the_lines(logs):
    call = "send_message(the_channel, 'some text', retries=3)\n"
    wrote(logs, "one", 40, TOTAL + call)
    logs.commit("add", ago(39), {"a.py": TOTAL + call})
    wrapped = 'send_message(\r\n\tthe_channel,\r\n\t"some text",\r\n\tretries=3,\r\n)\r\n'
    logs.commit("format", ago(9), {"a.py": "\ufeff" + TOTAL.replace("    ", "\t") + wrapped})
    assert origins(logs, key="rule") == ["exact"] * 2 + ["reformatted"] * 5


def test_a_persons_edit_over_an_agents_is_unknown(logs):
    wrote(logs, "one", 40, TOTAL)
    logs.commit("add", ago(39), {"a.py": TOTAL.replace("item.price", "item.cost")})
    assert origins(logs) == ["one", None]
    assert "No logged edit matches" in logs.project.why("a.py:2").note
    assert "human" not in logs.cli("blame", "a.py", "--format", "agent-trace").stdout


def test_two_sessions_that_write_the_same_line(logs):
    shared = "    check_that_all_is_well(state)\n"
    wrote(logs, "abandoned", 41, TOTAL)
    wrote(logs, "one", 40, TOTAL + shared)
    wrote(logs, "two", 39, TAX + shared)
    logs.commit("add", ago(38), {"a.py": TOTAL + shared + TAX + shared})
    wrote(logs, "too-late", 30, TOTAL)
    assert origins(logs) == ["one"] * 3 + ["two"] * 3
    assert origins(logs, key="rule") == ["exact", "exact", "neighbours"] * 2
    assert [session for session, _, _ in links(logs)] == ["one", "two"]


def test_a_rewrite_claims_only_what_is_new_and_a_failed_edit_nothing(logs):
    wrote(logs, "one", 40, TOTAL)
    log = Claude(logs, "rewriter", start=ago(30)).prompt("again")
    log.call("Write", file_path=f"{log.cwd}/a.py", content=OLD + TOTAL + TAX)
    log.edit("a.py", "a_line_that_was_never_applied = 1", result="not found", error=True)
    logs.write("a.py", OLD + TOTAL + TAX + "a_line_that_was_never_applied = 1\n")
    assert origins(logs) == [None, "one", "one", "rewriter", "rewriter", None]
    assert origins(logs, key="commitId")[1:] == [None] * 5


def test_any_mix_of_edits_is_traced(logs):
    random, lines = Random(1), []
    for number in range(25):
        new = [
            (f"value_{number}_{n} = compute({n})", f"s{number}")
            for n in range(random.randint(1, 4))
        ]
        wrote(logs, f"s{number}", 40 - number, "\n".join(text for text, _ in new), "new.py")
        place = random.randint(0, len(lines))
        lines[place : place + random.randint(0, 1)] = [*new, (f"typed_by_hand({number})", None)]
        logs.write("new.py", "".join(f"{' ' * random.randint(0, 8)}{text}\n" for text, _ in lines))
        if random.random() < 0.5:
            logs.commit("more", ago(39.5 - number))
    assert origins(logs, "new.py") == [session for _, session in lines]


def test_why_gives_what_a_yes_agreed_to(logs):
    request = "The basket shows no total, and customers keep asking for one. What can we do?"
    log = Claude(logs, start=ago(9)).prompt(request).say("Shall I add total_price?").prompt("yes")
    log.edit("a.py", TOTAL).prompt("thanks " * 400).edit("a.py", TAX.partition("\n")[0])
    logs.commit("add", ago(8), {"a.py": OLD + TOTAL + TAX})
    first, second = opted_in(logs).why("a.py:2-4").prompts
    assert (first["text"], first["lines"], second["lines"]) == ("yes", [2, 3], [4])
    assert request in first["context"]
    assert "Shall I add total_price?" in first["context"]
    assert second["context"] is None
    assert logs.cli("why", "a.py:4").stdout.count("thanks") == 400


def test_a_files_story_begins_with_the_prompts_that_blame_credits(logs):
    wrote(logs, "small", 41, "smallest_price_of_all = 1\n")
    wrote(logs, "large", 40, TOTAL)
    logs.commit("prices", ago(39), {"a.py": OLD + "smallest_price_of_all = 1\n" + TOTAL})
    wrote(logs, "undone", 9, TAX)
    told = [(row["text"], row.get("lines")) for row in opted_in(logs).why("a.py").prompts]
    assert told == [("ask large", [3, 4]), ("ask small", [2]), ("ask undone", None)]
    assert "ask large  [wrote 2 lines]" in logs.cli("why", "a.py").stdout
    (logs.root / "a.py").unlink()
    assert len(logs.project.why("a.py").prompts) == 3


def test_a_commit_from_the_future_is_known(logs):
    logs.commit("ahead", NOW.replace(year=2090), {"a.py": OLD + TAX})
    assert [commit["title"] for commit in logs.project.why("a.py:2").commits] == ["ahead"]


def test_a_teammates_commit_is_never_credited_on_time_or_subject(logs):
    log = Claude(logs, start=ago(9)).prompt("go").edit("a.py", "x")
    log.run('git commit -am "Update the readme with steps"')
    logs.commit("Update the readme with steps", log.at, {"a.py": "x\n"})
    log.edit("a.py", "y").run("grep -r 'git commit' docs")
    for subject in ("Update the readme", "Update the readme with steps", "other"):
        logs.write("a.py", subject)
        at = log.at if subject == "other" else ago(5)
        logs.git("commit", "-qam", subject, "--author", "Other <o@example.com>", at=at)
    assert links(logs) == [("session-1", "Update the readme with steps", "commit-message")]


def test_a_commit_plan_follows_the_lines_that_are_still_there(logs):
    wrote(logs, "writer", 3, TOTAL + TAX)
    wrote(logs, "undone", 2, "an_experiment_that_was_dropped = 1")
    logs.write("a.py", OLD + TOTAL + TAX)
    [group] = opted_in(logs).commit_plan(uncommitted=True).groups
    assert (group["primary_session"], group["prompts"][0]["text"]) == ("writer", "ask writer")
    logs.write("a.py", OLD + "only_a_person_wrote_this = 1\n")
    assert logs.project.commit_plan(uncommitted=True).groups == []


def test_agent_trace_counts_lines_as_their_commit_left_them(logs):
    wrote(logs, "one", 40, TOTAL).reply(model="claude-opus-4-7", output_tokens=1)
    sha = logs.commit("add", ago(39), {"a.py": OLD + TOTAL})
    logs.commit("push down", ago(38), {"a.py": "# one\n# two\n" + OLD + TOTAL})
    opted_in(logs)
    record = json.loads(logs.cli("blame", "a.py", "--format", "agent-trace").stdout)
    assert (record["version"], record["vcs"]["revision"], UUID(record["id"]).version) == (
        "0.1.0",
        sha,
        5,
    )
    [talk] = record["files"][0]["conversations"]
    assert talk["ranges"] == [{"start_line": 2, "end_line": 3}]
    assert talk["contributor"] == {"type": "ai", "model_id": "anthropic/claude-opus-4-7"}
    assert "Agents wrote 2 of 5 lines (40%)" in logs.cli("blame", "a.py").stdout


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("a.py:9", "only 1 line"),
        ("a.py:3-2", "cannot end before"),
        ("a.py:0", "counted from 1"),
        ("gone.py", "no file"),
        ("../../etc/passwd", "no file"),
        ("picture", "not text"),
        ("link.py", "is a link"),
        ("inner/b.py", "of its own"),
    ],
)
def test_what_cannot_be_blamed_says_why(logs, place, cause):
    logs.write("picture", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    logs.write("inner/.git", "gitdir: elsewhere")
    logs.write("inner/b.py", OLD)
    (logs.root / "link.py").symlink_to("a.py")
    with pytest.raises(UsageError, match=cause):
        logs.project.blame(place)


def test_a_review_tells_what_the_diff_cannot(logs):
    rules = "- Run `make audit` before you commit.\n- Never use floats for money.\n"
    logs.commit("rules", ago(45), {"CLAUDE.md": rules})
    logs.git("checkout", "-qb", "work")
    log = Claude(logs, start=ago(9)).prompt("unrelated question").reply(output_tokens=400_000)
    log.prompt("add a total <b>now</b>").edit("a.py", TOTAL).reply(output_tokens=40_000)
    log.run("pytest | tail", "1 failed in 1s").run("pytest | tail", "3 passed in 1s")
    log.prompt("and tax").edit("tax.py", TAX).reply(output_tokens=40_000)
    log.run("mypy . | tail", "Found 1 error in 1 file").run("ruff check", "All checks passed!")
    logs.commit("prices", ago(8), {"a.py": OLD + TOTAL + "by_hand = 1\n", "tax.py": TAX})
    review = opted_in(logs).review()
    assert [(p["files"], p["costUsd"]) for p in review.prompts] == [(["a.py"], 1), (["tax.py"], 1)]
    assert (review.cost_usd, review.agent_lines, review.lines_added) == (2, 4, 5)
    assert review.unchecked == ["tax.py"]
    assert [run["command"] for run in review.failing] == ["mypy . | tail"]
    assert [check["subject"] for check in review.skipped] == ["make audit"]
    assert len(review.rules) == 2
    pasted = logs.cli("review", "main..work", "--format", "markdown")
    assert ("<b>" in pasted.stdout, "holds prompts" in pasted.stderr) == (False, True)
    assert "no commits" in logs.project.review("work..main").note


def test_a_pull_request_costs_the_same_in_its_review_and_in_spend(logs):
    def reply(on):
        message = {"id": f"m{log.lines}", "model": "claude-opus-4-7", "content": []}
        log.line("assistant", message=message | {"usage": {"output_tokens": 40_000}}, gitBranch=on)

    logs.git("checkout", "-qb", "work")
    log = wrote(logs, "one", 9, TOTAL)
    reply("work")
    log.prompt("what do you make of it?")
    reply("work")
    logs.commit("total", ago(8), {"a.py": OLD + TOTAL})
    logs.commit("by hand", ago(7), {"b.py": TAX})
    logs.git("checkout", "-q", "main")
    logs.git("merge", "--no-ff", "--no-commit", "work")
    logs.commit("Merge pull request #7 from us/work\n\nTotals", ago(6))
    review, [row] = opted_in(logs).review("#7"), logs.project.spend(by="pr", since="3650d").rows
    assert (review.cost_usd, review.pull_request_usd) == (1, 2)
    assert (row["key"], row["costUsd"]) == (f"#{review.pull_request}", review.pull_request_usd)
    assert logs.project.review("work~1").pull_request is None


@pytest.mark.parametrize("is_in_this_work", [True, False])
def test_a_review_names_the_findings_that_its_own_prompts_met(logs, is_in_this_work):
    missing = ("pnpm test", "sh: 1: pnpm: not found")
    for day in (12, 11, 10):
        Claude(logs, f"s{day}", start=ago(day)).prompt("run the tests").fail(*missing)
    log = wrote(logs, "one", 9, TOTAL)
    (log if is_in_this_work else log.prompt("now for other work")).fail(*missing)
    logs.commit("total", ago(8), {"a.py": OLD + TOTAL})
    met = [finding["title"] for finding in opted_in(logs).review("HEAD").findings]
    assert ["pnpm" in title for title in met] == [True] * is_in_this_work


def test_a_required_check_that_was_refused_was_not_run(logs):
    rules = "- Run `make audit` before you commit.\n- Run `make docs` before you commit.\n"
    logs.commit("rules", ago(45), {"CLAUDE.md": rules})
    wrote(logs, "one", 9, TOTAL).refuse("Bash", command="make audit").run("make docs", "done")
    logs.commit("total", ago(8), {"a.py": OLD + TOTAL})
    assert [check["subject"] for check in opted_in(logs).review("HEAD").skipped] == ["make audit"]


@pytest.mark.parametrize(("output", "unchecked"), [("3 passed in 1s", []), ("", ["b.py"])])
def test_a_parents_tests_check_what_its_subagent_wrote(logs, output, unchecked):
    parent = Codex(logs, "parent", ago(9)).prompt("add a total")
    added = "".join(f"+{line}\n" for line in TOTAL.splitlines())
    patch = f"*** Begin Patch\n*** Add File: b.py\n{added}*** End Patch"
    child = Codex(logs, "child", ago(9, hours=-1), parent_thread_id="parent")
    child.call("apply_patch", "Success. Updated the following files:\nA b.py", patch)
    parent.at = ago(9, hours=-2)
    parent.call(
        "exec_command", f"Process exited with code 0\nOutput:\n{output}", cmd="pytest | tail"
    )
    logs.commit("total", ago(8), {"b.py": TOTAL})
    assert opted_in(logs).review("HEAD").unchecked == unchecked


@pytest.mark.parametrize(
    ("again", "branch", "is_failing"),
    [
        ("pytest", "work", False),
        ("pytest tests/test_a.py", "work", False),
        ("pytest tests/test_other.py", "work", True),
        ("pytest", "elsewhere", True),
    ],
)
def test_a_failure_stands_until_the_same_tests_pass_on_that_branch(logs, again, branch, is_failing):
    def reply(on):
        message = {
            "id": f"m{log.lines}",
            "model": "m",
            "usage": {"output_tokens": 1},
            "content": [],
        }
        log.line("assistant", message=message, gitBranch=on)

    log = wrote(logs, "one", 9, TOTAL).run(
        "pytest | tail", "FAILED tests/test_a.py::t\n1 failed in 1s"
    )
    reply("work")
    logs.commit("total", ago(8), {"a.py": OLD + TOTAL})
    log.prompt("next").run(again, "1 passed in 1s")
    reply(branch)
    assert bool(opted_in(logs).review("HEAD").failing) == is_failing


def test_survival_counts_a_line_that_moved_as_alive(logs):
    wrote(logs, "one", 45, TOTAL + TAX)
    logs.commit("add", ago(44), {"a.py": OLD + TOTAL + TAX})
    logs.commit("move and cut", ago(40), {"a.py": TOTAL.partition("\n")[0], "tax.py": TAX})
    logs.commit("cut again", ago(20), {"tax.py": TAX.partition("\n")[0]})
    rates = [
        [(row["lines"], row["day7Rate"], row["day30Rate"]) for row in answer.rows]
        for answer in (opted_in(logs).query("survival", as_of=at) for at in (NOW, ago(30)))
    ]
    assert rates == [[(4, 0.75, 0.5)] * 2, [(4, 0.75, None)] * 2]


def test_a_lone_carriage_return_does_not_shift_later_lines(logs):
    logs.commit("odd endings", ago(9), {"b.txt": b"a\rb\nc\r\n"})
    [run] = logs.project.blame("b.txt").rows
    assert (run["endLine"], run["subject"]) == (2, "odd endings")


def test_a_review_leaves_out_an_old_session_that_matches_a_line_or_two(logs):
    Claude(logs, "old", start=ago(90)).prompt("long ago").edit("tax.py", TAX)
    Claude(logs, "new", start=ago(9)).prompt("add a total").edit("a.py", TOTAL)
    logs.git("checkout", "-qb", "work")
    logs.commit("prices", ago(8), {"a.py": OLD + TOTAL, "tax.py": TAX})
    assert [prompt["text"] for prompt in opted_in(logs).review().prompts] == ["add a total"]


def test_why_shows_the_end_of_a_reply_that_has_no_spaces(logs):
    log = Claude(logs, start=ago(40)).prompt("Plan the total").say("合計" * 400 + "足しますか")
    log.prompt("yes").edit("a.py", TOTAL)
    logs.commit("total", ago(39), {"a.py": OLD + TOTAL})
    opted_in(logs)
    assert "足しますか" in logs.cli("why", "a.py:2").stdout
