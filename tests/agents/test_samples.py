"""The right answers of the transcript samples."""

import json
from collections import Counter
from datetime import datetime

import pytest

from forge_assets import Project
from tests import samples
from tests.logs import column, tuples

MEASURES = {
    "prompts": "count_if(kind = 'typed'), count_if(kind = 'queued'), "
    "count_if(kind = 'slash') FROM prompts",
    "calls": "count(*), count_if(duration_ms IS NULL), count_if(is_error) FROM tool_calls",
    "operations": "count_if(op = 'read'), count_if(op = 'write'), count_if(op = 'edit'), "
    "count_if(op = 'multi-edit'), count_if(op = 'delete'), count_if(NOT succeeded), "
    "count(DISTINCT file_id) FROM file_ops",
    "tokens": "sum(input_tokens), sum(output_tokens), sum(cache_write_tokens), "
    "sum(cache_read_tokens) FROM responses",
}
ANSWERS = {
    ("claude-code-log", "claude-code"): [
        (26,),
        (47, 0, 15),
        (634, 0, 58),
        (121, 15, 112, 14, 0, 16, 77),
        (28_355, 134_844, 1_578_748, 26_487_364),
    ],
    ("entire-cli", "claude-code"): [
        (5,),
        (21, 0, 4),
        (383, 0, 18),  # 13 of them are inside progress lines
        (94, 1, 83, 0, 0, 6, 44),
        (18_232, 55_575, 1_815_546, 30_643_463),
    ],
    ("git-sync", "claude-code"): [
        (30,),
        (170, 5, 19),
        (2423, 4, 68),
        (427, 36, 426, 0, 0, 26, 189),
        (407_854, 1_441_907, 7_554_320, 325_865_255),
    ],
    ("entire-graph", "claude-code"): [
        (2,),
        (5, 1, 0),
        (145, 0, 7),
        (24, 1, 27, 0, 0, 0, 14),
        (276, 102_938, 346_427, 14_797_322),
    ],
    ("git-sync", "codex"): [
        (16,),
        (159, 0, 0),
        (2227, 0, 183),
        (0, 33, 372, 0, 3, 45, 62),
        (10_506_096, 606_342, 0, 189_149_312),
    ],
    ("entire-graph", "codex"): [
        (4,),
        (21, 0, 0),
        (417, 2, 19),  # 6 of them failed inside `exec`
        (0, 10, 50, 0, 1, 2, 21),
        (1_222_745, 138_481, 0, 36_162_432),
    ],
}


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    """Each set read on its own, with `--all`."""
    projects = {}
    for name in sorted({name for name, _ in ANSWERS}):
        folder = samples.unpack(f"transcripts/{name}.tar.gz", tmp_path_factory.mktemp("set"))
        projects[name] = Project(tmp_path_factory.mktemp("project"))
        projects[name].transcripts.add(folder, all_sessions=True)
    return projects


@pytest.mark.parametrize(("name", "agent"), ANSWERS)
def test_every_count(sets, name, agent):
    ours = f"(SELECT id FROM sessions WHERE agent = '{agent}')"
    selects = [f"SELECT count(*) FROM {ours}"]
    selects += [f"SELECT {m} WHERE session_id IN {ours}" for m in MEASURES.values()]
    assert [tuples(sets[name], select)[0] for select in selects] == ANSWERS[name, agent]
    assert sets[name].stats().rejects == 0


def test_interruptions_and_compactions(sets):
    select = "SELECT sum(interruptions), sum(compactions) FROM sessions WHERE agent <> 'codex'"
    assert [tuples(project, select)[0] for project in sets.values()] == [
        (7, 0),
        (2, 3),
        (0, 0),
        (10, 0),
    ]


@pytest.mark.parametrize(
    ("name", "call", "prompt"),
    [
        ("git-sync", "toolu_017J4gCnh42cN5cM4EBQEVwt", "3f8d0849-edea-4f04-8521-69a2ba9478ab"),
        ("entire-cli", "toolu_01Dd319jwVbJM3BkFyGJgzAM", "b004bb76-6340-4080-938c-45bb5cf7f27f"),
        (
            "claude-code-log",
            "toolu_01Sxwyy57Ha9MLKNsWRNXMKx",
            "0ae44287-6fb8-4325-acd4-934696671e09",
        ),
        ("git-sync", "toolu_014siydCwmkjVHgBNH7QHCLJ", "613cb930-d966-4b95-a513-013368cb4f2c"),
        ("git-sync", "call_PuwfelmXZO3rRyNgCjQolPe3", "852d56:186"),
    ],
)
def test_the_driving_prompt(sets, name, call, prompt):
    [(src, confidence)] = tuples(
        sets[name], f"SELECT src, confidence FROM edges WHERE dst = 'ToolCall:{call}'"
    )
    old_ids = column(sets[name], f"SELECT alias FROM aliases WHERE node_id = '{src}'")
    assert ((old_ids or [src])[0].endswith(prompt), confidence) == (True, 1)


def test_an_export_imports_as_a_firehose_with_less_certain_links(sets, tmp_path):
    original = sets["entire-cli"].transcripts.status()
    sets["entire-cli"].transcripts.export(tmp_path / "pks")
    for path in (tmp_path / "pks").iterdir():
        path.write_bytes(path.read_bytes() * 2)  # pks appends a changed file's rows again
    copy = Project(tmp_path)
    copy.transcripts.add(tmp_path / "pks", all_sessions=True)
    counts = [
        (s.prompts, s.tool_calls, s.tool_errors, s.file_ops)
        for s in (original, copy.transcripts.status())
    ]
    assert counts[0] == counts[1]
    assert tuples(copy, "SELECT DISTINCT rule, confidence FROM edges WHERE type = 'drove'") == [
        ("time", 0.5)
    ]


def test_commit_links_and_findings_on_git_sync(tmp_path):
    folder = samples.unpack("transcripts/git-sync.tar.gz", tmp_path)
    commits = json.loads((folder / "commits.json").read_bytes())
    commits.sort(key=lambda commit: datetime.fromisoformat(commit["commit_date"]))
    shas = samples.rebuild_history(tmp_path / "repo", commits, is_binary=True)
    project = Project(tmp_path / "repo")
    project.transcripts.add(folder, checkouts=["*/git-sync", "*/gitsync"])
    select = (
        "SELECT dst[8:], src[9:], rule FROM edges WHERE type = 'produced' AND src LIKE 'Session:%'"
    )
    links = {sha: (session, rule) for sha, session, rule in tuples(project, select)}
    linked = [
        (commit, *links[shas[commit["sha"]]]) for commit in commits if shas[commit["sha"]] in links
    ]
    right = sum(session in commit["sessions"] for commit, session, _ in linked)
    ends = dict(tuples(project, "SELECT id[9:], ended_at FROM sessions"))
    missed = [commit for commit in commits if shas[commit["sha"]] not in links]
    unseen = [
        c
        for c in missed
        if all(ends[s] < datetime.fromisoformat(c["author_date"]) for s in c["sessions"])
    ]
    print(f"{right} right of {len(linked)}: {Counter(rule for _, _, rule in linked)}")
    print(f"{len(unseen)} of the other {len(missed)} were made after their sessions' logs end")
    assert right / len(linked) >= 0.95
    assert right / len(commits) >= 0.70
    assert "File:README.md" in column(project, "SELECT file_id FROM file_ops")
    findings = project.patterns(since="400d", as_of="2026-08-01").patterns
    assert "context-spend:long-context" in [finding.id for finding in findings]
