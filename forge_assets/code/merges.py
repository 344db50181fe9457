"""What the message of a merge or a squash says about the work that it landed."""

import re
from typing import NamedTuple

from forge_assets.code.git_log import GitCommit

TRUNKS = ("main", "master", "trunk", "develop")
"""Branches that work lands on. They are no one pull request's."""

_SUBJECTS = [
    re.compile(pattern)
    for pattern in (
        r"Merge pull request #(?P<number>\d{1,9}) (?:in \S+ from |from [^/\s]+/)(?P<branch>\S+).*",
        r"Merge pull request '(?P<title>.+)' \(#(?P<number>\d{1,9})\) from (?P<branch>\S+).*",
        r"Merged in (?P<branch>\S+) \(pull request #(?P<number>\d{1,9})\)",
        r"Merged PR (?P<number>\d{1,9}): (?P<title>.+)",
        r"Merge (?:remote-tracking )?branch '(?:origin/|upstream/)?(?P<branch>[^']+)'.*",
        r"(?P<title>.+) \((?:pull request )?[#!](?P<number>\d{1,9})\)",
    )
]
_MERGE_REQUEST = re.compile(r"^See merge request \S*!(\d{1,9})", re.M)
_NOT_A_TITLE = re.compile(r"#|See merge request |Conflicts:|[\w]+(?:-\w+)+: ")


class Merged(NamedTuple):
    title: str
    number: int | None
    branch: str | None


def merged_by(commit: GitCommit) -> Merged:
    """Reads the messages of git, GitHub, GitLab, Bitbucket, Gitea and Azure DevOps."""
    found = next(filter(None, (pattern.fullmatch(commit.subject) for pattern in _SUBJECTS)), None)
    said = found.groupdict() if found else {}
    title, opening = said.get("title"), commit.body.strip().partition("\n")[0]
    if found and not title and not _NOT_A_TITLE.match(opening):
        title = opening
    request = _MERGE_REQUEST.search(commit.body)
    number = request[1] if request else said.get("number")
    branch = said.get("branch")
    return Merged(title or branch or commit.subject, int(number) if number else None, branch)


def only_catches_up(commit: GitCommit) -> bool:
    """Whether it merges the default branch itself, as `git pull` does."""
    if len(commit.parents) < 2:
        return False
    merged = merged_by(commit)
    # Not `TRUNKS`: a merge of develop lands new work.
    is_trunk = merged.branch in ("main", "master", "trunk")
    return merged.number is None and (is_trunk or bool(re.search(r"' of \S", commit.subject)))
