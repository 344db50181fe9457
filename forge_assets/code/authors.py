"""The people behind git's author names."""

from collections import defaultdict

from forge_assets.code.co_authors import is_agent
from forge_assets.code.git_log import GitCommit
from forge_assets.code.tables import Author
from forge_assets.engine.step import Rows, step


@step(publishes=(Author,))
def authors(commits: list[GitCommit]) -> Rows:
    """A host signs a squash with a login. That is joined to the full name with its address."""
    names_at: dict[str, set[str]] = defaultdict(set)
    for commit in commits:
        names_at[commit.address_hash].add(commit.author)
    full_name: dict[str, str] = {}
    for _, names in sorted(names_at.items()):
        full = [name for name in names if " " in name]
        if len(full) == 1:  # more would be an address that people share
            full_name |= {name: full[0] for name in names if not is_agent(name)}
    for name in sorted({commit.author for commit in commits}):
        yield Author(name, full_name.get(name, name), is_agent(name) or name.endswith("[bot]"))
