"""The detectors of transcripts, each on both sides of its threshold."""

from datetime import timedelta

import pytest

from tests.logs import NOW, ago, failed, passed
from tests.transcripts import Claude, opted_in

FLAG = "unknown flag: --stat"
UNCHECKED = "main.go:3:9: Error return value is not checked (errcheck)"
RED, GREEN = "FAILED test_a.py::test_clock - assert 0\n1 failed in 1s", "3 passed in 1s"


def sessions(logs, count, first_day=20):
    """One a day."""
    return [
        Claude(logs, f"day-{day}", start=ago(day)).prompt("go")
        for day in range(first_day, first_day - count, -1)
    ]


def found(logs, detector):
    return [f for f in opted_in(logs).patterns(as_of=NOW).patterns if f.detector == detector]


def titles(logs, detector):
    return [finding.title for finding in found(logs, detector)]


@pytest.mark.parametrize(
    ("command", "outputs", "title"),
    [
        ("gh pr diff {n} --stat | tail", [FLAG] * 3, f'gh pr diff said "{FLAG}"'),
        (
            "python t{n}.py | tail",
            ["ModuleNotFoundError: No module named 'yaml'"] * 3,
            "No module named 'yaml'",
        ),
        (
            "pytest -q",
            [
                f"/u/{n}/a.py:{n}: DeprecationWarning: utcnow() is deprecated\n{GREEN}"
                for n in "123"
            ],
            'pytest said "DeprecationWarning: utcnow() is deprecated"',
        ),
        (
            "git add web/a.js",
            [
                "Exit code 1\nfatal: pathspec 'web/a.js' did not match any files",
                "Exit code 1\nfatal: ambiguous argument 'web/a.js': unknown revision or path",
                "Exit code 1\nerror: web/a.js: No such file or directory",
            ],
            "Agents could not find web/a.js",
        ),
    ],
)
def test_one_cause_is_one_finding_in_its_own_words(logs, command, outputs, title):
    for n, (log, output) in enumerate(zip(sessions(logs, 3), outputs, strict=True)):
        is_error = output.startswith("Exit") or output == FLAG
        log.call("Bash", output, is_error, command=command.format(n=n))
    [said] = titles(logs, "command-failure-recurrence")
    assert title in said
    assert said.endswith("in 3 sessions")


@pytest.mark.parametrize(("command", "using"), [("gh api", ", using gh api"), ("acme-tool", "")])
def test_a_public_title_names_only_everyday_tools(logs, command, using):
    for log in sessions(logs, 3):
        log.fail(command, "error: Project Falcon is closed")
    [finding] = found(logs, "command-failure-recurrence")
    assert finding.public_title == f"One error kept stopping agents in 3 sessions{using}"


def test_a_denial_is_one_finding_across_commands(logs):
    errors = {
        "git push": "fatal: cannot lock ref: Operation not permitted",
        "go build": "open /cache/x: operation not permitted",
        "touch /a": "touch: /a: Operation not permitted",
    }
    for log, (command, error) in zip(sessions(logs, 3), errors.items(), strict=True):
        log.fail(command, error)
    assert titles(logs, "command-failure-recurrence") == [
        'Agents met "operation not permitted" in 3 sessions'
    ]


@pytest.mark.parametrize("count", [4, 5])
def test_a_lint_rule_that_keeps_catching_agents(logs, count):
    for log in sessions(logs, count):
        log.run("golangci-lint run | tail", f"{UNCHECKED}\na.go:1:1: undefined: x (typecheck)")
    expected = ["The errcheck rule caught agents in 5 sessions"] * (count == 5)
    assert titles(logs, "lint-rule-recurrence") == expected


@pytest.mark.parametrize(
    ("count", "path", "fires"), [(1, "lint.yml", False), (2, "lint.yml", True), (2, "a.yml", False)]
)
def test_an_instruction_that_sends_agents_to_a_missing_file(logs, count, path, fires):
    rules = "# App\n\nSee `conf/lint.yml` and `conf/a.yml`.\n"
    logs.commit("start", ago(40), {"CLAUDE.md": rules, "app/conf/a.yml": ""})
    for log in sessions(logs, count):
        log.fail(f"cat conf/{path}", f"cat: conf/{path}: No such file or directory")
    expected = "CLAUDE.md:3 names conf/lint.yml, which failed for agents in 2 sessions"
    assert titles(logs, "stale-instruction") == [expected] * fires


