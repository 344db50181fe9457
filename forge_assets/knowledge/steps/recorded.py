"""Knowledge that people and agents recorded. Its edges may end at any node."""

from collections import ChainMap
from collections.abc import Iterable
from itertools import chain
from typing import cast

from forge_assets.agents.steps.sessions import SessionFacts
from forge_assets.agents.tables import Prompt
from forge_assets.code.files import FileMention
from forge_assets.code.tables import Commit
from forge_assets.delivery.steps.bugs import LinkedBug
from forge_assets.delivery.tables import Bug, Incident, Phase, Run, Slice
from forge_assets.engine.step import Rows, step
from forge_assets.knowledge.sources.rows import CitedBug, KnowledgeFile
from forge_assets.knowledge.steps.drafts import (
    Draft,
    FullDraft,
    StatedEdge,
    Supersession,
    draft,
    stated,
)
from forge_assets.knowledge.tables import Dismissal, Standing
from forge_assets.model.bookkeeping import Alias, Notice
from forge_assets.model.edges import EdgeType, KnowledgeType
from forge_assets.model.table import key_of, type_of
from forge_assets.model.text import one_line


class Recorded:
    """The files, oldest first, and the entities that they merge."""

    def __init__(self, files: list[KnowledgeFile]) -> None:
        self.files = sorted(files, key=lambda file: file.recorded_at)
        self.merged: dict[str, str] = {}
        """Each entity that was merged, and the one that it became."""
        for merge in (merge for file in self.files for merge in file.merges):
            into = self.merged.get(merge.dst, merge.dst)
            if into != merge.src and type_of(merge.src) == type_of(into) == "Entity":
                self.merged = {k: into if v == merge.src else v for k, v in self.merged.items()}
                self.merged[merge.src] = into


class CitedBugs:
    """The bugs that files name: found by fingerprint, or stood in for where the logs are absent."""

    def __init__(self, recorded: Recorded, logged: list[LinkedBug]) -> None:
        self.ids = {bug.node.id for bug in logged}
        self.stand_ins: list[Bug] = []
        self._by_fingerprint = {bug.node.fingerprint: bug.node.id for bug in reversed(logged)}
        for file in recorded.files:
            for node in (node for node in file.nodes if node.type == "Bug"):
                self._find(file, CitedBug(node.id, node.title))
        self.by_file = {
            f.source: {bug.id: self._find(f, bug) for bug in f.bugs} for f in recorded.files
        }

    def _find(self, file: KnowledgeFile, cited: CitedBug) -> str:
        if cited.fingerprint in self._by_fingerprint:
            return self._by_fingerprint[cited.fingerprint]
        taken = cited.fingerprint and cited.id in self.ids
        bug_id = f"{cited.id}@{cited.fingerprint[:8]}" if taken else cited.id
        if bug_id not in self.ids and type_of(bug_id) == "Bug":
            stand_in = Bug(
                id=bug_id,
                name=key_of(bug_id),
                title=one_line(cited.title),
                occurred_at=file.recorded_at,
                source=file.source,
                status="unknown",
                fingerprint=cited.fingerprint or None,
            )
            self.ids.add(bug_id)
            self.stand_ins.append(stand_in)
            self._by_fingerprint[stand_in.fingerprint] = bug_id
        return bug_id


@step(adds=(Draft, Bug))
def recorded_statements(recorded: Recorded, bugs: CitedBugs) -> Rows:
    """The nodes of the recorded files."""
    yield from bugs.stand_ins
    for file, said in [(f, node) for f in recorded.files for node in f.nodes]:
        if said.type != "Bug":
            kind = cast(KnowledgeType, said.type)
            key = key_of(recorded.merged.get(said.id, said.id))
            node = draft(kind, key, said.body, file.recorded_at, file.source, "recorded")
            node.title, node.rationale = one_line(said.title, 500), said.rationale or None
            node.status = "rejected" if kind == "Alternative" else cast(Standing, said.status)
            yield node


@step(publishes=(Dismissal,), adds=(StatedEdge, Supersession, FileMention, Notice))
def recorded_edges(
    recorded: Recorded,
    bugs: CitedBugs,
    aliases: Iterable[Alias],
    statements: Iterable[FullDraft],
    phases: Iterable[Phase],
    slices: Iterable[Slice],
    runs: Iterable[Run],
    commits: Iterable[Commit],
    incidents: Iterable[Incident],
    sessions: Iterable[SessionFacts],
    prompts: Iterable[Prompt],
) -> Rows:
    if not recorded.files:
        return
    renamed = {row.alias: row.node_id for row in aliases}
    nodes = chain(statements, phases, slices, runs, commits, incidents, sessions, prompts)
    known = bugs.ids | {node.id for node in nodes}
    dismissed_at = {
        frozenset((pair.src, pair.dst)): file.recorded_at
        for file in recorded.files
        for pair in file.dismissals
    }
    dismissed = set()
    for file in recorded.files:
        names, at = ChainMap(bugs.by_file[file.source], renamed), file.recorded_at
        for edge in file.edges:
            src, dst = (names.get(end, end) for end in (edge.src, edge.dst))
            pair = frozenset((src, dst))
            if type_of(dst) == "File" and key_of(dst):
                known.add(dst)
                yield FileMention(key_of(dst), at, file.source)
            is_dismissed = edge.type == "contradicts" and dismissed_at.get(pair, at) > at
            if missing := pair - known:
                yield Notice(file.source, f"{min(missing)} resolves to nothing.")
            elif edge.type == "supersedes" and src != dst:
                yield Supersession(src, dst, edge.partial, at)
            elif src != dst and not is_dismissed:
                yield stated(src, cast(EdgeType, edge.type), dst, at, "recorded")
        pairs = (sorted(names.get(end, end) for end in (p.src, p.dst)) for p in file.dismissals)
        dismissed |= {(first, second) for first, second in pairs if {first, second} <= known}
    yield from (Dismissal(*pair) for pair in sorted(dismissed))
