"""What the pages say, and what happens when something is wrong."""

import re
from collections import Counter
from datetime import datetime, timedelta

import pytest

from forge_assets.model import times
from tests.logs import Logs, ago
from tests.transcripts import Claude, Codex, opted_in
from tests.web.serving import visit

MISSING = "sh: 1: pnpm: not found"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    logs = Logs(tmp_path_factory.mktemp("team") / "app")
    logs.write("forge-assets.toml", 'timezone = "Asia/Tokyo"\n')
    records = {
        "0001-redis": "Superseded by ADR-2",
        "0002-sqlite": "Superseded by ADR-3",
        "0003-postgres": "Accepted",
        "0004-files": "Proposed\n\nSupersedes ADR-3",
    }
    for name, status in records.items():
        text = f"# Use {name[5:]}\n\n## Status\n\n{status}\n\n## Decision\n\nWe use {name[5:]}.\n"
        logs.write(f"docs/adr/{name}.md", text)
    logs.commit("Start", ago(90), {"app.py": "x = 1\n", ".gitignore": ".env\n", ".env": "HIDDEN"})
    for number in range(55):
        log = Claude(logs, f"s{number:02}", start=ago(1 + number))
        log.prompt(f"task {number} {'and so on ' * 30}needle")
        log.line("assistant", gitBranch=f"topic-{number % 2}", message=spent(log, 1 + number))
        if number in (40, 41, 42):
            log.fail("pnpm test", MISSING)
    long = Codex(logs, start=ago(1, hours=-5))
    for number in range(15):
        long.prompt(f"step {number}")
    opted_in(logs)
    with visit(logs.root) as visitor:
        yield visitor


def spent(log, size):
    usage = {"output_tokens": 40_000 * size}  # a dollar each
    return {"id": f"m-{log.session}", "model": "claude-opus-4-7", "usage": usage, "content": []}


def sessions_on(visitor, query):
    return re.findall(
        r'class="lead"><a href="/node\?id=Session:([\w-]+)', visitor.get(f"/sessions?{query}").text
    )


def test_home_opens_on_the_latest_day_with_data_in_the_projects_zone(team):
    assert team.text("/").startswith("Wednesday 30 September 2026")
    assert "30 Sep 2026, 02:00" in team.text("/sessions")
    week = team.text("/?from=2026-09-23&to=2026-09-29")
    assert "Spend $28.00" in week
    assert "Sessions 7 " in week


def test_sessions_are_sorted_filtered_and_paged(team):
    assert sessions_on(team, "sort=-cost")[:2] == ["s54", "s53"]
    assert sessions_on(team, "sort=-cost&page=2") == ["s04", "s03", "s02", "s01", "s00", "codex-1"]
    assert sessions_on(team, "agent=codex") == ["codex-1"]
    assert sessions_on(team, "branch=topic-1&cost=52&sort=date") == ["s53", "s51"]
    assert sessions_on(team, "date=2026-09-28") == ["s01"]
    assert "No session fits" in team.text("/sessions?person=nobody")


def test_a_session_has_all_its_prompts_oldest_first(team):
    steps = re.findall(r'class="text">step (\d+)', team.get("/node?id=Session:codex-1").text)
    assert steps == [str(number) for number in range(15)]


def test_a_past_days_finding_has_its_failures_and_their_sessions(team):
    assert "pnpm" not in team.text("/")
    link = next(link for link in team.links("/?date=2026-08-20") if link.startswith("/finding"))
    assert team.text(link).count(f"$ pnpm test Exit code 1 {MISSING}") == 3
    assert {"/node?id=Session:s40", "/node?id=Session:s42"} <= {*team.links(link)}
    assert "this covers all the records" in team.text(link.replace("08-20", "09-30"))


def test_search_covers_whole_prompts_and_says_when_there_is_more_or_nothing(team):
    assert "Prompts 55" in team.text("/search?q=NEEDLE")
    assert "50 more" in team.text("/search?q=needle")
    assert "Page 2 of 2" in team.text("/search?q=needle&in=prompts&page=2")
    kinds = {
        "pnpm": "Findings 1",
        "topic-1": "Sessions 27",
        "app.py": "Files 1",
        "sqlite": "Rules and decisions",
    }
    assert [q for q, heading in kinds.items() if heading not in team.text(f"/search?q={q}")] == []
    assert "What failed commands printed 3" in team.text("/search?q=not+found")
    assert "Nothing fits" in team.text('/search?q="needle task"')


def test_decisions_name_the_end_of_their_chain_and_a_proposal_replaces_nothing(team):
    listed = team.text("/decisions")
    assert "Use redis Replaced by Use postgres" in listed
    assert "Use postgres in force" in listed
    assert "Use files proposed It would replace Use postgres" in listed
    assert "Has a proposal to replace it Decision Use files" in team.text("/node?id=ADR-3")


