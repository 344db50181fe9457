"""A refresh does only what changed, and still equals a full rebuild."""

import os
import shutil
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from forge_assets.agents.commands import facts
from forge_assets.agents.steps import commands
from forge_assets.catalog import CATALOG, SOURCES
from forge_assets.engine.ingest import ingest
from forge_assets.engine.listing import list_files
from forge_assets.engine.publish import publish
from forge_assets.engine.runner import open_build
from forge_assets.model.times import iso
from forge_assets.store import shards
from forge_assets.store.workspace import Workspace
from tests.logs import Logs, ago, column, failed, passed, stored_text, tuples, whole_graph
from tests.transcripts import Claude, Codex, opted_in
from tools.generate import ROOT


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_ROWS", 1)


def steps_run(logs):
    """Refreshes, and returns the shards that each step ran for."""
    workspace = Workspace.find(logs.root)
    with workspace.locked(), open_build(CATALOG, workspace) as build:
        ingest(build.stores, list_files(workspace, SOURCES))
        publish(build)
    return build.ran


def written(logs):
    folders = (logs.root / ".git/forge-assets/archive", logs.root / ".forge/assets/tables")
    return {(path.name, path.stat().st_mtime_ns) for f in folders for path in f.glob("*.parquet")}


@pytest.fixture
def sessions(logs, small_shards):
    logs.plan("A", "One")
    logs.run("A", ago(9), passed("1"))
    started = [
        Claude(logs, f"s{n}", start=ago(8 - 2 * n)).prompt("go").edit(f"{n}.py") for n in range(3)
    ]
    for n, log in enumerate(started):
        logs.commit(f"work {n}", log.at, {f"{n}.py": "1"})
    opted_in(logs)
    return started


def test_a_new_turn_relinks_one_shard_and_no_delivery_step(logs, sessions):
    before, exported = written(logs), (logs.root / ".forge/graph/snapshot.json").stat()
    assert steps_run(logs) == {}
    sessions[1].prompt("more").edit("1.py")
    ran = steps_run(logs)
    assert not [step.name for step in ran if "delivery" in step.run.__module__]
    assert {shard for step in ran if step.per_shard for shard in ran[step]} == {"0002"}
    tables = {name.partition("-")[0].partition(".")[0] for name, _ in written(logs) - before}
    assert {"call_records", "prompts", "tool_calls", "edits"} <= tables
    assert tables.isdisjoint(["commits", "files", "git_paths", "commit_lines", "responses", "runs"])
    assert (logs.root / ".forge/graph/snapshot.json").stat().st_mtime_ns == exported.st_mtime_ns
    assert column(logs.project, "SELECT count(*) FROM prompts") == [4]


@pytest.mark.parametrize(
    ("path", "weighed", "relinked"),
    [("new.py", [], []), ("1.py", ["0002"], []), ("9.PY", ["0003"], ["0003"])],
)
def test_a_new_commit_is_weighed_only_against_sessions_that_could_have_made_it(
    logs, sessions, path, weighed, relinked
):
    sessions[2].edit("9.py")
    logs.project.refresh()
    logs.commit("Later work by hand", ago(hours=1), {path: "changed = 2"})
    ran = {step.name: shards for step, shards in steps_run(logs).items()}
    assert (ran.get("commit_evidence", []), ran.get("session_facts", [])) == (weighed, relinked)
    graph = whole_graph(logs.project)
    logs.project._service.refresh(full=True)
    assert whole_graph(logs.project) == graph


def test_steps_derive_the_same_facts_from_archived_rows_as_the_reader_did(logs, monkeypatch):
    log = (
        Claude(logs)
        .prompt("go")
        .run("pytest | tail", "1 failed in 0.1s")
        .fail("frob", "frob: not found")
    )
    graph = whole_graph(opted_in(logs))
    log.path.unlink()
    derived = []
    derive = facts.derive
    monkeypatch.setattr(facts, "derive", lambda *given: derived.append(given) or derive(*given))
    logs.project._service.refresh(full=True)
    assert derived == []
    monkeypatch.setattr(commands, "code_version", lambda _: "a better rule")
    logs.project._service.refresh(full=True)
    assert (len(derived), whole_graph(logs.project)) == (2, graph)
    assert column(logs.project, "SELECT outcome FROM tool_calls") == ["failed"] * 2


