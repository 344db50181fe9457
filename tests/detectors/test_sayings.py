"""What people keep saying, work called done too early, CI, and what sessions left open."""

import os
import socket
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_assets.agents.formats import FORMAT_OF
from forge_assets.digest.privacy import without_transcript_text
from forge_assets.knowledge.embedding import load_embedder
from forge_assets.text.clauses import clauses
from tests.detectors.test_sessions import GREEN, RED, found, sessions, titles
from tests.logs import NOW, Logs, ago, column, command, section
from tests.samples import unavailable
from tests.transcripts import Claude, Codex, opted_in

CORRECTION, REQUEST = "repeated-correction", "repeated-request"


@pytest.fixture
def model():
    if isinstance(why := load_embedder(), str):
        unavailable(why)


@pytest.fixture
def no_model(monkeypatch, tmp_path):
    monkeypatch.setenv("FORGE_ASSETS_MODEL_DIR", str(tmp_path / "none"))


@pytest.mark.parametrize(
    ("prompt", "heard"),
    [
        ("ok, can you commit this and push?", [("commit", "asks"), ("push", "asks")]),
        ("No, use pnpm, not npm", [("use pnpm, not npm", "corrects")]),
        ("yes please, go ahead with option 2", []),
        ("continue", []),
        ("I don't know. How fast is it?", []),
        ("who told you to push?", [("who told you to push", "corrects")]),
        ("there are mocks all over", [("there are mocks over", "complains")]),
        ("Implement the following plan:\n\n# Plan\n\nRun the tests", []),
        ("You are a reviewer. Read the diff.", []),
        (
            "fix lint:\n  a.go:1:2: do not use print\n  b.go:3:4: never panic",
            [("fix lint", "asks")],
        ),
        ("```\nalways run the build\n```", []),
    ],
)
def test_only_a_persons_own_asks_are_clauses(prompt, heard):
    assert [(clause.gist, clause.tone) for clause in clauses(prompt)] == heard


@given(
    st.lists(st.sampled_from(["no,", "don't", "push", "\n", "```", "<a>", "?", "and", "é", " "]))
)
def test_any_words_give_short_clauses_from_the_prompt(words):
    prompt = " ".join(words)
    assert all(clause.gist and len(clause.text) <= len(prompt) for clause in clauses(prompt))


@pytest.mark.parametrize("count", [2, 3])
def test_one_correction_however_it_is_worded(logs, model, count):
    wordings = (
        "don't add so many comments",
        "Stop adding comments everywhere!",
        "dont add coments",
    )
    for log, words in zip(sessions(logs, count), wordings, strict=False):
        log.edit("a.py").prompt(words)
    findings = found(logs, CORRECTION)
    assert len(findings) == (count == 3)
    for finding in findings:
        assert finding.suggested_rule.startswith("Do not add")
        assert [quote["after"] for quote in finding.evidence["quotes"]] == ["Edit a.py"] * 3


@pytest.mark.parametrize("asks", [0, 5])
def test_unlike_words_on_one_subject_are_one_correction_unless_it_is_everyday(logs, model, asks):
    wordings = ("no mocks in these tests", "why did you mock the database?", "mocks again!")
    for log, words in zip(sessions(logs, 3), wordings, strict=True):
        log.edit("a.py").prompt(words)
        for n in range(asks):
            log.prompt(f"add a mock for service {'abcde'[n]}")
    rules = [finding.suggested_rule for finding in found(logs, CORRECTION)]
    assert rules == ([] if asks else ["No mocks in these tests."])


def test_a_pasted_routine_keeps_its_words_and_takes_what_varies_as_its_argument(logs, no_model):
    text = (
        "Take ticket {}. Read it and its 2 latest comments, and say how you would go about it. "
        "Do not change anything. List the files that it would touch, the riskiest first."
    )
    for n, log in enumerate(sessions(logs, 3)):
        log.prompt(text.format(f"OPS-4{n}"))
    [finding] = found(logs, REQUEST)
    assert finding.suggested_file["text"].endswith(f"\n{text.format('$ARGUMENTS')}\n")
    assert not found(logs, CORRECTION)


