"""A secret is masked wherever its session shows it, and in all that was made from the session."""

import json

import pytest

from tests import team
from tests.logs import Logs, ago, column, stored_text
from tests.releases import older_masking
from tests.servers import json_server
from tests.stories.test_writing import completion
from tests.transcripts import Claude, opted_in

VALUE = "Plum_" + "tree#42x"


def subagent(parent):
    log = Claude.__new__(Claude)
    log.__dict__ |= parent.__dict__ | {"lines": 500, "last": None}
    log.path = parent.path.with_suffix("") / "subagents/agent-a1.jsonl"
    log.path.parent.mkdir(parents=True)
    return log


@pytest.mark.parametrize(
    "told",
    [
        lambda log: log.prompt(f"DB_PASSWORD={VALUE}"),
        lambda log: log.run("cat .env", f"DB_PASSWORD={VALUE}"),
        lambda log: log.edit("a.py", f'password = "{VALUE}"'),
        lambda log: log.run("./deploy", f"DB_PASSWORD={VALUE} {'and so on ' * 40}"),
        lambda log: log.run("./deploy", f"DB_PASSWORD={VALUE} {'and so on ' * 400}"),
        lambda log: log.run("git commit -F note", f"[main abc1234] Set DB_PASSWORD={VALUE}"),
    ],
    ids=[
        "in a prompt",
        "in a file that was shown",
        "in an edit",
        "in a long line",
        "in a flood",
        "in a subject",
    ],
)
def test_a_known_value_is_masked_before_and_after_it_is_told(logs, told):
    log = Claude(logs).prompt(f"what of {VALUE}").run(f"./frob {VALUE}", f"error: bad {VALUE}")
    assert VALUE in column(opted_in(logs), "SELECT text FROM prompts")[0]
    logs.project.write_wiki(no_ai=True)
    told(log).run(f"./frob {'x' * 385} {VALUE}")
    assert column(logs.project, "SELECT text FROM prompts")[0] == "what of ****"
    assert "Plum" not in stored_text(logs)


@pytest.mark.parametrize("subagent_knows", [True, False])
def test_a_sessions_logs_share_what_they_know(logs, subagent_knows):
    parent = Claude(logs).prompt("go")
    knowing, other = (subagent(parent), parent)[:: 1 if subagent_knows else -1]
    knowing.run(f"PGPASSWORD={VALUE} psql")
    opted_in(logs)
    other.run(f"./frob {VALUE}")
    assert "./frob ****" in column(logs.project, "SELECT input FROM tool_calls")
    assert VALUE not in stored_text(logs)


def test_a_default_password_stays_readable_as_a_name(logs):
    Claude(logs).prompt("go").run("DB_PASSWORD=postgres docker run postgres")
    [shown] = column(opted_in(logs), "SELECT input FROM tool_calls")
    assert shown == "DB_PASSWORD=**** docker run postgres"


@pytest.fixture
def paraphrasing_model(monkeypatch):
    def answer(path, headers, body):
        session = body["messages"][1]["content"].partition(" ")[0]
        claims = [{"text": f"KEPT and then {VALUE} worked", "cites": [session]}]
        return completion(json.dumps(dict.fromkeys(("goal", "decisions", "habits"), claims)))

    with json_server(answer) as url:
        monkeypatch.setenv("FORGE_ASSETS_STORIES_URL", url)
        monkeypatch.setenv("FORGE_ASSETS_STORIES_MODEL", "tiny")
        yield


def test_better_masking_reaches_all_that_was_derived(tmp_path, paraphrasing_model):
    logs, share = team.origin(tmp_path), tmp_path / "drive"
    logs.git("worktree", "add", "-q", str(tmp_path / "tree"))
    tree = Logs(tmp_path / "tree")
    with older_masking():
        logs.bug("b1", ago(20), title=f"DB_PASSWORD={VALUE} fails", severity="high")
        log = Claude(logs).prompt(f"DB_PASSWORD={VALUE}").run(f"./frob {VALUE}")
        project = opted_in(logs)
        project.transcripts.share(share)
        project.transcripts.share(stop=True)
        project.digest(date=str(ago(1).date()))
        project.extract_stories()
        project.write_wiki()
        tree.project.refresh()
    log.path.unlink()
    derived = [*logs.root.glob(".forge/[ds]*/**/*.*"), *logs.root.glob(".git/*/state/stories/*")]
    holding = [path for path in derived if "Plum" in path.read_text()]
    assert {path.parent.name for path in holding} == {"digests", "extracts", "wiki", "stories"}
    logs.project.refresh()
    assert "Plum" not in stored_text(logs) + stored_text(tree) + team.shared_text(share)
    assert all("****" in path.read_text().replace("\\", "") for path in holding)
    reply = json.loads(next(logs.root.glob(".git/*/state/stories/*")).read_text())["reply"]
    assert json.loads(reply)["goal"][0]["text"] == "KEPT and then **** worked"
