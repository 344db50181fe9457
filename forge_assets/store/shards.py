"""Splits the transcript tables into shards, so that a new turn rewrites and relinks only one.

Sessions that can affect each other, because they share a file, a line or a parent, always share
a shard. So linking each shard alone gives the same graph, however the rest are divided.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from forge_assets.model.table import Table
from forge_assets.store.database import run

SHARD_ROWS = 3000
MAX_SHARDS = 64
"""A large archive gets larger shards instead of more, as a query pays for each file."""

Queries = Mapping[Table, str]


@dataclass
class Contents:
    """The stored shards, and the newly read source files, that go into one shard."""

    shards: set[str] = field(default_factory=set)
    sources: list[str] = field(default_factory=list)


def place(added: Queries, stored: Queries) -> dict[str, Contents]:
    """Decide which shards to write. `stored` gives the stored rows with their `shard`."""
    sizes = _counts("source", added)
    tied = f"""
        WITH new AS MATERIALIZED (FROM ({_ties("source", added, "source")}) WHERE tie IS NOT NULL)
        SELECT DISTINCT list(DISTINCT unit ORDER BY unit)
        FROM (FROM new UNION ALL FROM ({_ties("shard", stored)}) SEMI JOIN new USING (tie))
        GROUP BY tie"""
    placed: dict[str, Contents] = defaultdict(Contents)
    rows: Counter[str] = Counter()
    for family in connected(units for (units,) in run(tied)):
        shards, sources = family - sizes.keys(), sorted(family & sizes.keys())
        if not shards:  # it is new, so it joins the last shard unless that is full
            if not rows:
                rows = _counts("shard", stored)
                limit = max(SHARD_ROWS, (rows.total() + sizes.total()) // MAX_SHARDS)
            last = max(rows, default="0001")
            shards = {last if rows[last] < limit else f"{int(last) + 1:04}"}
            rows[max(shards)] += sum(sizes[source] for source in sources)
        placed[max(shards)].shards |= shards
        placed[max(shards)].sources += sources
    return placed


def _counts(column: str, queries: Queries) -> Counter[str]:
    rows = " UNION ALL ".join(f"SELECT {column} FROM {query}" for query in queries.values())
    return Counter(dict(run(f"SELECT {column}, count(*) FROM ({rows}) GROUP BY ALL")))


def _ties(unit: str, queries: Queries, *more: str) -> str:
    """SQL for each `(unit, tie)` pair. A unit is a new source file or a stored shard."""
    return " UNION ALL ".join(
        f"SELECT {unit} AS unit, unnest([{', '.join((*table.ties, *more))}]) AS tie FROM {query}"
        for table, query in queries.items()
    )


def connected(groups: Iterable[list[str]]) -> list[set[str]]:
    """Join the groups that overlap."""
    families: dict[str, set[str]] = {}
    for group in groups:
        parts = [families.setdefault(unit, {unit}) for unit in group]
        whole = max(parts, key=len)
        for part in (part for part in parts if part is not whole):
            whole |= part
            families.update(dict.fromkeys(part, whole))
    return sorted({id(family): family for family in families.values()}.values(), key=min)
