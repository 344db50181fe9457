"""A real team's logs, split between three clones that each share."""

import json
from datetime import datetime

import pytest

from forge_assets import Project
from tests import samples, team
from tests.logs import tuples

GLOBS = ["/Users/*/git-sync", "/Users/*/gitsync", "/home/*/git-sync"]


@pytest.fixture(scope="module")
def readers(tmp_path_factory):
    """One clone that read all the logs, and one that read only the share."""
    folder = tmp_path_factory.mktemp("git-sync")
    logs = samples.unpack("transcripts/git-sync.tar.gz", folder)
    (origin := folder / "origin").mkdir()
    commits = json.loads((logs / "commits.json").read_bytes())
    commits.sort(key=lambda commit: datetime.fromisoformat(commit["commit_date"]))
    samples.rebuild_history(origin, commits)
    for number, log in enumerate(sorted(logs.glob("*/**/*.jsonl"))):
        copy = folder / f"logs{number % 3}" / log.relative_to(logs)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.hardlink_to(log)
    for number, name in enumerate(("Ann", "Bob", "Cy")):
        project = team.clone(origin, folder, name).project
        project.transcripts.add(folder / f"logs{number}", checkouts=GLOBS)
        project.transcripts.share(folder / "drive")
    direct, reader = (Project(team.clone(origin, folder, name).root) for name in ("Di", "Ed"))
    direct.transcripts.add(logs, checkouts=GLOBS)
    reader.transcripts.add(folder / "drive")
    assert "/Users/" not in team.shared_text(folder / "drive")
    return direct, reader


@pytest.mark.parametrize(
    "select",
    [
        "SELECT id, agent, in_project, has_evidence, parent_session_id FROM sessions",
        "FROM responses",
        "SELECT src, dst FROM edges WHERE type IN ('produced', 'drove')",
        "SELECT * EXCLUDE position FROM edits WHERE NOT starts_with(file_id, 'File:/')",
    ],
    ids=["sessions", "cost", "links", "what blame reads"],
)
def test_the_share_gives_the_same_rows_but_for_a_few_turns_spent_elsewhere(readers, select):
    direct, shared = ({*map(str, tuples(project, select))} for project in readers)
    assert len(shared - direct) <= len(direct) // 200  # a link may rest on a turn that stayed
    assert len(direct) >= len(shared) > 0.9 * len(direct) > 36


def test_the_share_gives_the_same_findings(readers):
    found = [project.patterns(since="365d", as_of="2026-07-04").patterns for project in readers]
    direct, shared = ({f.id for f in findings} for findings in found)
    # Some have just enough sessions, or their first, in one that worked elsewhere.
    known = direct.union(*(f.member_ids for f in found[0]))
    routines = [f for f in found[1] if f.detector == "repeated-request"]  # only the top few show
    assert all(finding.is_among(known) for finding in found[1] if finding not in routines)
    assert sum(finding.is_among(known) for finding in routines) >= len(routines) - 1 > 0
    assert len(shared) >= len(direct) - 2 > 0
