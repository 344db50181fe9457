import pytest

from forge_assets.model.times import iso
from tests.logs import ago, column, passed, tuples

LINKS = """SELECT s.name FROM edges JOIN slices s ON s.id = src JOIN commits c ON c.id = dst
WHERE NOT stub ORDER BY ALL"""


@pytest.fixture
def planned(logs):
    logs.plan("Phase-3-CART-PLAN", "Cart totals", "Coupon codes", "Write the docs", "Cart badge")
    logs.plan(
        "Phase-31-SEARCH-PLAN", "Query parser", "Ranking\n**Files**: `rank.py`", "Write the docs"
    )
    logs.commit("docs(plans): harden Phase-3 Slice 1", ago(9))
    return logs


@pytest.mark.parametrize(
    ("message", "slices"),
    [
        ("feat(slice-2): Coupon codes", ["Phase-3:2"]),
        ("feat: rank results (Phase-31 Slice 2)", ["Phase-31:2"]),
        ("fix(phase-3/s1): rounding", ["Phase-3:1"]),
        ("Phase 3 Slices 1+4", ["Phase-3:1", "Phase-3:4"]),
        ("feat(slice-1-3): cart work\n\nPhase-3", ["Phase-3:1", "Phase-3:2", "Phase-3:3"]),
        ("feat(search): S3 write the docs", ["Phase-31:3"]),
        (
            "Search (#4)\n\n* feat(slice-1): Query parser\n\n* feat(slice-2): Ranking",
            ["Phase-31:1", "Phase-31:2"],
        ),
        ("feat(slice-3): Write the docs", []),
        ("feat: upload backups to S3", []),
        ("feat: coupon codes", []),
        ("Phase-7 Slice 2: Coupon codes", []),
        ('Revert "feat(slice-2): Coupon codes"', []),
    ],
)
def test_a_message_links_only_when_it_is_clear(planned, message, slices):
    planned.commit(message, ago(8), {"app.py": "1"})
    assert column(planned.project, LINKS) == slices


def test_a_rebased_commit_is_found_by_its_message_and_time(planned):
    planned.run("Phase-31-SEARCH-PLAN", ago(5), passed("3", autoCommit={"sha": "a" * 40}))
    planned.commit("feat(slice-3): Write the docs", ago(5, minutes=-1), {"README": "1"})
    assert column(planned.project, LINKS) == ["Phase-31:3"]


def test_a_deleted_plan_is_read_from_git_and_ships_by_its_commits(logs):
    logs.plan("Phase-1-A", "Draft")
    logs.commit("plan", ago(9))
    plan = logs.plan("Phase-1-A", "Final title")
    logs.commit("harden", ago(8))
    logs.commit("feat(slice-1): Final title", ago(7), {"a.py": "1"})
    plan.unlink()
    logs.commit("tidy", ago(6))
    assert tuples(logs.project, "SELECT title, status FROM slices") == [
        ("Final title", "committed")
    ]
    assert tuples(logs.project, "SELECT status, retired FROM phases") == [("shipped", True)]


@pytest.mark.parametrize(
    ("bug_id", "message", "linked"),
    [
        ("bug-1", "fix: rounding (bug-1)", True),
        ("bug-1", "Round half up\n\nCloses BUG-1.", True),
        ("12", "Fix #12", True),
        ("bug-1", "fix: rounding (bug-10)", False),
        ("bug-1", "test: reproduce bug-1 before the fix", False),
        ("12", "Fix 12 typos", False),
        ("bug-1", "Does not fix bug-1 yet", False),
        ("bug-1", "fix typo; see bug-1", False),
    ],
)
def test_a_commit_fixes_the_bug_that_it_says_it_fixes(logs, bug_id, message, linked):
    logs.bug(bug_id, ago(5))
    logs.commit(message, ago(4))
    assert ("fixed_by" in logs.project.stats().edges) == linked


def test_an_incident_links_to_the_bug_it_names_else_to_open_bugs_on_its_files(logs):
    logs.bug("open-1", ago(9), affectedFiles=["a.py"])
    logs.bug("gone-1", ago(9), affectedFiles=["a.py"], status="fixed", updatedAt=iso(ago(8)))
    common = {"capturedAt": iso(ago(3)), "files": ["a.py"]}
    logs.append(
        ".forge/incidents.jsonl",
        common | {"id": "i1"},
        common | {"id": "i2", "description": "gone-1 is back"},
    )
    assert tuples(
        logs.project, "SELECT src, dst, rule FROM edges WHERE type = 'found' ORDER BY dst"
    ) == [
        ("Bug:open-1", "Incident:i1", "shared-file"),
        ("Bug:gone-1", "Incident:i2", "description"),
    ]
