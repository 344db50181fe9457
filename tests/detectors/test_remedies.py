"""Failures of tools that no wording knows, and what got agents past them."""

import random
from datetime import timedelta

import pytest

from forge_assets.agents.commands.symptoms import _wording_of
from forge_assets.agents.commands.wordings import WORDINGS
from forge_assets.detectors.changes import Change
from forge_assets.detectors.ways_round import WAYS_ROUND, is_unsafe
from forge_assets.digest.privacy import without_transcript_text
from tests.detectors.test_sessions import found, sessions
from tests.logs import NOW, ago
from tests.transcripts import Codex, opted_in

FAILURE = "command-failure-recurrence"
STALE = "the lattice is out of step with its seed"
POLISH = "Nie można odczytać pamięci podręcznej projektu"
JAPANESE = "キャッシュを読み込めませんでした"
BANNER = "Zorp community edition, thanks for using it"


def findings(logs):
    return opted_in(logs).patterns(as_of=NOW).patterns


@pytest.mark.parametrize("wording", WORDINGS, ids=lambda wording: wording.id)
def test_each_wording_fits_its_examples_among_all_the_others(wording):
    def fits(line):
        return (known := _wording_of(line)) is not None and known[0] is wording

    assert all(map(fits, wording.matches))
    assert not any(map(fits, wording.passes_over))
    assert [row.id for row in WORDINGS].count(wording.id) == 1


def test_each_way_round_fits_its_examples_and_no_plain_flag():
    for example in (example for way in WAYS_ROUND for example in way.examples):
        words = example.split()
        count = 2 if words[0] in ("git", "npm") else 3 if words[0] == "gh" else 1
        assert is_unsafe(" ".join(words[:count]), Change("with", " ".join(words[count:])))
    assert not is_unsafe("make", Change("with", "-f"))


@pytest.mark.parametrize(
    ("error", "has_exit_code"), [(STALE, True), (POLISH, False), (JAPANESE, False)], ids="abc"
)
@pytest.mark.parametrize(
    ("failing", "steps", "remedy", "rule"),
    [
        (
            "zorp weave",
            ["zorp weave --fresh"],
            "`zorp weave` with `--fresh` then",
            "with `--fresh`",
        ),
        ("zorp weave --turbo", ["zorp weave"], "`zorp weave` without `--turbo` then", "without"),
        ("blip zorp weave", ["zorp weave"], "`zorp weave` without `blip` then", "without `blip`"),
        ("zorp weave", ["quux with zorp weave"], "with `quux with` then", "with `quux with`"),
        ("zorp weave", ["MODE=ci zorp weave"], "`zorp weave` with `MODE=ci` then", "`MODE=ci`"),
        ("zorp weave", ["cd core && zorp weave"], "then passed from `core`", "from `core`"),
        (
            "zorp weave",
            ["zorp reseed", "zorp weave"],
            "after `zorp reseed`",
            "`zorp reseed` before",
        ),
    ],
    ids=["flag", "no flag", "no wrapper", "wrapper", "variable", "folder", "other program"],
)
def test_an_unknown_tool_gives_its_failure_and_its_remedy(
    logs, error, has_exit_code, failing, steps, remedy, rule
):
    for log in sessions(logs, 3):
        if has_exit_code:
            log.fail(failing, f"{BANNER}\n{error}")
        else:
            log.run(f"{failing} 2>&1 | tail", f"{BANNER}\n{error}\n{failing}")
        for step in steps:
            log.run(step, f"{BANNER}\nWove 12 threads in all")
    [finding] = findings(logs)
    assert f'said "{error}" in 3 sessions' in finding.title
    assert finding.remedy.startswith("In 3 of 3 sessions, ")
    assert remedy in finding.remedy
    assert finding.suggested_action == finding.remedy
    assert rule in finding.suggested_rule


def test_the_remedy_may_be_an_edit_of_one_file(logs):
    for log in sessions(logs, 3):
        log.edit("app.py").fail("zorp weave", STALE).edit("zorp.lock").run("zorp weave")
    [finding] = findings(logs)
    assert "passed after an edit to `zorp.lock`" in finding.remedy


