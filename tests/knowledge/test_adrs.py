"""Decision records as people keep them: where they are, and what they say of themselves."""

import pytest

from forge_assets.knowledge.sources.adr_links import links_in
from forge_assets.knowledge.sources.adr_status import is_unreadable, standing_of
from forge_assets.text.markdown import rendered
from tests.logs import column, tuples

DECISIONS = "FROM knowledge WHERE type = 'Decision' ORDER BY id"
CHOICE = "\n\n## Decision\n\nBikes are serviced monthly.\n"
NYGARD = f"\n\n## Status\n\nAccepted\n\n## Context\n\nWear.{CHOICE}\n## Consequences\n\nCost.\n"


def write(logs, files):
    for path, text in files.items():
        logs.write(path, text)


def standing(logs):
    return column(logs.project, f"SELECT status {DECISIONS}")


def test_records_are_found_by_their_shape_and_other_pages_are_not(logs):
    records = {
        "handbook/tyres.md": f"# Tyres{NYGARD}",
        "a/b/c/d/004-bells.md": f"# Bells\n\nStatus: Accepted{CHOICE}",
        "wiki/ADR7.markdown": f"# Lamps{CHOICE}",
        "wiki/racks.md": "# ADR-9: Racks\n\nStatus: Accepted",
        "team-decisions/saddles/README.md": f"# Saddles{CHOICE}",
        "adr/0012-mail-template.md": f"# Mail{CHOICE}",
    }
    others = {
        "notes/2024-05-06-design.md": f"# Design\n\nStatus: Draft{CHOICE}",
        "notes/001-intro.md": "# Intro\n\nStatus: Draft\n\n## Decisions\n\n- Blue",
        "notes/log.md": f"# Log{NYGARD}{NYGARD}",
        "specs/001-login/research.md": f"# Login{NYGARD}",
        "docs/plans/gears.md": f"# Gears{NYGARD}",
        "adr/CLAUDE.md": f"# Rules{NYGARD}",
        "adr/README.md": f"# Our records{NYGARD}",
        "adr/legend.md": "# Legend\n\n## Status\n\n- Proposed\n- Accepted\n- Rejected",
        "notes/binary.md": b"\0\1\2",
        "notes/large.md": "words " * 200_000,
    }
    write(logs, records | others)
    assert column(logs.project, f"SELECT source {DECISIONS}") == sorted(records)
    assert logs.project.rejects().rows == []


@pytest.mark.parametrize("has_git", [True, False])
def test_the_input_of_tests_is_not_the_projects(logs, has_git):
    own = ["lib/test-kit/adr/1-a.md", "tests/AGENTS.md", "ui/__tests__/forms/CLAUDE.md"]
    samples = [
        "ui/__tests__/shop/docs/adr/1-a.md",
        "cli/TestData/adr/1-a.md",
        "e2e_fixtures/AGENTS.md",
        "api/src/test/resources/one/CLAUDE.md",
        "tests/sample-shop/.claude/skills/fit/SKILL.md",
        "test/shop/specs/001-bells/spec.md",
    ]
    text = "# A\n\n## Requirements\n\n- **FR-001**: You MUST run `fit {}` first" + CHOICE
    files = {path: text.format(n) for n, path in enumerate([*own, *samples])}
    write(logs, files)
    if has_git:
        logs.commit("start")
    cited = "SELECT source FROM knowledge UNION SELECT path FROM guides ORDER BY 1"
    assert column(logs.project, cited) == own


LOGS = {
    "sections": "# Log\n\n## Locks\n\n### ADR 1: Chains\n\n#### Status\n\n"
    "Superseded by [this](#adr-2-bars)\n\n#### Decision\n\nUse chains.\n\n"
    "### ADR 2: Bars\n\n#### Decision\n\nUse bars.",
    "titles": "# ADR-1 Chains\n\n## Decision\n\nUse chains.\n\n"
    "# ADR-2 Bars\n\nSupersedes ADR-1\n\n## Decision\n\nUse bars.",
    "labels": "# Log\n\nStatus: Living\n\n## D-1: Chains\n**Context:** Theft.\n"
    "**Decision:** Use chains.\n**Status:** Superseded by [D-2](#d-2)\n\n"
    "## D-2: Bars\n- Status: Agreed\n- Decision: Use bars.",
    "in the heading": "## ADR-1: Chains (superseded by ADR-2)\n\nUse chains.\n\n"
    "## ADR-2: Bars\n\nUse bars.\n\n## ADR-NNN: Title\n\nStatus: Draft",
}


