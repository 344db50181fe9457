"""Bugs: their status over time, their files, and the slice that raised them."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from forge_assets.delivery.sources.bugs import BugVersion
from forge_assets.delivery.steps.outline import Catalog
from forge_assets.delivery.steps.stack_traces import frames
from forge_assets.delivery.tables import RESOLVED_BUG_STATUSES, Bug
from forge_assets.graph.builder import GraphBuilder
from forge_assets.model.paths import slice_key
from forge_assets.model.text import one_line


@dataclass(frozen=True)
class LinkedBug:
    node: Bug
    version: BugVersion
    file_ids: set[str]


def link_bugs(catalog: Catalog) -> list[LinkedBug]:
    by_id: dict[str, list[BugVersion]] = defaultdict(list)
    for version in sorted(catalog.graph.read(BugVersion), key=lambda version: version.updated_at):
        by_id[version.bug_id].append(version)
    return [_link_bug(catalog, _one_bug(catalog.graph, by_id[i])) for i in sorted(by_id)]


def _one_bug(graph: GraphBuilder, versions: list[BugVersion]) -> list[BugVersion]:
    """Ids are counted per clone, so two bugs can share one. The latest that exists keeps it."""
    current = max(reversed(versions), key=lambda version: version.source in graph.present)
    kept = []
    for version in versions:
        if (version.fingerprint or version.discovered_at) == (
            current.fingerprint or current.discovered_at
        ):
            kept.append(version)
        elif version.source != current.source and version.source in graph.present:
            graph.reject(version.source, f"its id collides with {current.source}")
        elif version.fingerprint:
            graph.notice(version.source, "An earlier bug had this id. It is kept in the archive.")
    return kept


def _link_bug(catalog: Catalog, versions: list[BugVersion]) -> LinkedBug:
    graph, bug = catalog.graph, versions[-1]
    timeline = _timeline(versions)
    closings: list[datetime] = []
    for at, status in timeline:
        closings = [*closings, at] if status in RESOLVED_BUG_STATUSES else []
    trace = list(frames(bug.stack_trace or ""))
    node = Bug(
        id=f"Bug:{bug.bug_id}",
        name=bug.bug_id,
        title=one_line(bug.title or bug.message or bug.bug_id),
        occurred_at=bug.discovered_at,
        source=bug.source,
        status=bug.status,
        severity=bug.severity,
        fingerprint=bug.fingerprint,
        message=bug.message,
        symbol=trace[0][1] if trace else None,
        resolved_at=next((at for at in closings if at > bug.discovered_at), None),
    )
    graph.statuses(graph.add(node).id, timeline)
    _link_origin(catalog, node, bug)
    if bug.files:
        file_ids = link_affected(catalog, node.id, bug.files, bug.discovered_at, bug.source)
    else:
        paths = [path for path, _ in trace]
        file_ids = link_affected(
            catalog, node.id, paths, bug.discovered_at, bug.source, stated=False
        )
    return LinkedBug(node, bug, file_ids)


def _timeline(versions: list[BugVersion]) -> list[tuple[datetime, str]]:
    bug = versions[-1]
    changes = [(step.at, step.status) for version in versions for step in version.history]
    changes += [(version.updated_at, version.status) for version in versions]
    changes.sort(key=lambda change: change[0])
    last = max(changes[-1][0], bug.discovered_at)
    return [(bug.discovered_at, "open"), *changes, (last, bug.status)]


def _link_origin(catalog: Catalog, node: Bug, bug: BugVersion) -> None:
    if not (bug.plan and bug.slice_id):
        return
    key = slice_key(bug.slice_id.lower().removeprefix("slice").strip(" -#:"))
    found = [
        piece for phase in catalog.named(bug.plan) if (piece := catalog.slices[phase.id].get(key))
    ]
    if len(found) == 1:
        catalog.graph.link(found[0].id, "found", node.id, node.occurred_at, "slice-ref")
    else:
        catalog.graph.notice(
            bug.source, f"Its slice, {bug.plan}:{bug.slice_id}, resolves to nothing."
        )


def link_affected(
    catalog: Catalog,
    node_id: str,
    logged: list[str],
    at: datetime,
    source: str,
    stated: bool = True,
) -> set[str]:
    history, file_ids = catalog.history, set()
    rule, confidence = ("listed-files", 1.0) if stated else ("stack-trace", 0.7)
    for entry in logged:
        if path := history.settle(entry):
            file_ids.add(file_id := history.file_id(path, at, source))
            catalog.graph.link(node_id, "affects", file_id, at, rule, confidence)
        elif stated:
            catalog.graph.notice(source, f"The file {entry} is not in the project.")
    return file_ids