def test_in_a_container_another_job_of_the_same_program_may_be_the_remedy(logs):
    for n, log in enumerate(sessions(logs, 6)):
        command = "docker compose exec -T web zorp weave"
        if n % 2:
            log.fail(command, f"{STALE}\n" + "at one of its many long frames\n" * 3)
        else:
            log.run(f"{command} | tail", STALE)
        log.run("docker compose exec -T web zorp reseed").run(command)
    [finding] = findings(logs)
    assert finding.remedy == (
        "In 6 of 6 sessions, `zorp weave` passed after `docker compose exec -T web zorp reseed`."
    )


def test_a_task_that_its_runner_lacks_in_any_language(logs):
    logs.commit("Notes", ago(30), {"AGENTS.md": "Test with `make test-unit`.\n"})
    for log in sessions(logs, 3):
        log.fail("make test-unit", "make: *** Aucune règle pour fabriquer « test-unit ». Arrêt.")
        log.run("make test", "3 passed in 1s")
    [finding] = findings(logs)
    assert finding.suggested_rule == "Use `make test`, not `make test-unit`."
    assert finding.caused_by["path"] == "AGENTS.md"


def test_a_rule_holds_no_secret_and_no_home_folder(logs):
    for log in sessions(logs, 3):
        log.fail("psql -U app", f"/home/ada/db: {STALE}")
        log.run("PGPASSWORD=hunter2x9 psql -h localhost -U app --file /home/ada/a.sql")
    [finding] = findings(logs)
    assert finding.suggested_rule == "Run `psql` with `PGPASSWORD=… -h localhost`."


def test_the_remedy_may_be_to_leave_the_sandbox(logs):
    for day in (9, 8, 7):
        log = Codex(logs, f"codex-{day}", ago(day)).prompt("go")
        log.call("exec_command", f"Process exited with code 1\nOutput:\n{STALE}", cmd="zorp weave")
        freed = {"cmd": "zorp weave", "sandbox_permissions": "require_escalated"}
        log.call("exec_command", "Process exited with code 0\nOutput:\n", **freed)
    [finding] = findings(logs)
    assert "outside the sandbox" in finding.remedy


def test_a_tool_of_a_server_counts_too(logs):
    for log in sessions(logs, 3):
        log.call(
            "mcp__loom__query", '{"error": {"message": "Sitzung ist leider abgelaufen"}}', True
        )
        log.call("mcp__loom__login").call("mcp__loom__query")
    [finding] = findings(logs)
    assert finding.title == 'mcp__loom__query said "Sitzung ist leider abgelaufen" in 3 sessions'
    assert "after `mcp__loom__login`" in finding.remedy


def test_sessions_that_disagree_give_an_example_and_no_rule(logs):
    for log, flag in zip(sessions(logs, 3), ("--a", "--b", "--c"), strict=True):
        log.fail("zorp weave", f"{STALE}\nTry zorp doctor").run(f"zorp weave {flag}")
    [finding] = findings(logs)
    assert (finding.remedy, finding.suggested_rule) == (None, None)
    assert finding.suggested_action == (
        'The tool itself says "Try zorp doctor". The sessions agree on no remedy. '
        "The best example is session day-18, where `zorp weave --c` worked."
    )


@pytest.mark.parametrize(
    ("printed", "hint"),
    [
        (f"error: {STALE}; rerun it with --reseed", "rerun it with --reseed"),
        (f"error: {STALE}; to mend it:\n\tzorp reseed", "to mend it: zorp reseed"),
        (f"error: {STALE}. Try again with --force", None),
        (f"error: failed to weave the cloth:\n\t{STALE}", None),
        ("error: use of a lattice that is out of step", None),
    ],
)
def test_a_tools_own_advice_is_quoted_unless_it_forces(logs, printed, hint):
    for log in sessions(logs, 3):
        log.fail("zorp weave", printed)
    [finding] = findings(logs)
    opening = f'The tool itself says "{hint}".' if hint else "No remedy is known."
    assert finding.suggested_action.startswith(opening)


def new_code(log, n):
    log.fail("zorp build", f"m{n}.zp:3:1: the name 'x{n}' is not declared")
    log.edit(f"m{n}.zp").run("zorp build")


def new_test(log, n):
    log.run("pytest | tail", f"Error: gave up on purpose\nFAILED a.py::t{n}\n1 failed")
    log.edit("a.py").run("pytest | tail", "Error: gave up on purpose\n2 passed")


def routine(log, n):
    log.run("zorp status", "the job is still waiting").run("zorp status", "done")
    log.run("zorp ship --dry-run", "would send all the files").run("zorp ship")
    log.run("zorp list --old", "these packages have updates").run("zorp list --weak", "none")
    log.run("git checkout main", "Switched to branch 'main'").run(f"git checkout -b x{n}")


