import pytest

from forge_assets import Project, UsageError
from forge_assets.demo.planted import HOT_FILE
from tests.logs import ago, invoke
from tests.transcripts import Claude, opted_in


def test_on_the_demo_one_file_has_a_prompt_a_slice_a_decision_and_a_bug(demo):
    story = Project(demo).why(HOT_FILE).to_dict()
    parts = ("commits", "prompts", "slices", "decisions", "bugs", "incidents", "failedSlices")
    assert all(story[part] and all(row["rule"] for row in story[part]) for part in parts)
    assert [row["title"] for row in story["decisions"] if row["name"] == "Decision"] == [
        "Keep dock holds in PostgreSQL"
    ]
    assert len(invoke("why", "availability.ts", cwd=demo / "src/dock").stdout.splitlines()) <= 32


def test_a_line_is_traced_through_blame_to_its_own_prompt(logs):
    logs.commit("one", ago(3), {"old.py": "a\n" * 9})
    logs.git("mv", "old.py", "a.py")
    logs.commit("move", ago(days=2, hours=1))
    for name, days, text in (("b", 2, "b\n"), ("c", 1, "b\nc\n")):
        Claude(logs, name, start=ago(days)).prompt(f"add {name}").edit("a.py", name)
        logs.commit(f"Add {name}", ago(days, hours=-1), {"a.py": "a\n" * 9 + text})
    logs.write("a.py", "a\n" * 9 + "b\nc\nd\n")
    project = opted_in(logs)
    stories = [project.why(f"a.py:{line}") for line in (1, 10, 11)]
    assert [[row["title"] for row in s.commits + s.prompts] for s in stories] == [
        ["one"],
        ["Add b", "add b"],
        ["Add c", "add c"],
    ]
    assert project.why("a.py:12").note.startswith("That line is not committed yet.")
    assert len(project.why("old.py").commits) == 4
    for wrong in ("a.py:99", "b.py"):
        with pytest.raises(UsageError):
            project.why(wrong)
