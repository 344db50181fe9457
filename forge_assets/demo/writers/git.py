"""The repository: one `git fast-import`, then a checkout."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryFile
from typing import IO

from forge_assets.demo import decisions, product
from forge_assets.demo.story import Record, Story
from forge_assets.demo.writers.code import versions
from forge_assets.demo.writers.plans import plan_markdown


def write_history(root: Path, story: Story, *, seed: int) -> None:
    """Commit the story on `main`, check it out and give each commit its sha."""
    _git(root, "init", "--initial-branch=main", "--template=")
    with TemporaryFile() as stream:
        stream.writelines(_fast_import_stream(story, Random(seed)))
        stream.seek(0)
        _git(root, "fast-import", "--quiet", stdin=stream)
    _git(root, "read-tree", "--reset", "-u", "main")
    shas = _git(root, "rev-list", "--reverse", "main").split()
    for commit, sha in zip(story.commits, shas, strict=True):
        commit.sha = sha


def code_changes(root: Path, shas: Iterable[str]) -> dict[str, Record]:
    """Return git's own count of files and lines for each sha, under Plan Forge's names."""
    changes: dict[str, Record] = {}
    for entry in _git(root, "show", "--numstat", "--format=%x00%H", *shas).split("\0")[1:]:
        sha, *columns = entry.split()
        changes[sha] = {
            "filesChanged": len(columns[2::3]),
            "linesAdded": sum(map(int, columns[0::3])),
            "linesRemoved": sum(map(int, columns[1::3])),
        }
    return changes


def file_text(root: Path, revision: str, path: str) -> str:
    return _git(root, "show", f"{revision}:{path}")


def file_change(root: Path, sha: str, path: str) -> tuple[str, str]:
    """Return the stretch of the file that the commit changed, before and after."""
    diff = _git(root, "show", "--format=", "-U2", "--inter-hunk-context=9999", sha, "--", path)
    lines = diff.partition("\n@@")[2].splitlines(keepends=True)[1:]
    old, new = ("".join(x[1:] for x in lines if x[0] in signs) for signs in (" -", " +"))
    return old, new


def _fast_import_stream(story: Story, rng: Random) -> Iterator[bytes]:
    plans = {plan.path: plan for plan in story.plans}
    fixed_files = product.STARTER_FILES | product.UNTYPED_FILES | product.LATER_FILES
    fixed_files |= {path: text for path, (_, text) in decisions.RECORDS.items()}
    sources: dict[str, Iterator[str]] = {}
    for commit in story.commits:
        committer = f"{commit.author} {int(commit.at.timestamp())} +0000"
        yield f"commit refs/heads/main\ncommitter {committer}\n".encode()
        yield _data(f"{commit.subject}\n")
        for path in commit.paths:
            if path in plans:
                text = plan_markdown(plans[path], commit.at)
            elif path in fixed_files:
                text = fixed_files[path]
            else:
                text = next(sources.setdefault(path, versions(path, rng)))
            yield f"M 100644 inline {path}\n".encode()
            yield _data(text)


def _data(text: str) -> bytes:
    content = text.encode()
    return b"data %d\n%b\n" % (len(content), content)


def _git(root: Path, *args: str, stdin: IO[bytes] | None = None) -> str:
    # The user's settings could change the shas or line endings, or aim git at another repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
    # A reflog entry would carry the real time and the user's name.
    settings = ["-c", f"core.attributesFile={os.devnull}", "-c", "core.logAllRefUpdates=false"]
    command = ["git", *settings, *args]
    return subprocess.check_output(command, cwd=root, env=env, stdin=stdin, encoding="utf-8")