def test_an_instruction_that_names_a_file_which_has_moved(logs):
    rules = "Read `docs/old.md`, and keep `src/a.py` short.\n"
    logs.commit("start", ago(40), {"AGENTS.md": rules, "docs/old.md": "x\n", "src/a.py": ""})
    logs.git("mv", "docs/old.md", "docs/new.md")
    logs.commit("move", ago(9))
    [finding] = logs.project.patterns(as_of=NOW).patterns
    assert finding.detail == "At line 1: docs/old.md is now docs/new.md."
    assert logs.project.patterns(as_of=ago(10)).patterns == []


@pytest.mark.parametrize(
    ("checked", "rule_age", "rate"),
    [("nny", 40, "2 of 3 commits (67%)"), ("nyy", 40, None), ("nny", 19.5, None)],
)
def test_commits_without_the_check_count_from_when_it_was_written(logs, checked, rule_age, rate):
    logs.commit("rule", ago(rule_age), {"CLAUDE.md": "- Run `make check` before you commit.\n"})
    for log, runs in zip(sessions(logs, 3), checked, strict=True):
        log.edit("a.py").run("make check | tail" if runs == "y" else "make fmt", "ok")
        log.run("git commit -am x", "[main 1234567] x")
    expected = f'Agents made {rate} without "make check", which CLAUDE.md:1 requires'
    assert titles(logs, "broken-instruction") == [expected] * bool(rate)


def test_another_agents_file_binds_only_that_agent(logs):
    logs.commit("rule", ago(40), {".github/copilot-instructions.md": "- Never run `git stash`.\n"})
    for log in sessions(logs, 3):
        log.run("git stash", "ok")
    assert titles(logs, "broken-instruction") == []


@pytest.mark.parametrize("count", [1, 2])
def test_running_what_a_rule_forbids(logs, count):
    logs.commit("rule", ago(40), {"CLAUDE.md": "- Never run `git stash`.\n"})
    for n, log in enumerate(sessions(logs, 4)):
        log.run("git stash" if n < count else "grep 'git stash' notes", "ok")
    expected = 'Agents ran "git stash" in 2 of 4 sessions (50%), which CLAUDE.md:1 forbids'
    assert titles(logs, "broken-instruction") == [expected] * (count == 2)


@pytest.mark.parametrize(
    ("count", "between", "fires"),
    [(2, "", True), (1, "", False), (2, "edit", False), (2, "sh", False)],
)
def test_a_flaky_test_has_no_change_between_its_runs(logs, count, between, fires):
    for log in sessions(logs, count):
        log.run("pytest | tail", RED)
        if between == "edit":
            log.edit("a.py")
        elif between:
            log.run("git stash")
        log.run("pytest | tail", GREEN)
    expected = '"test_clock" failed and then passed with no change, in 2 sessions'
    assert titles(logs, "flaky-test") == [expected] * fires


@pytest.mark.parametrize(
    ("refused", "allowed", "fires"), [(3, 0, True), (2, 0, False), (3, 2, False)]
)
def test_people_keep_refusing_one_call(logs, refused, allowed, fires):
    logs.write("forge-assets.toml", "[detectors]\nrefusal_min_rate = 0.7\n")
    for n, log in enumerate(sessions(logs, refused + allowed)):
        if n < refused:
            log.refuse("Bash", "I push after review", command="git add . && git push")
        else:
            log.run("git push")
    details = [finding.detail for finding in found(logs, "repeated-refusal")]
    assert details == ['They said: "I push after review"'] * fires


@pytest.mark.parametrize(("tokens", "fires"), [(200_000, False), (200_001, True)])
def test_spend_on_long_contexts(logs, tokens, fires):
    for log in sessions(logs, 6):
        log.reply(input_tokens=tokens)
    assert [f.id for f in found(logs, "context-spend")] == ["context-spend:long-context"] * fires


@pytest.mark.parametrize(("minutes", "fires"), [(4, False), (6, True)])
def test_spend_on_caches_that_went_cold(logs, minutes, fires):
    [log] = sessions(logs, 1)
    for _ in range(8):
        log.at += timedelta(minutes=minutes)
        log.reply(cache_creation_input_tokens=150_000)
    assert [f.id for f in found(logs, "context-spend")] == ["context-spend:cold-cache"] * fires


