"""Two worktrees share an archive, and each has a graph that equals a full rebuild.

`WORKTREE_SEEDS=50` makes the random test longer.
"""

import os
import random
import shutil
import subprocess
from contextlib import suppress

import pytest

from forge_assets.store import shards
from tests.logs import Logs, ago, column, failed, passed, whole_graph
from tests.transcripts import Claude, opted_in


@pytest.fixture
def trees(logs):
    logs.plan("A", "One", "Two")
    logs.commit("start", ago(70), {"src/kept.py": "kept = 'a line that stays'\n" * 9})
    logs.git("worktree", "add", "-q", "-b", "topic", "../topic")
    return logs, Logs(logs.root.parent / "topic")


def test_each_worktree_sees_its_own_version_of_a_plan(trees):
    main, topic = trees
    titles = "SELECT title FROM slices ORDER BY number"
    main.project.refresh()
    topic.plan("A", "Uncommitted")
    assert column(topic.project, titles) == ["Uncommitted"]
    assert column(main.project, titles) == ["One", "Two"]
    assert column(topic.project, titles) == ["Uncommitted"]


class Team:
    """Things that people do in a worktree. `n` counts them, and so makes names and times."""

    def __init__(self, trees, seed):
        self.trees, self.random = trees, random.Random(seed)
        self.forgotten, self.read = set(), set()

    def one_of(self, tree, glob):
        return self.random.sample(found := sorted(tree.root.glob(glob)), min(len(found), 1))

    def edit_plan(self, tree, n):
        tree.plan("AB"[n % 2], *[f"Step {n}"] * (n % 3 + 1))

    def edit_rules(self, tree, n):
        tree.write("CLAUDE.md", f"- Never edit `src/f{n % 3}.py` by hand.\n")

    def edit_mailmap(self, tree, n):
        tree.write(".mailmap", f"Person {n} <dev@example.com>\n")

    def run(self, tree, n):
        tree.run("AB"[n % 2], ago(60, hours=-n), passed("1"), failed("2"))

    def report_bug(self, tree, n):
        tree.bug(f"b{n}", ago(60, hours=-n), affectedFiles=["src/kept.py"])

    def agent_commit(self, tree, n):
        line, path = f"value_{n} = 'written by an agent'\n", f"src/f{n % 3}.py"
        log = Claude(tree, f"session-{n:03}", start=ago(60, hours=-n))
        log.prompt(f"turn {n}").edit(path, line).reply(output_tokens=n)
        tree.commit(f"feat(slice-1): Step {n}", log.at, {path: line})

    def commit(self, tree, n):
        tree.commit(f"By hand {n}", ago(60, hours=-n))

    def amend(self, tree, n):
        tree.git("commit", "--amend", "--allow-empty", "-m", f"Again {n}", at=ago(60, hours=-n))

    def rebase(self, tree, n):
        self.commit(tree, n)
        try:
            onto = "topic" if tree is self.trees[0] else "main"
            tree.git("rebase", "-X", "theirs", onto, at=ago(60, hours=-n))
        except subprocess.CalledProcessError:
            tree.git("rebase", "--abort")

    def move_file(self, tree, n):
        for path in self.one_of(tree, self.random.choice(["src/*", "docs/plans/*"])):
            path.rename(path.with_stem(f"moved{n}"))
        self.commit(tree, n)

    def move_worktree(self, _, n):
        main, topic = self.trees
        main.git("worktree", "move", str(topic.root), f"../topic{n}")
        topic.root = main.root.parent / f"topic{n}"

    def move_transcript(self, tree, n):
        for path in self.one_of(tree, "../agents/projects/*/*.jsonl"):
            (folder := path.parent.with_name(f"moved{n}")).mkdir()
            path.rename(folder / path.name)

    def prune(self, tree, _):
        for path in self.one_of(tree, ".forge/runs/*"):
            shutil.rmtree(path)
        glob = self.random.choice([".forge/bugs/*", "docs/plans/*", "../agents/projects/*/*"])
        for path in self.one_of(tree, glob):
            path.unlink()

    def collect_garbage(self, tree, _):
        tree.git("reflog", "expire", "--expire=now", "--all")
        tree.git("gc", "-q", "--prune=now")

    def forget(self, tree, _):
        known = column(tree.project, "SELECT id FROM sessions UNION SELECT id FROM bugs ORDER BY 1")
        with suppress(IndexError):
            kind, _, name = (node := self.random.choice(known)).partition(":")
            tree.project.forget(name if kind == "Session" else f".forge/bugs/{name}.json")
            self.forgotten.add(node)

    def refresh(self, tree, _):
        """Whatever either worktree has read stays in both, until it is forgotten."""
        kept = "SELECT id FROM sessions UNION SELECT id FROM bugs UNION SELECT id FROM runs"
        found = set(column(tree.project, kept))
        assert (found & self.forgotten, self.read - self.forgotten - found) == (set(), set())
        self.read |= found


def rebuilt(tree):
    """The graph from an empty cache. The old cache is put back, to go on from."""
    cache = tree.root / ".forge/assets"
    aside = cache.rename(tree.root.parent / "aside")
    graph = whole_graph(tree.project)
    shutil.rmtree(cache)
    aside.rename(cache)
    return graph


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("WORKTREE_SEEDS", "1"))))
def test_whatever_happens_in_two_worktrees_each_graph_equals_a_rebuild(trees, seed, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_ROWS", 1)
    team = Team(trees, seed)
    team.agent_commit(trees[0], 0)
    opted_in(trees[0])
    actions = [name for name in vars(Team) if name[0] != "_" and name != "one_of"]
    for turn in range(2):
        for n, name in enumerate(team.random.sample(actions, len(actions)), 1 + 50 * turn):
            getattr(team, name)(team.random.choice(trees), n)
            if team.random.random() < 0.25:
                team.refresh(team.random.choice(trees), n)
        for tree in trees:
            team.refresh(tree, 0)
        for tree in trees:
            assert whole_graph(tree.project) == rebuilt(tree)
            for plan in tree.root.glob("docs/plans/*.md"):
                titles = f"SELECT title FROM slices WHERE starts_with(id, 'Slice:{plan.stem}:')"
                written = [line.partition(": ")[2] for line in plan.read_text().split("\n")]
                assert set(filter(None, written)) <= set(column(tree.project, titles))
    assert [warning for tree in trees for warning in tree.warnings] == []
