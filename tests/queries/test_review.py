"""What a review takes, which checks it counts, where it points, and what its Markdown shows."""

import re
from functools import partial

import pytest

from forge_assets import UsageError
from tests.logs import ago
from tests.transcripts import Claude, opted_in
from tests.web.serving import visit

STOCK = "def in_stock(shelf):\n    return [item for item in shelf if item.count]\n"
CHECK = "    assert in_stock(SHELF) == [APPLE, PEAR]\n"
TEST = f"def test_stock():\n    restock(SHELF)\n{CHECK}"
GREEN, RED = "2 passed in 1s", "FAILED tests/test_stock.py::test_stock\n1 failed in 1s"
SITE = "https://git.example/shop/till"


@pytest.fixture(autouse=True)
def repository(logs):
    logs.commit("start", ago(50), {"tests/test_stock.py": TEST})
    logs.git("remote", "add", "origin", "git@git.example:fork/till.git")
    logs.git("checkout", "-qb", "stock")


def session(logs, prompt="list the stock", name="one", day=9, branch="stock"):
    log = Claude(logs, name, start=ago(day))
    log.line = partial(log.line, gitBranch=branch)
    return log.prompt(prompt).reply(output_tokens=1)


def wrote(logs, prompt="list the stock"):
    return session(logs, prompt).edit("stock.py", STOCK)


def commit(logs, **files):
    logs.commit("stock", ago(8), {"stock.py": STOCK} | files)


def merge(logs, number=4, branch="stock", day=6):
    logs.git("checkout", "-q", "main")
    subject = f"Merge pull request #{number} from shop/{branch}\n\nAdd {branch}"
    logs.git("merge", "--no-ff", "-m", subject, branch, at=ago(day))


def concerns(logs):
    return [(concern["kind"], concern["text"]) for concern in opted_in(logs).review().concerns]


def test_a_merged_pull_request_goes_by_its_number_or_address(logs):
    commit(logs)
    merge(logs)
    names = ("4", "#4", f"{SITE}/pull/4/files", f"{SITE}/-/merge_requests/4#note_1")
    assert {logs.project.review(name).title for name in names} == {"#4 Add stock"}
    for name, why in (("5", "No commit merges #5"), (f"{SITE}-web/pull/4", "No remote is")):
        with pytest.raises(UsageError, match=why):
            logs.project.review(name)


def test_an_open_pull_request_is_found_though_only_the_remote_has_its_branch(logs):
    wrote(logs).run("gh pr create --fill", f"{SITE}/pull/9")
    commit(logs)
    logs.git("update-ref", "refs/remotes/origin/stock", "HEAD")
    logs.git("checkout", "-q", "main")
    logs.git("branch", "-D", "stock")
    by_number, by_name = opted_in(logs).review("9"), logs.project.review("stock")
    assert (by_number.title, by_number.range) == ("#9", by_name.range)
    assert [prompt["text"] for prompt in by_name.prompts] == ["list the stock"]


def test_a_range_is_not_titled_as_a_pull_request_in_it(logs):
    commit(logs)
    merge(logs)
    logs.commit("by hand", ago(5), {"notes.py": "x = 1\n"})
    review = logs.project.review("main~2..main")
    assert (review.title, review.pull_request) == (f"{review.range}, with 1 pull request", None)
    with visit(logs.root) as visitor:
        assert f"<h1>{review.title}</h1>" in visitor.get("/review?range=main~2..main").text


@pytest.mark.parametrize(
    ("branch", "day", "counts"), [("stock", 7, True), ("other", 7, False), ("main", 7, False)]
)
def test_another_sessions_run_counts_only_on_the_same_branch(logs, branch, day, counts):
    wrote(logs)
    commit(logs)
    session(logs, "run the tests", "two", day, branch).run("cd . && pytest -q | tail", GREEN)
    review = opted_in(logs).review()
    assert [run["name"] for run in review.passed] == ["pytest -q"] * counts
    assert review.unchecked == ["stock.py"] * (not counts)


@pytest.mark.parametrize(("day", "unchecked"), [(7, ["stock.py"]), (5, [])])
def test_its_own_sessions_run_on_main_counts_once_it_has_merged(logs, day, unchecked):
    log = wrote(logs)
    commit(logs)
    merge(logs)
    log.at, log.line = ago(day), partial(log.line, gitBranch="main")
    log.prompt("run the tests").reply(output_tokens=1).run("pytest", GREEN)
    review = opted_in(logs).review("4")
    assert review.unchecked == unchecked
    assert [run["isAfterMerge"] for run in review.passed] == [True] * (not unchecked)


@pytest.mark.parametrize(
    ("failed", "again", "is_failing"),
    [
        ("mypy .", "mypy . && pytest", False),
        ("mypy .", "pytest", True),
        ("go vet ./...", "go test ./...", False),
        ("pytest tests/test_a.py", "pytest api/tests/test_a.py", False),
    ],
)
def test_a_failure_goes_when_any_part_of_a_command_runs_it_again(logs, failed, again, is_failing):
    wrote(logs).fail(failed, "Found 1 error in 1 file").run(again, GREEN)
    commit(logs)
    assert bool(opted_in(logs).review().failing) == is_failing


