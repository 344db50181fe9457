"""One name for each person, whether git or a transcript gives it."""

from collections import Counter, defaultdict

from forge_assets.model.text import letters
from forge_assets.store.reader import Graph

_SURE_LINKS = """
SELECT s.person AS account, a.person, count(*) AS commits
FROM edges e JOIN sessions s ON s.id = e.src JOIN commits c ON c.id = e.dst
    JOIN authors a USING (author)
WHERE e.type = 'produced' AND e.rule IN ('commit-output', 'commit-message')
    AND s.person NOT NULL AND s.is_account AND NOT a.is_bot
GROUP BY ALL ORDER BY ALL
"""


class People:
    def __init__(self, graph: Graph) -> None:
        authors = graph.rows("SELECT author, person FROM authors ORDER BY author")
        given = graph.rows(
            "SELECT DISTINCT person FROM sessions WHERE route <> 'log' AND NOT is_account"
        )
        self.public = {row["person"] for row in (*authors, *given)}
        """The git names in commits and shares. Any other is from a private transcript."""
        self._names = {letters(row["author"]): row["person"] for row in authors}
        linked: dict[str, Counter[str]] = defaultdict(Counter)
        for row in graph.rows(_SURE_LINKS):
            linked[row["account"]][row["person"]] = row["commits"]
        for account, counts in linked.items():
            # A session can amend a teammate's commit, and people can share an account.
            [(person, commits)] = counts.most_common(1)
            if 3 * commits >= 2 * counts.total():
                self._names.setdefault(letters(account), person)

    def name(self, account: str | None) -> str | None:
        """The name in git, where that is known."""
        return account and self._names.get(letters(account), account)
