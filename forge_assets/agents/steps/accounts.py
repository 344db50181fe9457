"""One name for each person, whether git, a transcript or a run gives it."""

from typing import NamedTuple

from forge_assets.agents.steps.sessions import SessionFacts
from forge_assets.agents.tables import Account, CommitLink
from forge_assets.code.authors import plainness
from forge_assets.code.tables import Author, Commit
from forge_assets.delivery.tables import Run
from forge_assets.engine.step import Rows, Sql, step
from forge_assets.model.text import letters
from forge_assets.store.database import select

# A session can amend a teammate's commit, and people can share an account, so it takes two thirds.
_NAMES = """
WITH committers AS (
    SELECT s.person AS account, a.person AS committer
    FROM {links} l JOIN {facts} s ON s.id = l.session_id JOIN {commits} c ON c.id = l.commit_id
        JOIN {authors} a USING (author)
    WHERE rule IN ('commit-output', 'commit-message') AND s.is_account AND NOT a.is_bot
    GROUP BY 1, 2 QUALIFY 3 * count(*) >= 2 * sum(count(*)) OVER (PARTITION BY s.person)
)
SELECT account, committer, bool_or(is_shared) AS is_shared FROM (
    SELECT person AS account, route <> 'log' AND NOT is_account AS is_shared FROM {facts}
    UNION ALL SELECT operator, false FROM {runs}
) LEFT JOIN committers USING (account) WHERE account <> '' GROUP BY ALL ORDER BY account
"""


class _Name(NamedTuple):
    account: str
    committer: str | None
    """The author of the commits that its sessions surely made."""
    is_shared: bool


@step(publishes=(Account,))
def accounts(
    facts: Sql[SessionFacts],
    runs: Sql[Run],
    links: Sql[CommitLink],
    commits: Sql[Commit],
    stored: Sql[Author],
    authors: list[Author],
) -> Rows:
    """Names that are spelt alike are one person's. The best known of them stands for all."""
    sql = _NAMES.format(facts=facts, runs=runs, links=links, commits=commits, authors=stored)
    names = select(_Name, sql)
    public = {row.person for row in authors} | {n.account for n in names if n.is_shared}
    person_of = {letters(row.author): row.person for row in authors}
    for name in sorted(
        names, key=lambda n: (not n.committer, not n.is_shared, plainness(n.account))
    ):
        person_of.setdefault(letters(name.account), name.committer or name.account)
    for name in names:
        person = person_of[letters(name.account)]
        yield Account(name.account, person, person in public)
