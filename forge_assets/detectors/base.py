"""How a detector is declared, and how its findings for a digest are stored."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import wraps
from itertools import islice
from pathlib import Path

import msgspec

from forge_assets.engine.versions import code_version
from forge_assets.model.bookkeeping import StatusChange
from forge_assets.model.errors import StoreError
from forge_assets.model.results import Finding, Severity
from forge_assets.model.settings import DetectorSettings
from forge_assets.model.table import Table
from forge_assets.model.times import Window
from forge_assets.store.files import digest_of, read_cached, write_json
from forge_assets.store.reader import Graph
from forge_assets.store.snapshots import FINDINGS

FINDINGS_SPAN = timedelta(days=30)
_USUAL_HARM: dict[Severity, int] = {"high": 10, "medium": 4, "low": 1}
_WORSE = 1.5
LATEST = "latest"
"""Names the findings that a rebuild stored last. A day's are named by its date."""

Detect = Callable[[Graph, Window], Iterable[Finding]]


class Found(msgspec.Struct):
    """The findings of the 30 days up to a window's end, and the ids of those that changed in it."""

    findings: list[Finding]
    new: list[str]
    worse: list[str]
    """More severe than before and half as harmful again, or back after they had stopped."""
    stopped: list[str]
    window: Window
    basis: str


@dataclass(frozen=True)
class Detector:
    name: str
    reads: tuple[Table, ...]
    detect_all: Detect
    most: Callable[[DetectorSettings], int] | None = None
    """How many of its findings are worth reporting."""

    def detect(self, graph: Graph, window: Window) -> list[Finding]:
        most = self.most(graph.settings.detectors) if self.most else None
        return list(islice(self.detect_all(graph, window), most))

    @property
    def doc(self) -> str:
        return self.detect_all.__doc__ or sys.modules[self.detect_all.__module__].__doc__ or ""

    @property
    def version(self) -> str:
        return code_version(self.detect_all.__module__)

    def find(self, graph: Graph, window: Window) -> Found:
        """`graph` must be as of the window's end."""
        span = max(FINDINGS_SPAN, window.end - window.start)
        findings = self.detect(graph, Window.ending(window.end, span))
        before = Window.ending(window.start - timedelta.resolution, span)
        # One that has only climbed past another, into those that are reported, is not new.
        recent = [finding for finding in findings if finding.last_seen >= window.start]
        may_differ = recent or any(finding.state == "stopped" for finding in findings)
        earlier = {f.id: f for f in self.detect_all(graph, before)} if may_differ else {}
        new = [finding.id for finding in recent if finding.id not in earlier]
        worse = [f.id for f in recent if f.id in earlier and _is_worse(f, earlier[f.id])]
        stopped = [
            f.id
            for f in findings
            if f.state == "stopped" and f.id in earlier and earlier[f.id].state != "stopped"
        ]
        return Found(
            findings, sorted(new), sorted(worse), sorted(stopped), window, self._basis(graph)
        )

    def stored(self, graph: Graph, cache: Path, name: str) -> Found | None:
        """What is stored under a name, unless the code, the settings or the tables differ now."""
        found = read_cached(self._path(cache, name), Found)
        return found if found and found.basis == self._basis(graph) else None

    def store(self, graph: Graph, window: Window, cache: Path, name: str) -> Found:
        """A window's findings. They are looked for only if they are not stored yet."""
        found = self.stored(graph, cache, name)
        if found is None or found.window != window:
            found = self.find(graph, window)
            with suppress(StoreError):  # a read-only disk still gets its answer
                write_json(self._path(cache, name), found)
        return found

    def _path(self, cache: Path, name: str) -> Path:
        return cache / FINDINGS / name / f"{self.name}.json"

    def _basis(self, graph: Graph) -> str:
        files = [
            graph.snapshot.tables[name]
            for name in (StatusChange.table, *(t.table for t in self.reads))
        ]
        return digest_of([self.version, graph.settings, files])


def _is_worse(now: Finding, before: Finding) -> bool:
    is_back = before.state == "stopped" and now.state != "stopped"
    is_graver = _USUAL_HARM[now.severity] > _USUAL_HARM[before.severity]
    return is_back or (is_graver and now.harm >= _WORSE * before.harm)


def detector(
    name: str, *reads: Table, most: Callable[[DetectorSettings], int] | None = None
) -> Callable[[Detect], Detector]:
    """Declare a detector, with the tables that it reads."""

    def declare(detect: Detect) -> Detector:
        @wraps(detect)
        def dated(graph: Graph, window: Window) -> Iterable[Finding]:
            return (_dated(finding, graph, window) for finding in detect(graph, window))

        return Detector(name, tuple(dict.fromkeys(reads)), dated, most)

    return declare


def _dated(finding: Finding, graph: Graph, window: Window) -> Finding:
    """Fills in what the detector left open. Harm halves with each month of quiet."""
    finding.first_seen = finding.first_seen or finding.last_seen
    is_young = window.end - finding.first_seen <= timedelta(graph.settings.detectors.new_days)
    finding.state = "new" if is_young and finding.state != "stopped" else finding.state
    months = (window.end - finding.last_seen) / FINDINGS_SPAN
    is_measured = finding.harm > 0
    finding.harm = round((finding.harm or _USUAL_HARM[finding.severity]) * max(0.5**months, 0.1), 2)
    if is_measured:
        finding.severity = next((s for s, h in _USUAL_HARM.items() if finding.harm >= h), "low")
    return finding