def test_only_files_that_git_tracks_are_shown(team):
    assert "x = 1" in team.text("/code?path=app.py")
    for address in ("/code?path=.env", "/why?path=.env:1", "/code?path=../app/.env"):
        assert "HIDDEN" not in team.get(address).text


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        ("/nowhere/needle", 404, "Search for “needle”"),
        ("/patterns/suppress", 405, "Go to the latest day"),
        ("/node?id=Session:gone", 400, "Search for “gone”"),
        ("/finding?id=flaky-test:gone", 400, "See the findings"),
        ("/?date=soon", 400, "Go to the latest day"),
        ("/?date=2199-01-01", 400, "in the future"),
        ("/sessions?sort=colour", 400, "can be sorted by"),
        ("/sessions?cost=lots", 400, "Open this page afresh"),
        ("/spend?by=moon", 400, "Open this page afresh"),
    ],
)
def test_a_wrong_address_leads_somewhere_useful(team, address, status, said):
    assert (team.get(address).status_code, said in team.text(address)) == (status, True)


@pytest.mark.slow
def test_every_kind_of_link_on_the_demo_opens_and_uses_peoples_words(demo):
    waiting, seen = ["/", "/search?q=dock", "/?from=2000-01-01"], Counter()
    with visit(demo) as visitor:
        for address in waiting:
            kind = re.sub(r"(id=[\w-]+|by=\w+)[^&]*|=[^&]*|#.*", r"\1", address)
            seen[kind] += 1
            if seen[kind] == 1 and "in=meaning" not in address:
                page = visitor.get(address)
                words = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page.text, flags=re.S)
                jargon = re.findall(
                    r"parent-chain|turn-order|supersedes|\w+_(?:id|ms|usd)\b|False", words
                )
                assert (address, page.status_code, jargon) == (address, 200, [])
                waiting += visitor.links_in(page)
    assert len([kind for kind in seen if kind.startswith("/finding")]) >= 14


def test_advice_names_the_dashboards_controls(logs):
    Claude(logs, start=ago(40)).prompt("long ago").reply(output_tokens=100)
    assert opted_in(logs).spend(since="1d").note.endswith("Try a longer --since.")
    with visit(logs.root) as visitor:
        assert "Try a longer range." in visitor.text(f"/spend?date={ago(5):%F}")


def test_a_files_page_credits_the_prompt_that_wrote_its_lines(logs):
    text = "total_of_all_prices = 1\ntotal_of_all_taxes = 2\n"
    Claude(logs, start=ago(3)).prompt("add the totals").edit("a.py", text)
    logs.commit("Totals", ago(2), {"a.py": text})
    opted_in(logs)
    with visit(logs.root) as visitor:
        assert "add the totals wrote 2 lines" in visitor.text("/node?id=File:a.py")
        assert "“add the totals”" in visitor.text("/code?path=a.py&line=2")


def test_a_suppression_expires(logs, monkeypatch):
    for number in range(3):
        Claude(logs, f"s{number}").prompt("go").fail("pnpm test", MISSING)
    opted_in(logs)

    def hidden_after(days):
        class Later(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) + timedelta(days=days)

        monkeypatch.setattr(times, "datetime", Later)
        return "pnpm test said" not in visitor.text("/"), "Suppressed pnpm" in visitor.text(
            "/patterns"
        )

    with visit(logs.root) as visitor:
        assert hidden_after(0) == (False, False)
        visitor.send_form(visitor.get("/patterns"), "/patterns/suppress")
        assert [hidden_after(6.9), hidden_after(7.1)] == [(True, True), (False, False)]


def test_rejects_a_stale_form_and_bad_settings_each_say_what_to_do(logs):
    logs.bug("b1", ago(30), title="<img src=x>", affectedFiles=["<img src=y>.py"])
    logs.write(".forge/incidents.jsonl", "{oops\n")
    with visit(logs.root) as visitor:
        for address in ("/", "/node?id=Bug:b1", "/search?q=<img", "/node?id=<img", "/plots"):
            text = visitor.get(address).text
            assert ("&lt;img" in text, "<img" in text) == (True, False)
            assert '<a href="/health">See the Health page.</a>' in text
        stale = visitor.post("/health/retry", data={"token": "old", "back": "https://evil.example"})
        assert (stale.status_code, "evil" in stale.text) == (403, False)
        assert "read 1×" in visitor.text("/health")
        assert "read 2×" in visitor.send_form(stale, "/health/retry").text
        assert visitor.get("/", headers={"Host": "evil.example"}).status_code == 400
        logs.write("forge-assets.toml", "timezone = 5\n")
        for address in ("/", "/health"):
            assert "The settings file has a fault. Fix" in visitor.text(address)
            assert visitor.get(address).status_code == 200
        logs.write("forge-assets.toml", "")
        assert "fault" not in visitor.text("/")
