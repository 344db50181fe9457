"""Writes what the hook may say, from the owner's own logs, in projects where it is in use."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec

from forge_assets import detectors
from forge_assets.detectors.base import FINDINGS_SPAN
from forge_assets.detectors.causes import Cause, faults, stored_lines
from forge_assets.detectors.changes import Change
from forge_assets.detectors.troubles import LINT
from forge_assets.engine.service import BRIEF_SECONDS, GraphService
from forge_assets.engine.step import Catalog
from forge_assets.memory.errors import all_time, named_by
from forge_assets.memory.hook import IN_USE, INDEX, TOLD, Index, Known, put_in_use
from forge_assets.memory.printed import likeness
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.table import grouped
from forge_assets.model.text import one_line
from forge_assets.model.times import Window, now
from forge_assets.store.files import digest_of, read_cached, remove, write_atomically
from forge_assets.store.reader import Graph
from forge_assets.store.snapshots import read_pointer
from forge_assets.store.workspace import Workspace

_MOST_WORDS, _MOST_FINDINGS, _TOLD_SECONDS = 150, 4, 30 * 86400
_SURE = 3
"""So many sessions must agree, where only what they did next shows a failure."""
_OPENING = "forge-assets found these in earlier sessions of this project on this machine:"
_DETECTORS = (
    detectors.command_recurrence.detect,
    detectors.lint_recurrence.detect,
    detectors.skipped_check.detect,
    detectors.flaky_test.detect,
    detectors.repeated_refusal.detect,
    detectors.false_done.detect,
    detectors.ci_failure.detect,
)
"""Those that suggest a rule from sessions alone, and need no embedding model."""
_ONLY_OURS = """
CREATE TEMP VIEW occurrences AS FROM memory.main.occurrences
WHERE node_id IN (SELECT id FROM sessions WHERE route = 'log')
"""


def set_up(service: GraphService) -> None:
    service.refresh()
    put_in_use(service.workspace.cache)
    _write(GraphService(service.catalog, service.workspace, False, service.warn))


def keep_current(catalog: Catalog, workspace: Workspace, warn: Callable[[str], None]) -> None:
    try:
        _write(GraphService(catalog, workspace, False, lambda _: None))
    except (ForgeAssetsError, OSError) as error:
        warn(f"The hook's index is not up to date. {error}")


def _write(service: GraphService) -> None:
    """The service must be this function's own, as its tables are narrowed."""
    cache = service.workspace.cache
    snapshot, hidden = service.usable_snapshot(), service.hidden(now())
    stamp, last = (cache / IN_USE).stat().st_mtime_ns, read_cached(cache / INDEX, Index)
    basis = digest_of([snapshot, hidden, stamp, now().date()])
    if snapshot is None or (last and last["basis"] == basis):
        return

    def make(graph: Graph) -> Index:
        graph.prepare(_ONLY_OURS)
        graph.cursor.execute(_ONLY_OURS)
        start = _start(graph, hidden)
        return Index(basis=basis, stamp=stamp, start=start, known=known(graph, hidden))

    index = service.read(make)
    with service.workspace.locked(BRIEF_SECONDS, shared=True):
        if read_pointer(cache) == snapshot:  # or else `forget` may have run meanwhile
            write_atomically(cache / INDEX, msgspec.json.encode(index), private=True)
    for path in cache.glob(f"{TOLD}/*-*"):
        with suppress(OSError):
            status = path.stat()
            if not status.st_size and time.time() - status.st_mtime > _TOLD_SECONDS:
                remove(path)


def _start(graph: Graph, hidden: list[str]) -> str:
    """What a session is told as it starts."""
    lines, window = [_OPENING], Window.ending(graph.as_of, FINDINGS_SPAN)
    for found in detectors.findings_in(graph, window, hidden, _DETECTORS):
        if found.suggested_rule and found.state != "stopped" and not found.is_among(hidden):
            line = f"- {one_line(found.title)}. What would prevent it: {found.suggested_rule}"
            lines += [line] if len(" ".join([*lines, line]).split()) <= _MOST_WORDS else []
    return "\n".join(lines[: 1 + _MOST_FINDINGS]) if lines[1:] else ""


def known(graph: Graph, hidden: list[str]) -> dict[str, list[Known]]:
    survey, found = all_time(graph), dict[str, list[Known]]()
    linted = grouped(stored_lines(survey, LINT), lambda line: line.hit.cause).values()
    for cause in [*faults(survey), *(Cause(survey, lines) for lines in linted)]:
        for key, each in _known(cause) if {*cause.ids}.isdisjoint(hidden) else ():
            if key and each not in found.setdefault(key, []):
                found[key].append(each)
    return found


def _known(cause: Cause) -> Iterator[tuple[str, Known]]:
    """Only what sessions agree on: nobody asked, so a guess would be noise."""
    remedy = cause.remedy
    if not remedy or remedy.is_unsafe or cause.pool or cause.kind == "blocked":
        return
    change, dropped = remedy.change, remedy.dropped
    is_plain_failure = any(said.is_flagged or said.wording for said in cause.said)
    is_doubtful = not is_plain_failure and len(remedy.voters) < _SURE
    if is_doubtful or change == Change("folder") or change.kind == "unsandboxed":
        return
    if change.kind == "instead":  # its arguments were about another file
        remedy = remedy._replace(change=Change("instead", change.what, change.what))
    told = (
        f'forge-assets: earlier sessions of this project met "{one_line(cause.quote, 120)}". '
        + remedy.told(len(cause.reach.node_ids))
    )
    programs = sorted({program.partition(" ")[0] for program in cause.work})
    has, lacks = dropped.what if dropped else "", change.shown * (change.kind == "with")
    way = f"{remedy.program} {change.kind} {change.what}"
    for line in cause.lines:
        name, key = named_by(line), likeness(line.said.line)
        yield key, Known(name=name, programs=programs, has=has, lacks=lacks, way=way, told=told)