def test_a_new_bug_relinks_no_session(logs, sessions):
    logs.bug("b1", ago(1))
    assert not [step.name for step in steps_run(logs) if "agents" in step.run.__module__]


def test_a_session_that_repeats_two_others_draws_them_into_one_shard(logs, sessions):
    resumed = Claude(logs, "resumed", start=ago(1))
    for log in sessions[:2]:
        resumed.raw(
            log.path.read_text().replace(f'"sessionId": "{log.session}"', '"sessionId": "resumed"')
        )
    resumed.prompt("go on")
    assert tuples(
        logs.project, "SELECT session_id, count(*) FROM tool_calls GROUP BY 1 ORDER BY 1"
    ) == [(f"Session:s{n}", 1) for n in range(3)]
    assert len(list(logs.root.glob(".git/forge-assets/archive/call_records.*"))) == 2


def test_only_ingest_runs_git(logs, sessions, monkeypatch):
    logs.commit("feat(slice-1): One", ago(9), {"a.py": "1"})
    workspace = Workspace.find(logs.root)
    with workspace.locked(), open_build(CATALOG, workspace) as build:
        ingest(build.stores, list_files(workspace, SOURCES), full=True)
        shutil.rmtree(workspace.cache / "steps")
        for step in (step for step in CATALOG.steps if step.group == "ingest"):
            build.outputs(step)
        with monkeypatch.context() as patch:
            patch.delattr(subprocess, "Popen")
            publish(build)
    assert len(build.ran) == len(CATALOG.steps)
    assert column(logs.project, "SELECT lines_added FROM changes") == [1]


@pytest.fixture
def next_release(tmp_path):
    """Runs commands with a copy of the package in which one file is changed."""
    for folder in ("forge_assets", "resources", "expectations"):
        shutil.copytree(ROOT / folder, tmp_path / "next" / folder)

    def changed(name, old, new):
        path = tmp_path / "next/forge_assets" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        return {
            "cwd": tmp_path / "next",
            "env": os.environ | {"PYTHONPATH": str(tmp_path / "next")},
        }

    return changed


def test_a_better_masking_rule_reaches_the_archive(logs, next_release):
    log = Claude(logs).prompt("the code is zebra-" + "4711ab" * 4)
    opted_in(logs).digest(date=str(ago(1).date()))
    log.path.unlink()
    rules = "_PREFIXES = ("
    release = next_release("text/secrets/shapes.py", rules, rules + '"zebra-|"')
    assert (
        "the code is ****" in logs.cli("graph", "sql", "SELECT text FROM prompts", **release).stdout
    )
    assert "zebra" not in stored_text(logs)


def test_a_better_rule_reruns_its_step_and_no_unrelated_one(logs, sessions, next_release):
    before = written(logs)
    release = next_release("delivery/steps/runs.py", '"run-log"', '"the-log"')
    rules = logs.cli("graph", "sql", "SELECT rule FROM edges WHERE type = 'executed_by'", **release)
    assert "the-log" in rules.stdout
    assert {name.partition("-")[0] for name, _ in written(logs) - before} == {"edges"}


def session(logs, n):
    log = Claude(logs, f"s{n % 3}", start=ago(50 - n))
    log.lines = 100 * n
    return log.prompt(f"turn {n}").edit(f"f{n % 2}.py").reply(output_tokens=n)


def resume(logs, n):
    earlier, log = session(logs, n), Claude(logs, f"resumed{n}", start=ago(49 - n))
    log.raw(
        earlier.path.read_text().replace(
            f'"sessionId": "{earlier.session}"', f'"sessionId": "{log.session}"'
        )
    )
    log.prompt("go on")


