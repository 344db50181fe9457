"""Collects the rows of a snapshot while the linking rules run."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import TypeVar

from forge_assets.catalog import TABLES
from forge_assets.engine.ingest import ReadFile, Stores
from forge_assets.model.bookkeeping import Notice, Reject, StatusChange
from forge_assets.model.edges import Edge, EdgeType
from forge_assets.model.table import Row, Table
from forge_assets.store.snapshots import nodes_query

R = TypeVar("R", bound=Row)


class GraphBuilder:
    def __init__(self, stores: Stores) -> None:
        self.root = stores.workspace.root
        self.settings = stores.workspace.settings
        self.stores = stores
        self.read = stores.read
        self.database = stores.database
        self._queries: dict[Table, str] = {}
        self._rows: dict[Table, list[Row]] = defaultdict(list)
        self._edges: dict[tuple[str, str, str], Edge] = {}
        self._remarks: dict[tuple[object, ...], Reject | Notice] = {}
        files = stores.read(ReadFile)
        self.present = {file.name for file in files}
        """The source files that still exist."""
        for file in files:
            for reject in file.rejects:
                self._remarks[reject.file, reject.line, reject.cause] = reject
            for notice in file.notices:
                self.notice(notice.file, notice.message)

    def add(self, row: R) -> R:
        self._rows[type(row)].append(row)
        return row

    def add_query(self, table: Table, select: str) -> None:
        """Add the rows that a query gives."""
        self._queries[table] = select

    def link(
        self,
        src: str,
        kind: EdgeType,
        dst: str,
        at: datetime | None,
        rule: str,
        confidence: float = 1.0,
    ) -> None:
        """Add an edge. If it is known twice, it keeps the surest rule and the earliest time."""
        edge = self._edges.get((src, dst, kind))
        if edge is None:
            self._edges[src, dst, kind] = Edge(src, dst, kind, at, rule, confidence)
            return
        edge.occurred_at = earliest(edge.occurred_at, at)
        if confidence > edge.confidence:
            edge.rule, edge.confidence = rule, confidence

    def statuses(self, node_id: str, changes: Iterable[tuple[datetime | None, str]]) -> None:
        """Record a node's statuses, in order."""
        previous = None
        for position, (at, status) in enumerate(changes):
            if status != previous:
                self.add(StatusChange(node_id, position, at, status))
            previous = status

    def reject(self, file: str, cause: str) -> None:
        self._remarks[file, None, cause] = Reject(file, None, cause)

    def notice(self, file: str, message: str) -> None:
        self._remarks[file, message] = Notice(file, message)

    def rows_of(self, table: Table) -> list[Row]:
        if table is Edge:
            return [*self._edges.values()]
        remarks = [remark for remark in self._remarks.values() if type(remark) is table]
        return [*self._rows[table], *remarks]

    def write(self) -> None:
        """Write every table into the attached snapshot, the slowest first."""
        rows, writes = {table: self.rows_of(table) for table in TABLES}, []
        for table in sorted(TABLES, key=lambda t: (t not in self._queries, -len(rows[t]))):
            relation = self.database.relation(table, rows[table])
            sql = f"CREATE TABLE {table.table} AS FROM {relation}"
            if table in self._queries:
                sql += f"; INSERT INTO {table.table} {self._queries[table]}"
            writes.append(self.database.start(sql))
        for write in writes:
            write.result()
        self.database.execute(f"CREATE VIEW nodes AS {nodes_query()}")


def earliest(*times: datetime | None) -> datetime | None:
    return min((time for time in times if time), default=None)


def latest(*times: datetime | None) -> datetime | None:
    return max((time for time in times if time), default=None)
