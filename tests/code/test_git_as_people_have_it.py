"""Partial clones, damaged objects, passing failures, personal settings and accents."""

import os
import shutil
from unicodedata import normalize

import pytest

from forge_assets import ForgeAssetsError
from tests.logs import Logs, Saved, ago, column, passed, tuples, whole_graph
from tests.transcripts import Claude, opted_in

LINES = "".join(f"value_{n} = compute_something({n})\n" for n in range(30))
EXTRA = "extra = written_by_the_agent()\n"


def write_history(logs):
    """A history that needs every kind of lookup."""
    logs.plan("A", "One")
    logs.plan("Old", "Gone")
    rules = "- Never push to main.\n"
    first = logs.commit("start", ago(9), {"src/a.py": LINES, "CLAUDE.md": rules})
    for name in ("src/a.py", "docs/plans/Old.md"):
        (logs.root / name).unlink()
    files = {"src/b.py": LINES + "more = 1\n", "CLAUDE.md": rules + "- Always run the tests.\n"}
    second = logs.commit("move", ago(8), files)
    third = logs.commit("feat(slice-1): One", ago(7), {"src/c.py": EXTRA})
    Claude(logs, start=ago(9)).prompt("go").edit("src/c.py", EXTRA)
    return first, second, third


@pytest.fixture
def shas(logs):
    return write_history(logs)


@pytest.fixture(scope="module")
def read_once(tmp_path_factory):
    """That history after a refresh, and its graph."""
    logs = Logs(tmp_path_factory.mktemp("history") / "project")
    write_history(logs)
    whole = whole_graph(opted_in(logs))
    return Saved(logs), whole


def about_git(logs):
    return [warning for warning in logs.project.health().warnings if warning.startswith("git:")]


def rebuilt(logs):
    shutil.rmtree(logs.root / ".forge/assets")
    return whole_graph(logs.project)


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_keeps_every_commit_and_fills_in_after_a_fetch(logs, shas, kind):
    logs.git("config", "uploadpack.allowFilter", "true")
    logs.git("clone", "-q", f"--filter={kind}", logs.root.as_uri(), "../partial")
    clone = Logs(logs.root.parent / "partial")
    clone.write(".git/info/exclude", ".forge/\n")
    project = opted_in(clone, all_sessions=True)
    assert sorted(column(project, "SELECT sha FROM commits")) == sorted(shas)
    clone.commit("feat(slice-1): One", ago(6), {"src/d.py": EXTRA})
    assert "File:src/d.py" in column(project, "SELECT file_id FROM commit_lines")
    assert project.stats().built_at == project.stats().built_at
    assert any("lack their files" in w and "--refetch" in w for w in about_git(clone))
    for answer in (lambda: project.blame("src/b.py"), lambda: project.review(f"{shas[0]}..")):
        with pytest.raises(ForgeAssetsError, match="--refetch"):
            answer()
    assert whole_graph(project) == rebuilt(clone)
    clone.git("config", "gc.autoDetach", "false")
    clone.git("fetch", "-q", "--refetch", "--no-filter")
    assert column(project, "SELECT alias FROM aliases") == ["File:src/a.py"]
    assert (about_git(clone), whole_graph(project)) == ([], rebuilt(clone))


@pytest.mark.parametrize(
    ("name", "commits"),
    [("@~2", 2), ("@", 0), ("@~2:src", 3), ("@~2:src/a.py", 3), ("@~2:CLAUDE.md", 3)],
)
def test_an_unreadable_object_costs_only_what_needs_it_until_it_is_back(read_once, name, commits):
    saved, whole = read_once
    logs = saved.restored()
    sha = logs.git("rev-parse", name)
    path = logs.root / ".git/objects" / sha[:2] / sha[2:]
    aside = path.rename(logs.root.parent / "object")
    graph = rebuilt(logs)
    assert len(graph["commits"]) == commits
    assert "git fsck" in str(graph["rejects"] + graph["notices"])
    aside.rename(path)
    assert whole_graph(logs.project) == whole