@pytest.mark.parametrize("text", LOGS.values(), ids=LOGS)
def test_each_record_in_a_file_of_several_is_a_decision(logs, text):
    write(logs, {"DECISIONS.md": text, "app/adr/1-a.md": "# A\n\nText.", "app/adr/2-b.md": "B."})
    query = "SELECT title, body, status FROM knowledge WHERE source = 'DECISIONS.md' AND "
    assert tuples(logs.project, f"{query} type = 'Decision' ORDER BY line") == [
        ("Chains", "Use chains.", "superseded"),
        ("Bars", "Use bars.", "accepted"),
    ]
    assert tuples(logs.project, f"{query} type = 'Note' AND contains(body, 'Use')") == []
    assert column(logs.project, "SELECT type FROM edges WHERE src LIKE 'Decision:%'") == [
        "supersedes"
    ]


def test_entries_are_cited_and_linked_and_the_rest_of_their_page_is_kept(logs):
    entry = "## ADR-{}: {}\n\nStatus: Accepted\n\n"
    page = "---\ntitle: Design\n---\n## Principles\n\nKeep it light.\n\n"
    logs.write("DESIGN.md", page + entry.format(1, "Bells") + entry.format(2, "Lamps"))
    logs.write("adr/README.md", entry.format(3, "Horns") + entry.format(4, "Racks (2019-04-03)"))
    logs.write("adr/3-horns.md", "# Horns\n\nSupersedes [that](../DESIGN.md#adr-1-bells)")
    assert tuples(logs.project, f"SELECT id, line, status, year(occurred_at) {DECISIONS}") == [
        ("Decision:DESIGN.md#adr-1", 8, "superseded", None),
        ("Decision:DESIGN.md#adr-2", 12, "accepted", None),
        ("Decision:adr/3-horns.md", None, "accepted", None),
        ("Decision:adr/README.md#adr-4", 5, "accepted", 2019),
    ]
    assert column(logs.project, "SELECT body FROM knowledge WHERE type = 'Note'") == [
        "Keep it light."
    ]
    assert [row["title"] for row in logs.project.knowledge.chain("ADR-1").rows] == [
        "Bells",
        "Horns",
    ]


@pytest.mark.parametrize(
    "more",
    [
        "## Related\n\n### ADR-1\n\nStatus: Accepted\n\n### ADR-2\n\nStatus: Rejected",
        f"# Amendment{NYGARD}# Second amendment{NYGARD}",
    ],
    ids=["related records", "amendments"],
)
def test_one_record_is_not_split_at_its_annexes(logs, more):
    logs.write("adr/7-decisions.md", f"# Tyres{NYGARD}\n{more}")
    assert column(logs.project, f"SELECT id {DECISIONS}") == ["Decision:adr/7-decisions.md"]


@pytest.mark.parametrize("title", ["ADR-1: Tyres", "Tyres"])
def test_one_record_in_a_file_named_like_a_log_keeps_the_files_id(logs, title):
    logs.write("adr/tyre-decisions.md", f"# {title}{NYGARD}\n## Tubeless\n\nStatus: Rejected")
    assert column(logs.project, f"SELECT id {DECISIONS}") == ["Decision:adr/tyre-decisions.md"]


def test_two_entries_of_one_file_can_contradict_each_other(logs):
    entry = "## Decision: Holds {0}\n\n**Decision:** A hold must last at {1} minutes.\n\n"
    logs.write("decisions.md", entry.format("old", "most 5") + entry.format("new", "least 30"))
    assert logs.project.knowledge.contradictions().rows != []