def cancelled(log, n):
    log.call("Read", "<tool_use_error>Sibling tool call errored</tool_use_error>", True)


@pytest.mark.parametrize("seed", range(3))
def test_ordinary_work_in_any_order_is_no_finding(logs, seed):
    chance = random.Random(seed)
    for n, log in enumerate(sessions(logs, 6)):
        for habit in chance.sample([new_code, new_test, routine, cancelled], 4):
            habit(log, n)
    assert findings(logs) == []


@pytest.mark.parametrize(("is_mended", "count"), [(False, 1), (True, 0)])
def test_a_test_that_every_session_leaves_red(logs, is_mended, count):
    for log in sessions(logs, 3):
        log.fail("pytest", "FAILED a.py::test_clock - assert 0\n1 failed in 1s")
        if is_mended:
            log.edit("a.py").run("pytest", "1 passed in 1s")
    expected = ['The test "a.py::test_clock" was failing in 3 sessions'] * count
    assert [finding.title for finding in findings(logs)] == expected


def test_lines_from_the_same_calls_are_one_finding_that_either_id_hides(logs):
    for log in sessions(logs, 3):
        log.fail("zorp weave", "zorp: loom: command not found\nNo module named 'warp'")
    [finding] = findings(logs)
    other = next(key for key in finding.member_ids if key != finding.id)
    logs.project.suppress(other)
    assert logs.project.patterns(as_of=NOW).suppressed == 1
    assert finding.title not in str(logs.project.digest(since="30d", as_of=NOW).to_dict())


def test_different_paths_that_one_cd_mends_are_one_finding(logs):
    for n, log in enumerate(sessions(logs, 3)):
        log.fail(f"git add a/{n}.py", f"fatal: pathspec 'a/{n}.py' did not match any files")
        log.run(f"cd {log.cwd}/part{n} && git add a/{n}.py")
    assert [f.title for f in findings(logs)] == ["Commands ran from the wrong folder in 3 sessions"]


@pytest.mark.parametrize("rules", [("alpha",) * 6, ("alpha", "beta") * 5])
@pytest.mark.parametrize(
    "line", ["a.go:1:2: Breaks the {0} way ({0})", "a.zp:1 Breaks the {0} way"]
)
def test_a_linters_rules_are_one_finding_unless_one_stands_out(logs, rules, line):
    for log, rule in zip(sessions(logs, len(rules)), rules, strict=True):
        log.fail("zorplint", line.format(rule)).edit("a.go").run("zorplint")
    [finding] = findings(logs)
    assert all(rule in f"{finding.title} {finding.detail}" for rule in rules)
    assert len(finding.evidence.get("rules", "1")) == len({*rules})


def test_a_suppressed_rule_is_left_out_of_its_linters_finding(logs):
    for log in sessions(logs, 5):
        log.fail(
            "golangci-lint run",
            "\n".join(f"a.go:1:2: It is bad ({rule})" for rule in "xa xb xc".split()),
        )
    [whole] = findings(logs)
    logs.project.suppress(whole.evidence["partIds"][0])
    shown = logs.project.patterns(as_of=NOW)
    assert [f.title for f in shown.patterns] == [whole.title.replace("xa, ", "")]
    assert shown.suppressed == 1