def test_a_command_is_known_by_its_description_and_a_lull_ends_no_routine(logs, no_model):
    described = "---\ndescription: Rebuild the search index\n---\nRun it.\n"
    logs.commit("Add", ago(30), {".claude/commands/redo.md": described})
    for n, log in enumerate(sessions(logs, 12)):
        log.prompt("rebuild the search index" if n > 8 else "tag a release" if n < 3 else "hi")
    seen = {(f.evidence["command"], f.state == "stopped") for f in found(logs, REQUEST)}
    assert seen == {("redo", False), (None, False)}


def test_a_refusals_reason_and_words_after_an_interruption_count(logs, no_model):
    first, second, third = sessions(logs, 3)
    first.refuse("Bash", "use pnpm here", command="npm install")
    second.run("npm ci").prompt("[Request interrupted by user]").prompt("use pnpm")
    third.refuse("Bash", command="npm test").prompt("please use pnpm")
    result = opted_in(logs).patterns(as_of=NOW)
    assert [f.suggested_rule for f in result.patterns if f.detector == CORRECTION] == ["Use pnpm."]
    assert "not grouped by meaning" in result.note


@pytest.mark.parametrize(("rule_age", "state"), [(30, "ongoing"), (17.5, "stopped")])
def test_a_correction_that_an_instruction_makes_too(logs, no_model, rule_age, state):
    sha = logs.commit("Notes", ago(rule_age), {"AGENTS.md": "# A\n\n- Never commit to main.\n"})
    for n, log in enumerate(sessions(logs, 7)):
        log.prompt("never commit to main" if n < 3 or state == "ongoing" else "thanks")
    [finding] = found(logs, CORRECTION)
    assert (finding.state, finding.suggested_rule, finding.evidence["line"]) == (state, None, 3)
    assert ("AGENTS.md:3 is not being followed" in finding.suggested_action) == (state == "ongoing")
    assert (finding.stopped_by or {}).get("id") == (f"Commit:{sha}" if state == "stopped" else None)


@pytest.mark.parametrize("count", [2, 3])
def test_a_routine_becomes_a_command_file(logs, no_model, count):
    for log in sessions(logs, count):
        log.prompt("yes").prompt("ok bump the version, then tag the release").prompt("continue")
    findings = found(logs, REQUEST)
    assert len(findings) == (count == 3)
    for finding in findings:
        assert finding.suggested_file["path"] == ".claude/commands/bump-version-tag.md"
        assert finding.suggested_file["text"].endswith("Bump the version, then tag the release.\n")


def test_the_file_follows_the_agent_and_a_command_that_exists_is_named(logs, no_model):
    logs.commit("Add", ago(30), {".agents/skills/changelog/SKILL.md": "Write an entry.\n"})
    for day in (9, 8, 7):
        Codex(logs, f"c{day}", ago(day)).prompt("update the changelog").prompt("deploy to staging")
    actions = sorted(finding.suggested_action for finding in found(logs, REQUEST))
    assert actions[0].startswith("Save it as .agents/skills/deploy-staging/SKILL.md")
    assert actions[1].endswith("`/changelog`, in .agents/skills/changelog/SKILL.md.")


@pytest.mark.parametrize(("task", "count"), [("format the code", 0), ("format, then lint", 1)])
def test_a_few_words_that_are_all_of_a_session_are_no_routine(logs, no_model, task, count):
    for day in (9, 8, 7):
        Claude(logs, f"day-{day}", start=ago(day)).prompt(task)
    assert len(found(logs, REQUEST)) == count


@pytest.mark.parametrize(("line", "count"), [("Segmentation fault", 1), ("error: failed", 0)])
def test_two_words_are_an_error_if_they_say_what_is_wrong(logs, line, count):
    for log in sessions(logs, 3):
        log.fail("./render", line)
    assert len(found(logs, "command-failure-recurrence")) == count


def test_a_command_file_in_toml_holds_any_words():
    layout = FORMAT_OF["gemini"].command_file[1]
    assert tomllib.loads(layout.format(summary='"a"', quoted='"b\\n\\"c\\""'))["prompt"] == 'b\n"c"'