@pytest.mark.skipif(os.name == "nt", reason="needs a shell script")
@pytest.mark.parametrize("argument", ["log", "--name-status", "--numstat", "-U0", "--batch"])
def test_a_passing_failure_is_retried_by_the_next_read(read_once, argument):
    saved, whole = read_once
    logs = saved.restored()
    script = f'case " $* " in *" {argument} "*) exit 128;; esac\nexec {shutil.which("git")} "$@"'
    logs.write("../bin/git", f"#!/bin/sh\n{script}\n").chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(logs.root.parent / "bin"), prepend=os.pathsep)
        graph = rebuilt(logs)
    assert "git failed" in str(graph["rejects"] + graph["notices"])
    assert whole_graph(logs.project) == whole


SETTINGS = """
[blame]\nignoreRevsFile = missing\nshowEmail = true\nblankBoundary = true
[color]\nui = always\ndiff = always
[diff]\nnoprefix = true\nmnemonicPrefix = true\norderFile = missing\nrenames = false
relative = true\ncontext = 9\ninterHunkContext = 9\nexternal = false\nalgorithm = patience
[log]\nshowSignature = true\nshowRoot = false\nfollow = true\ndecorate = full\nmailmap = false
[format]\npretty = oneline
[i18n]\nlogOutputEncoding = UTF-16
"""


@pytest.mark.parametrize("folder", [".", "apps/api"])
def test_personal_settings_change_no_answer(logs, monkeypatch, folder):
    inner = Logs(logs.root / folder)
    base = logs.commit("start", ago(9), {f"{folder}/a.py": LINES, "other.py": "1"})
    log = Claude(inner, start=ago(8)).prompt("add it").edit("a.py", EXTRA)
    logs.commit("add", log.at, {f"{folder}/a.py": LINES + EXTRA, "other.py": "2"})
    project = inner.project
    project.transcripts.add(log.folder)

    def answers():
        graph, review = rebuilt(inner), project.review(f"{base}..")
        return graph, review, project.blame("a.py"), project.why("a.py:31")

    project.refresh()
    plain = answers()
    assert (plain[1].agent_lines, plain[2].rows[-1]["sessionId"]) == (1, "Session:session-1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(logs.write("../settings", SETTINGS)))
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u9")
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    assert answers() == plain


@pytest.mark.parametrize("name", [".mailmap", "../people"])
def test_a_new_mailmap_applies_at_once(logs, name):
    logs.commit("start")
    logs.git("config", "mailmap.file", str(logs.root.parent / "people"))
    assert column(logs.project, "SELECT author FROM commits") == ["Dev"]
    logs.write(name, "Ada Lee <dev@example.com>\n")
    assert column(logs.project, "SELECT author FROM commits") == ["Ada Lee"]


@pytest.mark.parametrize(("in_git", "elsewhere"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_composed_and_decomposed_accents_are_one_file(logs, in_git, elsewhere):
    stored, typed = (normalize(form, "src/café.py") for form in (in_git, elsewhere))
    base = logs.commit("start", ago(9))
    log = Claude(logs, start=ago(8)).prompt("add it").edit(typed, EXTRA)
    logs.commit("feat(slice-1): One", log.at, {stored: EXTRA})
    logs.plan("A", f"One [scope: {typed}]")
    logs.run("A", ago(8), passed("1"))
    logs.bug("b1", ago(7), affectedFiles=[typed])
    project = opted_in(logs)
    assert tuples(project, "SELECT path FROM files") == [(normalize("NFC", stored),)]
    assert project.review(f"{base}..").agent_lines == 1
    for path in (stored, typed):
        assert project.blame(path).rows[0]["sessionId"] == "Session:session-1"
        assert "add it" in str(project.why(path))
    logs.commit("feat(slice-1): One", ago(6), {stored: LINES, typed: "another = spelling\n"})
    assert (
        column(project, "SELECT count(*) FROM files WHERE path LIKE 'src%'"),
        logs.warnings,
    ) == ([1], [])