def test_a_named_folder_counts_once_it_is_named_even_if_git_ignores_it(logs):
    write(logs, {".gitignore": "own/", "own/1-a.md": "# A\n\nText.", "why/2-b.md": "# B\n\nText."})
    logs.commit("start")
    assert standing(logs) == []
    logs.write(".adr-dir", "own\nwhy\n")
    logs.write("why/3-c.md", b"\0\1\2")
    assert (len(standing(logs)), len(logs.project.rejects().rows)) == (2, 1)


@pytest.mark.parametrize(
    "files",
    [
        {
            "adr/1-a.rst": "===\nOld\n===\n\n:Status: Superseded by `New <2-b.rst>`_\n",
            "adr/2-b.rst": "New\n===\n\n.. Status: Rejected\n\nLike so::\n\n  Status: Rejected\n",
        },
        {
            "adr/1-a.adoc": "= Old\n\n== Status\n\nSuperseded by <<2-b.adoc#,New>>\n",
            "adr/2-b.adoc": "= New\n\n// Status: Rejected\n\n----\nStatus: Rejected\n----\n\nText.",
        },
        {
            "adr/1-a.md": "# Alt\n\n## Status\n\nErsetzt durch ADR-2",
            "adr/2-b.md": "# Nuovo\n\nStato: Accettato",
        },
        {
            "adr/2021-02-03-01-a.md": "# Old\n\nStatus: Superseded by ADR-2",
            "adr/2021-04-05-02-b.md": "# New\n\nText.",
        },
        {
            "adr/01-a/index.md": f"# Old\n\nStatus: Superseded by [it](../02-b/){CHOICE}",
            "adr/02-b/index.md": f"# New{CHOICE}",
        },
        {
            "adr/1-a.md": '+++\nstatus = "superseded"\n+++\nText.',
            "adr/2-b.md": "## 2. New\n\n### 1) Status\n\nAgreed\n\nReplaces the cron job of ADR-1.",
        },
    ],
    ids=["reST", "AsciiDoc", "languages", "date then number", "a folder each", "odd headers"],
)
def test_status_and_successor_in_each_layout(logs, files):
    write(logs, files)
    assert (standing(logs), logs.warnings) == (["superseded", "accepted"], [])
    assert [row["inForce"] for row in logs.project.knowledge.chain("ADR-2").rows] == [False, True]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("~~Proposed~~ Withdrawn", "rejected"),
        ("[x] Approved\n[ ] Superseded", "accepted"),
        ("Draft → Accepted", "accepted"),
        ("Under discussion", "proposed"),
        ("2020-01-02 Accepted\n2021-01-02 Deprecated", "deprecated"),
        ("Accepted\nReplaced the old rota.\nOpen points are below.", "accepted"),
        ("Accepted\nSuperseded by: none\nProposed by Ann", "accepted"),
        ("Superseded (partially)", "accepted"),
        ("Superseded by 5. Use partial indexes, as part of the move", "superseded"),
        ("Accepted\nSuperseded by ADR-4 (if approved)", "accepted"),
        ("Superseded by ADR-4 when we moved", "superseded"),
        ("Deprecated in 2020, reinstated in 2021", "accepted"),
        ("Superseded by ADR-4\nReinstated\nSuperseded by ADR-6", "superseded"),
        ("Rejeitado", "rejected"),
        ("Superseded by: TBD", "superseded"),
        ("Superseded by: New locks: a plan", "superseded"),
        ("Proposed\n4 May 2020: Rejected", "rejected"),
        ("Superseded by: N/A\nDraft", "proposed"),
        ("Approved\nSuperseded by: - Amends: ADR-2", "accepted"),
        ("Accepted\nSuperseded by: No. 4", "superseded"),
        ("Superseded by the fee policy, to the extent that it sets fees", "accepted"),
        ("Superseded by the fee policy.\nAll other sections still apply.", "accepted"),
        ("Superseded by ADR-4. The rest of this page remains for reference.", "superseded"),
        ("Superseded by ADR-4. The rest no longer applies.", "superseded"),
    ],
)
def test_a_status_as_it_is_written(written, meant):
    assert (standing_of(written), is_unreadable(written)) == (meant, False)