def test_a_long_text_counts_only_if_it_is_pasted_whole(logs, no_model):
    steps = "".join(f"Look at part {n} with care.\n" for n in range(10))
    for n, log in enumerate(sessions(logs, 3)):
        log.prompt(f"Review pull request {n}\n{steps}").prompt(f"# Plan {'abc'[n]}\n{steps}")
    [finding] = found(logs, REQUEST)
    assert finding.title.startswith('People pasted "Review pull request')
    assert steps.strip() in finding.suggested_file["text"]


def test_quotes_are_in_no_public_form(logs, no_model):
    for log in sessions(logs, 3, first_day=3):
        log.prompt("never touch the falcon module").prompt("rebuild the osprey index")
        log.say("Which osprey do you mean?")
    digest = opted_in(logs).digest(since="7d", as_of=NOW)
    public = without_transcript_text(digest, with_ids=True)
    said = [item["text"] for part in public.sections for item in part.items]
    assert len([text for text in said if "People" in text]) == 2
    assert not any(word in str(said) for word in ("falcon", "osprey"))


@pytest.mark.parametrize(
    ("check", "reply", "then", "mark"),
    [
        (RED, "Done.", None, "failed-check"),
        (RED, "Done, but one test still fails.", None, None),
        (None, "Fixed the parser.", None, "unchecked"),
        (None, "Fixed it. I could not run the tests.", None, None),
        (GREEN, "All tests pass.", "it's still broken", "still-broken"),
        (GREEN, "All tests pass.", "no, it hangs like before", "still-broken"),
        (GREEN, "All tests pass.", "great, now add a cache", None),
        (GREEN, "Here is a first try.", "it doesn't work", None),
    ],
)
def test_a_claim_of_success_is_marked_by_what_speaks_against_it(logs, check, reply, then, mark):
    [log] = sessions(logs, 1)
    log.run("pytest", GREEN).edit("src/a.py")
    if check:
        log.run("pytest | tail", check)
    log.say(reply)
    if then:
        log.prompt(then)
    assert column(opted_in(logs), "SELECT false_done FROM turns") == [mark]


@pytest.mark.parametrize("minimal", [False, True])
def test_the_last_reply_is_kept_masked_and_bounded_unless_minimal(logs, minimal):
    Claude(logs).prompt("go").run("ls").say(f"{'word ' * 2000}The key is ghp_{'a1B2' * 9}.")
    [reply] = column(opted_in(logs, minimal=minimal), "SELECT reply FROM turns")
    assert reply is None if minimal else len(reply) <= 1500 and reply.endswith("The key is ****.")


@pytest.mark.parametrize(("areas", "fires"), [("aaa", True), ("aab", False)])
def test_false_claims_that_share_an_area_name_the_check(logs, areas, fires):
    Claude(logs, "careful", start=ago(25)).prompt("go").edit("a/x.py").run("make test", GREEN)
    for log, area in zip(sessions(logs, 3), areas, strict=True):
        log.edit(f"{area}/x.py").say("Done.").prompt("still failing")
    expected = "After a change in a/, run `make test` before you say that it is done."
    assert [f.suggested_rule for f in found(logs, "false-done")] == [expected] * fires


@pytest.mark.parametrize(
    ("looks", "output"),
    [
        ("gh pr checks 7", "lint (3.{n})\tfail\t1m\thttps://ci/{n}\nunit\tpass\t2m\thttps://ci/0"),
        ("gh run view 9", "X main CI · 9\n\nJOBS\n✓ unit in 9s (ID 1)\nX lint in 4s (ID {n})"),
        ("gh run view 9 --log-failed", "lint\tRun\t2026-01-01T00:00:0{n}Z a.py:1:1: E501 too long"),
        ("gh pr checks --json name,state", '[{{"name":"lint","state":"FAILURE"}}]'),
    ],
)
def test_a_job_of_ci_that_keeps_failing(logs, looks, output):
    for n, log in enumerate(sessions(logs, 3)):
        log.run("git push").run(looks, output.format(n=n)).run("make lint", "All checks passed!")
    [finding] = found(logs, "ci-failure")
    assert finding.title == 'The CI job "lint" failed after a push in 3 sessions'
    assert finding.suggested_action.startswith("In 3 of 3 sessions, agents then ran `make lint`.")


def test_ci_counts_only_in_sessions_that_pushed(logs):
    for n, log in enumerate(sessions(logs, 3)):
        log.run("git push" if n else "ls").run("gh pr checks 7", "lint\tfail\t1m\thttps://ci/1")
    assert titles(logs, "ci-failure") == []


