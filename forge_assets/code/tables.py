"""The snapshot's tables of commits and files."""

from datetime import datetime
from typing import Annotated

from forge_assets.model.table import Node


class Commit(Node):
    """A commit, dated by its author."""

    table = "commits"
    sha: Annotated[str, "The full hash."]
    author: Annotated[str | None, "The author's name."]
    stub: Annotated[bool, "Named by a log, but not in the repository's history."]

    @classmethod
    def of(cls, sha: str, title: str, at: datetime, source: str, author: str | None) -> "Commit":
        shown = {"id": cls.id_of(sha), "name": sha[:7], "title": title, "source": source}
        return cls(sha, author, source != "git", occurred_at=at, **shown)


class File(Node):
    """A file, under its latest name."""

    table = "files"
    path: Annotated[str, "From the repository root, with `/`. Absolute if it is outside."]
