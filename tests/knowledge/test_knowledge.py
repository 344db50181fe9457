"""Decision records in their many forms, plans' rules, and recording. These need no model."""

import shutil

import pytest

from forge_assets import Project, UsageError
from forge_assets.model.times import now
from forge_assets.text.markdown import Block
from tests.logs import NOW, Logs, ago, column, passed, section


@pytest.fixture(autouse=True)
def no_model(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("FORGE_ASSETS_MODEL_DIR", str(tmp_path_factory.getbasetemp() / "no-model"))


def adr(logs, name, status="Accepted", decision="We do it.", folder="docs/adr"):
    return logs.write(
        f"{folder}/{name}.md",
        f"# {name[5:]}\n\n## Status\n\n{status}\n\n## Decision\n\n{decision}\n",
    )


def statuses(logs):
    return column(logs.project, "SELECT status FROM knowledge WHERE type = 'Decision' ORDER BY id")


@pytest.mark.parametrize(
    ("newer", "older_status"),
    [
        ("# New\n\n## Status\n\nSupercedes [8. Old](0008-old.md)", "superseded"),
        ('---\ntitle: >\n  New\nsupersedes: [0008, "N/A"]\n---\nText.', "superseded"),
        (
            "# New\n\n- **Status:** ✅ Accepted (supersedes [ADR 8](/adr/0008-old.html))",
            "superseded",
        ),
        (
            "# New\n\n| Field | Value |\n|---|---|\n| Supersedes | "
            "0008 |\n| Superseded by: | N/A |",
            "superseded",
        ),
        (
            "# New\n\n## Links\n\n* Supersedes, after review, "
            "[x](0001-x.md) and [Old](0099-dead.md)",
            "superseded",
        ),
        ("# New\n\nThis in part supersedes [8](0008-old.md).", "accepted"),
        ("# New\n\nAmends [8](0008-old.md)", "accepted"),
        ("# New\n\nThis does not supersede [8](0008-old.md).", "accepted"),
        ("# New\n\nStatus: Pending\n\nSupersedes [8](0008-old.md)", "accepted"),
        (
            "# New\n\nText.\n\n```\nSupersedes [8](0008-old.md)\n```\n<!-- Supersedes ADR-8 -->",
            "accepted",
        ),
        ("# New\n\nSupersedes [8. Something else](0008-something-else.md)", "accepted"),
    ],
)
def test_ways_of_superseding_and_not(logs, newer, older_status):
    adr(logs, "0008-old")
    logs.write("docs/adr/0010-new.md", newer.replace("\n", "\r\n").encode("utf-16"))
    assert (statuses(logs)[0], len(statuses(logs)), logs.warnings) == (older_status, 2, [])


def test_folders_are_found_templates_are_skipped_and_a_rejected_record_is_not_in_force(logs):
    logs.write(".adr-dir", "notes/choices\n")
    adr(logs, "0000-first", folder="notes/choices")
    adr(logs, "0001-idea", "Rejected", "We must use tabs.", folder="packages/api/docs/decisions")
    for name in ("0000-template", "README"):
        adr(logs, name)
    assert statuses(logs) == ["accepted", "rejected"]
    assert logs.project.knowledge.check("Never use tabs").rows == []


def test_a_chain_runs_from_any_member_through_forks_and_merges_to_what_is_in_force(logs):
    adr(logs, "0001-a", "Superseded by ADR-2 and ADR-3")
    adr(logs, "0002-b")
    adr(logs, "0003-c")
    adr(logs, "0004-d", "Accepted\n\nSupersedes ADR-2, ADR-3")
    for member in ("ADR-1", "0003", "docs/adr/0004-d.md"):
        rows = logs.project.knowledge.chain(member).rows
        assert [(row["title"], row["inForce"]) for row in rows] == [
            ("A", False),
            ("B", False),
            ("C", False),
            ("D", True),
        ]
    assert rows[0]["replacedBy"] == ["Decision:docs/adr/0004-d.md"]


@pytest.mark.parametrize(
    "text",
    [
        "# T\n\n| Status | Date |\n|---|---|\n| Rejected | 2024-03-01 |",
        "---\ntitle: A: b\nstatus: rejected\n---\nText.",
    ],
)
def test_a_status_across_a_table_or_in_loose_front_matter(logs, text):
    logs.write("docs/adr/0001-t.md", text)
    assert statuses(logs) == ["rejected"]


def test_a_cycle_ends_and_is_named(logs):
    adr(logs, "0001-a", "Supersedes ADR-2")
    adr(logs, "0002-b", "Supersedes ADR-1")
    result = logs.project.knowledge.chain("ADR-1")
    assert (len(result.rows), "cycle" in result.note) == (2, True)


def test_a_plans_prohibition_is_violated_by_its_own_slice_and_ends_with_it(logs):
    rules = [
        "Do NOT edit `tools/**`",
        "Do not edit `lib/` except its tests",
        "Do not add exports to `app.py`",
    ]
    forbidden = "### Forbidden Actions\n" + "".join(f"- {rule}\n" for rule in rules)
    decisions = (
        "## Required Decisions\n| # | Decision | Status | Resolution "
        "|\n|-|-|-|-|\n| 1 | Queue | ✅ Resolved | SQS |\n| 2 | Cache | Open | Maybe |"
    )
    logs.plan("Phase-1-A", forbidden, decisions, "### Slice 1: One")
    logs.commit("plan", ago(9))
    sha = logs.commit("work", ago(5), {"tools/x.py": "1", "lib/y.py": "1", "app.py": "1"})
    logs.run("Phase-1-A", ago(4), passed("1", autoCommit={"sha": sha}))
    logs.commit("later work", ago(2), {"tools/x.py": "2"})
    knowledge = logs.project.knowledge
    [row] = knowledge.contradictions().rows
    assert (row["first"]["id"], row["second"]["title"], row["second"]["status"]) == (
        "Slice:Phase-1-A:1",
        rules[0],
        "ended",
    )
    assert knowledge.explain(row["second"]["id"], as_of=ago(6)).rows[0]["inForce"]
    assert {r["relation"] for r in knowledge.explain(row["second"]["id"]).rows} == {
        None,
        "derives from",
        "violated by",
    }
    assert sorted(statuses(logs)) == ["accepted", "proposed"]
    assert [f.detector for f in logs.project.patterns(as_of=NOW).patterns] == ["open-contradiction"]


def test_recording_is_validated_idempotent_and_queryable_at_once(logs):
    first = logs.json("knowledge", "record", "--title", "Uploads must not exceed 10 MB")
    assert (
        logs.json("knowledge", "record", "--title", "Uploads must not exceed 10 MB")["file"] is None
    )
    knowledge = logs.project.knowledge
    near = knowledge.record(
        {"nodes": [{"type": "decision", "title": "Uploads may be up to 50 MB"}]}
    )
    assert [row["id"] for row in near.conflicts] == first["added"]
    assert statuses(logs) == ["accepted", "accepted"]
    staged = knowledge.begin()
    staged.add_edge(
        staged.add_node("Learning", "Big files time out"), "supersedes", first["added"][0]
    )
    with pytest.raises(UsageError, match="cannot go from a Learning to a Decision"):
        staged.commit()
    staged.abort()
    assert len(list((logs.root / "docs/knowledge").iterdir())) == 2
    assert "keywords" in knowledge.ask("uploads").note


def test_going_back_to_an_old_decision_makes_a_new_one(logs):
    def record(title, *more):
        return logs.json("knowledge", "record", "--title", title, *more)["ids"]["new"]

    back = record(
        "Use Redis", "--supersedes", record("Use files", "--supersedes", record("Use Redis"))
    )
    assert [row["inForce"] for row in logs.project.knowledge.chain(back).rows] == [
        False,
        False,
        True,
    ]
    digest = logs.project.digest(as_of=now())
    assert section(digest, "decisions").summary == "1 new, 2 superseded."


def test_branches_merge_and_a_fresh_clone_has_everything(logs, tmp_path):
    logs.bug("bug-1", ago(3), fingerprint="abc", title="Rounding")
    logs.commit("start")
    for branch in ("left", "right"):
        logs.git("switch", "-qc", branch, "main")
        nodes = [
            {"id": "l", "type": "Learning", "title": branch},
            {"type": "Decision", "title": "Same"},
        ]
        logs.project.knowledge.record(
            {"nodes": nodes, "edges": [{"from": "l", "type": "validates", "to": "bug-1"}]}
        )
        logs.commit(branch)
    logs.git("merge", "-q", "--no-edit", "left")
    logs.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = Logs(tmp_path / "clone")
    clone.bug("bug-1", ago(1), fingerprint="another")
    taught = "SELECT DISTINCT b.title FROM edges JOIN bugs b ON b.id = dst WHERE type = 'validates'"
    assert (column(clone.project, taught), clone.project.stats().nodes["Learning"]) == (
        ["Rounding"],
        2,
    )
    assert (clone.project.stats().nodes["Decision"], clone.warnings) == (1, [])


@pytest.mark.parametrize(
    "damage",
    [
        "version: 2",
        "version: 1\nnodes: [",
        "version: 1\nedges: [{from: 'File:a', type: tests, to: 'File:b'}]",
    ],
)
def test_a_bad_file_is_a_reject_until_it_is_fixed(logs, damage):
    path = (
        logs.root
        / logs.project.knowledge.record({"nodes": [{"type": "Decision", "title": "A"}]}).file
    )
    good = path.read_text()
    path.write_text(good.replace("version: 1", damage))
    assert (statuses(logs), logs.project.rejects(retry=True).rows[0]["attempts"]) == ([], 2)
    path.write_text(good)
    assert (statuses(logs), logs.project.rejects().rows) == (["accepted"], [])


@pytest.mark.parametrize(("verdict", "kinds"), [("--confirm", ["stored"]), ("--dismiss", [])])
def test_a_suspicion_is_settled_for_good(logs, verdict, kinds):
    adr(logs, "0001-sessions", decision="Sessions are stored in Redis.")
    adr(logs, "0002-sessions", decision="Never use Redis for sessions.")
    assert [row["kind"] for row in logs.project.knowledge.contradictions().rows] == ["suspected"]
    logs.json("knowledge", "contradictions", verdict, "ADR-1", "ADR-2")
    shutil.rmtree(logs.root / ".forge/assets")
    assert [row["kind"] for row in logs.project.knowledge.contradictions().rows] == kinds
    assert logs.project.patterns().total == len(kinds)
    logs.project.knowledge.dismiss("ADR-2", "ADR-1")
    assert logs.project.knowledge.contradictions().rows == []


def test_work_that_depends_on_a_superseded_decision_is_a_finding(logs):
    adr(logs, "0001-old")
    logs.plan("Phase-1-A", "Build it as ADR-0001 says")
    assert logs.project.patterns().total == 0
    adr(logs, "0002-new", "Accepted. Supersedes ADR-1")
    [finding] = logs.project.patterns().patterns
    assert finding.evidence["dependents"] == ["Phase:Phase-1-A"]


def test_entities_are_merged_by_a_recorded_merge_and_context_finds_them(logs):
    adr(logs, "0001-a", decision="Use `public_activity` in `src/audit.rb`, on Postgres.")
    adr(logs, "0002-b", decision="Keep PublicActivity.")
    knowledge = logs.project.knowledge
    assert (
        len(knowledge.dedup_entities(dry_run=True).rows)
        == len(knowledge.dedup_entities().rows)
        == 1
    )
    assert knowledge.dedup_entities().rows == []
    for name, titles in (
        ("PublicActivity", {"A", "B"}),
        ("src/audit.rb", {"A"}),
        ("postgres", {"A"}),
    ):
        assert {row["title"] for row in knowledge.context(name, depth=1).rows[1:]} == titles
    assert {"source": "adrs", "files": 2, "pending": 0} in knowledge.backfill(apply=True).rows


def test_ask_spans_listed_projects_and_matches_identifiers(logs, tmp_path):
    adr(Logs(tmp_path / "other"), "0001-retries", decision="Honour `X-Retry_Budget` on each call.")
    adr(logs, "0001-retries", decision="Retry each call within a budget.")
    logs.write("forge-assets.toml", 'projects = ["../other", "../gone"]')
    rows = logs.project.knowledge.ask("X-Retry_Budget", all_projects=True).rows
    assert [row["project"] for row in rows] == ["other", "project"]


def test_the_rows_of_long_tables_are_not_compared_with_each_other(logs, monkeypatch):
    compared = []
    monkeypatch.setattr(Block, "__eq__", lambda a, b: compared.append(a) or a is b)
    table = "| Host | Region |\n|--|--|\n" + "".join(f"| h{n} | west |\n" for n in range(200))
    logs.write("docs/adr/0001-a.md", f"# A\n\n## Context\n\n{table}\n## Decision\n\n{table}")
    logs.write("docs/adr/0002-b.md", f"# B\n\n## Context\n\n{table}\n## Notes\n\n{table}")
    assert statuses(logs) == ["accepted", "accepted"]
    assert len(compared) < 200


def test_the_kept_keywords_follow_the_rules_and_survive_damage(logs):
    def verdicts():
        rows = Project(logs.root, on_warning=lambda _: None).knowledge.check("Run yarn add").rows
        return [row["verdict"] for row in rows]

    logs.write("AGENTS.md", "- Never use `npm`.\n")
    assert "conflict" not in verdicts()
    logs.write("AGENTS.md", "- Never use `yarn`.\n")
    assert verdicts() == ["conflict"]
    kept = logs.root / ".forge/assets/steps/_keywords.json"
    written = kept.stat().st_ino
    assert (verdicts(), kept.stat().st_ino) == (["conflict"], written)
    kept.write_text("{")
    assert verdicts() == ["conflict"]
