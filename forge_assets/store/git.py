"""Runs git, unaffected by the caller's environment or by programs that a repository names."""

import os
import re
import subprocess
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from forge_assets.model.errors import ForgeAssetsError

_SETTINGS = (
    "core.fsmonitor=false",
    "core.quotePath=false",
    "log.showSignature=false",
    "log.showRoot=true",
    "log.follow=false",
    "i18n.logOutputEncoding=UTF-8",
    "color.ui=false",
)
# A git hook exports these, and they would point every call at the hook's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class GitError(Exception):
    """Git is missing, or it refused."""


def git_bytes(folder: Path, *arguments: str, stdin: str = "") -> bytes:
    command = ["git", "-C", str(folder), *(part for s in _SETTINGS for part in ("-c", s))]
    environment = {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES}
    environment |= {
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_TERMINAL_PROMPT": "0",
        "LC_ALL": "C",
        "GIT_NO_LAZY_FETCH": "1",
    }
    try:
        done = subprocess.run(
            [*command, *arguments], input=stdin.encode(), capture_output=True, env=environment
        )
    except OSError:
        raise GitError("git is not installed") from None
    if done.returncode < 0:  # not a fact about the repository, so nothing may be built on it
        raise ForgeAssetsError("git was killed. Run the command again.")
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(reason.removeprefix("fatal: ") or "git failed")
    return done.stdout


def git(folder: Path, *arguments: str, stdin: str = "") -> str:
    return git_bytes(folder, *arguments, stdin=stdin).decode(errors="replace")


def read_blobs(folder: Path, names: list[str], max_bytes: int) -> Iterator[tuple[str, bytes]]:
    """The content of each named file that the repository has, up to a size."""
    try:
        checked = git(folder, "cat-file", "--batch-check", stdin="\n".join(names)) if names else ""
        sizes = [re.fullmatch(r"(\w+) blob (\d+)", line) for line in checked.split("\n")]
        found = [(n, s) for n, s in zip(names, sizes, strict=False) if s and int(s[2]) <= max_bytes]
        hashes = "\n".join(size[1] for _, size in found)
        output = BytesIO(git_bytes(folder, "cat-file", "--batch", stdin=hashes) if found else b"")
    except GitError:  # a partial clone lacks old contents
        return
    for name, size in found:
        output.readline()
        yield name, output.read(int(size[2]) + 1)[:-1]