def test_a_status_that_cannot_be_read_gets_a_notice_and_stays_in_force(logs):
    logs.write("adr/1-a.md", "# A\n\nStatus: Simmering\n\n## State\n\nOpen.\n\n## Data\n\nRows.")
    assert standing(logs) == ["accepted"]
    assert column(logs.project, "SELECT file FROM notices") == ["adr/1-a.md"]


def test_a_record_is_dated_by_its_label_or_the_start_of_its_history(logs):
    logs.write("adr/1-a.md", "# A\n\n**Created on:** 3 March 2019")
    logs.write("adr/2-b.md", "# B\n\n## History\n\n- 2020-06-01 Edited\n- 2019-03-03 Begun")
    logs.write("adr/3-c.md", "# C\n\nStatus: Accepted (2019-03-03)")
    days = column(logs.project, f"SELECT occurred_at::date::varchar {DECISIONS}")
    assert days == ["2019-03-03"] * 3


@pytest.mark.parametrize(
    "history",
    [
        "- 2020/1/9 Edited\n- 2019/4/3 Begun",
        "| When | What |\n|-|-|\n| 03.04.2019 | Begun |",
        "### 3rd of April, 2019\n\nBegun",
        "- Apr. 3 2019: Begun\n- 05/06/2021: Edited",
        "- 03-Apr-2019",
        "- 3 de abril de 2019",
        "- 2019年4月3日",
        "- 03/04/2019 Begun\n- 25/04/2019 Edited",
        "- 04-03-2019 Begun\n- 04-25-2019 Edited",
    ],
)
def test_a_day_is_read_however_it_is_spelt(logs, history):
    logs.write("adr/1-a.md", f"# A\n\n## Revisions\n\n{history}{CHOICE}")
    assert column(logs.project, f"SELECT occurred_at::date::varchar {DECISIONS}") == ["2019-04-03"]


def test_a_day_that_could_be_either_is_not_guessed_and_nor_is_the_end_the_start(logs):
    logs.write("adr/1-a.md", "# A\n\n## Revisions\n\n- 03/04/2019 Begun\n- 2020-01-09 Edited")
    logs.write("adr/2-b.md", "# B\n\nStatus: Deprecated on May 4, 2021")
    assert column(logs.project, f"SELECT occurred_at {DECISIONS}") == [None, None]
    assert column(logs.project, "SELECT file FROM notices") == ["adr/1-a.md"]


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("This decision has now been superseded by ADR-2.", ["superseded-by"]),
        ("ADR-9 supersedes ADR-2 (Locks) and ADR-3.", ["supersedes", "supersedes"]),
        ("Accepted, and supersedes ADR-2", ["supersedes"]),
        ("Accepted 2020-01-02; supersedes ADR-2", ["supersedes"]),
        ("This record adds docks and supersedes ADR-2.", ["supersedes"]),
        ("We add docks. It supersedes ADR-2.", ["supersedes"]),
        ("## Supersedes\n\n- ADR-2", ["supersedes"]),
        ("Supersedes ADR-2, but keeps ADR-3.", ["supersedes"]),
        ("Superseded by ADR-2, which supersedes ADR-3.", ["superseded-by"]),
        ("ADR-3 supersedes ADR-2.", []),
        ("Supersedes ADR-2 of the billing repository", []),
        ("Supersedes ADR-2 in this repository", ["supersedes"]),
        ("We began with a rota. This was replaced by ADR-2.", []),
        ("This tool is old and was replaced by ADR-2.", []),
        ("This ADR amends ADR-3 and supersedes ADR-2.", ["supersedes"]),
        ("ADR-3 came later. It supersedes ADR-2.", []),
        ("- ADR-3: superseded by ADR-2", []),
        ("The old rota was replaced by the one in ADR-2.", []),
        ("A newer booking supersedes an older one, as in ADR-2.", []),
        ("This is superseded by ADR-2 once that ships.", ["superseded"]),
        ("Supersedes: none, but complements ADR-2", []),
        ("~~Superseded by ADR-2~~", []),
        ("- [ ] Superseded by ADR-2", []),
        ("Supersedes the fee table in ADR-2.", ["supersedes-piece"]),
        ("Supersedes ADR-2's fee table.", ["partly supersedes"]),
        ("Supersedes ADR-2, section 4.", ["partly supersedes"]),
        ("Superseded by ADR-2 (fees only)", ["partly superseded-by"]),
        ("Superseded by ADR-2 for cargo bikes", ["partly superseded-by"]),
        ("Superseded for cargo bikes by ADR-2", ["partly superseded-by"]),
        ("Superseded by ADR-2 (Fees) in two respects.", ["partly superseded-by"]),
        ("Superseded by ADR-2 on the 3rd of May", ["superseded-by"]),
        ("Superseded by:\n\n- ADR-2", ["superseded-by"]),
    ],
)
def test_only_a_plain_statement_about_this_record_is_a_supersession(text, claims):
    links = [link for block in rendered(text, bool) for link in links_in(block, own_number=9)]
    said = [link for link in links if link.relation.startswith("supersede")]
    assert ["partly " * link.partial + link.relation for link in said] == claims


