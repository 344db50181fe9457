"""What users rely on from one release to the next, and the examples in the docs."""

import json
import re
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from forge_assets import Project
from forge_assets.notify.posts import post_once
from forge_assets.notify.slack import Slack
from forge_assets.store.workspace import Workspace
from tests.logs import NOW, command, section, tuples
from tools.generate import ROOT
from tools.surface import PINNED, members, shown, surface

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_public_surface_is_the_pinned_one(demo):
    pinned, current = members(PINNED.read_text().splitlines()), members(surface(demo))
    lost = {name: kept - current.get(name, set()) for name, kept in pinned.items()}
    assert (pinned.keys() - current.keys(), [item for item in lost.items() if item[1]]) == (
        set(),
        [],
    )
    new = {name: its - pinned.get(name, set()) for name, its in shown(current).items()}
    assert not [item for item in new.items() if item[1]], (
        "If these additions are meant to be public, run `make generate`."
    )


@pytest.mark.parametrize("name", ["store-1", "store-2", "store-3"])
def test_a_store_written_by_a_release_opens_whole(tmp_path, name):
    """These are of 0.1, 0.2 and 0.3. Never rewrite one; add another for each release."""
    fixture, root = ROOT / "tests/fixtures" / name, tmp_path / "project"
    shutil.copytree(fixture / "data", root / ".forge/assets-data")
    shutil.copytree(fixture / "knowledge", root / "docs/knowledge")
    shutil.copy(fixture / "patterns-suppressions.json", root / ".forge")
    project = Project(root)
    for select, rows in json.loads((fixture / "expected.json").read_text()).items():
        assert [list(row) for row in tuples(project, select)] == rows
    assert section(project.digest(as_of=NOW), "aging-bugs").items[0]["bugId"] == "issue-1"
    assert project.digest(as_of=NOW).suppressed == 1
    unreachable = Slack("", "", "http://127.0.0.1:9/hook")
    assert post_once(Workspace.find(root), unreachable, "a-day", {}) == "already posted"


def blocks(language):
    return [
        block
        for page in PAGES
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
    ]


@pytest.mark.slow
def test_the_docs_examples_run_on_the_demo(own_demo, monkeypatch):
    """`console` blocks, and the servers, need a user's own set-up."""
    lines = [line for block in blocks("sh") for line in re.split(r"\n(?! )", block)]
    examples = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("forge-assets")
    ]
    examples = [words for words in examples if words[:2] not in (["ui"], ["transcripts", "add"])]
    (own_demo / "more.yaml").write_text(
        next(block for block in blocks("yaml") if "nodes:" in block)
    )
    examples.append(["knowledge", "record", "more.yaml"])
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda words: command(*words, cwd=own_demo), examples))
    assert [(done.args, done.stderr) for done in runs if done.returncode or not done.stdout] == []
    assert len(runs) > 30
    monkeypatch.chdir(own_demo)
    for block in blocks("python"):
        exec(block, {})


def test_every_link_in_the_docs_resolves():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")
        ):
            linked = page.parent / target
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M) if anchor else []
            assert linked.exists(), f"{page.name}: {target}"
            assert not anchor or anchor in [h.lower().replace(" ", "-") for h in headings]
