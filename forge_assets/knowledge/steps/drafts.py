"""Holds knowledge nodes while their sources are linked, and then settles what is in force."""

from collections import defaultdict
from datetime import datetime

from forge_assets.code.history import History
from forge_assets.graph.builder import latest
from forge_assets.knowledge.tables import IN_FORCE, PARTIAL, Knowledge, Standing
from forge_assets.model.edges import EdgeType, KnowledgeType
from forge_assets.model.text import one_line
from forge_assets.store.files import digest_of


class KnowledgeNodes:
    def __init__(self, history: History) -> None:
        self.history = history
        self.graph = history.graph
        self.nodes: dict[str, Knowledge] = {}
        self.endings: dict[str, tuple[datetime | None, Standing]] = {}
        """When and how a node stopped being in force."""
        self._successors: dict[str, dict[str, bool]] = defaultdict(dict)
        self._recorded_at: dict[tuple[str, str], datetime | None] = {}

    def add(self, node: Knowledge) -> Knowledge:
        return self.nodes.setdefault(node.id, node)

    def link(self, src: Knowledge, kind: EdgeType, dst: Knowledge, rule: str) -> None:
        self.graph.link(src.id, kind, dst.id, latest(src.occurred_at, dst.occurred_at), rule)

    def supersede(
        self, new_id: str, old_id: str, *, partial: bool, at: datetime | None = None
    ) -> None:
        """If either side calls it partial, it is."""
        self._recorded_at.setdefault((new_id, old_id), at)
        self._successors[old_id][new_id] = partial or self._successors[old_id].get(new_id, False)

    def settle(self) -> None:
        for old_id, successors in self._successors.items():
            self._settle_one(self.nodes[old_id], successors)
        for node in self.nodes.values():
            parent = node.part_of if node.status == IN_FORCE else None
            at, final = (
                self.endings.get(node.id) or self.endings.get(parent or "") or (None, node.status)
            )
            self.graph.statuses(node.id, [(None, node.status), (at, final)] if at else [])
            node.status = final
            self.graph.add(node)

    def _settle_one(self, old: Knowledge, successors: dict[str, bool]) -> None:
        times = []
        for new_id, partial in successors.items():
            new = self.nodes[new_id]
            at = latest(new.occurred_at, old.occurred_at, self._recorded_at[new_id, old.id])
            self.graph.link(new_id, "supersedes", old.id, at, PARTIAL if partial else "declared")
            # A successor that is only proposed replaces nothing, unless the old record says so.
            if not partial and (
                new.status not in ("proposed", "rejected") or old.id in self.endings
            ):
                times.append(at)
        if times:
            self.endings[old.id] = (min(filter(None, times), default=None), "superseded")
        elif self.endings.get(old.id) == (None, "superseded"):
            del self.endings[old.id]  # every successor says that it replaces only a part


def knowledge(
    kind: KnowledgeType, key: str, text: str, at: datetime | None, source: str
) -> Knowledge:
    return Knowledge(
        id=f"{kind}:{key}",
        name=key,
        title=one_line(text, 200),
        occurred_at=at,
        source=source,
        type=kind,
        body=text,
        status=IN_FORCE,
        written_status=None,
        rationale=None,
        context=None,
        origin="adr",
        part_of=None,
        phase_id=None,
        paths=[],
    )


def part_key(owner: str, text: str) -> str:
    """By its text, so that the id outlasts the addition of other items."""
    return f"{owner}#{digest_of(text)[:8]}"
