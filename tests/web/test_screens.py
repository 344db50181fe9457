"""What to fix, a finding's course, and that numbers, dates and people's text survive a page."""

import html
import re
import subprocess

import pytest

from forge_assets.knowledge.embedding import FOLDER_VARIABLE
from forge_assets.web.prose import prose
from tests.logs import Logs, ago, iso
from tests.transcripts import Claude, opted_in
from tests.web.serving import visit


@pytest.fixture(scope="module")
def logs_with_a_fix(tmp_path_factory):
    """A module was missing until a commit, and four programs still are."""
    logs = Logs(tmp_path_factory.mktemp("fix") / "app")
    logs.commit("Start", ago(40), {"CLAUDE.md": "# Rules\r\n\r\n- Keep <b> & it short.\r\n"})
    for number in range(16):
        log = Claude(logs, f"s{number:02}", start=ago(20 - number)).prompt("go")
        for _ in range(2 if number < 4 else 0):
            log.fail("pnpm test", "Error: Cannot find module 'leftpad'")
        if number >= 4:
            log.run("pnpm test")
        for since, program in enumerate(("mypy", "ruff", "tox", "nox"), 9):
            if number >= since:
                log.fail(f"{program} src", f"sh: 1: {program}: not found")
                log.run(f"uv run {program} src")
    logs.commit("Install leftpad in the image", ago(16.5), {"Dockerfile": "RUN x\n"})
    opted_in(logs)
    return logs


@pytest.fixture(scope="module")
def team(logs_with_a_fix):
    with visit(logs_with_a_fix.root) as visitor:
        yield visitor


def test_home_leads_with_the_three_worst_findings_and_then_what_stopped(team, logs_with_a_fix):
    found = logs_with_a_fix.project.patterns(as_of=ago(4)).patterns
    to_fix, stopped = team.text("/").split("Open findings")[0].split("What has stopped")
    assert [f.title.replace("`", "")[:4] in to_fix for f in found] == [True] * 3 + [False] * 2
    assert "uv run" in to_fix
    assert re.search("leftpad.* likely fixed by Install leftpad", stopped)


def test_a_patch_as_the_page_holds_it_applies_to_a_file_with_crlf(team, logs_with_a_fix):
    patches = re.findall(r'<pre id="patch-\d">(.*?)</pre>', team.get("/").text, re.S)
    assert len(patches) == 3
    for patch in patches:
        assert "<b>" not in patch
        copied = html.unescape(patch.replace("\r\n", "\n")).encode()  # as a browser reads it
        check = ["git", "-C", logs_with_a_fix.root, "apply", "--check"]
        assert subprocess.run(check, input=copied).returncode == 0


def test_a_findings_plot_marks_its_fix_and_each_bar_leads_to_what_it_counts(team):
    link = next(link for link in team.links("/") if "leftpad" in link)
    page = team.get(link).text
    assert re.search(r"1 It was likely fixed on .*, by Install leftpad", team.text(link))
    assert page.count('class="flagged"') == 1
    assert re.findall(r'data-unit="times">(\d+)', page) == ["2"] * 4
    bar = html.unescape(re.search(r'href="([^"]*)" aria-label="[^"]*: 1 of 1 session"', page)[1])
    assert re.findall(r'lead"><a href="/node\?id=Session:(\w+)', team.get(bar).text) == ["s00"]
    assert team.text(bar).count("$ pnpm test") == 2


def test_a_findings_plot_marks_the_commit_of_its_rule(logs):
    logs.commit("Say how to run mypy", ago(6), {"CLAUDE.md": "- Run `mypy src` with `uv run`.\n"})
    for number in range(6):
        log = Claude(logs, f"s{number}", start=ago(9 - number, hours=-1)).prompt("go")
        log.fail("mypy src", "sh: 1: mypy: not found").run("uv run mypy src")
    [finding] = opted_in(logs).patterns(as_of=ago(1)).patterns
    with visit(logs.root) as visitor:
        said = visitor.text(f"/finding?id={finding.id}")
        assert any(finding.id in link for link in visitor.links("/rules"))
    assert re.search("The rule was added on .*, by Say how to run mypy", said)
    assert "3 of 3 sessions that did this work met it after that, and 3 of 3 before" in said


def test_long_requests_add_up_in_the_plot_and_in_the_sessions(logs):
    for name in "abc":
        log = Claude(logs, name, start=ago(2)).prompt("go")
        for number in range(20):
            log.reply(f"{name}{number}", input_tokens=400_000, output_tokens=1)
    found = opted_in(logs).patterns(as_of=ago(1)).patterns
    [key] = [finding.id for finding in found if finding.detector == "context-spend"]
    with visit(logs.root) as visitor:
        page = visitor.get(f"/finding?id={key}").text
    assert sum(map(int, re.findall(r'data-tip="[^"]*: (\d+) times', page))) == 60
    assert re.findall(r'data-unit="times">(\d+)', page) == ["20"] * 3


def test_the_tabs_keep_a_chosen_week(team):
    links = team.links("/?from=2026-09-14&to=2026-09-20")
    for tab in ("/patterns", "/sessions", "/spend"):
        onward = next(link for link in links if link.startswith(tab))
        assert "14 to 20 September 2026" in team.text(onward)
        assert "/?from=2026-09-14&to=2026-09-20" in team.links(onward)


def test_a_drift_alert_leads_to_the_rules_that_were_broken(logs):
    broken = {"file": "src\\a.ts", "rule": "any-type", "line": 7, "description": "Use of <any>"}
    for days, score, violations in ((9, 98, []), (5, 60, [broken, "odd"]), (1, 99, [])):
        report = {"timestamp": iso(ago(days)), "score": score, "violations": violations}
        logs.append(".forge/drift-history.json", report)
    with visit(logs.root) as visitor:
        link = next(link for link in visitor.links(f"/?date={ago(5):%F}") if "#drift" in link)
        assert "2 violations any-type Use of <any> src/a.ts 7" in visitor.text(link)
        assert "<details open><summary><b>60</b>" in visitor.get(link).text


def test_a_search_by_meaning_with_no_model_says_why_it_used_keywords(logs, monkeypatch, tmp_path):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    logs.commit("Rules", ago(9), {"CLAUDE.md": "- Never push to main.\n"})
    with visit(logs.root) as visitor:
        for _ in range(2):
            said = visitor.text("/search?q=push&in=meaning")
            assert (said.count("Only keywords are used"), "Never push" in said) == (1, True)


def test_a_plan_is_rendered_and_what_is_unknown_is_blank(logs):
    log = Claude(logs).prompt("## Steps\n\n- Add `total`\n")
    log.edit("a.py", "total = 1\n")
    opted_in(logs)
    with visit(logs.root) as visitor:
        assert "None" not in visitor.text("/node?id=File:a.py")
        page = visitor.get(f"/node?id=Session:{log.session}").text
    assert "<h4>Steps</h4>\n<ul>\n<li>Add <code>total</code></li>" in page


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "[here](javascript:alert(1)) ![x](https://example.com/x.png) <https://example.com>",
        "__init__.py, src/*.py and lib/*.py",
        r"C:\a\_b &amp; c",
    ],
)
def test_markdown_gives_no_tag_or_link_and_loses_no_character(text):
    assert html.escape(text) in prose(f"# Plan\n\n{text}")
    assert html.escape(text) in prose(text)
