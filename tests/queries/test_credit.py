"""Work that did not last earns nothing, and work that did keeps its credit."""

import shlex
from datetime import timedelta
from functools import partial

import pytest

from tests.logs import Logs, ago, column
from tests.queries.test_lines import OLD, TAX, TOTAL, links, origins, wrote
from tests.transcripts import Claude, Codex, opted_in

STOCK = "import datetime as dates\nfrom decimal import Decimal\nLOG = logging.getLogger()\n"
SOON = timedelta(minutes=2)


@pytest.fixture(autouse=True)
def repository(logs):
    logs.commit("start", ago(50), {"a.py": OLD})


def code(name, lines):
    return "".join(f"{name}_{n} = look_up('{name}', {n})\n" for n in range(lines))


@pytest.mark.parametrize(
    ("status", "output", "files"),
    [
        ("completed", "Success.", ["File:b.py"]),
        ("declined", "Der Prüfer sagt nein", []),
        ("failed", None, []),
        (None, "Command blocked by PreToolUse hook: not today", []),
    ],
)
def test_a_patch_that_was_not_applied_has_no_lines(logs, status, output, files):
    log = Codex(logs).prompt("go")
    log.call("apply_patch", script="*** Begin Patch\n*** Add File: b.py\n+rate = 7\n*** End Patch")
    if status:
        log.item("FileChange", id=log.last, status=status)
    if output:
        log.output(output)
    assert column(opted_in(logs), "SELECT file_id FROM edits") == files


@pytest.mark.parametrize(
    ("edited", "committed", "rules"),
    [
        ("n = 4", "n = 4", ["edited-files"]),
        ("n = 4", "n = 9", []),
        (TOTAL, TAX, []),
        (TOTAL, "n = 9", []),
    ],
)
def test_an_edit_explains_a_commit_only_if_that_holds_it(logs, edited, committed, rules):
    log = wrote(logs, "one", 9, edited)
    logs.commit("next", log.at + SOON, {"a.py": f"{OLD}{committed}\n"})
    assert [rule for *_, rule in links(logs)] == rules


@pytest.mark.parametrize(("was_committed", "stock"), [(True, STOCK), (False, STOCK[:25])])
def test_stock_lines_of_a_dropped_draft_are_not_its_own(logs, was_committed, stock):
    wrote(logs, "draft", 40, stock + code("draft", 12), "b.py")
    if was_committed:
        logs.commit("draft", ago(39), {"b.py": stock + code("draft", 12)})
        logs.git("rm", "b.py")
        logs.commit("drop", ago(38))
    logs.commit("afresh", ago(30), {"b.py": stock + code("mine", 4)})
    assert set(origins(logs, "b.py")) == {None}
    assert [title for _, title, _ in links(logs)] == ["draft"] * was_committed


def test_a_rebased_commit_is_not_credited_to_a_later_edit_that_repeats_its_lines(logs):
    logs.commit("mine", ago(40), {"a.py": STOCK})
    wrote(logs, "one", 30, STOCK + TOTAL + TAX)
    logs.commit("theirs", ago(29), {"a.py": STOCK + STOCK + TOTAL + TAX})
    logs.git("rebase", "-f", "HEAD~2", at=ago(20))
    assert links(logs) == [("one", "theirs", "same-lines")]


def test_a_subject_that_is_used_again_days_later_is_another_commit(logs):
    Claude(logs, start=ago(9)).prompt("go").run('git commit -am "Run the formatter"')
    logs.commit("Run the formatter", ago(5), {"a.py": TAX})
    assert links(logs) == []


@pytest.mark.parametrize(("was_read", "writer"), [(False, "session-1"), (True, None)])
def test_a_new_file_keeps_its_session_in_an_amended_commit(logs, was_read, writer):
    log = Claude(logs, start=ago(30)).prompt("go")
    if was_read:
        log.call("Read", file_path=f"{log.cwd}/b.py")
    log.call("Write", file_path=f"{log.cwd}/b.py", content=TAX)
    logs.write("b.py", TAX)
    logs.git("add", "b.py")
    logs.git("commit", "--amend", "--no-edit", at=ago(29))
    assert origins(logs, "b.py") == [writer] * 2


