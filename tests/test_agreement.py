"""Every view gives the same number, and it is the one in the project's own ledger.

For more projects, set AGREEMENT_SEEDS to how many.
"""

import asyncio
import json
import os
import re
from collections import Counter
from contextlib import closing
from datetime import timedelta

import pytest
from mcp import Client

from forge_assets.detectors import session_cost
from forge_assets.live import LiveProject
from forge_assets.mcp import build_server
from forge_assets.model.results import GROUPINGS
from forge_assets.model.times import Window
from forge_assets.web.app import Dashboard
from tests.logs import Logs, column
from tests.random_project import RandomProject
from tests.web.serving import Visitor


@pytest.fixture(scope="module", params=range(int(os.environ.get("AGREEMENT_SEEDS", 2))))
def made(request, tmp_path_factory):
    made = RandomProject(Logs(tmp_path_factory.mktemp("agreement") / "project"), request.param)
    with closing(LiveProject(made.logs.root)) as live:
        made.server = build_server(live)
        made.visitor = Visitor(Dashboard(live).app(), base_url="http://localhost")
        yield made


@pytest.fixture(autouse=True)
def own_chance(made, request):
    """A test asks the same questions whether it runs alone or after the others."""
    made.chance.seed(request.node.name)


def truth(ledger, window):
    seen = [entry for entry in ledger if window.start <= entry.at <= window.end]
    kinds, work = Counter(entry.kind for entry in seen), [e for e in seen if e.session]
    active = {e.session: e.person for e in work}
    merged = {e.pull_request for e in ledger if e.kind == "landed" and e.at <= window.end}
    by_session, by_request = Counter(), Counter()
    for entry in work:
        by_session[entry.session] += entry.cents
        if entry.pull_request and entry.pull_request in merged:
            by_request[f"#{entry.pull_request}"] += entry.cents
    return {
        "sessions": len(active),
        "prompts": kinds["prompt"],
        "cents": by_session.total(),
        "cents by session": dict(+by_session),
        "cents by pull request": dict(by_request),
        "sessions by person": Counter(active.values()),
        "sessions' commits": kinds["commit"],
        "commits by person": Counter(e.person.casefold() for e in seen if e.kind == "written"),
        "landed commits": kinds["landed"],
        "pull requests": sum(e.kind == "landed" and bool(e.pull_request) for e in seen),
    }


def cents(usd):
    return round(100 * float(usd or 0))


def total(rows, key):
    return sum(row[key] or 0 for row in rows)


def costs(rows, key):
    return {row[key]: cents(row["costUsd"]) for row in rows if row[key] and row["costUsd"]}


def of_spend(answer):
    rows, by = answer["rows"], answer["by"]
    yield from (("cents", cents(usd)) for usd in (answer["totalUsd"], total(rows, "costUsd")))
    yield "sessions' commits", total(rows, "commits")
    if by in ("agent", "person", "session"):  # a session has only one of each
        yield "sessions", total(rows, "sessions")
    if by == "person":
        yield "sessions by person", {row["key"]: row["sessions"] for row in rows}
    if by in ("session", "pr"):
        yield f"cents by {'pull request' if by == 'pr' else by}", costs(rows, "key")


def of_list(answer):
    rows = answer["rows"]
    yield "sessions", len(rows)
    yield "prompts", total(rows, "prompts")
    yield "cents by session", costs(rows, "id")
    yield "sessions' commits", total(rows, "commits")
    yield "sessions by person", Counter(row["person"] for row in rows)


def of_status(answer):
    yield from ((key, answer[key]) for key in ("sessions", "prompts"))
    yield "cents", cents(answer["costUsd"])


def of_digest(answer):
    sections = {section["id"]: section for section in answer["sections"]}
    activity, people = sections["agent-activity"]["totals"], sections["people"]["items"]
    yield "sessions", activity["sessions"]
    yield "sessions' commits", activity["commits"]
    yield from (
        ("cents", cents(sections[s]["totals"]["costUsd"])) for s in ("agent-activity", "spend")
    )
    yield "sessions by person", {p["person"]: p["sessions"] for p in people if p["sessions"]}
    yield (
        "commits by person",
        {p["person"].casefold(): p["commits"] for p in people if p["commits"]},
    )
    yield "landed commits", sections["shipped"]["totals"]["commits"]
    yield "pull requests", sections["shipped"]["totals"]["pullRequests"]


def from_the_api(made, hours, end):
    project, asked = made.project, {"since": f"{hours}h", "as_of": end}
    for by in ("pr", "session", *made.chance.sample(GROUPINGS, 2)):
        yield from of_spend(project.spend(by=by, **asked).to_dict())
    yield from of_list(project.transcripts.list(**asked).to_dict())
    yield from of_status(project.transcripts.status(**asked).to_dict())
    yield from of_digest(project.digest(save=False, **asked).to_dict())


def from_the_cli(made, hours, end):
    asked = ("--since", f"{hours}h", "--as-of", end.isoformat())
    yield from of_spend(made.logs.json("spend", "--by", made.chance.choice(GROUPINGS), *asked))
    yield from of_list(made.logs.json("transcripts", "list", *asked))
    yield from of_status(made.logs.json("transcripts", "status", *asked))
    yield from of_digest(made.logs.json("digest", *asked))


def call_tool(made, tool, days, end, **more):
    async def call():
        async with Client(made.server) as client:
            asked = {"windowDays": days, "asOf": end.isoformat(), **more}
            return json.loads((await client.call_tool(tool, asked)).content[0].text)

    return asyncio.run(call())


