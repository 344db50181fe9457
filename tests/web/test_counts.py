"""A count in a sentence leads to the rows that it counts."""

import html
import re

import pytest

from tests.logs import Logs, ago
from tests.transcripts import Claude, opted_in
from tests.web.serving import visit

RULES = "- Run `mypy src` with `uv run`.\n- Never run `git stash`.\n"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """Sessions 0 to 3 come before the rules, and 4 to 9 after."""
    logs = Logs(tmp_path_factory.mktemp("counts") / "app")
    logs.commit("Add rules", ago(8.5), {"CLAUDE.md": RULES})
    for number in range(10):
        log = Claude(logs, f"s{number}", start=ago(12 - number)).prompt("go")
        for _ in range(2 if number in (0, 1, 2, 4, 6, 8, 9) else 0):
            log.fail("mypy src", "sh: 1: mypy: not found")
        log.run("uv run mypy src")
        if number in (5, 7, 9):
            log.run("git stash")
    opted_in(logs)
    with visit(logs.root) as visitor:
        yield visitor


def counts_on(visitor, address):
    """Each linked count, with its address. A bar's link starts with its day instead."""
    found = re.findall(r'<a href="(/(?:counted|finding)[^"]*)">(\d+)', visitor.get(address).text)
    return [(int(count), html.unescape(link)) for link, count in found if "first=" not in link]


def rows_at(visitor, link):
    address, _, place = link.partition("#")
    page = visitor.get(address).text.partition(f'id="{place or "sessions"}"')[2]
    rows = page.partition("</section>")[0]
    return re.findall(r'(?:"lead">|<li>\s*<p>)<a href="/node\?id=Session:s(\d)', rows)


def test_a_rules_counts_lead_to_their_sessions(team):
    listed = {(n, "".join(rows_at(team, link))) for n, link in counts_on(team, "/rules")}
    assert listed == {(3, "210"), (4, "3210"), (4, "9864"), (3, "975"), (6, "987654")}


def test_each_linked_count_has_as_many_rows(team):
    finding = next(link for link in team.links("/patterns") if "id=command-failure" in link)
    for address in ("/", "/patterns", "/rules", finding):
        counts = counts_on(team, address)
        assert counts
        assert [len(rows_at(team, link)) for _, link in counts] == [n for n, _ in counts]
    assert {7, 14, 4, 6, 3} == {count for count, _ in counts_on(team, finding)}


def test_the_sessions_of_no_known_person_lead_to_a_list_of_only_those(team):
    page = team.get(f"/?from={ago(12):%F}&to={ago(1):%F}").text
    link, count = re.search(r'Someone</b>\s*<a href="([^"]*)">(\d+) sessions', page).groups()
    assert "person=%28none%29" in link
    assert team.get(html.unescape(link)).text.count('class="lead"') == int(count)


@pytest.mark.parametrize("query", ["", "rule=gone&side=after&count=hit", "id=x:y&line=caused_by"])
def test_a_count_that_is_not_there_says_so(team, query):
    assert "not in the records" in team.text(f"/counted?{query}")