def test_a_pull_request_that_landed_with_no_merge_is_reviewed_whole(logs):
    log = Claude(logs, start=ago(9))
    log.line = partial(log.line, gitBranch="till")
    for prompt, path, text in (("totals", "b.py", TOTAL), ("taxes", "c.py", TAX)):
        log.prompt(prompt).reply(output_tokens=1)
        logs.commit(prompt, log.edit(path, text).at + SOON, {path: text})
    log.run("gh pr create --fill", "https://example.com/shop/till/pull/31")
    logs.commit("later", ago(5), {"d.py": STOCK})
    review = opted_in(logs).review("#31")
    assert [commit["title"] for commit in review.commits] == ["totals", "taxes"]


def test_history_and_credit_follow_a_project_through_two_folders(logs):
    inner = Logs(logs.root / "apps" / "till")
    log = Claude(logs, "one", inner.root.as_posix(), ago(40)).prompt("go").edit("b.py", TOTAL)
    logs.commit("born", ago(39), {"till/b.py": TOTAL, "till/c.py": STOCK, "other/b.py": TAX})
    logs.git("mv", "till", "shop")
    logs.commit("renamed", ago(38))
    logs.commit("namesake", ago(37), {"till/b.py": OLD})
    logs.git("mv", "shop/b.py", "shop/c.py", "apps/till")
    logs.commit("moved and changed", ago(36), {"apps/till/b.py": TOTAL + "x = 1\n"})
    project = inner.project
    project.transcripts.add(log.folder)
    assert [commit["title"] for commit in project.why("b.py").commits] == [
        "moved and changed",
        "born",
    ]
    assert column(project, "SELECT title FROM commit_links JOIN commits ON id = commit_id") == [
        "born"
    ]


def test_shell_edits_are_unchecked_and_blamed(logs):
    logs.commit("more", ago(40), {"lib/b.py": TOTAL, "c.py": STOCK})
    log = Claude(logs, start=ago(9)).prompt("go").run("pytest", "== 2 passed in 0.1s ==")
    log.run("cd lib && sed -i s/price/cost/ *.py && make > make.log").run("git mv c.py d.py")
    log.run("echo 'RATE_OF_TAX = 0.19' >> a.py")
    logs.git("mv", "c.py", "d.py")
    files = {"lib/b.py": TOTAL.replace("price", "cost"), "a.py": f"{OLD}RATE_OF_TAX = 0.19\n"}
    logs.commit("costs", log.at + SOON, files)
    assert opted_in(logs).review("HEAD").unchecked == ["a.py", "d.py", "lib/b.py"]
    assert origins(logs) == [None, "session-1"]
    assert column(logs.project, "SELECT path FROM files WHERE path LIKE '%.log'") == []


def test_a_session_of_another_repository_is_named_and_taken_only_when_asked(logs, tmp_path):
    other = Logs(tmp_path / "docs-site")
    other.commit("theirs", ago(60), {"a.py": STOCK})
    start, path = ago(-4000), f"{logs.root}/a.py"  # after that repository was made
    guest = Claude(logs, "guest", other.root.as_posix(), start).prompt("GUEST").edit("a.py", TAX)
    guest.call("Edit", file_path=path, old_string="", new_string=TOTAL)
    Claude(logs, "reader", other.root.as_posix(), start).prompt("READER").call(
        "Read", file_path=path
    )
    [command] = logs.json("transcripts", "add", guest.folder)["suggestions"]
    assert column(logs.project, "SELECT count(*) FROM prompts") == [0]
    assert logs.json(*shlex.split(command)[1:])["suggestions"] == []
    assert column(logs.project, "SELECT text FROM prompts") == ["GUEST"]
    edited = column(logs.project, "SELECT file_id[6:] FROM edits ORDER BY occurred_at")
    assert edited == [f"{other.root}/a.py", "a.py"]
