import json

import pytest
from msgspec.structs import replace

from forge_assets import Finding
from forge_assets.cli.digest import digest_text
from forge_assets.digest import build_digest, without_transcript_text
from forge_assets.digest.render import digest_markdown
from forge_assets.model.times import Window
from forge_assets.notify.blocks import digest_message
from tests.code.test_landings import merge
from tests.logs import NOW, ago, section
from tests.queries.test_spend import spend_on
from tests.transcripts import Claude, opted_in


def faces(digest):
    return "\n".join(digest_text(digest)), json.dumps(digest_message(digest), ensure_ascii=False)


def test_git_alone_says_what_landed_and_how_to_add_transcripts(logs):
    logs.commit("Root", ago(10))
    signed = "Work\n\nCo-Authored-By: Claude <noreply@anthropic.com>"
    merge(logs, "Merge pull request #100 from us/topic\n\nFix it", ago(hours=3), work=signed)
    for number in range(101, 115):
        logs.commit(f"Change (#{number})", ago(hours=2))
    digest = logs.project.digest(as_of=NOW)
    assert digest.sections[0].summary == (
        "15 pull requests. An agent is co-author of 1 of 15 commits."
    )
    for face in faces(digest):
        assert all(f"#{number}" in face for number in range(100, 115))
        assert all(words in face for words in ("#100 Fix it (Dev)", "transcripts add"))
        assert face.count("No data") == 1
    assert not section(digest, "aging-bugs").has_data
    assert section(digest, "people").items[0]["sessions"] is None
    assert section(logs.project.digest(as_of=ago(8.5)), "shipped").items == []


def test_a_person_is_listed_once_and_transcripts_stay_out_of_slack(logs, monkeypatch):
    logs.commit("Root", ago(10))
    logs.git(
        "commit", "--allow-empty", "-m", "One", "--author=Ann Lee <a@example.com>", at=ago(0.2)
    )
    sha = logs.git("rev-parse", "HEAD")
    logs.git("commit", "--allow-empty", "-m", "Two", "--author=alee <a@example.com>", at=ago(0.1))
    log = Claude(logs, "a", "/home/PRIVATE1/app", ago(0.2, seconds=60)).prompt("PRIVATE plans here")
    spend_on(log, 2).edit("PRIVATE.py").edit("PRIVATE.py")
    log.run("git commit -m One", f"[main {sha[:7]}] One")
    Claude(logs, "b", "/home/PRIVATE2/app", ago(0.2)).prompt("PRIVATE as well")
    digest = opted_in(logs, checkouts=["/home/*/app"]).digest(as_of=NOW)
    people = [(i["person"], i["commits"], i["sessions"]) for i in section(digest, "people").items]
    assert people == [("Ann Lee", 2, 1), ("PRIVATE2", 0, 1)]
    public = section(without_transcript_text(digest), "people")
    assert (len(public.items), public.summary[:21]) == (1, "2 people. 1 not shown")
    text, slack = faces(digest)
    assert "Costliest session: $2.00, “PRIVATE plans here” (Ann Lee, a)" in text
    assert "Costliest session: $2.00, which made “One”" in slack
    assert "PRIVATE" not in slack + digest_markdown(without_transcript_text(digest, with_ids=True))
    monkeypatch.setenv("FORGE_ASSETS_SLACK_TRANSCRIPT_TEXT", "1")
    assert "PRIVATE plans here" in faces(digest)[1]


def test_the_usual_spend_leaves_out_days_off(logs):
    for days, usd in ((0.5, 6), (1.5, 1), (5.5, 2), (9.5, 9)):
        spend_on(Claude(logs, f"s{usd}", start=ago(days)).prompt("go"), usd)
    spend = section(opted_in(logs).digest(as_of=NOW), "spend")
    assert spend.summary == "$6.00, 3.0 times the usual $2.00."


def finding(name, **changed):
    made_up = Finding(
        id=f"made-up:{name}",
        detector="made-up",
        severity="medium",
        title=f"PRIVATE {name}",
        public_title=f"Public {name}",
        detail="",
        evidence={},
        suggested_action="",
        suggested_rule="PRIVATE rule",
        nodes=[],
        last_seen=NOW,
        stopped_by={"id": "Commit:abc", "name": "abc", "title": "Mend it", "at": NOW},
    )
    return replace(made_up, **changed)


@pytest.mark.parametrize(
    ("change", "severity", "words"),
    [
        (None, "info", "As before: Public a (and 2 more)"),
        ("new", "warn", "New: Public c"),
        ("worse", "warn", "Worse: Public c"),
        ("stopped", "info", "Stopped: Public c, likely fixed by abc (Mend it)"),
    ],
)
def test_only_a_new_or_worse_finding_warns(logs, monkeypatch, change, severity, words):
    window = Window(ago(1), NOW)
    same = [finding("a"), finding("b")]
    earlier = {"new": [], "worse": [finding("c", state="stopped")]}.get(change, [finding("c")])
    later = [finding("c", state="stopped" if change == "stopped" else "ongoing")]
    monkeypatch.setattr(
        "forge_assets.digest.findings.findings_in",
        lambda _, asked, hidden: same + (later if asked.end == NOW else earlier),
    )
    digest = logs.project._service.read(lambda graph: build_digest(graph, window, "app", ()))
    text, slack = faces(digest)
    assert section(digest, "patterns").severity == severity
    assert (words in slack, "PRIVATE" in slack) == (True, False)
    assert ("PRIVATE rule" in text, "PRIVATE b" in text) == (severity == "warn", False)


def test_a_bug_warns_only_on_the_day_that_it_becomes_old(logs):
    logs.bug("b1", ago(15.5))
    digests = [logs.project.digest(as_of=at) for at in (ago(1), NOW)]
    assert [section(digest, "aging-bugs").severity for digest in digests] == ["warn", "info"]