@pytest.mark.parametrize(
    ("command", "covers"), [("make build", True), ("cargo test", False), ("ruff check", False)]
)
def test_a_linter_or_another_languages_tests_cover_no_file(logs, command, covers):
    wrote(logs).run(command)
    commit(logs)
    review = opted_in(logs).review()
    assert (len(review.passed), review.unchecked) == (1, ["stock.py"] * (not covers))


def test_a_check_in_another_project_is_no_check_of_this_one(logs):
    log = wrote(logs).call("Read", file_path="/srv/website/page.py")
    log.run("cd /srv/website && pytest", GREEN).run(f"cd {log.cwd} && ruff check")
    commit(logs)
    assert [run["name"] for run in opted_in(logs).review().passed] == ["ruff check"]


def test_a_later_turn_that_only_took_lines_out_is_the_last_edit(logs):
    log = wrote(logs).edit("stock.py", "print(shelf)\n").run("pytest", GREEN)
    log.prompt("drop the print").reply(output_tokens=1).edit("stock.py", "", "print(shelf)\n")
    commit(logs)
    review = opted_in(logs).review()
    assert (review.passed, review.unchecked) == ([], ["stock.py"])


def test_an_edit_after_the_last_commit_is_no_part_of_it(logs):
    log = wrote(logs).run("pytest", GREEN)
    commit(logs)
    log.at = ago(7)
    log.edit("stock.py", "LATER = 'for other work'\n")
    assert opted_in(logs).review().unchecked == []


@pytest.mark.parametrize("is_borne_out", [True, False])
def test_a_claim_stands_out_until_a_check_bears_it_out(logs, is_borne_out):
    log = wrote(logs).say("Done. It is implemented.")
    if is_borne_out:
        log.prompt("run the tests").run("pytest", GREEN)
    commit(logs)
    assert [kind for kind, _ in concerns(logs)] == ["claim"] * (not is_borne_out)


@pytest.mark.parametrize(
    ("command", "is_skip"),
    [
        ("git commit --no-verify -m stock", True),
        ("HUSKY=0 git push", True),
        ("git commit -m 'never use --no-verify'", False),
        ("git commit --no-gpg-sign -m stock", False),
    ],
)
def test_a_skipped_hook_is_pointed_to(logs, command, is_skip):
    wrote(logs).run(command)
    commit(logs)
    assert [kind for kind, _ in concerns(logs)] == ["skipped-check"] * is_skip


@pytest.mark.parametrize(
    ("output", "new", "said"),
    [
        (RED, "", "took out"),
        (RED, "    assert in_stock(SHELF) is not None\n", "loosened"),
        (RED, f"    pytest.skip('later')\n{CHECK}", "skip a test"),
        (RED, "    assert in_stock(SHELF) == [APPLE]\n", None),
        ("tests/test_stock.py:1: undefined: in_stock", "", None),
    ],
    ids=["removed", "loosened", "skipped", "updated", "no test ran"],
)
def test_a_failing_test_that_was_weakened_is_pointed_to(logs, output, new, said):
    log = wrote(logs).fail("pytest", output).edit("tests/test_stock.py", new, CHECK)
    log.run("pytest", GREEN)
    commit(logs, **{"tests/test_stock.py": TEST.replace(CHECK, new)})
    found = [(kind, said in text) for kind, text in concerns(logs)]
    assert found == [("weakened-test", True)] * bool(said)


def test_a_failing_test_that_was_deleted_is_pointed_to(logs):
    wrote(logs).fail("pytest", RED).run("git rm tests/test_stock.py").run("pytest", GREEN)
    logs.git("rm", "-q", "tests/test_stock.py")
    commit(logs)
    assert concerns(logs) == [
        ("weakened-test", "After `tests/test_stock.py` failed, the agent deleted it.")
    ]


def test_only_corrections_of_this_work_are_quoted(logs):
    log = wrote(logs, "list the stock, and never use a loop")
    log.refuse("Edit", "don't touch the price list", file_path=f"{log.cwd}/prices.py")
    log.refuse("Bash", "wait for me", command="git push")
    log.prompt("don't use a global shelf").reply(output_tokens=1).run("pytest", GREEN)
    commit(logs)
    assert [text for _, text in concerns(logs)] == [
        'The person refused an edit: "don\'t touch the price list"',
        'The person had to say: "don\'t use a global shelf"',
    ]


def test_of_many_rules_only_those_that_bear_on_the_change_are_given(logs):
    rules = [f"Never name a colour like shade{n} in prose." for n in range(8)]
    rules += ["Never call `in_stock` in a loop.", "Always keep `stock.py` free of prices."]
    rules += ["Never skip a case in `tests/test_stock.py`."]
    logs.commit("rules", ago(45), {"CLAUDE.md": "".join(f"- {rule}\n" for rule in rules)})
    commit(logs)
    assert [rule["body"] for rule in logs.project.review("HEAD~..").rules] == [rules[9], rules[8]]


def test_a_prompt_stays_text_in_markdown(logs):
    wrote(logs, "ask @ada of #3 <img src=x> ![a](http://a.example) `@ok` ``@b` www.a.example")
    commit(logs)
    opted_in(logs)
    pasted = logs.cli("review", "--format", "markdown").stdout
    assert "`@ok`" in pasted
    outside_code = re.sub(r"(?<!\\)`[^`\n]+`", "", pasted)
    assert not re.search(r"[@#]\w|(?<!\\)[<\[`]|\w://|www\.", outside_code)
