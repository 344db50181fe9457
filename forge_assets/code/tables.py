"""The snapshot's tables of commits and files."""

from datetime import datetime
from typing import Annotated

from forge_assets.model.table import Count, Node, NodeId, Row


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


class Landing(Row):
    """A commit's arrival on the default branch."""

    table = "landings"
    key = ("commit_id",)
    commit_id: Annotated[NodeId, "The commit."]
    landed_by: Annotated[NodeId, "The merge that brought it, or else the commit itself."]
    occurred_at: Annotated[datetime, "When that was committed."]
    title: Annotated[str, "The pull request's title, or else the subject of `landed_by`."]
    pull_request: Annotated[Count | None, "The number of the pull or merge request."]
    branch: Annotated[str | None, "The branch that the merge names."]
    is_merge: Annotated[bool, "The commit has several parents."]
    agent: Annotated[str | None, "The coding agent that it names as author or co-author."]


class Author(Row):
    """An author's name in git."""

    table = "authors"
    key = ("author",)
    author: Annotated[str, "As in `commits`."]
    person: Annotated[str, "For a login, the full name with the same address. Else the same."]
    is_bot: Annotated[bool, "It is an agent or another program."]