@pytest.mark.parametrize(
    ("clean", "work", "fix", "state"),
    [
        (1, "gh pr diff 1", "docs: gh has no --stat", "ongoing"),
        (2, "gh pr diff 1", "docs: gh has no --stat", "stopped"),
        (2, "gh pr diff 1", "feat: other work", "ongoing"),
        (3, "gh pr diff 1", "feat: other work", "stopped"),
        (9, "ls", "docs: gh has no --stat", "ongoing"),
    ],
)
def test_a_problem_stops_when_the_same_work_no_longer_meets_it(logs, clean, work, fix, state):
    for log in sessions(logs, 3):
        log.fail("gh pr diff 1 --stat", FLAG)
    sha = logs.commit(fix, ago(17.5), {"notes.txt": "x"})
    for log in sessions(logs, clean, first_day=17):
        log.run(work, "fine")
    [finding] = found(logs, "command-failure-recurrence")
    assert (finding.state, finding.first_seen.date()) == (state, ago(20).date())
    is_named = state == "stopped" and "--stat" in fix
    assert (finding.stopped_by or {}).get("id") == (f"Commit:{sha}" if is_named else None)


def test_a_gate_stops_failing_when_later_slices_pass_it(logs):
    step = "### Slice {}: Step\n\n**Validation Gate**:\n```\nnpm test\n```"
    for name in "abc":
        logs.plan(name, *map(step.format, "1234"))
    logs.run("a", ago(20), failed("1"), failed("2"))
    logs.run("b", ago(19), failed("1"))
    logs.run("c", ago(5), *map(passed, "1234"))
    states = [
        [f.state for f in logs.project.patterns(as_of=at).patterns if "gate" in f.detector]
        for at in (ago(18), ago(6), NOW)
    ]
    assert states == [["new"], ["ongoing"], ["stopped"]]


def test_stopped_findings_come_last_and_give_no_rule_or_briefing(logs):
    for n, log in enumerate(sessions(logs, 12)):
        log.run("make seed | tail", "make: psql: command not found" if n < 6 else "Seeded.")
        if n > 8:
            log.fail("gh pr diff 1 --stat", FLAG)
    ongoing, stopped = opted_in(logs).patterns(as_of=NOW).patterns
    assert (ongoing.state, stopped.state) == ("ongoing", "stopped")
    assert stopped.harm > ongoing.harm
    markdown = logs.cli("patterns", "--as-of", NOW.isoformat(), "--format", "markdown").stdout
    assert markdown.splitlines() == [f"- {ongoing.suggested_rule} <!-- {ongoing.title} -->"]
    told = logs.project.briefing(as_of=NOW).recurring_failures
    assert [item["id"] for item in told] == [ongoing.id]


@pytest.mark.parametrize(
    ("command", "output", "counts"),
    [
        ("python sync.py | tail", "warning: a conflict of versions was ignored\n{}", True),
        ("git merge side; python sync.py", "CONFLICT (content): Merge conflict in a.py\n{}", True),
        ("pytest -q && python sync.py | tail", GREEN + "\n{}", True),
        ("pytest -q && python sync.py | tail", "{}\n" + GREEN, False),
    ],
    ids=["a word of routine", "beside a conflict", "after the tests", "from the tests"],
)
def test_an_error_counts_whatever_else_its_call_printed(logs, command, output, counts):
    error = "ModuleNotFoundError: No module named 'yaml'"
    *plain, last = sessions(logs, 4)
    for log in plain:
        log.fail("python sync.py", error)
    last.run(command, output.format(error))
    assert [f.occurrences for f in found(logs, "command-failure-recurrence")] == [3 + counts]


def test_what_a_conflict_prints_is_no_finding(logs):
    for log in sessions(logs, 3):
        log.fail("git rebase main", "CONFLICT (content): in a.py\nerror: could not apply 1234567")
    assert titles(logs, "command-failure-recurrence") == []


def test_each_long_request_is_one_occurrence(logs):
    for log in sessions(logs, 2):
        for _ in range(4):
            log.reply(input_tokens=300_000)
    [finding] = found(logs, "context-spend")
    assert (finding.occurrences, [day["times"] for day in finding.times_by_day]) == (8, [4, 4])
    assert finding.detail.startswith("8 requests in 2 sessions")


def test_a_rule_that_has_gone_still_binds_in_a_view_of_its_time(logs):
    logs.commit("rule", ago(40), {"CLAUDE.md": "- Never run `git stash`.\n"})
    for log in sessions(logs, 2):
        log.run("git stash", "ok")
    logs.commit("relent", ago(10), {"CLAUDE.md": "- Keep functions short.\n"})
    Claude(logs, "later", start=ago(5)).prompt("go").run("git stash", "ok")
    assert found(logs, "broken-instruction") == []
    assert [f.occurrences for f in logs.project.patterns(as_of=ago(11)).patterns] == [2]
    stored = "SELECT count(*) AS n FROM occurrences WHERE detector = 'broken-instruction'"
    assert logs.project.sql(stored).rows == [{"n": 2}]