def test_open_work_names_each_turn(logs):
    logs.commit("Start", ago(9), {"a.py": ""})
    names = ("red", "asked", "offered", "dirty", "clean")
    red, asked, offered, dirty, clean = (
        Claude(logs, n, start=ago(hours=5)).prompt("go") for n in names
    )
    red.run("pytest | tail", RED)
    asked.say("Which of the two tables do you mean?")
    offered.say("That is all. Would you like me to push it?")
    dirty.edit("b.py")
    clean.edit("a.py")
    logs.commit("Work", ago(hours=4), {"a.py": "x"})
    part = section(opted_in(logs).digest(since="1d", as_of=NOW), "open-work")
    assert [item["promptId"] for item in part.items] == [
        f"Prompt:{n}-0" for n in ("red", "asked", "dirty")
    ]
    assert part.summary == (
        "3 sessions: 1 ended on a failing check, 1 ended on a question, 1 left edits uncommitted."
    )


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["/clear", "hi", "Add totals to the report"], "Add totals to the report"),
        (["/model opus", "yes"], "Edits to a.py"),
        (["/fix the totals are off by one"], "the totals are off by one"),
    ],
)
def test_a_title_says_what_the_session_did(logs, prompts, title):
    log = Claude(logs)
    for prompt in prompts:
        log.prompt(prompt)
    log.edit("a.py")
    assert column(opted_in(logs), "SELECT title FROM sessions") == [title]


def loads_model(logs: Logs, *words):
    done = command(*words, cwd=logs.root, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0, done.stderr[-500:]
    return "onnxruntime" in done.stderr


def test_only_findings_load_the_model_and_only_for_new_words(logs, model):
    logs.commit("Start", ago(9), {"a.py": "x\n"})
    for day in (1, 2, 3):
        Claude(logs, f"s{day}", start=ago(day)).prompt("go").prompt("update the changelog")
    opted_in(logs)
    asked = [("spend",), ("why", "a.py:1"), *[("patterns", "--since", "3650d")] * 2]
    assert [loads_model(logs, *words) for words in asked] == [False, False, True, False]


def test_a_hub_that_does_not_answer_is_asked_once(logs, tmp_path):
    for day in (1, 2, 3):
        Claude(logs, f"s{day}", start=ago(day)).prompt("go").prompt("update the changelog")
    opted_in(logs)
    with socket.create_server(("127.0.0.1", 0)) as hub:
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "NO_PROXY": "127.0.0.1",
        }
        hub.setblocking(False)
        calls = []
        for _ in range(2):
            done = command(
                "patterns", "--since", "3650d", cwd=logs.root, env=os.environ | variables
            )
            assert "update the changelog" in done.stdout
            assert "not grouped by meaning" in " ".join(done.stdout.split())
            calls.append(accepted(hub))
    assert calls == [True, False]


def accepted(server):
    try:
        server.accept()[0].close()
    except BlockingIOError:
        return False
    return True


def test_a_remark_about_the_same_thing_is_no_request(logs, model):
    asked = ["commit"] * 3 + ["no, i did not say commit anything", "no, i put it into one commit"]
    for log, words in zip(sessions(logs, len(asked)), asked, strict=True):
        log.edit("a.py").prompt(words)
    [finding] = found(logs, REQUEST)
    assert finding.title == 'People asked for "commit" in 3 sessions'


def test_a_routine_is_never_severe(logs, no_model):
    for number in range(30):
        Claude(logs, f"s{number}", start=ago(1)).prompt("go").edit("a.py").prompt("commit")
    assert {finding.severity for finding in found(logs, REQUEST)} == {"medium"}


def test_a_view_of_the_past_keeps_the_vectors_of_later_words(model, tmp_path, monkeypatch):
    embedder, path, made = load_embedder(), tmp_path / "vectors.npz", []
    embedder.embed_cached(["early", "late"], path, 5)
    embedder.embed_cached(["early", "respelt"], path, 5)
    monkeypatch.setattr(embedder, "embed", made.append)
    assert len(embedder.embed_cached(["early", "late"], path, 5)) == 2
    assert not made
