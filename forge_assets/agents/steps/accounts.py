"""One name for each person, whether git, a transcript or a run gives it."""

from collections import Counter, defaultdict

from forge_assets.agents.steps.sessions import SessionFacts
from forge_assets.agents.tables import Account, CommitLink
from forge_assets.code.authors import plainness
from forge_assets.code.tables import Author, Commit
from forge_assets.delivery.tables import Run
from forge_assets.engine.step import Rows, Sql, step
from forge_assets.model.table import Row
from forge_assets.model.text import letters
from forge_assets.store.database import select

_SURE = """
SELECT session_id, person
FROM {links} JOIN {commits} ON id = commit_id JOIN {authors} USING (author)
WHERE rule IN ('commit-output', 'commit-message') AND NOT is_bot ORDER BY ALL
"""


class Committer(Row):
    """The author of one commit that a session surely made."""

    table = "committers"
    session_id: str
    person: str


@step(writes=(Committer,))
def committers(links: Sql[CommitLink], commits: Sql[Commit], authors: Sql[Author]) -> Rows:
    """This is a step apart, so that a turn with no commit does not run it."""
    return select(Committer, _SURE.format(links=links, commits=commits, authors=authors))


@step(publishes=(Account,))
def accounts(
    facts: list[SessionFacts], runs: list[Run], made: list[Committer], authors: list[Author]
) -> Rows:
    """Names that are spelt alike are one person's. The best known of them stands for all."""
    person_of = {letters(row.author): row.person for row in authors}
    account_of = {known.id: known.person for known in facts if known.is_account}
    linked: dict[str, Counter[str]] = defaultdict(Counter)
    for commit in made:
        if account := account_of.get(commit.session_id):
            linked[letters(account)][commit.person] += 1
    for account, counts in linked.items():
        # A session can amend a teammate's commit, and people can share an account.
        [(person, commits)] = counts.most_common(1)
        if 3 * commits >= 2 * counts.total():
            person_of.setdefault(account, person)
    shared = {known.person for known in facts if known.route != "log" and not known.is_account}
    public = shared | {row.person for row in authors}
    names = {*filter(None, [*(known.person for known in facts), *(run.operator for run in runs)])}
    for name in sorted(names, key=lambda name: (name not in shared, plainness(name))):
        person = person_of.setdefault(letters(name), name)
        yield Account(name, person, person in public)