def from_mcp(made, hours, end):
    by = made.chance.choice(GROUPINGS)
    yield from of_spend(call_tool(made, "forge_spend", hours / 24, end, by=by))
    yield from of_list(call_tool(made, "forge_sessions", hours / 24, end, limit=100))
    yield from of_digest(call_tool(made, "forge_digest", hours / 24, end))


def from_the_dashboard(made, first, last, expected):
    def figure(address, pattern):
        found = re.search(pattern, made.visitor.text(f"{address}&from={first}&to={last}"))
        return float(found[1].replace(",", "")) if found else 0

    listed, priced = r"(\d+) sessions?\b", r"which cost \$([\d,.]+)"
    yield "sessions", figure("/sessions?", listed)
    yield "cents", cents(figure("/sessions?", priced))
    yield "cents", cents(figure("/spend?by=person", r"\$([\d,.]+) by person"))
    yield "sessions", figure("/?", rf"Agent sessions {listed}")
    yield "sessions' commits", figure("/?", r"Agent sessions \d+ sessions?, [^,]*, (\d+) commit")
    yield "pull requests", figure("/commits?", r"(\d+) pull requests?")
    yield "pull requests", figure("/?", r"Shipped (\d+) pull requests?")
    for name, ask in {
        "sessions by person": lambda key: figure(f"/sessions?person={key}", listed),
        "cents by pull request": lambda key: cents(figure(f"/sessions?pr=%23{key[1:]}", priced)),
    }.items():
        yield name, {key: ask(key) for key in expected[name]}
    authors = ("Dev", "Jan", "jan")
    written = [figure(f"/commits?person={name}", r"(\d+) commits? Written") for name in authors]
    yield "commits by person", +Counter(dev=written[0], jan=max(written[1:]))


def assert_all_are(expected, **views):
    wrong = [
        f"{view} has {name} = {number}, not {expected[name]}"
        for view, numbers in views.items()
        for name, number in numbers
        if number != expected[name]
    ]
    assert wrong == []


def test_over_calendar_days(made):
    days = sorted({entry.at.astimezone(made.zone).date() for entry in made.ledger})
    first, last = sorted(made.chance.sample(days, 2))
    window = Window.of_days(first, last, made.zone)
    expected, asked = truth(made.ledger, window), (made, 24 * window.days, window.end)
    assert expected["cents"]
    assert_all_are(
        expected,
        api=from_the_api(*asked),
        cli=from_the_cli(*asked),
        mcp=from_mcp(*asked),
        dashboard=from_the_dashboard(made, first, last, expected),
    )


def test_over_hours_that_end_in_the_middle_of_a_turn(made):
    end = made.chance.choice([entry.at for entry in made.ledger if entry.kind == "response"][5:])
    hours = made.chance.choice([6, 36, 90])
    expected, asked = (
        truth(made.ledger, Window.ending(end, timedelta(hours=hours))),
        (made, hours, end),
    )
    assert_all_are(
        expected, api=from_the_api(*asked), cli=from_the_cli(*asked), mcp=from_mcp(*asked)
    )


def test_each_finding_has_one_number_of_occurrences(made):
    failures = [entry.at for entry in made.ledger if entry.kind == "failure"]
    day = (failures[-1] + timedelta(days=made.chance.randint(0, 3))).astimezone(made.zone).date()
    end = Window.of_days(day, day, made.zone).end
    findings = made.project.patterns(as_of=end).patterns
    expected = {finding.id: finding.occurrences for finding in findings}
    assert [f.occurrences for f in findings if "left-pad" in f.title] == [len(failures)]
    sections = {s.id: s.items for s in made.project.digest(as_of=end, save=False).sections}
    for listed in (
        made.logs.json("patterns", "--as-of", end.isoformat())["patterns"],
        call_tool(made, "forge_patterns_list", 30, end)["patterns"],
        sections["patterns"],
    ):
        assert {finding["id"]: finding["occurrences"] for finding in listed} == expected
    for finding in (f for f in findings if f.detector != session_cost.NAME):  # it charts dollars
        asked = {"id": finding.id, "date": day, "since": "30d"}
        page = made.visitor.get("/finding", params=asked).text
        bars = re.findall(r'aria-label="[^"]*: (\d+) times?"', page)
        assert sum(map(int, bars)) == finding.occurrences


def test_a_session_is_the_sum_of_its_turns_and_what_its_row_stores(made):
    rows, project = made.project.transcripts.list().rows, made.project
    stored = project.sql("SELECT id, total_usd AS costUsd FROM sessions").rows
    assert costs(stored, "id") == costs(rows, "id")
    assert sum(row["commits"] for row in rows) == len(column(project, "FROM commit_links"))
    for row in (row for row in rows if row["subagents"] or row["commits"]):
        shown = project.transcripts.show(row["id"])
        assert shown.session == row
        assert cents(total(shown.rows, "costUsd")) == cents(row["costUsd"])
        assert sum(len(turn["commits"]) for turn in shown.rows) == row["commits"]


def test_a_review_prices_a_pull_request_as_spend_does(made):
    rows = made.project.spend(by="pr", since="3650d").rows
    row = made.chance.choice([row for row in rows if row["key"]])
    review = made.project.review(row["key"])
    assert (cents(review.pull_request_usd), len(review.commits)) == (
        cents(row["costUsd"]),
        row["commits"],
    )
