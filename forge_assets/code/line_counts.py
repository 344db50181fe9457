"""Asks git how many lines commits added and removed, which the log's mirror leaves out."""

import re
from pathlib import Path

import msgspec

from forge_assets.code.git_log import LOG
from forge_assets.code.lookups import LISTED
from forge_assets.model.table import Row
from forge_assets.store.git import git
from forge_assets.text.masking import mask_name


class FileLines(msgspec.Struct, gc=False):
    path: str
    added: int
    removed: int


class LineCounts(Row):
    """The lines that a commit changed in each file."""

    table = "line_counts"
    key = ("sha",)
    sha: str
    files: list[FileLines]


def count_lines(root: Path, shas: list[str]) -> list[LineCounts]:
    """Count the lines added and removed. This is thirty times slower than paths alone."""
    log = git(root, *LOG, "-M", "--numstat", "--format=%H", *LISTED, stdin="\n".join(shas))
    counts = {sha: LineCounts(sha, []) for sha in shas}
    fields, sha = iter(log.split("\0")), ""
    for field in fields:
        if change := re.fullmatch(r"\n?(\d+|-)\t(\d+|-)\t(.*)", field, re.S):
            path = change[3] or (next(fields), next(fields))[1]  # a rename lists both paths next
            added, removed = (0 if n == "-" else int(n) for n in (change[1], change[2]))
            counts[sha].files.append(FileLines(mask_name(path), added, removed))
        else:
            sha = field.strip()
    return list(counts.values())
