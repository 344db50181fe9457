import errno
import json
import shlex
from http.client import HTTPConnection
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_assets import Digest, ForgeAssetsError, Section
from forge_assets.notify.blocks import digest_message
from tests.logs import NOW, ago, invoke
from tests.servers import DROP, text_objects, within_slack_limits

BOTH = pytest.mark.parametrize("slack", ["bot", "webhook"], indirect=True)


def post(logs, **options):
    return logs.project.post(logs.project.digest(as_of=NOW), **options)


def test_a_bot_updates_the_same_digest_and_posts_another_days(logs, slack):
    assert post(logs) == "posted"
    logs.bug("b1", ago(30))
    assert post(logs) == "updated"
    assert ["b1" in json.dumps(message) for message in slack.messages] == [True]
    assert logs.project.post(logs.project.digest(date="2026-09-01")) == "posted"


def test_a_deleted_message_is_posted_anew(logs, slack):
    post(logs)
    slack.messages.clear()
    assert (post(logs), len(slack.messages)) == ("posted", 1)


@pytest.mark.parametrize("slack", ["webhook"], indirect=True)
def test_a_webhook_posts_once(logs, slack):
    assert [post(logs), post(logs), len(slack.calls)] == ["posted", "already posted", 1]
    assert slack.HOOK not in (logs.root / ".forge/assets-data/state/slack-posts.json").read_text()


@BOTH
def test_a_429_is_retried_after_its_wait(logs, slack):
    slack.faults = [(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "1"})]
    assert (post(logs), len(slack.messages)) == ("posted", 1)
    assert slack.calls[1][1] - slack.calls[0][1] >= 1


@BOTH
@pytest.mark.parametrize("fault", [DROP, (500, "oops", {})], ids=["dropped", "500"])
def test_an_uncertain_delivery_is_reported_and_not_repeated(logs, slack, fault):
    slack.faults = [fault]
    for _ in range(2):
        with pytest.raises(ForgeAssetsError, match="uncertain"):
            post(logs)
    assert len(slack.calls) == 1
    assert post(logs, again=True) == "posted"


@pytest.mark.parametrize(
    ("slack", "fault", "cause"),
    [
        ("bot", (200, {"ok": False, "error": "not_in_channel"}, {}), "not_in_channel. Invite"),
        ("bot", (429, {"ok": False}, {"Retry-After": "9000"}), "wait 9000 seconds"),
        ("webhook", (404, "no_service at /services/T0/B0/not-a-real-hook", {}), "no_service"),
    ],
    indirect=["slack"],
)
def test_a_refusal_fails_with_its_cause_and_the_digest_stays_saved(logs, slack, fault, cause):
    slack.faults = [fault]
    done = logs.process("digest", "--date", "2026-09-01", "--post")  # a library may log to stderr
    assert (done.returncode, cause in done.stderr, "not-a-real" in done.stderr) == (1, True, False)
    assert (logs.root / ".forge/digests/2026-09-01.json").exists()
    assert logs.project.post(logs.project.digest(date="2026-09-01")) == "posted"


def test_with_no_settings_post_says_what_to_set_and_a_dry_run_prints_the_payload(logs):
    done = logs.cli("digest", "--post")
    assert (done.returncode, "SLACK_WEBHOOK_URL" in done.stderr) == (1, True)
    assert within_slack_limits(json.loads(logs.cli("digest", "--post", "--dry-run").stdout))


HOSTILE = st.lists(
    st.sampled_from(["<!channel>", "<http://a.example|b>", "&", "@here *", "é" * 90])
)


@given(HOSTILE.map("".join), st.integers(1, 200), st.integers(1, 40))
def test_any_digest_fits_and_log_text_cannot_mention_or_link(text, repeat, count):
    items = [{"id": str(n), "text": text * repeat} for n in range(count)]
    sections = [Section(id="shipped", title="T", summary="S", items=items)] * 12
    times = {"window_start": NOW, "window_end": NOW}
    digest = Digest(
        date="2026-09-30", project=text * repeat, period="P", sections=sections, **times
    )
    message = digest_message(digest)
    assert within_slack_limits(message)
    assert not {"<", ">"} & set(json.dumps(message))
    assert not any("@here" in t["text"] for t in text_objects(message) if t["type"] == "mrkdwn")
    assert count <= 6 or "more did not fit" in json.dumps(message)


@pytest.mark.parametrize("cause", ["cant_update_message", "edit_window_closed"])
def test_a_message_that_can_no_longer_be_edited_is_left_alone(logs, slack, cause):
    post(logs)
    slack.faults = [(200, {"ok": False, "error": cause}, {})]
    assert (post(logs), len(slack.messages)) == ("already posted", 1)


@BOTH
@pytest.mark.parametrize("error", [TimeoutError(), OSError(errno.EHOSTUNREACH, "No route")])
def test_a_post_that_never_left_is_not_in_doubt(logs, slack, monkeypatch, error):
    with monkeypatch.context() as patch:
        patch.setattr(HTTPConnection, "connect", Mock(side_effect=error))
        with pytest.raises(ForgeAssetsError, match="cannot be reached"):
            post(logs)
    assert post(logs) == "posted"


@pytest.mark.parametrize(
    "asked",
    [
        {"date": "2026-09-01"},
        {"date": "2026-09-01", "as_of": "2026-09-01T10:00:00Z"},
        {"since": "3d", "as_of": "2026-09-27"},
        {"since": "1.5h", "as_of": "2026-09-27T10:00:00.123456Z"},
    ],
)
def test_the_suggested_command_posts_that_same_digest(logs, slack, asked):
    digest, slack.faults = logs.project.digest(**asked), [DROP]
    with pytest.raises(ForgeAssetsError) as failure:
        logs.project.post(digest)
    done = invoke(*shlex.split(str(failure.value).split("`")[1])[1:], "--format", "json")
    assert json.loads(done.stdout) == digest.to_dict()
    assert (logs.project.post(digest), len(slack.messages)) == ("updated", 1)


def test_a_refused_second_post_leaves_the_first_to_be_updated(logs, slack):
    post(logs)
    slack.faults = [(200, {"ok": False, "error": "not_in_channel"}, {})]
    with pytest.raises(ForgeAssetsError):
        post(logs, again=True)
    assert (post(logs), len(slack.messages)) == ("updated", 1)
