"""The real openai client, against a loopback server."""

import json
import os
import re
import time

import pytest

from forge_assets import ForgeAssetsError
from forge_assets.pipeline.build import deployment_definitions
from forge_assets.store.workspace import Workspace
from tests.logs import ago, stored_text
from tests.servers import DROP, json_server
from tests.transcripts import Claude, opted_in


def completion(content):
    usage = {"prompt_tokens": 100, "completion_tokens": 1000}
    return 200, {"choices": [{"message": {"content": content}}], "usage": usage}, {}


class FakeModel:
    def __init__(self):
        self.faults, self.calls = [], 0

    def __call__(self, path, headers, body):
        self.calls, self.headers = self.calls + 1, headers
        if self.faults:
            fault = self.faults.pop(0)
            return fault() if callable(fault) else fault
        evidence = body["messages"][1]["content"]
        cited = re.findall(r"(?:Prompt|Session):\S+", evidence)[0]
        claims = [
            {"text": f"Real <b> {re.findall('ASK-.', evidence)[0]}", "cites": [cited]},
            {"text": "INVENTED id", "cites": [cited, "Prompt:nope"]},
            {"text": "INVENTED file src/nope.py", "cites": [cited]},
            {"text": "INVENTED with no citation"},
        ]
        sections = dict.fromkeys(("goal", "struggles", "decisions", "overview", "habits"), claims)
        return completion(f"```json\n{json.dumps(sections | {'tags': ['Billing']})}\n```")


@pytest.fixture
def project(logs):
    for days, name in enumerate("abc", 1):
        Claude(logs, f"session-{name}", start=ago(days)).prompt(f"ASK-{name}").edit(
            "x.py" if name == "c" else "pay.py"
        )
    return opted_in(logs)


@pytest.fixture
def model(monkeypatch):
    fake = FakeModel()
    with json_server(fake) as url:
        for name, value in {"URL": f"{url}/v1", "MODEL": "tiny", "PRICES": "0,1000"}.items():
            monkeypatch.setenv(f"FORGE_ASSETS_STORIES_{name}", value)
        yield fake


def page(logs, name):
    return (logs.root / ".forge/stories" / name).read_text()


def test_invented_claims_are_dropped_and_candidates_wait_for_the_user(logs, project, model):
    run = project.extract_stories()
    assert (len(run.pages), run.dropped_claims, run.cost_usd) == (3, 27, 3)
    extract = page(logs, "extracts/session-a.md")
    assert ("Model-written" in extract, "Real \\<b\\> ASK-a" in extract, "INVENTED" in extract) == (
        True,
        True,
        False,
    )
    assert "Decision" not in project.stats().nodes
    logs.json("knowledge", "record", logs.root / ".forge/stories/extracts/session-a.yaml")
    assert project.stats().nodes["Decision"] == 1
    assert (len(project.write_wiki().pages), "[billing]" in page(logs, "wiki/index.md")) == (
        3,
        True,
    )
    assert ("Real" in page(logs, "wiki/habits.md"), "INVENTED" in page(logs, "wiki/habits.md")) == (
        True,
        False,
    )


def test_caps_cover_the_run_and_nothing_is_paid_for_twice(logs, project, model):
    estimate = project.extract_stories(dry_run=True)
    assert (estimate.calls, estimate.cost_usd, model.calls) == (3, pytest.approx(3.6), 0)
    assert (project.extract_stories(max_budget_usd=2.1).deferred, model.calls) == (2, 1)
    assert (project.extract_stories(limit=1).cached, model.calls) == (1, 2)
    built_at = project.stats().built_at
    logs.write(".forge-assets/prompts/extract.md", "Be brief.")
    assert (project.extract_stories().calls, project.stats().built_at) == (3, built_at)


def test_a_429_is_retried_and_other_faults_cost_only_their_page(project, model, monkeypatch):
    monkeypatch.setattr("forge_assets.stories.model.TIMEOUT_SECONDS", 2)
    model.faults = [
        (429, {}, {"Retry-After": "0"}),
        completion("Sure! Here you go"),
        lambda: time.sleep(3) or DROP,
    ]
    run = project.extract_stories()
    assert [failure.partition(": ")[2] for failure in run.failures] == [
        "the reply is not the JSON asked for",
        "it timed out",
    ]
    assert (len(run.pages), project.extract_stories().calls) == (1, 2)


def test_forget_covers_stories_and_paid_replies(logs, project, model):
    project.extract_stories()
    project.write_wiki()
    project.forget("session-a")
    assert ("ASK-a" in stored_text(logs), project.extract_stories().calls) == (False, 0)


def test_without_a_model_only_the_factual_wiki_is_written(logs, project):
    with pytest.raises(ForgeAssetsError, match="FORGE_ASSETS_STORIES_URL"):
        project.extract_stories()
    logs.json("stories", "wiki", "--no-ai")
    assert json.loads(page(logs, "wiki/clusters.json"))["pay.py"] == [
        "Session:session-a",
        "Session:session-b",
    ]
    result = (
        deployment_definitions(Workspace.find(logs.root))
        .resolve_job_def("stories")
        .execute_in_process()
    )
    # Dagster fails a backfill, such as "Materialize all", that skips one of its assets.
    shown = [e.materialization.metadata for e in result.get_asset_materialization_events()]
    assert [metadata["dagster/row_count"].value for metadata in shown] == [0, 0]
    assert "no model is configured" in shown[0]["note"].value


def test_only_the_stories_job_runs_them(logs, project, model):
    defs = deployment_definitions(Workspace.find(logs.root))
    for name in ("rebuild", "standup", "digests"):
        assert not [
            step
            for step in defs.resolve_job_def(name).graph.node_names()
            if step.startswith("story")
        ]
    result = defs.resolve_job_def("stories").execute_in_process()
    assert (len(result.get_asset_materialization_events()), "ASK-" in str(result.all_events)) == (
        2,
        False,
    )


def test_openai_settings_do_not_reach_another_endpoint(project, model, monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "theirs")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: theirs")
    project.extract_stories(limit=1)
    assert ("theirs" in str(model.headers), os.environ["OPENAI_ORG_ID"]) == (False, "theirs")
