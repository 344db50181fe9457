from datetime import timedelta

import pytest

from forge_assets import ForgeAssetsError, UsageError
from forge_assets.model.times import now
from tests.logs import failed, section

FILE = ".forge/patterns-suppressions.json"


@pytest.fixture
def finding(logs):
    for plan in "ABC":
        logs.run(plan, now() - timedelta(hours=1), failed())
    [finding] = logs.project.patterns().patterns
    return finding


def test_a_suppressed_finding_is_hidden_until_it_expires(logs, finding):
    logs.json("patterns", "suppress", finding.id)
    project = logs.project
    assert (project.patterns().patterns, project.patterns().suppressed) == ([], 1)
    assert (section(project.digest(), "patterns").items, project.digest().suppressed) == ([], 1)
    assert "1 suppressed finding hidden" in logs.cli("patterns").stdout
    assert [project.patterns(as_of=now() + timedelta(days=d)).total for d in (6, 8)] == [0, 1]
    logs.json("patterns", "unsuppress", finding.id)
    assert project.patterns().total == 1


def test_a_digest_item_is_suppressed_by_a_part_of_its_id_in_the_saved_day_too(logs):
    logs.bug("bug-1", now() - timedelta(days=30))
    logs.project.digest()
    assert logs.project.suppress("bug-1").id == "aging-bugs:bug-1"
    assert section(logs.project.digest(), "aging-bugs").summary == "Nothing that is not suppressed."
    [saved] = (logs.root / ".forge/digests").glob("*.json")
    assert "bug-1" not in saved.read_text()
    with pytest.raises(UsageError, match="Unknown finding"):
        logs.project.suppress("bug-2")


@pytest.mark.parametrize("content", ['{"suppressions": [', "[]", '{"version": 2}', ""])
def test_a_corrupt_file_is_reported_and_never_overwritten(logs, finding, content):
    path = logs.write(FILE, content)
    assert logs.project.patterns().total == 1
    assert "patterns-suppressions.json" in logs.warnings[0]
    assert any(
        "patterns-suppressions.json" in warning for warning in logs.project.health().warnings
    )
    with pytest.raises(ForgeAssetsError, match="unchanged"):
        logs.project.suppress(finding.id)
    assert path.read_text() == content
