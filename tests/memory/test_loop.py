"""From a finding to a patch, to a rule, to a verdict on that rule."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_assets.agents.commands.wordings import WORDINGS
from forge_assets.detectors.remedies import _KINDS
from forge_assets.knowledge.placing import with_rule
from forge_assets.knowledge.sources.instructions import read_instructions
from tests.detectors.test_sessions import GREEN, found, sessions
from tests.logs import NOW, ago, section
from tests.transcripts import Codex, opted_in

FAILURE = "command-failure-recurrence"
NOTES = "# App\n\n## Conventions\n\n- Keep functions short.\n\n## Layout\n\nCode is in `src`.\n"
RULE = "Run `make test` with `CI=1`."


@pytest.fixture(autouse=True)
def no_model(monkeypatch, tmp_path):
    monkeypatch.setenv("FORGE_ASSETS_MODEL_DIR", str(tmp_path / "none"))


def stumble(days):
    for log in days:
        log.fail("make test", "error: cannot open the display device").run("CI=1 make test", GREEN)


def apply(logs, *ids):
    patch = opted_in(logs).patch(*ids, as_of=NOW).patch
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=logs.root, check=True)


def verdicts(logs, **asked):
    return {row["text"]: row for row in opted_in(logs).rules(as_of=NOW, **asked).rows}


def test_sessions_fail_the_patch_applies_the_finding_stops_and_the_rule_works(logs):
    logs.commit("Notes", ago(40), {"CLAUDE.md": NOTES})
    stumble(sessions(logs, 4, first_day=25))
    opted_in(logs)
    printed = logs.process("patterns", "--format", "patch", "--as-of", NOW.isoformat()).stdout
    subprocess.run(["git", "apply"], input=printed.encode(), cwd=logs.root, check=True)
    text = (logs.root / "CLAUDE.md").read_text()
    assert f"- Keep functions short.\n- {RULE}\n\n## Layout" in text
    sha = logs.commit("Say how to test", ago(20), {"CLAUDE.md": text})
    assert opted_in(logs).patch(as_of=NOW).patch == ""
    assert verdicts(logs)[RULE]["verdict"] == "unknown"

    for log in sessions(logs, 6, first_day=15):
        log.run("CI=1 make test", GREEN)
    [finding], row = found(logs, FAILURE), verdicts(logs)[RULE]
    assert (finding.state, finding.stopped_by["id"]) == ("stopped", f"Commit:{sha}")
    assert (row["verdict"], row["findingId"], row["line"]) == ("works", finding.id, 6)
    assert (row["before"], row["after"]) == ({"sessions": 4, "hit": 4}, {"sessions": 6, "hit": 0})
    project = opted_in(logs)
    [item] = section(project.digest(since="18d", as_of=NOW), "rules").items
    assert item["text"].startswith("CLAUDE.md:6 works")
    assert "rules" not in [each.id for each in project.digest(as_of=NOW).sections]


@pytest.mark.parametrize(
    ("failing", "clean", "verdict"), [(3, 0, "ignored"), (2, 0, "unknown"), (0, 2, "unknown")]
)
def test_a_rule_in_the_teams_own_words_is_tied_and_judged(logs, failing, clean, verdict):
    rule = "Always run `make test` with `CI=1`, or it hangs."
    stumble(sessions(logs, 4, first_day=25))
    logs.commit("Notes", ago(20), {"AGENTS.md": f"- {rule}\n- Never run `make test` twice.\n"})
    stumble(sessions(logs, failing, first_day=15))
    for log in sessions(logs, clean, first_day=10):
        log.run("CI=1 make test", GREEN)
    [finding] = found(logs, FAILURE)
    assert (finding.suggested_rule, finding.covered_by["line"]) == (None, 1)
    assert verdicts(logs)[rule]["verdict"] == verdict


def test_a_rule_that_makes_a_command_fail_is_harmful_and_gets_its_exception(logs):
    rule = "Always prefix commands with `nice`."
    for log in sessions(logs, 3, first_day=25):
        log.run("make test", GREEN)
    logs.commit("Notes", ago(20), {"CLAUDE.md": f"{NOTES}\n## Speed\n\n{rule}\n\nIt is kind.\n"})
    for log in sessions(logs, 4, first_day=15):
        log.fail("nice make test", "error: the scheduler is not there").run("make test", GREEN)
    first = opted_in(logs).rules(as_of=NOW).rows[0]
    assert (first["text"], first["verdict"]) == (rule, "harmful")
    assert (first["before"]["hit"], first["after"]) == (0, {"sessions": 4, "hit": 4})
    assert "a person must reword it" in logs.project.patch(as_of=NOW).note
    apply(logs)
    text = (logs.root / "CLAUDE.md").read_text()
    assert f"{rule}\n\n- Run `make test` without `nice`." in text
    logs.write("CLAUDE.md", f"\n\n{text}")  # an edit that is not committed moves the line
    moved = logs.project.rules(as_of=NOW).rows[0]
    assert moved == first | {"line": first["line"] + 2}


@pytest.mark.parametrize(
    ("rule", "mended"),
    [("Always pass `--fast` to `make test`.", ""), ("Run `make test --fast`.", "Run `make test`.")],
)
def test_a_flag_that_a_new_rule_brought_is_taken_out(logs, rule, mended):
    for log in sessions(logs, 3, first_day=25):
        log.run("make test", GREEN)
    logs.commit("Notes", ago(20), {"CLAUDE.md": f"- {rule}\n- Keep it short.\n"})
    for log in sessions(logs, 3, first_day=15):
        log.fail("make test --fast", "make: unknown option '--fast'").run("make test", GREEN)
    assert verdicts(logs)[rule]["verdict"] == "harmful"
    apply(logs)
    lines = (logs.root / "CLAUDE.md").read_text().splitlines()
    assert lines == [f"- {text}" for text in (mended, "Keep it short.") if text]


def test_a_line_that_was_always_there_and_only_lacks_something_is_not_blamed(logs):
    logs.commit("Notes", ago(40), {"CLAUDE.md": "- Use `make test` for the suite.\n"})
    stumble(sessions(logs, 4))
    assert {row["verdict"] for row in verdicts(logs).values()} == {"unknown"}


@pytest.mark.parametrize(
    ("error", "way", "rule"),
    [
        ("Error: the volume is too old", "docker compose down -v; tool serve web", None),
        ("Error: the port is already taken", "lsof -ti:80 | xargs kill; tool serve web", None),
        ("FAILED: no key was found in it", "cd api && tool serve web", "from `api`"),
        ("Error: the address is not set", "DB=pg://a:Hunter2pw9@b tool serve web", "`DB=…`"),
        ("bash: tool: command not found", "newtool run serve web", "`newtool run serve web`"),
    ],
)
def test_a_rule_holds_the_whole_remedy_or_there_is_none(logs, error, way, rule):
    for log in sessions(logs, 3):
        log.fail("tool serve web", error).run(way, "Ready")
    [finding] = found(logs, FAILURE)
    assert rule in finding.suggested_rule if rule else finding.suggested_rule is None


@pytest.mark.parametrize(("later", "verdict"), [("pnpm i", "works"), ("npm ci", "ignored")])
def test_a_ban_is_measured_against_the_sessions_before_it(logs, later, verdict):
    for log in sessions(logs, 4, first_day=25):
        log.run("npm ci")
    logs.commit("Notes", ago(20), {"CLAUDE.md": "- Never run `npm ci`.\n"})
    for log in sessions(logs, 5, first_day=15):
        log.run(later)
    [row] = verdicts(logs).values()
    assert (row["verdict"], row["before"], row["applied"]) == (
        verdict,
        {"sessions": 4, "hit": 4},
        5,
    )
    assert row["broken"] == (5 if verdict == "ignored" else 0)
    assert verdicts(logs, since="12.5d")[row["text"]]["applied"] == 2


@pytest.mark.parametrize("count", [19, 20])
def test_a_rule_is_unused_only_after_many_sessions_had_no_use_for_it(logs, count):
    files = {"web/CLAUDE.md": "- Keep styles local.\n", "api/CLAUDE.md": "- Keep routes thin.\n"}
    logs.commit("Notes", ago(40), files | {"CLAUDE.md": "- Never run `git push --force`.\n"})
    for log in sessions(logs, count, first_day=25):
        log.edit("api/a.py")
    rules = opted_in(logs).rules(as_of=NOW)
    unused = [row["path"] for row in rules.rows if row["verdict"] == "unused"]
    assert unused == ["web/CLAUDE.md"] * (count == 20)
    assert rules.tokens == sum(row["tokens"] for row in rules.rows) > 0


def test_stale_lines_are_corrected_taken_out_or_left_to_a_person(logs):
    notes = "# App\r\n\r\n- Put routes in `src/old.py`.\r\n- `src/a.py`: tools\r\n"
    notes += "\r\nSee `src/b.py` too"
    files = {name: f"{name}\n" * 9 for name in ("src/old.py", "src/a.py", "src/b.py")}
    logs.commit("Start", ago(40), files)
    (logs.root / "CLAUDE.md").write_bytes(b"\xef\xbb\xbf" + notes.encode())
    logs.git("add", "CLAUDE.md")
    logs.commit("Notes", ago(35))
    logs.git("mv", "src/old.py", "src/new.py")
    logs.git("rm", "src/a.py", "src/b.py")
    logs.commit("Tidy", ago(10))
    sessions(logs, 1)
    assert verdicts(logs)["Put routes in `src/old.py`."]["verdict"] == "stale"
    assert "CLAUDE.md:6 names src/b.py" in opted_in(logs).patch(as_of=NOW).note
    apply(logs)
    mended = "\ufeff# App\r\n\r\n- Put routes in `src/new.py`.\r\n\r\nSee `src/b.py` too"
    assert (logs.root / "CLAUDE.md").read_bytes().decode() == mended


@pytest.mark.parametrize("twin", ["import", "link", "none"])
def test_the_rule_goes_where_the_agent_will_read_it(logs, twin):
    logs.commit("Notes", ago(40), {"AGENTS.md": NOTES})
    if twin == "import":
        logs.write("CLAUDE.md", "@AGENTS.md\n")
    elif twin == "link":
        (logs.root / "CLAUDE.md").symlink_to("AGENTS.md")
    stumble(sessions(logs, 3))
    apply(logs)
    assert RULE in (logs.root / "AGENTS.md").read_text()
    assert twin == "link" or (logs.root / "CLAUDE.md").read_text() == "@AGENTS.md\n"


def test_ids_choose_and_a_routine_becomes_a_file_that_is_not_suggested_again(logs):
    logs.commit("Start", ago(40), {"a.py": ""})
    stumble(sessions(logs, 3))
    for day in (9, 8, 7):
        Codex(logs, f"c{day}", ago(day)).prompt("go").prompt("rebuild the search index")
    [routine] = found(logs, "repeated-request")
    ran = logs.cli("patterns", routine.id, "--format", "patch", "--as-of", NOW.isoformat())
    assert "SKILL.md" in ran.stdout
    assert RULE not in ran.stdout
    apply(logs, routine.id)
    assert opted_in(logs).patch(as_of=NOW).finding_ids == [found(logs, FAILURE)[0].id]
    assert logs.cli("patterns", "--format", "patch", "no-such:id").returncode == 2


def test_a_file_that_git_cannot_patch_is_left_with_the_reason(logs):
    logs.commit("Start", ago(40), {"a.py": ""})
    (logs.root / "CLAUDE.md").write_bytes(NOTES.encode("utf-16"))
    stumble(sessions(logs, 3))
    result = opted_in(logs).patch(as_of=NOW)
    assert (result.patch, "UTF-8" in result.note) == ("", True)


@pytest.mark.parametrize(
    "wording", [w.rule for w in (*WORDINGS, *_KINDS.values()) if w.rule], ids=lambda w: w[:30]
)
def test_each_wording_of_a_rule_is_read_as_one_even_as_a_paragraph(wording):
    named = dict.fromkeys(("what", "programs", "failed"), "`make x`")
    rule = wording.format(subject="a", program="b", quote="it broke", why="", **named)
    assert [each.type for each in read_instructions(f"# App\n\n{rule}\n")] == ["Constraint"]


PARTS = ["# App", "## Rules", "## Never", "## Setup", "## Web (`web/`)", "## Testing rules", ""]
PARTS += ["- Use tabs.", "  - deeply", "1. Run `make test`.", "Do not:", "```\nmake test\n```"]


@given(st.lists(st.sampled_from(PARTS), max_size=10), st.sampled_from(["\n", "\r\n"]))
def test_a_rule_is_read_back_from_any_file_and_the_others_stay(parts, ending):
    text = "\n".join(parts).replace("\n", ending)

    def rules(text):
        read = read_instructions(text.replace("\r", ""))
        return sorted(each.text for each in read if each.type == "Constraint")

    assert rules(with_rule(text, RULE)) == sorted([*rules(text), RULE])
