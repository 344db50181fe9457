"""Searching what transcripts hold, and reading a turn in order."""

import pytest

from tests.logs import Logs, ago
from tests.transcripts import Claude, opted_in
from tests.web.serving import visit


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    logs = Logs(tmp_path_factory.mktemp("talk") / "app")
    logs.commit("start", ago(9))
    log = Claude(logs).prompt("Mend the ledger")
    for number in range(4):
        log.run(f"node part{number}", f"{'filler ' * 30}heron-{number}")
    log.call("Read", "No such walrus.", True, file_path=f"{log.cwd}/lost.go")
    log.edit("a.go", new="one").edit("b.go", new="two").edit("a.go", new="three")
    log.run("go test ./... | tail", "--- FAIL: TestOtter (0.00s)\nFAIL")
    log.edit("a.go", new="four").run("go test ./...", "ok  \tshop\t0.1s")
    log.say("The badger is mended.").prompt("Now ship it")
    log.fail("ship --now", "unknown flag: --now").fail("ship --now", "unknown flag: --now")
    log.refuse("Bash", "ask the lynx first", command="ship")
    log.run(f"echo {'word ' * 150} ibis").say("Waiting for the stoat.")
    log.prompt("[Request interrupted by user]").prompt("Stop").say("Left to the vole.")
    opted_in(logs)
    return logs


@pytest.mark.parametrize(
    ("text", "kind", "turn"),
    [
        ("ledger", "prompt", 1),
        ("heron-2", "output", 1),
        ("walrus", "error", 1),
        ("testotter", "error", 1),
        ("badger", "reply", 1),
        ("part3", "call", 1),
        ("lynx", "refusal", 2),
        ("ibis", "call", 2),
        ("stoat", "reply", 2),
        ("vole", "reply", 3),
    ],
)
def test_stored_text_is_found_once_and_leads_to_its_turn(talk, text, kind, turn):
    [hit] = talk.project.transcripts.search(text).rows
    shown = talk.project.transcripts.show(hit["sessionId"]).rows[turn - 1]
    assert (hit["kind"], hit["turn"], shown["turn"]) == (kind, turn, turn)
    assert hit["promptId"] == shown["promptId"]
    assert text in hit["text"].lower()


def test_output_comes_last_and_a_pattern_is_shown_where_it_matched(talk):
    rows = talk.project.transcripts.search("her.n-3|walr.s|ledg.r", regex=True).rows
    assert [row["kind"] for row in rows] == ["prompt", "error", "output"]
    assert rows[-1]["text"].endswith("heron-3")


def test_a_turn_gives_its_steps_in_order_and_its_reply(talk):
    first, second, _ = talk.project.transcripts.show("session-1").rows
    assert [(s["text"], s["outcome"], s["times"]) for s in first["steps"] + second["steps"]][
        :-1
    ] == [
        ("Read lost.go", "failed", 1),
        ("a.go", "passed", 2),
        ("b.go", "passed", 1),
        ("go test ./... | tail", "failed", 1),
        ("a.go", "passed", 1),
        ("go test ./...", "passed", 1),
        ("ship --now", "failed", 2),
        ("ship", "refused", 1),
    ]
    assert (first["steps"][1]["linesAdded"], first["reply"]) == (2, "The badger is mended.")


def test_the_text_and_the_page_tell_the_same_story(talk):
    parts = ["lost.go", "walrus", "b.go", "TestOtter", "badger", "2 times", "lynx", "vole"]
    text = talk.cli("transcripts", "show", "session-1").stdout
    with visit(talk.root) as site:
        page = site.text("/node?id=Session:session-1")
        assert [
            q for q in ("heron", "lynx", "ibis") if "Nothing" in site.text(f"/search?q={q}")
        ] == []
        assert any("#Prompt:" in link for link in site.links("/search?q=badger"))
    assert sorted(parts, key=text.index) == sorted(parts, key=page.index) == parts
    assert (text.count("badger"), "4 other commands" in text) == (1, True)
