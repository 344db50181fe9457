"""A file's lines, each with the commit that git blames for it."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from forge_assets.code.diffs import unquoted
from forge_assets.code.git_log import git_time
from forge_assets.code.ranges import find_commit
from forge_assets.model.errors import UsageError
from forge_assets.model.paths import composed, resolved
from forge_assets.model.text import decode_verbatim
from forge_assets.store.git import GitError, git, git_bytes
from forge_assets.text.masking import mask_name, preview

MAX_BYTES = 5_000_000


class Blamed(NamedTuple):
    sha: str
    author: str
    subject: str
    authored_at: datetime
    committed_at: datetime
    path: str
    """The file's name in that commit, from the project's root."""


class Line(NamedTuple):
    text: str
    commit: Blamed | None
    """None until it is committed."""
    number_then: int
    """Its number in the file as that commit left it."""


def revision_at(root: Path, moment: datetime) -> str:
    try:
        return git(root, "rev-list", "-1", f"--before={moment.isoformat()}", "HEAD").split()[0]
    except (GitError, IndexError):
        raise UsageError(f"Git has no commit from before {moment:%Y-%m-%d %H:%M}Z.") from None


def blame(
    root: Path, path: str, revision: str | None = None, base: str | None = None
) -> list[Line]:
    """As it is on disk, or at a revision. With a `base`, git looks no further back than that."""
    path = _as_git_spells(root, path, revision)
    # Git ends a line only at a newline, so a lone carriage return must not start another.
    texts = _text(root, path, revision).split("\n")
    texts = [text.rstrip("\r") for text in (texts if texts[-1] else texts[:-1])]
    limits = [f"{base}..{revision}" if base else revision] if revision else []
    options = ("--incremental", "-w", "--no-textconv", "--no-ignore-revs-file")
    try:
        commits = _commits(git(root, "blame", *options, *limits, "--", path), _prefix(root))
    except GitError as error:
        if _is_committed(root, path, revision):
            raise UsageError(f"Git cannot blame {path}: {error.explained}") from None
        commits = {}
    return [
        Line(text, *commits.get(number, (None, number))) for number, text in enumerate(texts, 1)
    ]


def _prefix(root: Path) -> str:
    """The project's folder in its repository. Most are at the top, where git need not be asked."""
    return "" if (root / ".git" / "HEAD").exists() else git(root, "rev-parse", "--show-prefix")[:-1]


def _as_git_spells(root: Path, path: str, revision: str | None) -> str:
    """A path as git has it. Its accents may be composed in one place and not in another."""
    if path.isascii():
        return path
    names = [name for name in (path, normalize("NFD", path)) if os.path.lexists(root / name)]
    listing = ("ls-tree", "-rz", "--name-only", revision) if revision else ("ls-files", "-z")
    with suppress(GitError):
        names = [*git(root, *listing).split("\0"), *names]
    return next((name for name in names if composed(name) == composed(path)), path)


def _text(root: Path, path: str, revision: str | None) -> str:
    if not revision:
        _require_own(root, path)
    try:
        if revision:
            data = git_bytes(root, "cat-file", "blob", f"{revision}:./{path}")
        else:
            with (root / path).open("rb") as file:
                data = file.read(MAX_BYTES + 1)
    except (GitError, OSError) as error:
        if isinstance(error, GitError) and error.is_unfetched:
            raise
        where = f" at {revision[:7]}" if revision else ""
        raise UsageError(f"Cannot read {path}{where}.") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB.")
    if "\0" in (text := decode_verbatim(data)):
        raise UsageError(f"{path} is not text.")
    return text


def _require_own(root: Path, path: str) -> None:
    """Git has no lines for a link, or for a file of another repository."""
    real = resolved(root / path)
    if not (real.is_file() and real.is_relative_to(root)):
        raise UsageError(f"There is no file {path} in the project.")
    if (root / path).is_symlink():
        raise UsageError(f"{path} is a link. Ask about {real.relative_to(root).as_posix()}.")
    for folder in Path(path).parents[:-1]:
        if (root / folder / ".git").exists():
            raise UsageError(f"{folder.as_posix()} is a repository of its own. Ask from there.")


def _is_committed(root: Path, path: str, revision: str | None) -> bool:
    try:
        return bool(git(root, "ls-tree", revision or "HEAD", "--", path))
    except GitError:  # with a commit to look in, that is a failure and not a new file
        return find_commit(root, revision or "HEAD") is not None


def _commits(report: str, prefix: str) -> dict[int, tuple[Blamed, int]]:
    """Each line's commit and its number there, from `git blame --incremental`.

    An entry is a header of numbers, the commit's facts if it is new, and last `filename`.
    """
    facts: dict[str, dict[str, str]] = {}
    commits: dict[tuple[str, str], Blamed] = {}
    by_line: dict[int, tuple[Blamed, int]] = {}
    lines = iter(report.split("\n")[:-1])
    for header in lines:
        sha, then, start, count = header.split()
        known = facts.setdefault(sha, {})
        for key, _, value in (line.partition(" ") for line in lines):
            known[key] = value
            if key == "filename":
                break
        if not sha.strip("0"):  # all zeros stands for uncommitted lines
            continue
        if not (commit := commits.get((sha, known["filename"]))):
            commit = commits[sha, known["filename"]] = Blamed(
                sha,
                preview(known["author"], 200),
                preview(known["summary"], 500),
                git_time(known["author-time"]),
                git_time(known["committer-time"]),
                composed(mask_name(unquoted(known["filename"].encode()).removeprefix(prefix))),
            )
        by_line |= {int(start) + n: (commit, int(then) + n) for n in range(int(count))}
    return by_line