@pytest.mark.parametrize(
    ("step", "way"),
    [
        ("git commit --no-verify -m x", "with `--no-verify`"),
        ("SKIP=weave git commit -m x", "with `SKIP=weave`"),
        ("DISABLE_LOOM_CHECK=1 git commit -m x", "with `DISABLE_LOOM_CHECK=1`"),
        ("rm tests/test_loom.py && git commit -m x", "by deleting a test"),
        ("rm -rf cache && git commit -m x", None),
    ],
)
def test_a_way_round_is_reported_and_never_a_rule(logs, step, way):
    for log in sessions(logs, 3):
        log.fail("git commit -m x", f"{STALE} in test_loom.py").run(step)
    [failure] = found(logs, FAILURE)
    assert (failure.remedy, failure.suggested_rule) == (None, None)
    assert "so it is no rule" in failure.suggested_action
    expected = [f"Agents got past a failing git commit {way} in 3 sessions"] * bool(way)
    assert [finding.title for finding in found(logs, "skipped-check")] == expected


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("AGENTS.md", "# App\n\nAlways start commands with `blip`.\n", 3),
        (".claude/skills/ship/SKILL.md", "Steps:\n```sh\nblip zorp weave\n```\n", 3),
        (".claude/commands/ship.md", "Run `blip zorp weave`.\n", 1),
        (".husky/pre-commit", "#!/bin/sh\nblip zorp weave\n", 2),
        ("AGENTS.md", "Never use `blip`.\n", None),
        ("docs/notes.md", "Run `blip zorp weave`.\n", None),
    ],
)
def test_the_line_that_gives_the_failing_command_is_cited(logs, path, text, line):
    for log in sessions(logs, 2, first_day=25):
        log.run("zorp weave")
    sha = logs.commit("Save tokens", ago(22), {path: text})
    for log in sessions(logs, 3):
        log.fail("blip zorp weave", STALE).run("zorp weave")
    [finding] = found(logs, FAILURE)
    origin = finding.caused_by
    assert (origin and origin["line"]) == line
    if line:
        assert (origin["path"], origin["commit"]["id"]) == (path, f"Commit:{sha}")
        rates = origin["before"], origin["after"]
        assert rates == ({"sessions": 2, "hit": 0}, {"sessions": 3, "hit": 3})
        assert f"Correct {path}:{line}" in finding.suggested_action


def test_a_line_that_came_after_the_failures_is_not_their_origin(logs):
    for log in sessions(logs, 6):
        log.fail("blip zorp weave", STALE).run("zorp weave")
    logs.commit("Save tokens", ago(16.5), {"AGENTS.md": "Start commands with `blip`.\n"})
    assert [finding.caused_by for finding in findings(logs)] == [None]


def test_the_commit_that_took_the_line_out_stopped_it(logs):
    logs.commit("Save tokens", ago(22), {"AGENTS.md": "Start commands with `blip`.\n"})
    for log in sessions(logs, 3):
        log.fail("blip zorp weave", STALE).run("zorp weave")
    logs.commit("Release", ago(17.7), {"package.json": "{}"})
    sha = logs.commit("Tidy up", ago(17.5), {"AGENTS.md": "Be brief.\n"})
    for log in sessions(logs, 3, first_day=17):
        log.run("zorp weave")
    [finding] = findings(logs)
    assert (finding.state, finding.stopped_by["id"]) == ("stopped", f"Commit:{sha}")


def test_what_costs_more_ranks_higher(logs):
    for log in sessions(logs, 3):
        log.fail("quick go", "that went a little wrong").run("quick go --now")
        log.fail("slow go", "this went badly wrong indeed")
        for _ in range(9):
            log.run("cat notes")
        log.run("slow go --now")
        log.fail("stuck go", "only a person can help here")
        log.at += timedelta(minutes=1)
        log.prompt("I have signed in").run("stuck go")
    ranked = findings(logs)
    assert [f.title.split()[0] for f in ranked] == ["stuck", "slow", "quick"]
    assert [f.evidence["steppedIn"] for f in ranked] == [3, 0, 0]


def test_the_remedy_reaches_the_digest_and_the_briefing_but_not_what_is_public(logs):
    for log in sessions(logs, 3, first_day=3):
        log.fail("zorp weave", STALE).run("zorp weave --fresh")
    [finding], project = findings(logs), logs.project
    digest = project.digest(since="7d", as_of=NOW)
    assert finding.remedy in str([item.get("advice") for s in digest.sections for item in s.items])
    assert "zorp" not in str(without_transcript_text(digest).to_dict())
    assert [item["remedy"] for item in project.briefing(as_of=NOW).recurring_failures] == [
        finding.remedy
    ]


def test_a_view_of_the_past_does_not_know_a_later_remedy(logs):
    for log in sessions(logs, 3):
        log.fail("zorp weave", STALE)
        log.at = ago(2)
        log.run("zorp weave --fresh")
    assert [f.remedy for f in opted_in(logs).patterns(as_of=ago(5)).patterns] == [None]


@pytest.mark.parametrize("is_also_allowed", [False, True])
def test_a_program_is_banned_only_if_every_session_was_blocked(logs, is_also_allowed):
    *blocked, last = sessions(logs, 4)
    for log in blocked:
        log.call("Bash", "Hook PreToolUse:Bash denied this tool", True, command="zorp weave")
    last.run("zorp weave" if is_also_allowed else "make")
    [finding] = findings(logs)
    assert (finding.suggested_rule is None) == is_also_allowed