@pytest.mark.parametrize(
    ("old", "new", "meant"),
    [
        ("Accepted\n\nSuperseded by ADR-2 (once accepted)", "Proposed", ["accepted", "proposed"]),
        ("Superseded by ADR-2, reinstated 2024-03-01", "Supersedes ADR-1", ["accepted"] * 2),
        (
            "Draft | **Accepted** | Superseded",
            "Draft / Agreed / **Rejected**",
            ["accepted", "rejected"],
        ),
        ("Rejected | Accepted | Superseded", "Accepted", ["accepted"] * 2),
        ("Superseded by ADR-77 for cargo bikes", "Accepted", ["accepted"] * 2),
    ],
    ids=["not yet", "reinstated", "a marked menu", "an unmarked menu", "a dead link"],
)
def test_a_live_record_is_not_called_dead(logs, old, new, meant):
    logs.write("adr/1-a.md", f"# A\n\n## Status\n\n{old}{CHOICE}")
    logs.write("adr/2-b.md", f"# B\n\n## Status\n\n{new}{CHOICE}")
    assert standing(logs) == meant


def test_replacing_a_piece_of_a_record_leaves_it_in_force(logs):
    logs.write("adr/1-a.md", "# A\n\nStatus: Accepted")
    logs.write("adr/2-b.md", "# B\n\nStatus: Accepted\n\nThis supersedes the fee table in ADR-1.")
    assert standing(logs) == ["accepted", "accepted"]
    assert column(logs.project, "SELECT rule FROM edges WHERE type = 'supersedes'") == ["partial"]


@pytest.mark.parametrize(
    ("more", "key"),
    [
        ("sumary: A", "sumary"),
        ("nodes: [{id: 'Learning:a', type: Learning, title: A, bdy: B}]", "bdy"),
    ],
)
def test_a_misspelt_key_in_recorded_knowledge_is_a_reject(logs, more, key):
    logs.write("docs/knowledge/a.yaml", f"recordedAt: 2024-01-02\n{more}")
    [reject] = logs.project.rejects().rows
    assert key in reject["cause"]


def test_an_entity_is_no_hash_or_common_word_unless_someone_linked_it(logs):
    logs.write(
        "adr/1-a.md", f"# A{CHOICE}Since `fa3b9c1`, a `dock_id` is `null`, `True` or `spare`."
    )
    edge = "{from: 'Decision:adr/1-a.md', type: mentions, to: 'Entity:spare'}"
    logs.write("docs/knowledge/a.yaml", f"recordedAt: 2024-01-02\nedges: [{edge}]")
    entities = tuples(logs.project, "SELECT title FROM knowledge WHERE type = 'Entity' ORDER BY 1")
    assert entities == [("dock_id",), ("spare",)]
