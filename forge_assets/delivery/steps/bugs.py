"""Bugs: their status over time, their files, and the slice that raised them."""

from datetime import datetime
from typing import Annotated

from forge_assets.code.files import FileMention, FileNames, file_link
from forge_assets.delivery.sources.bugs import SOURCE, BugVersion
from forge_assets.delivery.sources.versions import held_marks, standing
from forge_assets.delivery.steps.outline import Outline
from forge_assets.delivery.steps.stack_traces import frames
from forge_assets.delivery.tables import RESOLVED_BUG_STATUSES, Bug
from forge_assets.engine.source import ReadFile
from forge_assets.engine.step import Rows, step
from forge_assets.model.bookkeeping import Notice, Reject, StatusChange, statuses
from forge_assets.model.edges import Edge, link
from forge_assets.model.paths import slice_key
from forge_assets.model.table import Node, Row, grouped
from forge_assets.model.text import one_line


class LinkedBug(Row):
    """A bug, with what other steps link it by."""

    table = "linked_bugs"
    node: Bug
    version: BugVersion
    file_ids: list[str]


@step(writes=(LinkedBug,), adds=(Bug, Edge, FileMention, StatusChange, Reject, Notice))
def linked_bugs(
    records: list[BugVersion],
    files: Annotated[list[ReadFile], SOURCE],
    outline: Outline,
    names: FileNames,
) -> Rows:
    held = held_marks(files)
    by_id = grouped(sorted(records, key=lambda v: (v.updated_at, v.source)), lambda v: v.bug_id)
    for _, versions in sorted(by_id.items()):
        # Ids are counted per clone, so two bugs can share one. The latest that exists keeps it.
        current, kept = standing(versions, held)[-1], []
        for version in versions:
            if _identity(version) == _identity(current):
                kept.append(version)
            elif version.mark in held:
                yield Reject(version.source, None, f"its id collides with {current.source}")
            elif version.fingerprint:
                message = "An earlier bug had this id. It is kept in the archive."
                yield Notice(version.source, message)
        yield from _bug(current, kept, outline, names)


def _identity(version: BugVersion) -> str | datetime:
    return version.fingerprint or version.discovered_at


def _bug(bug: BugVersion, versions: list[BugVersion], outline: Outline, names: FileNames) -> Rows:
    timeline = _timeline(bug, versions)
    closings: list[datetime] = []  # since it was last reopened
    for at, status in timeline:
        closings = [*closings, at] if status in RESOLVED_BUG_STATUSES else []
    trace = list(frames(bug.stack_trace or ""))
    node = Bug(
        id=Bug.id_of(bug.bug_id),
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
    paths = bug.files or [path for path, _ in trace]
    affects = list(affected(node, paths, names, stated=bool(bug.files)))
    yield from (node, *statuses(node.id, timeline), *affects, *_origin(node, bug, outline))
    yield LinkedBug(node, bug, [row.dst for row in affects if isinstance(row, Edge)])


def _timeline(bug: BugVersion, versions: list[BugVersion]) -> list[tuple[datetime, str]]:
    # Another version with the same date has been corrected, and was never a state of the bug.
    versions = [*(version for version in versions if version.updated_at != bug.updated_at), bug]
    changes = [(step.at, step.status) for version in versions for step in version.history]
    changes += [(version.updated_at, version.status) for version in versions]
    changes.sort(key=lambda change: change[0])
    last = max(changes[-1][0], bug.discovered_at)
    return [(bug.discovered_at, "open"), *changes, (last, bug.status)]


def _origin(node: Bug, bug: BugVersion, outline: Outline) -> Rows:
    if not (bug.plan and bug.slice_id):
        return
    key = slice_key(bug.slice_id.lower().removeprefix("slice").strip(" -#:"))
    plans = (outline.slices[phase.id] for phase in outline.named(bug.plan))
    found = [slices[key] for slices in plans if key in slices]
    if len(found) == 1:
        yield link(found[0].id, "found", node.id, node.occurred_at, "slice-ref")
    else:
        yield Notice(bug.source, f"Its slice, {bug.plan}:{bug.slice_id}, resolves to nothing.")


def affected(node: Node, logged: list[str], names: FileNames, stated: bool = True) -> Rows:
    rule, confidence = ("listed-files", 1.0) if stated else ("stack-trace", 0.7)
    for entry in logged:
        if path := names.settle(entry):
            file = FileMention(path, node.occurred_at, node.source)
            yield from file_link(node.id, "affects", file, rule, confidence)
        elif stated:
            yield Notice(node.source, f"The file {entry} is not in the project.")
