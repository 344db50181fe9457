import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_assets.agents.commands.output import LIMIT, LINE_LIMIT, excerpt
from forge_assets.agents.commands.verdicts import judge

CONTENT = "error: from a file\nFAILED a.py::b\nenv: production\ncolour = blue\n" * 3
TOKEN = "ghp_" + "a1B2" * 9
KEY_BODY = ["MIIE" + "aB3/error+" * 6, "Zm9v" * 16, "c2hvcnQ="]
KEY = ["-----BEGIN RSA PRIVATE KEY-----", *KEY_BODY, "-----END RSA PRIVATE KEY-----"]


@pytest.mark.parametrize(
    "command",
    [
        "cat a.log",
        "cd x && sed -n 1,9p a | grep b",
        "git -C x show HEAD:a",
        "env",
        "gh pr diff 1",
        "find . | xargs cat",
        "for f in *; do head $f; done",
        "echo $HOME",
    ],
)
def test_a_viewer_leaves_no_content(command):
    assert excerpt(command, CONTENT) == ""


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("cat a b", "cat: b: No such file or directory"),
        ("cat a; rg b", "(eval):1: command not found: rg"),
        ("cat a | jq .", "/bin/bash: line 1: jq: command not found"),
        ("git log x", "fatal: ambiguous argument 'x'"),
        ("gh pr diff 1 --stat", "unknown flag: --stat"),
    ],
)
def test_a_viewer_leaves_its_own_errors(command, error):
    assert excerpt(command, f"Exit code 1\n{CONTENT}{error}") == f"Exit code 1\n{error}"


def test_a_viewer_beside_a_check_leaves_only_the_checks_lines():
    source = "except ValueError:\n    fail()\n# warning: old\n12: error: x\nlimit = 3\n"
    assert excerpt("pytest; cat a.py", f"1 failed in 1s\n{source}") == "1 failed in 1s"


def test_a_filter_does_not_make_a_viewer():
    assert excerpt("pytest | grep slow", "slow one") == "slow one"


def test_both_ends_and_diagnostics_stay_in_order_without_repeats_or_colour():
    steps = [f"step {number}" for number in range(20)]
    output = "\n".join(["\x1b[33mwarning: old\x1b[0m", "warning: old", "3 | let error;", *steps])
    assert excerpt("make", output).splitlines() == ["warning: old", *steps[:2], *steps[-5:]]


def test_the_subject_of_a_complaint_is_kept():
    output = "Exit code 1\nThe following paths are ignored by one of your files:\nnotes/plans"
    assert excerpt("git add notes && git status", output) == output


def test_a_flood_crowds_out_neither_a_rare_line_nor_the_failure_nor_the_summary():
    flood = [f"src/m{number}.c:1:2: warning: unused 'v{number}'" for number in range(5000)]
    rare = ["warning: clock skew", "FAILED a.py::b"]
    said = excerpt("make test", "\n".join([*flood[:2500], *rare, *flood[2500:], "1 failed"]))
    assert len(said) <= LIMIT
    assert {*rare, "1 failed"} <= set(said.splitlines())


def test_a_failure_in_the_middle_of_a_huge_output_is_kept():
    steps = "".join(f"step {number}\n" for number in range(50_000))
    assert "--- FAIL: TestAdds" in excerpt("go test", f"{steps}--- FAIL: TestAdds\n{steps}")


def test_a_long_line_is_never_cut_inside_a_secret():
    for padding in range(LINE_LIMIT - 50, LINE_LIMIT + 5):
        said = excerpt("deploy", f"error: {'.' * padding} {TOKEN} {'z ' * 500}")
        assert len(said) <= LINE_LIMIT
        assert "a1B2" not in said


@pytest.mark.parametrize("prefix", ["", "E   "])
@pytest.mark.parametrize("lines", [KEY, KEY[:2], KEY[2:]], ids=["whole", "start", "end"])
def test_no_line_of_a_private_key_survives_and_the_summary_does(prefix, lines):
    said = excerpt("pytest", "".join(f"{prefix}{line}\n" for line in lines) + "1 failed")
    assert not any(line[:8] in said for line in KEY_BODY)
    assert said.endswith("1 failed")


COMMAND_PARTS = "pytest|cat a|go vet|uv run|bash -c|&&|;|'|\"|$(|)|\\|\n|echo $?|-m|--|grep -v"
commands = st.lists(st.sampled_from([*COMMAND_PARTS.split("|"), "| head", "| grep", "|"]))
outputs = st.lists(
    st.text(max_size=30) | st.sampled_from(["error: " + "x " * 200, "3 passed", "warning: a"])
)


@given(commands, outputs, st.booleans())
def test_any_command_and_output_give_a_bounded_excerpt_and_a_verdict(words, lines, is_error):
    command = " ".join(words)
    said = excerpt(command, "\n".join(lines))
    assert len(said) <= LIMIT + 100
    assert "\x1b" not in said
    assert judge(command, said, is_error)[1] in ("passed", "failed", "unknown")


@given(outputs, outputs)
def test_a_failed_test_is_found_among_any_lines(before, after):
    said = excerpt("pytest | tail -99", "\n".join([*before, "FAILED a.py::b", *after]))
    assert judge("pytest | tail -99", said, False) == ("test", "failed")
