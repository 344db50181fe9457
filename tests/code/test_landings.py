import pytest

from forge_assets.code.co_authors import signing_agent
from tests.logs import ago, column, tuples

LANDED = "SELECT title, pull_request, branch FROM landings WHERE commit_id = landed_by"


def merge(logs, message, at, branch="topic", work="Start the work"):
    """Merge a branch whose one commit is nine days old."""
    logs.git("checkout", "-qb", branch)
    logs.commit(work, ago(9))
    logs.git("checkout", "-q", "main")
    logs.git("merge", "--no-ff", "-m", message, branch, at=at)


def test_each_hosts_merge_gives_its_title_number_and_branch(logs):
    logs.commit("Root", ago(10))
    said = {
        "Merge pull request #1 from us/fix/a\n\nFix A": ("Fix A", 1, "fix/a"),
        "Merge branch 'b' into 'main'\n\nFix B\n\nSee merge request us/app!2": ("Fix B", 2, "b"),
        "Merged in c (pull request #3)\n\nFix C": ("Fix C", 3, "c"),
        "Merged PR 4: Fix D": ("Fix D", 4, None),
        "Merge pull request 'Fix E' (#5) from e into main": ("Fix E", 5, "e"),
        "Merge pull request #6 from us/f": ("Work 5", 6, "f"),
        "Merge branch 'g'": ("Work 6", None, "g"),
    }
    for n, message in enumerate(said):
        merge(logs, message, ago(1), f"topic-{n}", f"Work {n}")
    logs.commit("Fix H (#8)")
    expected = {*said.values(), ("Fix H", 8, None), ("Root", None, None)}
    assert set(tuples(logs.project, LANDED)) == expected


def test_a_branch_lands_only_when_the_default_branch_takes_it(logs):
    logs.commit("Root", ago(3))
    logs.git("checkout", "-qb", "topic")
    logs.commit("Work", ago(2))
    assert column(logs.project, LANDED) == ["Root"]
    logs.git("branch", "-f", "main", "topic")
    assert column(logs.project, LANDED) == ["Root", "Work"]
    logs.git("branch", "-f", "main", "topic~")
    assert column(logs.project, LANDED) == ["Root"]


def test_the_remote_counts_unless_the_local_branch_is_ahead(logs):
    logs.commit("Root", ago(3))
    logs.git("update-ref", "refs/remotes/origin/main", logs.commit("Pushed", ago(2)))
    logs.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    logs.commit("Local", ago(1))
    assert column(logs.project, LANDED) == ["Root", "Pushed", "Local"]
    logs.git("reset", "--hard", "HEAD~2")
    assert column(logs.project, LANDED) == ["Root", "Pushed"]


def test_a_pull_does_not_hide_the_pull_requests_that_it_brings(logs):
    root = logs.commit("Root", ago(10))
    merge(logs, "Merge pull request #1 from us/a\n\nFix A", ago(3))
    logs.git("branch", "theirs")
    logs.git("reset", "--hard", root)
    logs.commit("Mine", ago(2))
    logs.git("merge", "-m", "Merge branch 'main' of example.com:us/app", "theirs")
    dates = "SELECT DISTINCT occurred_at FROM landings WHERE pull_request = 1"
    assert column(logs.project, dates) == [ago(3)]


@pytest.mark.parametrize(
    ("author", "co_author", "is_agent"),
    [
        ("Ann", "Claude Opus 4.6 (1M context) <noreply@anthropic.com>", True),
        ("Ann", "Copilot <1+Copilot@users.noreply.github.com>", True),
        ("copilot-swe-agent[bot]", "Ann <a@example.com>", True),
        ("Cursor Agent", "Ann <a@example.com>", True),
        ("Ann (aider)", "Bo <b@example.com>", True),
        ("dependabot[bot]", "Ann <a@example.com>", False),
        ("Devin", "Claude Aiken <c@example.com>", False),
    ],
)
def test_agents_are_told_from_people_and_other_bots(author, co_author, is_agent):
    assert bool(signing_agent(author, f"Why.\n\nCo-Authored-By: {co_author}")) == is_agent