def agent_commit(logs, n):
    log = session(logs, n).call("Bash", command=f"git commit -m 'Agent work number {n % 2}'")
    logs.commit(f"Agent work number {n % 2}", log.at, {f"f{n % 2}.py": f"agent {n}"})


def rival_edits(logs, n):
    for name in ("one", "two"):
        log = Claude(logs, f"{name}{n}", start=ago(50 - n)).prompt("both").edit("f0.py")
    logs.commit(f"By hand {n}", log.at, {"f0.py": f"both {n}"})


def spawn(logs, n):
    Codex(logs, f"child{n}", ago(49 - n), parent_thread_id="parent").event(
        "function_call", call_id=f"c{n}", name="shell"
    )


CHANGES = {
    "run": lambda logs, n: logs.run("AB"[n % 2], ago(50 - n), passed("1"), failed("2")),
    "plan": lambda logs, n: logs.plan("A", *["Step"] * (n % 3 + 1), "## Forbidden\n- `f0.py`"),
    "bug": lambda logs, n: logs.bug("b1", ago(60), status=["open", "in-fix"][n % 2]),
    "commit": lambda logs, n: logs.commit(
        f"slice 1: Step {n}", ago(50 - n), {f"f{n % 2}.py": str(n)}
    ),
    "amend": lambda logs, n: logs.git("commit", "--amend", "--allow-empty", "-m", f"again {n}"),
    "rename": lambda logs, n: (
        next(logs.root.glob("keep*")).rename(logs.root / f"keep{n}"),
        logs.commit("move", ago(50 - n)),
    ),
    "drift": lambda logs, n: logs.append(
        ".forge/drift-history.json", {"timestamp": iso(ago(n)), "score": 90}
    ),
    "junk": lambda logs, n: logs.write(".forge/incidents.jsonl", "{oops\n" * (n % 2)),
    "adr": lambda logs, n: logs.write(
        f"docs/adr/{n % 2}-a.md",
        f"# Use `f{n % 2}.py`\n\nStatus: accepted\n\nSupersedes ADR-{n % 3}.",
    ),
    "settings": lambda logs, n: logs.write("forge-assets.toml", f'[domains]\nd{n} = ["step"]'),
    "parent": lambda logs, n: Codex(logs, "parent", ago(55)).event("user_message", message=str(n)),
    **{change.__name__: change for change in (session, resume, agent_commit, rival_edits, spawn)},
}


@settings(max_examples=int(os.environ.get("SEQUENCES", "3")))
@example([(change, n % 2 == 1) for n, change in enumerate(CHANGES)])
@given(
    st.lists(st.tuples(st.sampled_from(sorted(CHANGES)), st.booleans()), min_size=6, max_size=14)
)
@pytest.mark.slow
def test_any_changes_and_refreshes_give_the_same_graph_as_one_rebuild(tmp_path_factory, steps):
    """The refreshes put each session in a shard of its own, and the rebuild puts all in one.

    One sequence makes every change. `SEQUENCES` is the number of random ones, and CI raises it.
    """
    logs = Logs(tmp_path_factory.mktemp("steps") / "project")
    logs.commit("start", ago(70), {"keep": "kept\n" * 9})
    Claude(logs, "first", start=ago(69)).prompt("start").edit("keep")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "SHARD_ROWS", 1)
        opted_in(logs)
        for n, (change, refresh) in enumerate(steps):
            CHANGES[change](logs, n)
            if refresh:
                logs.project.refresh()
        refreshed = whole_graph(logs.project)
    shutil.rmtree(logs.root / ".forge/assets")
    shutil.rmtree(logs.root / ".git/forge-assets/archive")
    assert (whole_graph(logs.project), [w for w in logs.warnings if "rejected" not in w]) == (
        refreshed,
        [],
    )
