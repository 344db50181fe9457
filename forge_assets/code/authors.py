"""The people behind git's author names."""

from collections import defaultdict

from forge_assets.code.co_authors import is_agent
from forge_assets.code.git_log import GitCommit
from forge_assets.code.tables import Author
from forge_assets.engine.step import Rows, step


@step(publishes=(Author,))
def authors(commits: list[GitCommit]) -> Rows:
    """The person behind each author's name."""
    for name, person in sorted(persons(commits).items()):
        yield Author(name, person, is_agent(name) or name.endswith("[bot]"))


def persons(commits: list[GitCommit]) -> dict[str, str]:
    """The person behind each author name.

    Names that differ only in case are one. GitHub and the like sign a squash with a login, so a
    login takes the full name that shares its e-mail address.
    """
    written = {commit.author for commit in commits}
    spelling = {name.casefold(): name for name in sorted(written, key=plainness, reverse=True)}
    names_at: dict[str, set[str]] = defaultdict(set)
    for commit in commits:
        names_at[commit.address_hash].add(spelling[commit.author.casefold()])
    person_of = {name: name for name in spelling.values()}
    for _, names in sorted(names_at.items()):
        full = [name for name in names if " " in name]
        if len(full) == 1:  # more would be an address that people share
            person_of |= {name: full[0] for name in names if not is_agent(name)}
    return {name: person_of[spelling[name.casefold()]] for name in written}


def plainness(name: str) -> tuple[bool, str]:
    """Sorts the spellings of one name, so that `Jan` comes before `JAN` and `jan`."""
    return name.islower() or name.isupper(), name
